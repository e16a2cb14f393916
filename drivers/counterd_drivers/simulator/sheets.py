"""Pieces of paper, as the simulated machine feeds them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes, flipped, turned, view_of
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
    serial: str | None = None  # if the sensors can see it


@dataclass(frozen=True)
class Sheet:
    planes: Planes  # as perfect sensors would see them, each of the whole sheet but at its own resolution
    pixel_mm: float  # of the visible one
    origin: Origin
    truth: Truth
    from_file: bool = False

    @property
    def visible(self) -> Array:
        return view_of(self.planes, "upper")["vis"]

    @property
    def size_mm(self) -> tuple[float, float]:
        rows, columns = self.visible.shape
        return columns * self.pixel_mm, rows * self.pixel_mm

    def turned(self) -> "Sheet":
        return self._lying(turned(self.planes), "BADC")

    def flipped(self) -> "Sheet":
        """For a sheet with both faces."""
        return self._lying(flipped(self.planes), "CDAB")

    def copy(self) -> "Sheet":
        return replace(self, planes={name: plane.copy() for name, plane in self.planes.items()})

    def _lying(self, planes: Planes, directions: str) -> "Sheet":
        direction = dict(zip("ABCD", directions, strict=True)).get(self.truth.direction or "")
        return replace(self, planes=planes, truth=replace(self.truth, direction=direction))


def sheet_from_file(note: NoteFile, truth: Truth, other_face: NoteFile | None = None) -> Sheet:
    """`other_face` is a picture, as `note` then is too."""
    planes = note.planes or {"vis": _as_printed(note.visible)}
    if other_face:
        size = note.visible.shape[1::-1]
        planes = planes | {"vis_lower": cv2.resize(_as_printed(other_face.visible), size, interpolation=cv2.INTER_AREA)}
    pixel_mm = MM_PER_INCH / note.origin.dpi if note.origin.dpi else UNSCALED_LENGTH_MM / note.visible.shape[1]
    return Sheet(planes, pixel_mm, note.origin, truth, from_file=True)


def _as_printed(picture: Array) -> Array:
    """A photograph's exposure says nothing about the paper."""
    visible = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    darkest, brightest = np.percentile(visible[::2, ::2], (0.2, 99.8))
    gain = (PAPER_LEVEL - INK_LEVEL) / max(brightest - darkest, 24)
    levels = (PAPER_LEVEL + (np.arange(256) - brightest) * gain).clip(INK_LEVEL, 255)
    return cv2.LUT(visible, levels.astype(np.uint8))
