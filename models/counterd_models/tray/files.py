"""Tray networks to ONNX and back. Weights are stored as int8, and computed with as floats."""

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from counterd.errors import InputError
from counterd.tray.model_file import METADATA_KEY, Description, Model
from counterd.tray.second_look import SIDE
from counterd_models.tracing import traced
from counterd_models.tray.networks import Detector, SecondLook
from counterd_models.tray.training import Recipe, untrained

SMALL_LAYER = 4096  # weights; such a layer saves little and suffers most


class _Served(nn.Module):
    def __init__(self, network: Detector | SecondLook) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        pictures = pictures.permute(0, 3, 1, 2).float()
        if isinstance(self.network, SecondLook):
            logits, log_sizes = self.network(pictures)
            return logits.softmax(1), log_sizes
        predictions = self.network(pictures)
        boxes, scores = (
            torch.cat([each.flatten(1, 3) for each in scales], 1)
            for scales in (self.network.boxes(predictions), predictions)
        )
        return boxes, scores[..., 4].sigmoid(), scores[..., 5:].sigmoid()


def export(network: Detector | SecondLook, description: Description) -> bytes:
    free = {0: "pictures"} if isinstance(network, SecondLook) else {1: "rows", 2: "columns"}
    example = torch.zeros((1, SIDE, SIDE, 3), dtype=torch.uint8)
    # Unfolded, for Grad-CAM and further training.
    model = onnx.load_from_string(traced(_Served(network), example, "pictures", free, fold=False))
    for weights in list(model.graph.initializer):
        if len(weights.dims) == 4 and np.prod(weights.dims) > SMALL_LAYER:
            _store_as_int8(model.graph, weights)
    return described(model.SerializeToString(), description)


def _store_as_int8(graph: onnx.GraphProto, weights: TensorProto) -> None:
    name, values = weights.name, numpy_helper.to_array(weights)
    steps = np.abs(values).max((1, 2, 3), keepdims=True).clip(min=1e-12) / 127
    weights.CopyFrom(numpy_helper.from_array(np.round(values / steps).astype(np.int8), f"{name}:int8"))
    graph.initializer.append(numpy_helper.from_array(steps.astype(np.float32), f"{name}:step"))
    graph.node.insert(0, helper.make_node("Mul", [f"{name}:float", f"{name}:step"], [name]))
    graph.node.insert(0, helper.make_node("Cast", [f"{name}:int8"], [f"{name}:float"], to=TensorProto.FLOAT))


def described(content: bytes, description: Description) -> bytes:
    model = onnx.load_from_string(content)
    helper.set_model_props(model, {METADATA_KEY: description.model_dump_json()})
    return model.SerializeToString()


def restored(content: bytes, wanted: Description, name: str) -> Detector | SecondLook:
    """A file's network, which must have the classes and the shape that `wanted` describes."""
    own, unlike = Model(content, wanted.role, name).description, f"{name}: it has other classes, or another shape"
    if own.classes != wanted.classes:
        raise InputError(unlike)
    try:
        network = untrained(Recipe(**wanted.recipe), len(wanted.classes))
        _load_weights(network, content)
    except (KeyError, TypeError, RuntimeError):
        raise InputError(unlike) from None
    return network


def _load_weights(network: nn.Module, content: bytes) -> None:
    graph = onnx.load_from_string(content).graph
    stored = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    stored |= {
        node.output[0]: stored[node.input[0]]
        for node in graph.node
        if node.op_type == "Identity" and node.input[0] in stored
    }
    with torch.no_grad():
        for name, values in network.state_dict(prefix="network.").items():
            if not name.endswith("num_batches_tracked"):
                found = stored[name] if name in stored else stored[f"{name}:int8"] * stored[f"{name}:step"]
                values.copy_(torch.tensor(found))
