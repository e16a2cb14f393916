"""Pieces of paper, as the simulated machine feeds them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes, channel_name, flipped, turned, view_of
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import UNSCALED_LENGTH_MM, NoteFile, Origin

# Ink reflects more than the black backing does, which is how a sensor with one light finds the paper's edge.
INK_LEVEL, PAPER_LEVEL = 48, 235
COLOUR_LEVEL, LEAST_COLOUR = 0.6, 0.2  # of the visible level: room for a strong colour, and none so dark as a dead lamp
COLOUR_SIZE = (180, 90)


@dataclass(frozen=True)
class Truth:
    """What the simulator knows and the daemon must find out."""

    currency: str | None = None
    value: str | None = None
    kind: str = "genuine"
    direction: str | None = None
    source: str | None = None
    serial: str | None = None  # if the sensors can see it
    flaw: str | None = None  # of the picture that it was made from
    reference: str | None = None  # of a header card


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

    @property
    def dpi(self) -> float:
        return MM_PER_INCH / self.pixel_mm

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
    planes = note.planes or printed_planes(note.visible)
    if other_face:
        size = note.visible.shape[1::-1]
        lower = printed_planes(cv2.resize(other_face.visible, size, interpolation=cv2.INTER_AREA))
        planes = planes | {channel_name(kind, "lower"): plane for kind, plane in lower.items()}
    pixel_mm = MM_PER_INCH / note.origin.dpi if note.origin.dpi else UNSCALED_LENGTH_MM / note.visible.shape[1]
    return Sheet(planes, pixel_mm, note.origin, truth, from_file=True)


def printed_planes(picture: Array) -> Planes:
    """Of a photograph, whose exposure says nothing about the paper. One in colour also gives `red` and `blue`."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    below = cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum()
    darkest, brightest = np.searchsorted(below, (0.002 * grey.size, 0.998 * grey.size))
    gain = (PAPER_LEVEL - INK_LEVEL) / max(brightest - darkest, 24)
    levels = (PAPER_LEVEL + (np.arange(256) - brightest) * gain).clip(INK_LEVEL, 255).astype(np.uint8)
    planes = {"vis": cv2.LUT(grey, levels)}
    small = cv2.resize(picture, COLOUR_SIZE, interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(small)
    if max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF)) > 2:
        small_grey, floor = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.float32(0.04 * brightest + 1)
        for kind, plane in (("red", red), ("blue", blue)):
            share = (COLOUR_LEVEL * (plane + floor) / (small_grey + floor)).clip(LEAST_COLOUR)
            planes[kind] = cv2.multiply(cv2.LUT(small_grey, levels), share, dtype=cv2.CV_8U)
    return planes
