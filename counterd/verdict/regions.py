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
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict import window_fits
from counterd.verdict.loops import loop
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


@dataclass(frozen=True, slots=True)
class PrintMatch:
    likeness: float
    shortfall: float
    look: int  # among its choices
    fit: Array  # this and the next two are flat, one number a window
    weight: Array
    doubt: Array  # the most that a rival can gain there


@dataclass(frozen=True, slots=True)
class Choices:
    """The templates of one direction, and what each is to one design."""

    fits: window_fits.WindowFits
    looks: list[int]  # the number of each in its pack
    designs: list[Design]
    expected: Array
    steady: Array  # [template, 1, column]: 0 where a windowed thread lies differently on every note, and else 1
    own: Array
    rivals: Array
    tones: Array  # [template, *TONES_SHAPE], or empty


def expected_fits(templates: Array) -> Array:
    """[template, row, column]. The mean of unit vectors is as long as their mean match with it."""
    centred = templates[:, SHIFTS_Y // 2 + 1 :: 2, SHIFTS_X // 2 + 1 :: 2]
    return window_fits.lengths(centred[:, : ROWS - 1, : COLUMNS - 1]) / TEMPLATE_SCALE


class Templates:
    def __init__(
        self,
        templates: Array,
        looks: Sequence[Side],
        designs: Sequence[Design],
        wandering: Sequence[Sequence[int]] = (),
        tones: Array | None = None,
        added: int = 0,
    ) -> None:
        """`templates` is [look, upright or turned, *TEMPLATE_SHAPE]. `wandering` has columns for each look.

        `tones` are those of the upright looks. The last `added` looks are no rivals to the others, whose verdicts
        they must not change.
        """
        steady = np.ones((len(looks), 1, COLUMNS - 1), np.float32)
        for look, columns in enumerate(wandering):
            steady[look, 0, list(columns)] = 0
        self.choices: dict[tuple[int, int], Choices] = {}
        for direction, (face, turned) in enumerate(itertools.product(FACES, (0, 1))):
            alike = [index for index, look in enumerate(looks) if look.face == face]
            lying = templates[alike, turned]
            fits, shown = window_fits.WindowFits(lying), [designs[looks[index].design] for index in alike]
            expected, own_steady = expected_fits(lying), steady[alike, :, :: -1 if turned else 1]
            way = -1 if turned else 1
            own_tones = np.empty(0) if tones is None else tones[alike, ..., ::way, ::way].astype(np.float32, order="C")
            for design in {looks[index].design for index in alike}:
                own = np.flatnonzero([looks[index].design == design for index in alike])
                known = len(looks) if alike[own[0]] >= len(looks) - added else len(looks) - added
                money = designs[design].money
                rivals = np.flatnonzero([x.money != money and n < known for n, x in zip(alike, shown, strict=True)])
                choices = Choices(fits, alike, shown, expected, own_steady, own, rivals, own_tones)
                self.choices[design, direction] = choices

    def likeness(self, cells: Array, design: int, direction: int) -> float:
        choices = self.choices.get((design, direction))
        return float(choices.fits.everywhere(cells, choices.own).mean(axis=1).max()) if choices else 0

    def match(
        self, cells: Array, visible: Array, design: int, direction: int, unseen: Array | None = None
    ) -> PrintMatch | None:
        """None when the pack never saw this face of the design. `unseen` windows count neither way."""
        choices = self.choices.get((design, direction))
        if choices is None:
            return None
        fits = choices.fits.everywhere(cells, choices.own)
        look = 0 if len(fits) == 1 else int(fits.sum(axis=1).argmax())
        fit, expected = fits[look].reshape(ROWS - 1, COLUMNS - 1), choices.expected[choices.own[look]]
        weight = _print_weight(visible)
        missed = expected - fit
        if unseen is not None:
            missed = np.where(unseen, missed[~unseen].mean(), missed)
            fit, weight = expected - missed, np.where(unseen, 0, weight)
        best, worst = _best_and_worst_area(missed)
        # A poor scan misses everywhere, a pasted piece in one place, so the best area excuses some of the worst.
        doubt = (missed + ABOVE_EXPECTED) * weight * choices.steady[choices.own[look]]
        likeness, shortfall = cv2.mean(fit)[0], worst - best / 2
        return PrintMatch(likeness, shortfall, int(choices.own[look]), fit.ravel(), weight.ravel(), doubt.ravel())

    def rivalry(self, cells: Array, match: PrintMatch, design: int, direction: int) -> tuple[float, Design | None]:
        """The strongest rival of another value, and its mean gain over its best few windows."""
        choices = self.choices[design, direction]
        rivals, doubted = choices.rivals, (match.doubt > LEAST_DOUBT).nonzero()[0]
        if not len(doubted) or not len(rivals):
            return 0, None
        if len(doubted) > DOUBTED_WINDOWS:
            doubted = match.doubt.argsort()[-DOUBTED_WINDOWS:]
        strengths = _strengths(choices.fits.at(cells, rivals, doubted), doubted, match.fit, match.weight, match.doubt)
        strongest = strengths.argmax()
        return float(strengths[strongest]) / RIVAL_WINDOWS, choices.designs[rivals[strongest]]

    def other_half(self, cells: Array, match: PrintMatch, design: int, direction: int) -> Design | None:
        """For a note already refused: the value that, together with the one named, accounts for all of it."""
        choices = self.choices[design, direction]
        rivals = choices.rivals
        if not len(rivals):
            return None
        together = np.maximum(choices.fits.everywhere(cells, rivals), match.fit).mean(axis=1)
        return choices.designs[rivals[together.argmax()]] if together.max() > TWO_DESIGNS_ABOVE else None


@loop("f4[:, ::1]")
def _best_and_worst_area(missed: Array) -> tuple[float, float]:
    best, worst = math.inf, -math.inf
    for top in range(ROWS - AREA_WINDOWS):
        for left in range(COLUMNS - AREA_WINDOWS):
            area = 0.0
            for down in range(AREA_WINDOWS):
                for across in range(AREA_WINDOWS):
                    area += missed[top + down, left + across]
            best, worst = min(best, area), max(worst, area)
    return best / AREA_WINDOWS**2, worst / AREA_WINDOWS**2


@loop("f4[:, ::1], i8[::1], f4[::1], f4[::1], f4[::1]")
def _strengths(rival_fits: Array, windows: Array, fit: Array, weight: Array, doubt: Array) -> Array:
    """For each rival, the sum of its largest gains. `rival_fits` is [rival, one of `windows`]."""
    strengths, largest = np.empty(len(rival_fits), np.float32), np.empty(RIVAL_WINDOWS, np.float32)
    for rival in range(len(rival_fits)):
        largest[:] = 0
        for which in range(len(windows)):
            window = windows[which]
            gain = min((rival_fits[rival, which] - fit[window]) * weight[window], doubt[window])
            for rank in range(RIVAL_WINDOWS):
                largest[rank], gain = max(largest[rank], gain), min(largest[rank], gain)
        strengths[rival] = 0
        for rank in range(RIVAL_WINDOWS):
            strengths[rival] += largest[rank]
    return strengths


def _print_weight(visible: Array) -> Array:
    """Bold print says more than nearly blank paper: from 0 to 1.4 for each window."""
    if visible.shape != (HEIGHT, WIDTH):
        raise ValueError(f"a picture of the wrong size: {visible.shape}")
    return _weights(visible.astype(np.float32, order="C"), cv2.boxFilter(visible, cv2.CV_32F, BOLD_WITHIN))


@loop("f4[:, ::1], f4[:, ::1]")
def _weights(visible: Array, blurred: Array) -> Array:
    weights, columns = np.empty((ROWS - 1, COLUMNS - 1), np.float32), np.empty(WIDTH, np.float32)
    mean = 0.0
    for row in range(ROWS - 1):
        top = MIDDLE_FROM + row * CELL
        for x in range(WIDTH):
            detail = np.float32(0)
            for down in range(WINDOW_MIDDLE):
                detail += abs(visible[top + down, x] - blurred[top + down, x])
            columns[x] = detail
        for column in range(COLUMNS - 1):
            detail = np.float32(0)
            for across in range(WINDOW_MIDDLE):
                detail += columns[MIDDLE_FROM + column * CELL + across]
            weights[row, column] = detail / WINDOW_MIDDLE**2 + 0.1
            mean += weights[row, column] / weights.size
    for row in range(ROWS - 1):
        for column in range(COLUMNS - 1):
            boldness = weights[row, column]
            weights[row, column] = math.sqrt(2 * boldness / (boldness + mean))
    return weights
