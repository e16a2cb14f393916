"""Pieces of paper, as the simulated machine feeds them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import NoteFile, Origin

UNSCALED_LENGTH_MM = 150
# Ink reflects more than the black backing does, which is how a sensor with one light finds the paper's edge.
INK_LEVEL, PAPER_LEVEL = 48, 235


@dataclass(frozen=True)
class Truth:
    """What the simulator knows and the daemon must find out."""

    currency: str | None = None
    value: str | None = None
    kind: str = "genuine"
    direction: str | None = None
    source: str | None = None
    serial: str | None = None  # on the face that the sensor sees


@dataclass(frozen=True)
class Sheet:
    planes: Array  # uint8 [light, y, x], as a perfect sensor would see them
    pixel_mm: float
    origin: Origin
    truth: Truth

    def turned(self) -> "Sheet":
        direction = {"A": "B", "B": "A", "C": "D", "D": "C"}.get(self.truth.direction or "")
        planes = np.ascontiguousarray(self.planes[:, ::-1, ::-1])
        return replace(self, planes=planes, truth=replace(self.truth, direction=direction))


def sheet_from_file(note: NoteFile, truth: Truth) -> Sheet:
    visible = cv2.cvtColor(note.visible, cv2.COLOR_RGB2GRAY)
    if note.infrared is None:
        # A photograph's exposure says nothing about the paper.
        darkest, brightest = np.percentile(visible[::2, ::2], (0.2, 99.8))
        gain = (PAPER_LEVEL - INK_LEVEL) / max(brightest - darkest, 24)
        levels = (PAPER_LEVEL + (np.arange(256) - brightest) * gain).clip(INK_LEVEL, 255)
        planes = cv2.LUT(visible, levels.astype(np.uint8))[None]
    else:
        planes = np.concatenate([visible[None], note.infrared])
    pixel_mm = MM_PER_INCH / note.origin.dpi if note.origin.dpi else UNSCALED_LENGTH_MM / visible.shape[1]
    return Sheet(planes, pixel_mm, note.origin, truth)
