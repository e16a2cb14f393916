"""Checks that every region of the print belongs to the design that the network named.

The network describes each cell of 4x4 pixels as a unit vector. A template holds a design's mean vectors on a grid
twice as fine, with a rim. Each window of 2x2 cells slides over it by up to 8 pixels sideways and 6 up and down, so
crop and print position do not matter. Three measures follow:

- likeness, the mean match, is low for anything that is not this design;
- shortfall is how far the worst area falls below what genuine notes reach there: a blank or foreign piece;
- rivalry is how much better one other value explains the worst windows: a composed or raised note. Stains and
  holograms match no design well, so this limit can be far tighter than that on shortfall.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from counterd.arrays import Array
from counterd.verdict.manifest import FACES, Design, Side

CELL = 4
ROWS, COLUMNS, DIMENSIONS = CELLS_SHAPE = (13, 28, 16)
SHIFTS_Y, SHIFTS_X = 7, 9
FINE_ROWS, FINE_COLUMNS, _ = TEMPLATE_SHAPE = (32, 64, DIMENSIONS)
TEMPLATE_SCALE = 48  # of the stored int8
DOUBTED_WINDOWS = 36
RIVAL_WINDOWS = 6
AREA_WINDOWS = 5
_SHIFTS = (np.arange(SHIFTS_Y)[:, None] * FINE_COLUMNS + np.arange(SHIFTS_X)).ravel()
_WINDOW = np.array([0, 1, COLUMNS, COLUMNS + 1])
_PLACES = (2 * np.arange(ROWS)[:, None] * FINE_COLUMNS + 2 * np.arange(COLUMNS)).ravel()


@dataclass(frozen=True, slots=True)
class PrintMatch:
    likeness: float
    shortfall: float
    fit: Array  # this and the next two are [12, 27], one number a window
    missed: Array
    weight: Array


class Templates:
    def __init__(self, templates: Array, looks: Sequence[Side], designs: Sequence[Design]) -> None:
        """`templates` is [look, upright or turned, *TEMPLATE_SHAPE]."""
        means = templates.astype(np.float32) / TEMPLATE_SCALE
        agreement = np.linalg.norm(means, axis=-1, keepdims=True)
        units = means / agreement.clip(min=1e-3)
        self._looks, self._designs = looks, designs
        self._sliding = np.ascontiguousarray(units.transpose(0, 1, 4, 2, 3))
        # The mean of unit vectors is as long as their mean match with it: what genuine notes reach at that place.
        centred = agreement[:, :, SHIFTS_Y // 2 + 1 :: 2, SHIFTS_X // 2 + 1 :: 2, 0]
        self._expected = centred[:, :, : ROWS - 1, : COLUMNS - 1]
        self._by_side: dict[tuple[int, int], list[int]] = {}
        for index, look in enumerate(looks):
            self._by_side.setdefault((look.design, FACES.index(look.face)), []).append(index)
        self._rivals = []
        for direction in range(4):
            alike = [index for index, look in enumerate(looks) if look.face == FACES[direction // 2]]
            by_place = units[alike, direction % 2].transpose(1, 2, 0, 3)
            self._rivals.append((alike, by_place.reshape(FINE_ROWS * FINE_COLUMNS, len(alike) * DIMENSIONS)))

    def match(self, cells: Array, visible: Array, design: int, direction: int) -> PrintMatch | None:
        """None when the pack never saw this face of the design."""
        looks = self._by_side.get((design, direction // 2))
        if not looks:
            return None
        fits = {look: _best_fit(cells, self._sliding[look, direction % 2]) for look in looks}
        look = looks[0] if len(looks) == 1 else max(fits, key=lambda look: float(fits[look].mean()))
        fit, weight = fits[look], _print_weight(visible)
        missed = self._expected[look, direction % 2] - fit
        rim = AREA_WINDOWS // 2
        best, worst, _, _ = cv2.minMaxLoc(cv2.blur(missed, (AREA_WINDOWS, AREA_WINDOWS))[rim:-rim, rim:-rim])
        # A poor scan misses everywhere, a pasted piece in one place, so the best area excuses some of the worst.
        return PrintMatch(cv2.mean(fit)[0], worst - best / 2, fit, missed, weight)

    def rivalry(self, cells: Array, match: PrintMatch, design: int, direction: int) -> tuple[float, Design | None]:
        """The strongest rival of another value, and its mean gain over its best few windows."""
        looks, rivals = self._rivals[direction]
        named = self._designs[design]
        others = [self._designs[self._looks[look].design] for look in looks]
        other_value = np.array([(other.currency, other.value) != (named.currency, named.value) for other in others])
        if not other_value.any():
            return 0, None
        doubt = (match.missed + 0.05) * match.weight
        doubted = np.argpartition(doubt.ravel(), -DOUBTED_WINDOWS)[-DOUBTED_WINDOWS:]
        corners = doubted + doubted // (COLUMNS - 1)
        needed, members = np.unique(corners[:, None] + _WINDOW, return_inverse=True)
        candidates = rivals.take(_PLACES[needed, None] + _SHIFTS, axis=0).reshape(len(needed), -1, DIMENSIONS)
        matches = (candidates @ cells.reshape(-1, DIMENSIONS, 1)[needed]).reshape(len(needed), len(_SHIFTS), -1)
        fits = matches[members.reshape(-1, 4)].sum(axis=1).max(axis=1) / 4
        gains = (fits - match.fit.ravel()[doubted, None]) * match.weight.ravel()[doubted, None]
        strengths = np.where(other_value, np.sort(gains, axis=0)[-RIVAL_WINDOWS:].mean(axis=0), -1)
        return max(float(strengths.max()), 0), others[int(strengths.argmax())]


def most_rivalry(match: PrintMatch) -> float:
    """An upper bound on `rivalry`, which spares clean notes the search."""
    return float(np.partition(((1 - match.fit) * match.weight).ravel(), -RIVAL_WINDOWS)[-RIVAL_WINDOWS:].mean())


def _best_fit(cells: Array, template: Array) -> Array:
    # One product of each row of cells with its whole band of the template beats a product for each shift.
    depth, down, across = template.strides
    band = SHIFTS_Y * FINE_COLUMNS
    products = cells @ as_strided(template, (ROWS, DIMENSIONS, band), (2 * down, depth, across))
    row, column, _ = products.strides
    shape, strides = (SHIFTS_Y, SHIFTS_X, ROWS, COLUMNS), (down, across, row, column + 2 * across)
    matches = as_strided(products, shape, strides).reshape(len(_SHIFTS), ROWS * COLUMNS)
    pairs = matches[:, COLUMNS:] + matches[:, :-COLUMNS]
    best = np.append((pairs[:, 1:] + pairs[:, :-1]).max(axis=0), np.float32(0))
    return best.reshape(ROWS - 1, COLUMNS)[:, :-1] / 4


def _print_weight(visible: Array) -> Array:
    """Bold print says more than nearly blank paper: from 0 to 1.4 for each window."""
    detail = cv2.absdiff(visible, cv2.blur(visible, (7, 7)))
    around = cv2.blur(detail.astype(np.float32), (10, 10))[6::CELL, 6::CELL][: ROWS - 1, : COLUMNS - 1] + 0.01
    return np.sqrt(2 * around / (around + cv2.mean(around)[0]))
