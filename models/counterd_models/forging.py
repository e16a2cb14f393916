"""Composed and raised notes, made from pictures, for setting limits and for measuring."""

import cv2
from numpy.random import Generator

from counterd.arrays import Array


def _beside(first: Array, second: Array) -> tuple[Array, Array]:
    return first.copy(), cv2.resize(second, first.shape[1::-1], interpolation=cv2.INTER_AREA)


def halves(first: Array, second: Array, rng: Generator) -> Array:
    """Left and right, or one time in five top and bottom, cut near the middle."""
    forged, donor = _beside(first, second)
    if rng.random() < 0.2:
        forged, donor = forged.swapaxes(0, 1), donor.swapaxes(0, 1)
    cut = round(forged.shape[1] * rng.uniform(0.45, 0.55))
    piece = slice(cut, None) if rng.random() < 0.5 else slice(cut)
    forged[:, piece] = donor[:, piece]
    return forged if forged.shape == first.shape else forged.swapaxes(0, 1)


def raised(low: Array, high: Array, rng: Generator) -> Array:
    """The four corners of one note pasted over another's."""
    forged, donor = _beside(low, high)
    rows, columns = round(forged.shape[0] * rng.uniform(0.28, 0.36)), round(forged.shape[1] * rng.uniform(0.16, 0.22))
    for y in (slice(rows), slice(-rows, None)):
        for x in (slice(columns), slice(-columns, None)):
            forged[y, x] = donor[y, x]
    return forged
