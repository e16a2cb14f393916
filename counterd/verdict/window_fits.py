"""Slides each window of 2x2 cells over a template, and finds its mean match at the best shift.

A template's grid is twice as fine as the note's, so the cell at (row, column) meets the template's vectors from
(2 * row, 2 * column) on, one for each shift. Vectors are held as whole numbers, so a match does not depend on
the order in which a processor sums it.

The templates are held in two orders, so that the innermost loop of either search runs along memory and is vectorised.
"""

import numpy as np

from counterd.arrays import Array
from counterd.verdict.loops import loop, step
from counterd.verdict.network_shapes import CELLS_SHAPE

ROWS, COLUMNS, DIMENSIONS = CELLS_SHAPE
SHIFTS_Y, SHIFTS_X = 7, 9
FINE_ROWS, FINE_COLUMNS = 32, 64
WINDOWS = (ROWS - 1) * (COLUMNS - 1)
UNIT = 4096  # the length of a vector
PERFECT_WINDOW = 4 * UNIT * UNIT

# Every second row and column of a template make a grid like the note's, only larger. There are four such grids.
_GRID_COLUMNS = FINE_COLUMNS // 2
_GRID = FINE_ROWS // 2 * _GRID_COLUMNS
_PLACES = ROWS * _GRID_COLUMNS  # the note's cells, in rows as long as a grid's
_NO_FIT = -(2**31)
_LANES = 16  # a loop whose length is a multiple of this leaves no slow remainder


class WindowFits:
    def __init__(self, templates: Array) -> None:
        """`templates` is [template, FINE_ROWS, FINE_COLUMNS, DIMENSIONS]. Only each vector's direction counts."""
        self._count = count = len(templates)
        units = np.empty((count, FINE_ROWS, FINE_COLUMNS, DIMENSIONS), np.int16)
        for own, template in zip(units, templates, strict=True):
            own[:] = template * (UNIT / lengths(template))[..., None]
        grids = units.reshape(count, FINE_ROWS // 2, 2, _GRID_COLUMNS, 2, DIMENSIONS).transpose(0, 2, 4, 5, 1, 3)
        self._grids = _with_slack(grids.reshape(count, 4, DIMENSIONS * _GRID))
        self._side_by_side = _with_slack(units.transpose(1, 3, 2, 0).reshape(FINE_ROWS, DIMENSIONS, -1))

    def everywhere(self, cells: Array, chosen: Array) -> Array:
        """[chosen template, window]."""
        fits = np.empty((len(chosen), WINDOWS), np.float32)
        _fit_everywhere(_whole(cells), self._grids, chosen, fits)
        return fits

    def matches(self, cells: Array, template: int) -> Array:
        """[shift, cell]"""
        return _match_everywhere(_whole(cells), self._grids[template])

    def at(self, cells: Array, chosen: Array, windows: Array) -> Array:
        """[chosen template, one of `windows`]. It costs the same however few are chosen."""
        fits = np.empty((self._count, len(windows)), np.float32)
        _fit_at(_whole(cells), self._side_by_side, windows, fits)
        return fits.take(chosen, axis=0)


def lengths(vectors: Array) -> Array:
    """At least 1, so that they can be divided by."""
    vectors = vectors.astype(np.float32)
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors)).clip(min=1)


def _with_slack(units: Array) -> Array:
    """The loops run a little past the end of a row, and drop what they find there."""
    return np.ascontiguousarray(np.pad(units, ((0, 0), (0, 0), (0, _LANES))))


def _whole(cells: Array) -> Array:
    return _as_whole_numbers(np.ascontiguousarray(cells, np.float32).reshape(ROWS * COLUMNS * DIMENSIONS))


@loop("f4[::1]")
def _as_whole_numbers(cells: Array) -> Array:
    whole = np.empty(len(cells), np.int16)
    for index in range(len(cells)):
        inside = cells[index] if cells[index] > -1 else np.float32(-1)  # this also takes a NaN
        whole[index] = np.int32(min(inside, np.float32(1)) * np.float32(UNIT))
    return whole


@step
def _laid_out(cells: Array) -> Array:
    """[dimension and place], as a grid is."""
    note = np.zeros(DIMENSIONS * _PLACES, np.int16)
    for row in range(ROWS):
        for column in range(COLUMNS):
            for dimension in range(DIMENSIONS):
                number = cells[(row * COLUMNS + column) * DIMENSIONS + dimension]
                note[dimension * _PLACES + row * _GRID_COLUMNS + column] = number
    return note


@step
def _match_shifted(note: Array, grids: Array, y: int, x: int, matches: Array) -> None:
    """One shift of the whole note is one run over a grid."""
    met = grids[y % 2 * 2 + x % 2, y // 2 * _GRID_COLUMNS + x // 2 :]
    for place in range(_PLACES):
        match = 0
        for dimension in range(DIMENSIONS):
            match += note[dimension * _PLACES + place] * met[dimension * _GRID + place]
        matches[place] = match


@loop("i2[::1], i2[:, ::1]")
def _match_everywhere(cells: Array, grids: Array) -> Array:
    note, matches = _laid_out(cells), np.empty(_PLACES, np.int32)
    found = np.empty((SHIFTS_Y * SHIFTS_X, ROWS * COLUMNS), np.float32)
    for shift in range(len(found)):
        _match_shifted(note, grids, shift // SHIFTS_X, shift % SHIFTS_X, matches)
        for row in range(ROWS):
            for column in range(COLUMNS):
                found[shift, row * COLUMNS + column] = matches[row * _GRID_COLUMNS + column] * np.float32(UNIT**-2.0)
    return found


@loop("i2[::1], i2[:, :, ::1], i8[::1], f4[:, ::1]")
def _fit_everywhere(cells: Array, grids: Array, chosen: Array, fits: Array) -> None:
    """`grids` is [template, grid, dimension and place]."""
    note = _laid_out(cells)
    matches, best = np.empty(_PLACES + 1, np.int32), np.empty(_PLACES, np.int32)
    for which in range(len(chosen)):
        if not 0 <= chosen[which] < len(grids):
            raise IndexError
        best[:] = _NO_FIT
        for y in range(SHIFTS_Y):
            for x in range(SHIFTS_X):
                _match_shifted(note, grids[chosen[which]], y, x, matches)
                for place in range(_PLACES - _GRID_COLUMNS):
                    below = place + _GRID_COLUMNS
                    fit = np.int32(matches[place] + matches[place + 1] + matches[below] + matches[below + 1])
                    best[place] = max(best[place], fit)
        for window in range(WINDOWS):
            place = window // (COLUMNS - 1) * _GRID_COLUMNS + window % (COLUMNS - 1)
            fits[which, window] = best[place] / PERFECT_WINDOW


@loop("i2[::1], i2[:, :, ::1], i8[::1], f4[:, ::1]")
def _fit_at(cells: Array, side_by_side: Array, windows: Array, fits: Array) -> None:
    """`side_by_side` is [row, dimension, column and template]. A cell meets every sideways shift of all in one run."""
    count = len(fits)
    run = (SHIFTS_X * count + _LANES - 1) // _LANES * _LANES
    # Neighbouring windows share cells, so each covered cell is matched once, in a slot of its own.
    slot_of, corners, covered = np.zeros(ROWS * COLUMNS, np.int64), np.zeros(4 * len(windows), np.int64), 0
    for corner in range(len(corners)):
        window = windows[corner // 4]
        if not 0 <= window < WINDOWS:
            raise IndexError
        cell = window + window // (COLUMNS - 1) + corner // 2 % 2 * COLUMNS + corner % 2
        if not slot_of[cell]:
            covered += 1
            slot_of[cell] = covered
        corners[corner] = (slot_of[cell] - 1) * run
    matches, best = np.empty(covered * run, np.int32), np.empty(len(windows) * run, np.int32)
    best[:] = _NO_FIT
    for y in range(SHIFTS_Y):
        for cell in range(ROWS * COLUMNS):
            if slot_of[cell]:
                row, first = 2 * (cell // COLUMNS) + y, np.uint64(2 * (cell % COLUMNS) * count)
                vector, found = cells[cell * DIMENSIONS :], matches[(slot_of[cell] - 1) * run :]
                for index in range(run):
                    match = 0
                    for dimension in range(DIMENSIONS):
                        match += vector[dimension] * side_by_side[row, dimension, first + np.uint64(index)]
                    found[index] = match
        for which in range(len(windows)):
            top_left, top_right = matches[corners[4 * which] :], matches[corners[4 * which + 1] :]
            low_left, low_right = matches[corners[4 * which + 2] :], matches[corners[4 * which + 3] :]
            own = best[which * run :]
            for index in range(run):
                fit = np.int32(top_left[index] + top_right[index] + low_left[index] + low_right[index])
                own[index] = max(own[index], fit)
    for template in range(count):
        for which in range(len(windows)):
            fit = best[which * run + template]
            for x in range(1, SHIFTS_X):
                fit = max(fit, best[which * run + x * count + template])
            fits[template, which] = fit / PERFECT_WINDOW
