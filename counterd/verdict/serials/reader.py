"""Cuts each copy of a note's serial number from the sensor's own pixels, and reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from counterd.arrays import Array
from counterd.imaging.channels import PathFace
from counterd.imaging.observation import Observation
from counterd.verdict.network import single_threaded_session
from counterd.verdict.serials.decoding import COLUMN, PITCH, align, spell
from counterd.verdict.serials.layout import Layout, Place, positions

SHIPPED = Path(__file__).parent.parent.parent / "packs" / "serials" / "reader.onnx"
SLACK, HEIGHT = 34, 56  # pixels: beside each end of the serial, and of the whole window
CLOSER = (14, 8)  # pixels less on each side, which halves the work
TALLER = 1.15  # small print needs rows more than it needs columns


@dataclass(frozen=True)
class Serial:
    text: str
    crops: Array  # uint8 [copy, y, x], as they were read


def window_width(length: int) -> int:
    return COLUMN * round((length * PITCH + 2 * SLACK) / COLUMN)


def window_on_note(place: Place, length: int, aspect: float) -> Array:
    """The affine map from a window's pixels to shares of the upright note. `aspect` is its length over its width."""
    across = (place.right - place.left) / 100 / (length * PITCH)
    down = across * aspect / TALLER
    left = (place.left + place.right) / 200 - across * (window_width(length) - 1) / 2
    return np.array([[across, 0, left], [0, down, place.down / 100 - down * (HEIGHT - 1) / 2]])


class SerialReader:
    def __init__(self, onnx: bytes | None = None) -> None:
        self._session: onnxruntime.InferenceSession = single_threaded_session(onnx or SHIPPED.read_bytes())
        self.columns([np.zeros((HEIGHT, window_width(10)), np.uint8)] * 2)  # the first run is the slow one

    def columns(self, windows: Sequence[Array]) -> list[Array]:
        """Probabilities [window, column, class], and the pixel row [window, column] that each column was read at."""
        return self._session.run(None, {"windows": np.stack(windows)})

    def read_windows(self, windows: Sequence[Array], layout: Layout) -> Serial:
        allowed = positions(layout.format)
        copies = [align(probabilities, allowed) for probabilities in self.columns(windows)[0]]
        return Serial(spell(copies, allowed, euro_check=layout.check == "euro"), np.stack(windows))

    def read(self, scan: Observation, where: PathFace, layout: Layout, *, turned: bool, close: bool) -> Serial:
        """`close` is for a pack from this very sensor, whose serials lie within about 2 mm of their place."""
        trim = np.array(CLOSER if close else (0, 0))
        length, aspect = len(positions(layout.format)), scan.outline.length_mm / scan.outline.width_mm
        moved = np.array([[1, 0, trim[0]], [0, 1, trim[1]], [0, 0, 1]])
        maps = [window_on_note(place, length, aspect) @ moved for place in layout.places]
        size = window_width(length) - 2 * int(trim[0]), HEIGHT - 2 * int(trim[1])
        maps = [np.array([[0, 0, 1], [0, 0, 1]]) - each if turned else each for each in maps]
        return self.read_windows([scan.close_up(where, each, size) for each in maps], layout)
