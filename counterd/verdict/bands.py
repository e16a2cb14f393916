"""Means and sums over runs of rows or columns, as matrices: on a small picture a product is quicker than a filter."""

from collections.abc import Iterable

import numpy as np

from counterd.arrays import Array


def runs(size: int, length: int, step: int, first: int = 0) -> list[tuple[int, int]]:
    """The start and end of each run that fits."""
    return [(start, start + length) for start in range(first, size - length + 1, step)]


def band_sums(size: int, bands: Iterable[tuple[int, int]]) -> Array:
    """[band, size]. `matrix @ picture` sums bands of rows, and `picture @ matrix.T` bands of columns."""
    return np.array([[start <= index < end for index in range(size)] for start, end in bands], np.float32)


def band_means(size: int, bands: Iterable[tuple[int, int]]) -> Array:
    sums = band_sums(size, bands)
    return sums / sums.sum(axis=1, keepdims=True)
