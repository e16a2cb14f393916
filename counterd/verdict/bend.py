"""How a note is bent against its template, from how well each cell matches at each shift."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.regions import CELL, COLUMNS, ROWS, SHIFTS_X, SHIFTS_Y
from counterd.verdict.tones import GRID

SHARPNESS = 25  # with which a block's best shift is preferred to its next best


def _terms(x: Array, y: Array) -> Array:
    """Of a tilt, and a fold across the middle, at pixels of the 60x120 picture."""
    x, y = (2 * x.ravel() + 1) / WIDTH - 1, (2 * y.ravel() + 1) / HEIGHT - 1
    return np.column_stack([np.ones_like(x), x, y, x * y, np.abs(x), np.abs(x) * y]).astype(np.float32)


def _places(rows: int, columns: int, first: float) -> tuple[Array, Array]:
    y, x = first + CELL * np.mgrid[:rows, :columns].astype(np.float32)
    return x, y


_CELL_X, _CELL_Y = _places(ROWS, COLUMNS, 4.5)
_GRID_X, _GRID_Y = _places(*GRID, 1.5)
_GRID_PLACES = np.dstack([_GRID_X - 1.5, _GRID_Y - 1.5]) / CELL
_CELL_TERMS, _GRID_TERMS = _terms(_CELL_X, _CELL_Y), _terms(_GRID_X, _GRID_Y)
_BLOCKS = np.array(
    [
        np.exp(-((_CELL_X - x) ** 2 + (_CELL_Y - y) ** 2) / 100).ravel()
        for y in np.linspace(10, 47, 3)
        for x in np.linspace(10, 107, 7)
    ],
    np.float32,
)
_BLOCKS /= _BLOCKS.sum(axis=1, keepdims=True)
_BLOCK_TERMS = _BLOCKS @ _CELL_TERMS
_STIFFNESS = np.diag([0.001, 0.01, 0.01, 0.05, 0.05, 0.2]).astype(np.float32)
_NO_SHIFT = np.array([SHIFTS_X // 2, SHIFTS_Y // 2], np.float32)
_SHIFTS = 2 * (np.mgrid[:SHIFTS_Y, :SHIFTS_X].reshape(2, -1).T[:, ::-1] - _NO_SHIFT).astype(np.float32)
_EVERY_CELL = np.arange(ROWS * COLUMNS)


def fit_bend(matches: Array) -> Array:
    """[term, x or y]: how many pixels further on each part of the note lies in the template.

    `matches` is [shift, cell]. Blocks that fit nowhere, or disagree with the rest, have little say.
    """
    blocks = _BLOCKS @ matches.T
    best = blocks.max(axis=1, keepdims=True)
    odds = np.exp(SHARPNESS * (blocks - best))
    shifts = odds @ _SHIFTS / odds.sum(axis=1, keepdims=True)
    trust = weights = (best[:, 0] - 0.3).clip(0.02) ** 2
    for _ in range(3):
        weighted = _BLOCK_TERMS.T * weights
        bend = cv2.solve(weighted @ _BLOCK_TERMS + _STIFFNESS, weighted @ shifts)[1]
        weights = trust / (1 + ((_BLOCK_TERMS @ bend - shifts) ** 2).sum(axis=1))
    return bend


def bent(bend: Array, points: Array) -> Array:
    """Where these pixels of the note lie in the template."""
    return points + _terms(*points.T) @ bend


def places_in_template(bend: Array) -> Array:
    """For each place of the grid of tones, its column and row in the template's."""
    return _GRID_PLACES + (_GRID_TERMS @ bend).reshape(*GRID, 2) / CELL


def lined_up(matches: Array, bend: Array) -> Array:
    """Each cell's best match among the four shifts around its own."""
    x, y = (_CELL_TERMS @ bend / 2 + _NO_SHIFT).clip(0, (SHIFTS_X - 2, SHIFTS_Y - 2)).astype(np.int64).T
    return matches[y * SHIFTS_X + x + np.array([[0], [1], [SHIFTS_X], [SHIFTS_X + 1]]), _EVERY_CELL].max(axis=0)
