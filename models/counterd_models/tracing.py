"""A PyTorch module as an ONNX graph, by running it once."""

import io
import warnings

import torch
from torch import Tensor, nn


def traced(module: nn.Module, example: Tensor, name: str, free_axes: dict[int, str], *, fold: bool = True) -> bytes:
    """`name` is the graph's one input. Without `fold`, the weights keep their names, and can be read back."""
    stored = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            (example,),
            stored,  # type: ignore[arg-type]
            input_names=[name],
            dynamic_axes={name: free_axes},
            do_constant_folding=fold,
            opset_version=17,
            dynamo=False,
        )
    return stored.getvalue()
