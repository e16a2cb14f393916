"""What counterd is timed beside. Each is handed its input ready, and runs on one thread."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import cycle, islice

import cv2

from counterd.arrays import Array
from counterd.imaging.channels import Planes, joint_input, view_of
from counterd.imaging.normalise import network_input
from counterd.imaging.observation import Observation
from counterd.verdict.network import single_threaded_session
from counterd.verdict.pack import Pack


@dataclass(frozen=True)
class Yardstick:
    call: Callable[[Array], object]
    inputs: Sequence[Array]

    def times_ms(self, calls: int, period_s: float = 0) -> list[float]:
        self.call(self.inputs[0])
        times = []
        for note in islice(cycle(self.inputs), calls):
            started = time.perf_counter()
            self.call(note)
            times.append((time.perf_counter() - started) * 1000)
            if period_s:
                time.sleep(max(0, period_s - times[-1] / 1000))
        return times


def yardsticks(pack: Pack, scans: Sequence[Observation]) -> dict[str, Yardstick]:
    """Those whose libraries are installed."""
    inputs = [network_input(_upper(scan.planes), pack.manifest.network_inputs)[None] for scan in scans]
    session = single_threaded_session(pack.graphs["network"])
    found = {"onnxruntime": Yardstick(lambda note: session.run(["logits", "cells"], {"note": note}), inputs)}
    if find_spec("openvino"):
        found["openvino"] = Yardstick(_in_openvino(pack.graphs["network"]), inputs)
    if find_spec("torch"):
        from counterd_models.paper_pipeline import PaperPipeline

        cut_outs = (_upper(scan.full_size()) for scan in scans)
        found["paper"] = Yardstick(PaperPipeline(), [note.repeat(3 // len(note), axis=0) for note in cut_outs])
    return found


def _upper(planes: Planes) -> Array:
    """The paper's lights of the upper face, all at the size of the visible one."""
    view = view_of(planes, "upper")
    return joint_input({kind: cv2.resize(plane, view["vis"].shape[::-1]) for kind, plane in view.items()})


def _in_openvino(onnx: bytes) -> Callable[[Array], object]:
    # Its model converter reports each import to its maker, and is not needed.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(
        core.read_model(onnx), "CPU", options | {"ENABLE_CPU_PINNING": False}
    ).create_infer_request()
    return lambda note: request.infer(note, share_inputs=True, share_outputs=True)
