"""What grouping keeps of one face of one note, and how well two of them match."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.normalise import HEIGHT, LIGHTING_OVER, WIDTH
from counterd.verdict.pack import load_pack
from counterd.verdict.window_fits import COLUMNS, DIMENSIONS, ROWS, SHIFTS_X, SHIFTS_Y, WindowFits

DESCRIBING_PACK = "XTS"  # any would do: they share the descriptor
UNIT = 127  # the length of a stored vector
GIST_CELLS = (9, 4)
LEAST_DETAIL = 0.008  # of the paper's brightness
TEMPLATES_KEPT = 512  # about 70 MB
_ONLY_TEMPLATE = np.zeros(1, np.int64)


@dataclass(frozen=True, eq=False)
class Print:
    plane: Array  # grey, 60x120
    cells: Array  # [as it lies or turned, row, column, dimension]
    gist: Array  # [as it lies or turned, a unit vector that says roughly how the print is laid out]
    tint: Array  # the mean a and b of CIELAB
    size_mm: Array | None


class Describer:
    def __init__(self) -> None:
        self._network = load_pack(DESCRIBING_PACK).network
        self._template = lru_cache(TEMPLATES_KEPT)(self._new_template)

    def describe(self, picture: Array, dpi: int | None = None) -> Print | None:
        """Of a grey or RGB picture of one face. None if it is blank."""
        small = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        colour = small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
        plane = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        if _detail(plane) < LEAST_DETAIL:
            return None
        cells = np.array([self._cells(plane), self._cells(cv2.flip(plane, -1))])
        tint = cv2.cvtColor(colour, cv2.COLOR_RGB2LAB)[..., 1:].mean(axis=(0, 1)) - 128
        size_mm = np.array(picture.shape[1::-1]) * MM_PER_INCH / dpi if dpi else None
        return Print(plane, (cells * UNIT).round().astype(np.int8), np.array([*map(_gist, cells)]), tint, size_mm)

    def fits(self, one: Print, other: Print, *, turned: bool) -> Array:
        """[row, column] of `one`: how well each window of `other`, perhaps turned, matches it thereabouts."""
        cells = other.cells[int(turned)] / np.float32(UNIT)
        return self._template(one).everywhere(cells, _ONLY_TEMPLATE).reshape(ROWS - 1, COLUMNS - 1)

    def _cells(self, plane: Array) -> Array:
        return self._network.read(plane[None]).cells

    def _new_template(self, one: Print) -> WindowFits:
        """Its grid is twice as fine as the cells, so the picture is described at four shifts of half a cell."""
        fine, padded = np.empty((2 * ROWS, 2 * COLUMNS, DIMENSIONS), np.float32), np.pad(one.plane, (0, 2), "edge")
        for y, x in np.ndindex(2, 2):
            fine[y::2, x::2] = self._cells(padded[2 * y :, 2 * x :][:HEIGHT, :WIDTH])
        rim = (SHIFTS_Y // 2,) * 2, (SHIFTS_X // 2,) * 2, (0, 0)
        return WindowFits(np.pad(fine, rim, "edge")[None] * UNIT)


def _detail(plane: Array) -> float:
    """Away from the edges, where even a blank sheet has a shadow."""
    detail = np.abs(plane - cv2.boxFilter(plane, cv2.CV_32F, LIGHTING_OVER))
    return float(np.median(detail[10:-10, 10:-10])) / max(float(plane.mean()), 64)


def _gist(cells: Array) -> Array:
    pooled = np.array(
        [cv2.resize(layer, GIST_CELLS, interpolation=cv2.INTER_AREA) for layer in cells.transpose(2, 0, 1)]
    )
    layout = (pooled - pooled.mean(axis=(1, 2), keepdims=True)).ravel()
    return layout / max(float(np.linalg.norm(layout)), 1e-6)
