"""What the sensor sees with no paper under it: a backing of any tone, and perhaps a reference strip at an end."""

import cv2
import numpy as np

from counterd.arrays import Array

STRIP_WITHIN_MM, STRIP_WITHIN_SHARE = 15, 0.15  # of either end
DIFFERS_BY = 22  # levels between the backing and what counts as paper
SHADES_BELOW = 206  # in transmission
UNEVEN_SHARE = 0.2  # of its level, by which a backing may vary across the path
MOST_SPECKS = 0.05
SAME_WITHIN = 5  # levels
BLACK_BELOW = 20


def strip_pixels(pixels: int, pixel_mm: float) -> int:
    """How many at each end may belong to a reference strip."""
    return max(round(min(STRIP_WITHIN_MM / pixel_mm, STRIP_WITHIN_SHARE * pixels)), 1)


class EmptyPath:
    def __init__(self, backing: Array, usable: range) -> None:
        self.usable = usable  # the pixels between the strips
        self._backing, self.level = backing, float(np.median(backing[usable]))
        lowest, highest = np.zeros(len(backing)), np.full(len(backing), 255)
        lowest[usable] = (backing[usable] - DIFFERS_BY).clip(min=0)
        highest[usable] = (backing[usable] + DIFFERS_BY).clip(max=255)
        self._lowest, self._span = lowest.astype(np.uint8), (highest - lowest).astype(np.uint8)
        self._shaded_below = np.zeros(len(backing), np.uint8)
        self._shaded_below[usable] = SHADES_BELOW

    @classmethod
    def seen_in(cls, visible: Array, through: Array | None, pixel_mm: float) -> "EmptyPath | None":
        """Of one corrected line. None if something lies there, or the transmission lamp is dark."""
        width, zone = len(visible), strip_pixels(len(visible), pixel_mm)
        level = np.median(visible[zone:-zone])
        odd = np.abs(visible - level) > DIFFERS_BY + UNEVEN_SHARE * level
        if through is not None:
            odd |= through < SHADES_BELOW
        if odd[zone:-zone].mean() > MOST_SPECKS:
            return None
        # With a pixel more, for the strip's blurred edge.
        first = max(np.flatnonzero(odd[:zone]) + 2, default=0)
        stop = min(np.flatnonzero(odd[-zone:]) + width - zone - 1, default=width)
        plain = np.where(odd, level, visible).astype(np.uint8)
        return cls(cv2.medianBlur(plain[None], zone | 1)[0].astype(int), range(first, stop))

    def resembles(self, other: "EmptyPath") -> bool:
        drift = np.abs(self._backing - other._backing)[self.usable]
        return self.usable == other.usable and drift.max() <= SAME_WITHIN

    @property
    def black(self) -> bool:
        return self.level < BLACK_BELOW

    def paper(self, visible: Array, through: Array | None) -> Array:
        """uint8 [row, pixel], 1 where there is some."""
        found = visible - self._lowest > self._span  # what is below the lowest wraps round
        if through is not None:
            found |= through < self._shaded_below
        return found.view(np.uint8)
