"""Finds a design's finest line work on a note. A copier loses it, and puts its own grain in its place.

A pack holds small tiles of that line work. Each is looked for near where the note's coarse layout says it should be,
and scored by correlation alone, so neither exposure, tint nor curl has a say.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import MM_PER_INCH

DPI, LEAST_DPI = 200, 180  # at which it is measured, and from which a picture is sharp enough
TILES, TILE = 40, 32  # 4 mm a side
REACH = 7  # the presses that print one note do not agree on its position
SEARCHED = TILE + 2 * REACH
LAYOUT_SHAPE = (120, 240)
FINEST = 0.85  # pixels of blur: what it removes is the fine print
_POWERS = np.array([(x, y) for x in range(6) for y in range(3) if x + y <= 5])  # of the curl
_SAMPLED = np.s_[4::6, 4::6]


def _terms(shares: Array) -> Array:
    return ((2 * shares[..., None, :] - 1) ** _POWERS).prod(axis=-1)


_PIXELS = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in LAYOUT_SHAPE[::-1])))
_SAMPLED_TERMS = _terms((_PIXELS[_SAMPLED].reshape(-1, 2) + 0.5) / LAYOUT_SHAPE[::-1])
_STEPS = np.arange(SEARCHED) - (SEARCHED - 1) / 2
_AROUND = np.stack([np.ones((SEARCHED, SEARCHED)), *np.meshgrid(_STEPS, _STEPS)], axis=-1).reshape(-1, 3).astype("f4")


@dataclass(frozen=True)
class Reference:
    """Of one upright face."""

    layout: Array  # the mean of `layout_of`
    places: Array  # [tile, 3, x or y], as shares of the note: its middle, and the pixels to the right and below
    tiles: Array  # [tile, TILE, TILE]
    usual: Array  # what a genuine note scores on each

    def correlations(self, visible: Array) -> Array:
        found = zip(surroundings(visible, self.layout, self.places), self.tiles, strict=True)
        return np.array([find_tile(around, tile)[0] for around, tile in found])

    def score(self, correlations: Array) -> float:
        """A usual genuine note has 1."""
        return float(correlations.sum() / self.usual.sum())


def at_working_size(visible: Array, dpi: float) -> Array:
    if dpi < 1.2 * DPI:
        return visible
    return cv2.resize(visible, None, fx=DPI / dpi, fy=DPI / dpi, interpolation=cv2.INTER_AREA)


def tile_places(size_mm: Array) -> Array:
    """Side by side, all over a note but for its rim."""
    size = size_mm * DPI / MM_PER_INCH
    middles = np.dstack(np.meshgrid(*(np.arange(40, side - 39, TILE) for side in size))).reshape(-1, 1, 2)
    return ((middles + np.array([[0, 0], [1, 0], [0, 1]])) / size).astype(np.float32)


def layout_of(visible: Array) -> Array:
    height, width = LAYOUT_SHAPE
    # Averaging is quick only by whole numbers.
    small = cv2.resize(cv2.resize(visible, (4 * width, 4 * height)), (width, height), interpolation=cv2.INTER_AREA)
    levels = small.astype(np.float32)
    detail = cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.blur(levels, (15, 15))
    contrast = cv2.blur(np.abs(detail), (25, 25))
    return (128 + 45 * detail / (contrast + 0.5 * contrast.mean() + 0.3)).clip(0, 255).astype(np.uint8)


def _flow(reference: Array, layout: Array) -> Array:
    """How far each pixel of the reference has moved."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    search.setPatchStride(3)
    return search.calc(reference, layout, None)  # type: ignore[call-overload]


def laid_over(layout: Array, reference: Array) -> Array:
    x, y = cv2.split(_PIXELS + _flow(reference, layout))
    return cv2.remap(layout, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _curl(reference: Array, visible: Array) -> Array:
    """A smooth fit to the flow, which goes astray on blank paper and on serial numbers."""
    moves = _flow(reference, layout_of(visible))[_SAMPLED].reshape(-1, 2)
    weights = np.ones(len(moves))
    for _ in range(4):
        weighted = _SAMPLED_TERMS.T * weights
        curl = np.linalg.solve(weighted @ _SAMPLED_TERMS + 1e-3 * np.eye(len(_POWERS)), weighted @ moves)
        weights = 1 / (1 + 2 * ((_SAMPLED_TERMS @ curl - moves) ** 2).sum(axis=1))
    return curl / LAYOUT_SHAPE[::-1]


def surroundings(visible: Array, layout: Array, places: Array) -> Array:
    """[place, SEARCHED, SEARCHED]: the note's fine print around each, straightened."""
    pixels = (places + _terms(places) @ _curl(layout, visible)) * visible.shape[::-1] - 0.5
    pixels[:, 1:] -= pixels[:, :1]
    # A row for each place, since OpenCV takes no picture of over 32,767 rows.
    x, y = (pixels[..., axis].astype(np.float32) @ _AROUND.T for axis in (0, 1))
    cut = cv2.remap(visible, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    levels = cut.reshape(-1, SEARCHED).astype(np.float32)
    fine = levels - cv2.GaussianBlur(levels, (0, 0), FINEST)
    # A copy keeps bold edges, so they are made to count for no more than the faintest lines.
    boldness = cv2.blur(cv2.absdiff(levels, cv2.blur(levels, (7, 7))), (5, 5))
    fine /= boldness + 0.3 * cv2.blur(np.abs(fine), (21, 21)) + 0.05
    return fine.reshape(-1, SEARCHED, SEARCHED)


def find_tile(around: Array, tile: Array) -> tuple[float, float, float]:
    """The best correlation and where it is, between pixels too."""
    scores = cv2.matchTemplate(around, tile, cv2.TM_CCORR_NORMED)
    _, best, _, (left, top) = cv2.minMaxLoc(scores[1:-1, 1:-1])
    peak, place = best, [left + 1.0, top + 1.0]
    for axis, line in enumerate((scores[top + 1, left : left + 3], scores[top : top + 3, left + 1])):
        before, _, after = line.tolist()
        step = min(max((after - before) / max(4 * best - 2 * before - 2 * after, 1e-6), -0.5), 0.5)
        peak += (after - before) * step / 4
        place[axis] += step
    return peak, place[0], place[1]
