"""Altered notes, made from pictures, for training and for setting limits.

A region is a float32 mask of the picture, from 0 to 1.
"""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array

CORNER_PAIRS = ((0, 1), (2, 3), (0, 2), (1, 3), (0, 3), (1, 2))


def pasted(picture: Array, donor: Array, region: Array) -> Array:
    if donor.shape != picture.shape:
        donor = cv2.resize(donor, picture.shape[1::-1], interpolation=cv2.INTER_AREA)
    return cv2.blendLinear(donor, picture, region, 1 - region)


def painted(picture: Array, colour: Array, region: Array) -> Array:
    return pasted(picture, cv2.transform(picture, np.column_stack([np.zeros((3, 3)), colour])), region)


def filtered(picture: Array, passes: Array, region: Array) -> Array:
    """Under a dye or a shadow that `passes` these shares of red, green and blue."""
    return pasted(picture, cv2.transform(picture, np.diag(passes)), region)


def toned_like(donor: Array, picture: Array) -> Array:
    """With the same paper colour, as when both lie under one lamp and the forger chose well."""
    return cv2.transform(donor, np.diag(paper_colour(picture) / paper_colour(donor).clip(1)))


def paper_colour(picture: Array) -> Array:
    pixels = picture[::10, ::10].reshape(-1, 3)
    return pixels[np.argsort(pixels.sum(axis=1))[-len(pixels) // 4 :]].mean(axis=0)


def band(shape: tuple[int, ...], share: float, rng: Generator, *, at_end: bool) -> Array:
    region = np.zeros(shape[:2], np.float32)
    lines = region if rng.random() < 0.2 else region.T
    start = (1 - share) * (rng.integers(2) if at_end else rng.random())
    lines[round(start * len(lines)) : round((start + share) * len(lines))] = 1
    return region


def corners(shape: tuple[int, ...], count: int, rng: Generator, size: float) -> Array:
    region = np.zeros(shape[:2], np.float32)
    rows, columns = (
        round(size * shape[n] * rng.uniform(*shares)) for n, shares in enumerate(((0.28, 0.36), (0.16, 0.22)))
    )
    chosen = CORNER_PAIRS[rng.integers(len(CORNER_PAIRS))] if count == 2 else rng.permutation(4)[:count]
    for corner in chosen:
        region[:: -1 if corner // 2 else 1, :: -1 if corner % 2 else 1][:rows, :columns] = 1
    return region


def blot(shape: tuple[int, ...], share: float, rng: Generator) -> Array:
    """As a liquid spreads: from an edge, from a spot, or in splashes."""
    y, x = np.mgrid[0:1:30j, 0:2:60j]
    kind, turn = rng.random(), rng.uniform(0, 2 * np.pi)
    if kind < 0.45:
        depth = np.cos(turn) * x + np.sin(turn) * y
    elif kind < 0.8:
        depth = -np.hypot(x - rng.uniform(0, 2), (y - rng.random()) * rng.uniform(0.7, 2))
    elif kind < 0.87:
        depth = -np.minimum(np.minimum(x, 2 - x), np.minimum(y, 1 - y))
    else:
        depth = np.zeros_like(x)
    ragged = cv2.resize(rng.normal(0, rng.uniform(0.01, 0.1), (4, 8)), x.shape[::-1], interpolation=cv2.INTER_CUBIC)
    depth += ragged
    return cv2.resize((depth > np.quantile(depth, 1 - share)).astype(np.float32), shape[1::-1])


def patch(shape: tuple[int, ...], share: float, rng: Generator) -> Array:
    """A rectangle anywhere."""
    height = rng.uniform(max(share, 0.25), 1)
    rows, columns = round(height * shape[0]), round(share / height * shape[1])
    top, left = rng.integers(shape[0] - rows + 1), rng.integers(shape[1] - columns + 1)
    region = np.zeros(shape[:2], np.float32)
    region[top : top + rows, left : left + columns] = 1
    return region


def softened(region: Array, pixels: float) -> Array:
    side = max(round(pixels), 1)
    return cv2.blur(cv2.blur(region, (side, side)), (side, side)).clip(0, 1)
