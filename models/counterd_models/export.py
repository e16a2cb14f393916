"""A trained joint network as an ONNX graph, with normalisation folded into the weights."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.network_shapes import CELLS_SHAPE, HIDDEN, MAPS_SHAPE, logit_count
from counterd_models.descriptor import Stage
from counterd_models.joint import JointNetwork

Shapes = dict[str, tuple[int, ...]]


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Tensor | Array, output: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = output or f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def stages(self, maps: str, *stages: Stage) -> str:
        for stage in stages:
            maps = self.add("Relu", self.add("Conv", maps, *stage.folded()))
            maps = self.add("MaxPool", maps, kernel_shape=[2, 2], strides=[2, 2])
        return maps

    def finished(self, name: str, inputs: Shapes, outputs: Shapes) -> bytes:
        ends = ([helper.make_tensor_value_info(x, TensorProto.FLOAT, end[x]) for x in end] for end in (inputs, outputs))
        definition = helper.make_graph(self.nodes, name, next(ends), next(ends), self.constants)
        exported = helper.make_model(definition, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx.checker.check_model(exported)
        return exported.SerializeToString()

    def _constant(self, values: Tensor | Array) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(values), f"constant{len(self.constants)}"))
        return self.constants[-1].name


@torch.no_grad()
def export(model: JointNetwork) -> tuple[bytes, dict[str, Array]]:
    """The graph, and the two weight matrices from which heat maps take their gradients."""
    descriptor, norm = model.descriptor, model.hidden_normalisation
    assert descriptor is not None
    assert isinstance(norm, torch.nn.BatchNorm1d)
    assert norm.running_mean is not None
    assert norm.running_var is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    hidden_weight = (model.hidden.weight * scale[:, None]).half().numpy()
    head_weight = model.head.weight.detach().numpy()

    graph = Graph()
    visible = graph.add("Slice", "note", np.array([0]), np.array([1]), np.array([1]))
    shared = graph.stages(visible, descriptor.first, descriptor.second)
    maps = graph.add("Concat", shared, graph.stages("note", model.first, model.second), axis=1, output="maps")
    weight = graph.add("Cast", hidden_weight, to=TensorProto.FLOAT)
    summed = graph.add("Gemm", graph.add("Flatten", maps), weight, norm.bias - norm.running_mean * scale, transB=1)
    hidden = graph.add("Relu", summed, output="hidden")
    graph.add("Gemm", hidden, head_weight, model.head.bias.detach(), transB=1, output="logits")
    context = graph.add("Relu", graph.add("Conv", shared, *descriptor.context.folded(), pads=[1, 1, 1, 1]))
    cells = graph.add("Conv", context, *descriptor.projection.parameters())
    graph.add("LpNormalization", graph.add("Transpose", cells, perm=[0, 2, 3, 1]), axis=-1, output="cells")

    outputs = {"logits": (logit_count(model.designs),), "cells": CELLS_SHAPE, "maps": MAPS_SHAPE, "hidden": (HIDDEN,)}
    inputs: Shapes = {"note": (1, model.channels, HEIGHT, WIDTH)}
    exported = graph.finished("joint", inputs, {name: (1, *shape) for name, shape in outputs.items()})
    return exported, {"hidden_weight": hidden_weight, "head_weight": head_weight}
