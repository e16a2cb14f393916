"""Measures the statistics that infrared.py describes. Both infrared channels go through each step together."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.bands import band_means, band_sums, runs

TILE = 10
PATCH = 5
LINE_REACHES = (2, 5)
LINE_BANDS = ((2, 30), (30, 58), (2, 58))
DETAIL_WITHIN = (15, 15)
DIRT_IN_INFRARED = 0.5  # of its depth in visible light
VISIBLE_EXPLAINS = 1.2
NUDGES = 3  # each way: the pattern may lie a pixel to either side
IN_PLACE = NUDGES * NUDGES // 2

_TILES_DOWN, _TILES_ACROSS = HEIGHT // TILE, WIDTH // TILE
_BY_TILE_ROW = (_TILES_DOWN, TILE, WIDTH)
_LOG = np.log(np.arange(256) + 12).astype(np.float32)
_CLOSES_LINES = np.ones((1, 5), np.uint8)
_LINE_SEARCHES = [np.ones((1, 2 * reach + 1), np.uint8) for reach in LINE_REACHES]
_LINE_ROWS = band_means(HEIGHT, LINE_BANDS)
_PATCH_ROWS = band_means(HEIGHT, runs(HEIGHT, PATCH, PATCH))
_PATCH_COLUMNS = band_means(WIDTH, runs(WIDTH, PATCH, PATCH)).T
_TILE_COLUMNS = band_sums(WIDTH, runs(WIDTH, TILE, TILE)).T


def _squares(rows: int, columns: int, side: int) -> Array:
    """Takes a flattened grid to the sum over each square in it."""
    return np.kron(band_sums(rows, runs(rows, side, 1)), band_sums(columns, runs(columns, side, 1))).T


# A window is a tile, or a square of four.
_WINDOWS_OF_TILES = np.hstack([_squares(_TILES_DOWN, _TILES_ACROSS, side) for side in (1, 2)])


class Gauge:
    """Holds all that can be worked out from the mean genuine note alone."""

    def __init__(self, mean_planes: Array) -> None:
        logs = _logs(mean_planes)
        self._patches = _patch_means(logs)
        detail = _detail(logs)
        self._ink = detail[0].reshape(_BY_TILE_ROW).copy()
        rimmed = np.array([cv2.copyMakeBorder(pattern, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for pattern in detail[1:]])
        self._nudged = _nudged(rimmed)
        energy = _window_sums(np.einsum("cyxtrw->cyxtw", _nudged(rimmed * rimmed))).reshape(2, NUDGES**2, -1) + 1e-4
        self._strength = np.sqrt(energy)
        # Only the visible print that the infrared pattern does not account for should vanish.
        inked = self._inked(detail)
        ink_energy, shared = inked[0], inked[1:]
        self._accounted = shared / energy[:, IN_PLACE]
        self._vanishing = np.sqrt(np.maximum(ink_energy - self._accounted * shared, 0) + 0.05)

    def measure(self, planes: Array, hole: Array | None) -> Array:
        """Missing, print, line, patch and level, each for one channel and then the other."""
        logs = _logs(planes)
        if hole is not None:
            # Plain paper in its place: a hole must not pass for the feature that belongs there.
            np.copyto(logs, logs.mean(axis=(1, 2), keepdims=True), where=hole)
        change = _patch_means(logs) - self._patches
        levels = _middle(change)
        change -= levels[:, None, None]
        # Stains that show in visible light are lifted from both channels, spread smoothly between patches.
        logs[1:] -= cv2.resize(np.minimum(change[0], 0) * DIRT_IN_INFRARED, (WIDTH, HEIGHT))
        detail = _detail(logs[1:])
        if hole is not None:
            np.copyto(detail, 0, where=hole)
        kinds = *self._missing_and_print(detail), _darkest_lines(detail), _unexplained(change), np.abs(levels[1:])
        return np.concatenate(kinds, axis=None)

    def _missing_and_print(self, detail: Array) -> tuple[Array, Array]:
        columns = np.einsum("ctrw,cyxtrw->cyxtw", detail.reshape(2, *_BY_TILE_ROW), self._nudged)
        products = _window_sums(columns).reshape(self._strength.shape)
        missing = -(products / self._strength).max(axis=1)
        return missing, (self._inked(detail) - self._accounted * products[:, IN_PLACE]) / self._vanishing

    def _inked(self, detail: Array) -> Array:
        """[plane, window]: its product with the visible print of the mean note."""
        return _window_sums(np.einsum("ctrw,trw->ctw", detail.reshape(-1, *_BY_TILE_ROW), self._ink))


def _logs(planes: Array) -> Array:
    if planes.shape != (3, HEIGHT, WIDTH):
        raise ValueError(f"planes of the wrong size: {planes.shape}")
    return cv2.LUT(planes.reshape(-1, WIDTH), _LOG).reshape(planes.shape)


def _detail(logs: Array) -> Array:
    """Each pixel less the mean of the square around it."""
    around = np.empty_like(logs)
    for plane, blurred in zip(logs, around, strict=True):
        cv2.blur(plane, DETAIL_WITHIN, blurred, borderType=cv2.BORDER_REPLICATE)
    return logs - around


def _nudged(rimmed: Array) -> Array:
    """A view: [channel, nudge down, nudge across, row of tiles, row in the tile, column]."""
    views = sliding_window_view(rimmed, (2, HEIGHT, WIDTH))[0]
    return views.transpose(2, 0, 1, 3, 4).reshape(2, NUDGES, NUDGES, *_BY_TILE_ROW)


def _window_sums(columns: Array) -> Array:
    """From [..., row of tiles, column] to [all of ..., window]."""
    tiles = columns.reshape(-1, WIDTH).dot(_TILE_COLUMNS)
    return tiles.reshape(-1, _TILES_DOWN * _TILES_ACROSS).dot(_WINDOWS_OF_TILES)


def _without_lines(rows: Array) -> Array:
    """Fills in dark lines of up to four pixels."""
    return cv2.morphologyEx(rows, cv2.MORPH_CLOSE, _CLOSES_LINES)


def _patch_means(logs: Array) -> Array:
    """Mean brightness without the upright lines: a thread wanders from one patch into the next."""
    bands = (_PATCH_ROWS @ logs).reshape(-1, WIDTH)
    return _without_lines(bands).dot(_PATCH_COLUMNS).reshape(len(logs), HEIGHT // PATCH, WIDTH // PATCH)


def _middle(patches: Array) -> Array:
    """Of each plane: the higher of its two middle values."""
    half = patches[0].size // 2
    return np.partition(patches.reshape(len(patches), -1), half)[:, half]


def _darkest_lines(detail: Array) -> Array:
    """[channel, reach, band and column]."""
    profiles = (_LINE_ROWS @ detail).reshape(-1, WIDTH)
    # Over three columns, a line's depth no longer depends on how it falls on the pixels.
    depths = cv2.blur(profiles - _without_lines(profiles), (3, 1), borderType=cv2.BORDER_REPLICATE)
    return np.concatenate([cv2.erode(depths, search).reshape(2, 1, -1) for search in _LINE_SEARCHES], axis=1)


def _unexplained(change: Array) -> Array:
    """For each square of four patches: the change in infrared that visible light does not explain."""
    size = np.abs(change)
    over = np.maximum(size[1:] - VISIBLE_EXPLAINS * size[0], 0)
    pairs = over[:, :-1] + over[:, 1:]
    return pairs[..., :-1] + pairs[..., 1:]
