"""The joint network: a pack's graph, run by ONNX Runtime."""

import math
import threading
from dataclasses import dataclass

import numpy as np
import onnxruntime

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH, network_input
from counterd.verdict.manifest import Manifest
from counterd.verdict.network_shapes import CELLS_SHAPE, HIDDEN, MAPS_SHAPE, heads, logit_count


@dataclass(frozen=True, slots=True)
class Reading:
    design: int
    design_probability: float
    direction: int
    direction_probability: float
    counterfeit_probability: float
    cells: Array


def single_threaded_session(onnx: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Packing the hidden layer's weights only pays for many notes at once.
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])


class Network:
    def __init__(self, onnx: bytes, manifest: Manifest) -> None:
        self._channels = manifest.network_inputs
        self._heads = heads(manifest.named_designs)
        try:
            self._session = single_threaded_session(onnx)
            outputs = self.run(np.zeros((1, HEIGHT, WIDTH), np.uint8), ["logits", "cells", "maps", "hidden"])
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise ValueError("its network does not run") from error
        wanted = [(logit_count(manifest.named_designs),), CELLS_SHAPE, MAPS_SHAPE, (HIDDEN,)]
        if [output.shape for output in outputs] != wanted or not np.isfinite(outputs[0]).all():
            raise ValueError("its network does not fit the manifest")
        # Bound once, or ONNX Runtime would wrap and allocate them for each note.
        self._note = np.zeros((1, self._channels, HEIGHT, WIDTH), np.float32)
        self._logits, self._cells = (np.zeros_like(output[None]) for output in outputs[:2])
        self._binding, self._bound = self._session.io_binding(), threading.Lock()
        self._binding.bind_ortvalue_input("note", onnxruntime.OrtValue.ortvalue_from_numpy(self._note))
        for name, output in (("logits", self._logits), ("cells", self._cells)):
            self._binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(output))

    def run(self, planes: Array, outputs: list[str]) -> list[Array]:
        note = network_input(planes, self._channels)[None]
        return [output[0] for output in self._session.run(outputs, {"note": note})]

    def read(self, planes: Array) -> Reading:
        with self._bound:
            network_input(planes, self._channels, self._note[0])
            self._session.run_with_iobinding(self._binding)
            scores, cells = self._logits[0].tolist(), self._cells[0].copy()
        design, direction, authenticity = (_softmax(scores[head]) for head in self._heads.values())
        best, way = design.index(max(design)), direction.index(max(direction))
        return Reading(best, design[best], way, direction[way], authenticity[1], cells)


def _softmax(logits: list[float]) -> list[float]:
    # For a dozen numbers, plain Python is quicker than numpy.
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    return [each / total for each in odds]
