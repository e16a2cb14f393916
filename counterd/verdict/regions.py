"""Checks that every region of the print belongs to the design that the network named.

The network describes each cell of 4x4 pixels as a unit vector. A template holds a design's mean vectors on a grid
twice as fine, with a rim. Each window of 2x2 cells slides over it by up to 8 pixels sideways and 6 up and down, so
crop and print position do not matter. Three measures follow:

- likeness, the mean match, is low for anything that is not this design;
- shortfall is how far the worst area falls below what genuine notes reach there: a blank or foreign piece;
- rivalry is how much better one other value explains the worst windows: a composed or raised note. Stains and
  holograms match no design well, so this limit can be far tighter than that on shortfall.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict import window_fits
from counterd.verdict.bands import band_means, runs
from counterd.verdict.manifest import FACES, Design, Side
from counterd.verdict.network_shapes import CELLS_SHAPE

CELL = 4
ROWS, COLUMNS, DIMENSIONS = CELLS_SHAPE
SHIFTS_Y, SHIFTS_X = window_fits.SHIFTS_Y, window_fits.SHIFTS_X
TEMPLATE_SHAPE = (window_fits.FINE_ROWS, window_fits.FINE_COLUMNS, DIMENSIONS)
TEMPLATE_SCALE = 48  # of the stored int8
DOUBTED_WINDOWS = 40
LEAST_DOUBT = 0.2
ABOVE_EXPECTED = 0.05
RIVAL_WINDOWS = 6
AREA_WINDOWS = 5
TWO_DESIGNS_ABOVE = 0.85
BOLD_WITHIN = (7, 7)
WINDOW_MIDDLE, MIDDLE_FROM = 10, 2  # in pixels, each way

_AREA_ROWS = band_means(ROWS - 1, runs(ROWS - 1, AREA_WINDOWS, 1))
_AREA_COLUMNS = band_means(COLUMNS - 1, runs(COLUMNS - 1, AREA_WINDOWS, 1)).T
_MIDDLE_ROWS = band_means(HEIGHT, runs(HEIGHT, WINDOW_MIDDLE, CELL, MIDDLE_FROM)[: ROWS - 1])
_MIDDLE_COLUMNS = band_means(WIDTH, runs(WIDTH, WINDOW_MIDDLE, CELL, MIDDLE_FROM)[: COLUMNS - 1]).T


@dataclass(frozen=True, slots=True)
class PrintMatch:
    likeness: float
    shortfall: float
    fit: Array  # this and the next two are flat, one number a window
    weight: Array
    doubt: Array  # the most that a rival can gain there


class Templates:
    def __init__(self, templates: Array, looks: Sequence[Side], designs: Sequence[Design]) -> None:
        """`templates` is [look, upright or turned, *TEMPLATE_SHAPE]."""
        self._designs = [designs[look.design] for look in looks]
        templates = templates.reshape(-1, *TEMPLATE_SHAPE)
        self._fits = window_fits.WindowFits(templates)
        # The mean of unit vectors is as long as their mean match with it: what genuine notes reach there.
        centred = templates[:, SHIFTS_Y // 2 + 1 :: 2, SHIFTS_X // 2 + 1 :: 2]
        self._expected = window_fits.lengths(centred[:, : ROWS - 1, : COLUMNS - 1]) / TEMPLATE_SCALE
        self._own: dict[tuple[int, int], Array] = {}
        self._rivals: dict[tuple[int, int], Array] = {}
        for side, turned in itertools.product(set(looks), (0, 1)):
            alike = [index for index, look in enumerate(looks) if look.face == side.face]
            own = [index for index in alike if looks[index] == side]
            rivals = [index for index in alike if self._designs[index].money != designs[side.design].money]
            way = side.design, 2 * FACES.index(side.face) + turned
            self._own[way], self._rivals[way] = (2 * np.array(each, np.int64) + turned for each in (own, rivals))

    def match(
        self, cells: Array, visible: Array, design: int, direction: int, unseen: Array | None = None
    ) -> PrintMatch | None:
        """None when the pack never saw this face of the design. `unseen` windows count neither way."""
        own = self._own.get((design, direction))
        if own is None:
            return None
        fits = self._fits.everywhere(cells, own)
        look = 0 if len(own) == 1 else int(fits.sum(axis=1).argmax())
        fit = fits[look].reshape(ROWS - 1, COLUMNS - 1)
        weight = _print_weight(visible)
        missed = self._expected[own[look]] - fit
        if unseen is not None:
            missed = np.where(unseen, missed[~unseen].mean(), missed)
            fit, weight = self._expected[own[look]] - missed, np.where(unseen, 0, weight)
        best, worst, _, _ = cv2.minMaxLoc(_AREA_ROWS.dot(missed).dot(_AREA_COLUMNS))
        # A poor scan misses everywhere, a pasted piece in one place, so the best area excuses some of the worst.
        doubt = (missed + ABOVE_EXPECTED) * weight
        return PrintMatch(cv2.mean(fit)[0], worst - best / 2, fit.ravel(), weight.ravel(), doubt.ravel())

    def rivalry(self, cells: Array, match: PrintMatch, design: int, direction: int) -> tuple[float, Design | None]:
        """The strongest rival of another value, and its mean gain over its best few windows."""
        rivals, doubted = self._rivals[design, direction], (match.doubt > LEAST_DOUBT).nonzero()[0]
        if not len(doubted) or not len(rivals):
            return 0, None
        if len(doubted) > DOUBTED_WINDOWS:
            doubted = match.doubt.argsort()[-DOUBTED_WINDOWS:]
        gains = (self._fits.at(cells, rivals, doubted) - match.fit[doubted]) * match.weight[doubted]
        gains = np.minimum(np.maximum(gains, 0), match.doubt[doubted])
        gains.sort()
        strengths = gains[:, -RIVAL_WINDOWS:].sum(axis=1)
        strongest = strengths.argmax()
        return float(strengths[strongest]) / RIVAL_WINDOWS, self._designs[rivals[strongest] // 2]

    def other_half(self, cells: Array, match: PrintMatch, design: int, direction: int) -> Design | None:
        """For a note already refused: the value that, together with the one named, accounts for all of it."""
        rivals = self._rivals[design, direction]
        if not len(rivals):
            return None
        together = np.maximum(self._fits.everywhere(cells, rivals), match.fit).mean(axis=1)
        return self._designs[rivals[together.argmax()] // 2] if together.max() > TWO_DESIGNS_ABOVE else None


def _print_weight(visible: Array) -> Array:
    """Bold print says more than nearly blank paper: from 0 to 1.4 for each window."""
    detail = cv2.absdiff(visible.astype(np.float32), cv2.boxFilter(visible, cv2.CV_32F, BOLD_WITHIN))
    boldness = _MIDDLE_ROWS.dot(detail).dot(_MIDDLE_COLUMNS) + 0.1
    return np.sqrt(2 * boldness / (boldness + cv2.mean(boldness)[0]))
