"""Measures the statistics that infrared.py describes. The innermost loops run along rows, and are vectorised."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.loops import loop, step

TILE = 10
PATCH = 5
LINE_REACHES = (2, 5)
LINE_BANDS = ((2, 30), (30, 58), (2, 58))
DETAIL_REACH = 7
DIRT_IN_INFRARED = 0.5  # of its depth in visible light
VISIBLE_EXPLAINS = 1.2
NUDGES = 3  # each way: the pattern may lie a pixel to either side
IN_PLACE = NUDGES * NUDGES // 2

_TILES_DOWN, _TILES_ACROSS = HEIGHT // TILE, WIDTH // TILE
_TILES = _TILES_DOWN * _TILES_ACROSS
_WINDOWS = _TILES + (_TILES_DOWN - 1) * (_TILES_ACROSS - 1)  # a window is a tile, or a square of four
_PATCHES_DOWN, _PATCHES_ACROSS = HEIGHT // PATCH, WIDTH // PATCH
_LOG = np.log(np.arange(256) + 12).astype(np.float32)
_RIM = DETAIL_REACH  # of a row that is filtered: no filter reaches further
_PLANES = "f4[:, :, ::1]"


class Gauge:
    """Holds all that can be worked out from the mean genuine note alone."""

    def __init__(self, mean_planes: Array) -> None:
        logs = _logs(mean_planes)
        self._patches = _patch_means(logs)
        detail = _detail(logs)
        self._ink = detail[:1].repeat(2, axis=0)
        self._patterns = np.pad(detail[1:], ((0, 0), (1, 1), (1, 1)), "edge")
        energy = _products(np.ones_like(self._ink), self._patterns**2) + 1e-4
        self._strength = np.sqrt(energy)
        # Only the visible print that the infrared pattern does not account for should vanish.
        ink_energy, shared = self._inked(self._ink), self._inked(detail[1:])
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
        _lift_stains(logs, change)
        detail = _detail(logs[1:])
        if hole is not None:
            np.copyto(detail, 0, where=hole)
        products = _products(detail, self._patterns)
        patterned = _missing_and_print(products, self._inked(detail), self._strength, self._accounted, self._vanishing)
        kinds = patterned, _darkest_lines(detail), _unexplained(change), np.abs(levels[1:])
        return np.concatenate(kinds, axis=None)

    def _inked(self, detail: Array) -> Array:
        """[channel, window]: its product with the visible print of the mean note."""
        return _products(detail, self._ink)[:, 0]


def _logs(planes: Array) -> Array:
    if planes.shape != (3, HEIGHT, WIDTH):
        raise ValueError(f"planes of the wrong size: {planes.shape}")
    return cv2.LUT(planes.reshape(-1, WIDTH), _LOG).reshape(planes.shape)


def _middle(patches: Array) -> Array:
    """Of each plane: the higher of its two middle values."""
    values = patches.reshape(len(patches), -1).copy()
    values.partition(half := values.shape[1] // 2)
    return values[:, half]


@step
def _new_row() -> Array:
    """With a rim at both ends."""
    return np.zeros(WIDTH + 2 * _RIM, np.float32)


@step
def _fill_rim(row: Array) -> None:
    for x in range(_RIM):
        row[x], row[_RIM + WIDTH + x] = row[_RIM], row[_RIM + WIDTH - 1]


@step
def _band_mean(plane: Array, top: int, bottom: int, row: Array) -> None:
    share = np.float32(1 / (bottom - top))
    row[:] = 0
    for y in range(top, bottom):
        for x in range(WIDTH):
            row[_RIM + x] += plane[y, x] * share


@step
def _without_lines(row: Array, spare: Array, closed: Array) -> None:
    """Fills in dark lines of up to four pixels."""
    _fill_rim(row)
    for x in range(_RIM, _RIM + WIDTH):
        spare[x] = max(row[x - 2], row[x - 1], row[x], row[x + 1], row[x + 2])
    _fill_rim(spare)
    for x in range(_RIM, _RIM + WIDTH):
        closed[x] = min(spare[x - 2], spare[x - 1], spare[x], spare[x + 1], spare[x + 2])


@loop(_PLANES)
def _patch_means(logs: Array) -> Array:
    """Mean brightness without the upright lines: a thread wanders from one patch into the next."""
    patches = np.empty((len(logs), _PATCHES_DOWN, _PATCHES_ACROSS), np.float32)
    band, spare, closed = _new_row(), _new_row(), _new_row()
    for light in range(len(logs)):
        for y in range(_PATCHES_DOWN):
            _band_mean(logs[light], y * PATCH, (y + 1) * PATCH, band)
            _without_lines(band, spare, closed)
            for x in range(_PATCHES_ACROSS):
                total = np.float32(0)
                for column in range(PATCH):
                    total += closed[_RIM + x * PATCH + column]
                patches[light, y, x] = total * np.float32(1 / PATCH)
    return patches


@step
def _between_patches(pixel: int, patches: int) -> tuple[int, int, np.float32]:
    """The patches whose middles lie on either side of it, and the second one's share."""
    second, past = divmod(pixel + PATCH - PATCH // 2, PATCH)
    return max(second - 1, 0), min(second, patches - 1), np.float32(past / PATCH)


@loop(f"{_PLANES}, {_PLANES}")
def _lift_stains(logs: Array, change: Array) -> None:
    """Those that show in visible light are lifted from both channels, spread smoothly between patches."""
    stains = np.empty((_PATCHES_DOWN, WIDTH), np.float32)
    for x in range(WIDTH):
        left, right, share = _between_patches(x, _PATCHES_ACROSS)
        for y in range(_PATCHES_DOWN):
            first, second = min(change[0, y, left], 0.0), min(change[0, y, right], 0.0)
            stains[y, x] = DIRT_IN_INFRARED * (first + share * (second - first))
    for light in range(1, 3):
        for y in range(HEIGHT):
            upper, lower, share = _between_patches(y, _PATCHES_DOWN)
            for x in range(WIDTH):
                logs[light, y, x] -= stains[upper, x] + share * (stains[lower, x] - stains[upper, x])


@loop(_PLANES)
def _detail(logs: Array) -> Array:
    """Each pixel less the mean of the square around it."""
    side = 2 * DETAIL_REACH + 1
    detail, columns = np.empty((len(logs), HEIGHT, WIDTH), np.float32), _new_row()
    for light in range(len(logs)):
        # Sums are taken from one pixel's level, so that they stay small and lose little to rounding.
        level = logs[light, HEIGHT // 2, WIDTH // 2]
        columns[:] = 0
        for y in range(-DETAIL_REACH - 1, DETAIL_REACH):
            for x in range(WIDTH):
                columns[_RIM + x] += logs[light, max(y, 0), x] - level
        for y in range(HEIGHT):
            entering, leaving = min(y + DETAIL_REACH, HEIGHT - 1), max(y - DETAIL_REACH - 1, 0)
            for x in range(WIDTH):
                columns[_RIM + x] += logs[light, entering, x] - logs[light, leaving, x]
            _fill_rim(columns)
            for x in range(WIDTH):
                square = np.float32(0)
                for across in range(side):
                    square += columns[_RIM - DETAIL_REACH + x + across]
                detail[light, y, x] = logs[light, y, x] - level - square * np.float32(1 / (side * side))
    return detail


@loop(f"{_PLANES}, {_PLANES}")
def _products(detail: Array, patterns: Array) -> Array:
    """[channel, nudge, window]: the sum of their product. Patterns are nudged as far as their rim allows."""
    nudges = patterns.shape[1] - HEIGHT + 1
    sums, columns = np.empty((len(detail), nudges * nudges, _WINDOWS), np.float32), _new_row()
    for channel in range(len(detail)):
        for nudge in range(nudges * nudges):
            down, across = np.uint64(nudge // nudges), np.uint64(nudge % nudges)
            windows = sums[channel, nudge]
            for y in range(_TILES_DOWN):
                for x in range(WIDTH):
                    total = np.float32(0)
                    for row in range(TILE):
                        at = y * TILE + row
                        total += detail[channel, at, x] * patterns[channel, down + np.uint64(at), across + np.uint64(x)]
                    columns[x] = total
                for x in range(_TILES_ACROSS):
                    total = np.float32(0)
                    for column in range(TILE):
                        total += columns[x * TILE + column]
                    windows[y * _TILES_ACROSS + x] = total
            for square in range(_WINDOWS - _TILES):
                tile = square + square // (_TILES_ACROSS - 1)
                below = tile + _TILES_ACROSS
                windows[_TILES + square] = windows[tile] + windows[tile + 1] + windows[below] + windows[below + 1]
    return sums


@loop(f"{_PLANES}, f4[:, ::1], {_PLANES}, f4[:, ::1], f4[:, ::1]")
def _missing_and_print(products: Array, inked: Array, strength: Array, accounted: Array, vanishing: Array) -> Array:
    """[missing or print, channel, window]."""
    found = np.empty((2, 2, _WINDOWS), np.float32)
    for channel in range(2):
        for window in range(_WINDOWS):
            present = np.float32(-np.inf)
            for nudge in range(NUDGES * NUDGES):
                present = max(present, products[channel, nudge, window] / strength[channel, nudge, window])
            shown = inked[channel, window] - accounted[channel, window] * products[channel, IN_PLACE, window]
            found[0, channel, window], found[1, channel, window] = -present, shown / vanishing[channel, window]
    return found


@loop(_PLANES)
def _darkest_lines(detail: Array) -> Array:
    """[channel, reach and band, column]."""
    darkest = np.empty((len(detail), len(LINE_REACHES) * len(LINE_BANDS), WIDTH), np.float32)
    profile, depths, closed = _new_row(), _new_row(), _new_row()
    for channel in range(len(detail)):
        for band in range(len(LINE_BANDS)):
            _band_mean(detail[channel], LINE_BANDS[band][0], LINE_BANDS[band][1], profile)
            _without_lines(profile, depths, closed)
            for x in range(_RIM, _RIM + WIDTH):
                profile[x] -= closed[x]
            _fill_rim(profile)
            # Over three columns, a line's depth no longer depends on how it falls on the pixels.
            for x in range(_RIM, _RIM + WIDTH):
                depths[x] = (profile[x - 1] + profile[x] + profile[x + 1]) * np.float32(1 / 3)
            _fill_rim(depths)
            for search in range(len(LINE_REACHES)):
                least = darkest[channel, search * len(LINE_BANDS) + band]
                least[:] = np.inf
                for first in range(_RIM - LINE_REACHES[search], _RIM + LINE_REACHES[search] + 1):
                    shifted = depths[first:]
                    for x in range(WIDTH):
                        least[x] = min(least[x], shifted[x])
    return darkest


@loop(_PLANES)
def _unexplained(change: Array) -> Array:
    """For each square of four patches: the change in infrared that visible light does not explain."""
    sums = np.empty((2, _PATCHES_DOWN - 1, _PATCHES_ACROSS - 1), np.float32)
    for channel in range(2):
        for y in range(_PATCHES_DOWN - 1):
            for x in range(_PATCHES_ACROSS - 1):
                total = 0.0
                for corner in range(4):
                    row, column = y + corner // 2, x + corner % 2
                    explained = VISIBLE_EXPLAINS * abs(change[0, row, column])
                    total += max(abs(change[1 + channel, row, column]) - explained, 0.0)
                sums[channel, y, x] = total
    return sums
