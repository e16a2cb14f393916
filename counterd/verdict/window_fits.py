"""Slides each window of 2x2 cells over a template, and finds its mean match at the best shift.

A template's grid is twice as fine as the note's, so the cell at (row, column) meets the template's vectors from
(2 * row, 2 * column) on, one for each shift. Vectors are held as whole numbers small enough that float32 adds their
products exactly, so a match does not depend on the order in which a processor sums it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from counterd.arrays import Array
from counterd.verdict.network_shapes import CELLS_SHAPE

ROWS, COLUMNS, DIMENSIONS = CELLS_SHAPE
SHIFTS_Y, SHIFTS_X = 7, 9
SHIFTS = SHIFTS_Y * SHIFTS_X
FINE_ROWS, FINE_COLUMNS = 32, 64
UNIT = 4096  # the length of a vector
PERFECT_WINDOW = 4 * UNIT * UNIT
PAIRS_AT_ONCE = 400  # of a cell and a template: each takes 6 kB, and a pack may have hundreds of rivals
_CORNERS = np.array([0, 1, COLUMNS, COLUMNS + 1])[:, None]


class WindowFits:
    def __init__(self, templates: Array) -> None:
        """`templates` is [template, FINE_ROWS, FINE_COLUMNS, DIMENSIONS]. Only each vector's direction counts."""
        # Column by column, so that all that a column of cells can meet lies together.
        self._units = np.empty((len(templates), FINE_COLUMNS, FINE_ROWS, DIMENSIONS), np.int16)
        for units, template in zip(self._units, templates, strict=True):
            units[:] = (template * (UNIT / lengths(template))[..., None]).swapaxes(0, 1)
        columns = self._units.reshape(len(templates), FINE_COLUMNS, FINE_ROWS * DIMENSIONS)
        reaches = sliding_window_view(columns, (SHIFTS_X, SHIFTS_Y * DIMENSIONS), (1, 2))
        self._met_by_cell = reaches[:, ::2, :: 2 * DIMENSIONS]  # [template, column, row, ...]

    def everywhere(self, cells: Array, chosen: Array) -> Array:
        """[chosen template, window]."""
        by_column = np.ascontiguousarray(_whole(cells).transpose(1, 2, 0))
        fits = np.empty((len(chosen), ROWS - 1, COLUMNS - 1), np.float32)
        for fit, template in zip(fits, chosen.tolist(), strict=True):
            fit[:] = _best_of_windows(_match_columns(by_column, self._units[template]))
        return fits.reshape(len(chosen), -1) / PERFECT_WINDOW

    def at(self, cells: Array, chosen: Array, windows: Array) -> Array:
        """[chosen template, one of `windows`]. The work goes by the cells that these windows cover."""
        corners = windows + windows // (COLUMNS - 1) + _CORNERS
        covered = np.bincount(corners.ravel()).nonzero()[0]
        corners = covered.searchsorted(corners)
        rows, columns = np.divmod(covered[:, None], COLUMNS)
        vectors = _whole(cells.reshape(-1, DIMENSIONS, 1)[covered])
        fits = np.empty((len(windows), len(chosen)), np.float32)
        step = max(PAIRS_AT_ONCE // len(covered), 1)
        for first in range(0, len(chosen), step):
            met = self._met_by_cell[chosen[first : first + step], columns, rows].astype(np.float32)
            matches = (met.reshape(len(covered), -1, DIMENSIONS) @ vectors).reshape(len(covered), -1, SHIFTS)
            fits[:, first : first + step] = matches.take(corners, axis=0).sum(axis=0).max(axis=2)
        return fits.T / PERFECT_WINDOW


def lengths(vectors: Array) -> Array:
    """At least 1, so that they can be divided by."""
    vectors = vectors.astype(np.float32)
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors)).clip(min=1)


def _whole(cells: Array) -> Array:
    # fmax also takes a NaN.
    return np.trunc(np.minimum(np.fmax(cells, -1), 1) * UNIT)


def _match_columns(by_column: Array, units: Array) -> Array:
    """[shift, cell]. One product for each column of cells does more sums than are needed, but does them faster."""
    template = units.astype(np.float32)
    across, down, dimension = template.strides
    strips = _view(template, (COLUMNS, SHIFTS_X * FINE_ROWS, DIMENSIONS), (2 * across, down, dimension))
    products = (strips @ by_column).reshape(COLUMNS, SHIFTS_X, FINE_ROWS, ROWS)
    column, shift_x, fine_row, row = products.strides
    wanted = _view(products, (SHIFTS_X, SHIFTS_Y, ROWS, COLUMNS), (shift_x, fine_row, row + 2 * fine_row, column))
    return wanted.reshape(SHIFTS, ROWS * COLUMNS)


def _best_of_windows(matches: Array) -> Array:
    """Summed as one long row, which is quickest. The sums that run over an edge are then dropped."""
    flat = matches.ravel()
    pairs = flat[:-1] + flat[1:]
    np.add(pairs[:-COLUMNS], pairs[COLUMNS:], out=flat[: -COLUMNS - 1])
    return flat.reshape(SHIFTS, ROWS, COLUMNS).max(axis=0)[:-1, :-1]


def _view(array: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """Like numpy's as_strided, but quicker, and checked against the array's bounds."""
    return np.ndarray(shape, array.dtype, array, 0, strides)
