"""The weights of a pack's ONNX graph, laid out for kernels/network.c."""

from collections import defaultdict
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from counterd import _kernels
from counterd.arrays import Array
from counterd.verdict.network_shapes import CELLS_SHAPE, HIDDEN, MAPS_SHAPE

# Field numbers and element types of onnx.proto. The onnx package would do no more here, and is slow to load.
GRAPH, INITIALIZER, DIMS, DATA_TYPE, RAW_DATA = 7, 5, 1, 2, 9
FLOATS = {1: "<f4", 10: "<f2"}
WINOGRAD = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
CACHE_LINE = 64


class NetworkKernel:
    def __init__(self, onnx: bytes) -> None:
        """Of a graph with the tensors that counterd_models/export.py writes, in its order."""
        tensors = _float_tensors(onnx)
        shared_first, shared_second, own_first, own_second, hidden, head, context, projection = tensors[::2]
        biases = tensors[1::2]
        first = np.zeros((MAPS_SHAPE[0], 3, 3, 3))
        first[: len(shared_first), :1], first[len(shared_first) :, : own_first.shape[1]] = shared_first, own_first
        parts = (  # as in the struct Weights
            *(first.transpose(1, 2, 3, 0), biases[0], biases[2]),
            *(_for_tiles(shared_second), _for_tiles(own_second), biases[1], biases[3]),
            *(_for_tiles(context), biases[6], projection.T, biases[7]),
            *(hidden.reshape(HIDDEN, *MAPS_SHAPE).transpose(2, 3, 1, 0), biases[4]),
        )
        room = np.empty(sum(part.size for part in parts) + CACHE_LINE, np.float32)
        start = -room.ctypes.data % CACHE_LINE // room.itemsize
        self._weights = np.concatenate([part.ravel() for part in parts], out=room[start : start - CACHE_LINE])
        self._head, self._head_bias = head, biases[5]

    def run(self, note: Array) -> tuple[Array, Array]:
        """The logits and the cells."""
        outputs = np.frombuffer(_kernels.run_network(note, self._weights), np.float32)
        return self._head.dot(outputs[-HIDDEN:]) + self._head_bias, outputs[:-HIDDEN].reshape(CELLS_SHAPE)


def _for_tiles(weight: Array) -> Array:
    """[output, input, 3, 3] to [6, 6, input, output]."""
    return (WINOGRAD @ weight @ WINOGRAD.T).transpose(2, 3, 1, 0)


def _float_tensors(onnx: bytes) -> list[Array]:
    tensors = map(_fields, _fields(_fields(onnx)[GRAPH][0])[INITIALIZER])
    return [
        np.frombuffer(tensor[RAW_DATA][0], FLOATS[tensor[DATA_TYPE][0]]).reshape(tensor[DIMS])
        for tensor in tensors
        if tensor[DATA_TYPE][0] in FLOATS
    ]


def _fields(message: bytes) -> dict[int, list[Any]]:
    fields = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields
