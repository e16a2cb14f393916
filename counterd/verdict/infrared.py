"""Compares a note's infrared channels with genuine notes of its design and face. It needs no counterfeits.

Creases and dirt add marks of their own, and show in visible light too. A forgery lacks marks that should be there,
or shows print that should vanish. So each statistic looks one way only, where wear seldom moves it:

- missing: how much of the expected pattern is present, window by window;
- print: how much of the print that should vanish under infrared still shows;
- line: the depth of the darkest upright line near each column, which finds a thread although it wanders;
- patch: brightness that differs from the reference by more than visible light explains;
- level: the brightness of the whole paper.

All are taken on logarithms, where a coat of dirt or a weaker lamp is a constant.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import CHANNELS
from counterd.imaging.normalise import HEIGHT, WIDTH

PLANES_SHAPE = (3, HEIGHT, WIDTH)
KINDS = ("missing", "print", "line", "patch", "level")
FINDINGS = {
    "missing": "an expected feature is missing",
    "print": "print shows that should vanish",
    "line": "a thread or line is missing",
    "patch": "an area is too dark or too light",
    "level": "the paper is too dark or too light",
}
TILE = 10
PATCH = 5
LINE_REACHES = (2, 5)
LINE_BANDS = ((2, 30), (30, 58), (2, 58))
VISIBLE_EXPLAINS = 1.2
MAX_MISSING_PAPER = 0.05
_LOG = np.log(np.arange(256, dtype=np.float32) + 12)
_NUDGES = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
Box = tuple[int, int, int, int]  # left, top, right, bottom


def _boxes(size: int, step: int) -> list[Box]:
    return [(x, y, x + size, y + size) for y in range(0, HEIGHT - size + 1, step) for x in range(0, WIDTH - size + 1, step)]


def _membership(windows: list[Box], parts: list[Box]) -> Array:
    return np.array(
        [[left <= x < right and top <= y < bottom for x, y, _, _ in parts] for left, top, right, bottom in windows], "f4"
    )


_WINDOWS = _boxes(TILE, TILE) + _boxes(2 * TILE, TILE)
_TILES_IN_WINDOWS = _membership(_WINDOWS, _boxes(TILE, TILE))
_BANDS = np.array([[(top <= y < bottom) / (bottom - top) for y in range(HEIGHT)] for top, bottom in LINE_BANDS], "f4")
_LINES = [
    (max(x - reach, 0), top, min(x + reach + 1, WIDTH), bottom)
    for reach in LINE_REACHES
    for top, bottom in LINE_BANDS
    for x in range(WIDTH)
]
_PLACES = dict(zip(KINDS, (_WINDOWS, _WINDOWS, _LINES, _boxes(2 * PATCH, PATCH), [(0, 0, WIDTH, HEIGHT)]), strict=True))
# What each statistic is, in the order in which `measure` returns them. They are part of the pack format.
LAYOUT = [(kind, channel, box) for kind, boxes in _PLACES.items() for channel in CHANNELS[1:] for box in boxes]
STATISTICS = len(LAYOUT)
KIND_OF = np.array([KINDS.index(kind) for kind, _, _ in LAYOUT])


@dataclass(frozen=True, slots=True)
class Departure:
    score: float  # 1 is the limit
    kind: str
    channel: str
    box: Box  # on the upright note
    paper_missing: bool  # there, or too much of it anywhere
    scores: Array


def missing_paper(planes: Array) -> Array | None:
    """Where the lamp shines straight through and nothing reflects, with a rim for the blur."""
    hole = (planes[2] > 190) & (planes[1] < 110)
    hole &= planes[2] > cv2.mean(planes[2])[0] + 25
    return cv2.dilate(hole.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) if hole.any() else None


def _detail(logs: Array) -> Array:
    detail = np.empty_like(logs)
    for plane, result in zip(logs, detail, strict=True):
        cv2.subtract(plane, cv2.blur(plane, (15, 15)), result)
    return detail


def _tiled(planes: Array) -> Array:
    """[..., y, x] to [..., tile, pixel]."""
    tiles = planes.reshape(*planes.shape[:-2], HEIGHT // TILE, TILE, WIDTH // TILE, TILE).swapaxes(-3, -2)
    return tiles.reshape(*planes.shape[:-2], -1, TILE * TILE)


def _patches(logs: Array) -> Array:
    size = (WIDTH // PATCH, len(logs) * HEIGHT // PATCH)
    return cv2.resize(logs.reshape(-1, WIDTH), size, interpolation=cv2.INTER_AREA).reshape(len(logs), -1)


class Reference:
    """The mean picture of genuine notes of one design and face, prepared for measuring against."""

    def __init__(self, mean_planes: Array) -> None:
        self._logs = np.log(mean_planes.astype(np.float32) + 12)
        self._patches = _patches(self._logs)
        detail = _detail(self._logs)
        padded = np.pad(detail[1:], ((0, 0), (1, 1), (1, 1)), mode="edge")
        probes = [padded[:, 1 + y : 1 + y + HEIGHT, 1 + x : 1 + x + WIDTH] for y, x in _NUDGES]
        self._probes = np.stack([_tiled(probe) for probe in [*probes, detail[[0, 0]]]], axis=2)
        pattern, ink = self._probes[:, :, len(_NUDGES) // 2], self._probes[:, :, -1]
        energies = _TILES_IN_WINDOWS @ (self._probes**2).sum(axis=3) + 1e-4
        self._strengths = np.sqrt(energies[:, :, :-1]).transpose(2, 0, 1)
        shared = (pattern * ink).sum(axis=2) @ _TILES_IN_WINDOWS.T
        # Only the visible print that the infrared pattern does not account for should vanish.
        self._accounted = shared / energies[:, :, len(_NUDGES) // 2]
        self._vanishing = np.sqrt((energies[:, :, -1] - self._accounted * shared).clip(min=0) + 0.05)

    def measure(self, planes: Array, hole: Array | None) -> Array:
        """Every statistic of LAYOUT for an upright note; larger is more suspect."""
        logs = cv2.LUT(planes.reshape(-1, WIDTH), _LOG).reshape(PLANES_SHAPE)
        if hole is not None:
            # Plain paper in its place: a hole must not pass for the feature that belongs there.
            logs[:, hole] = logs.mean(axis=(1, 2))[:, None]
        detail = _detail(logs[1:])
        if hole is not None:
            detail[:, hole] = 0
        products = _TILES_IN_WINDOWS @ (self._probes @ _tiled(detail)[..., None])[..., 0]
        present = (products[:, :, :-1].transpose(2, 0, 1) / self._strengths).max(axis=0)
        showing = (products[:, :, -1] - self._accounted * products[:, :, len(_NUDGES) // 2]) / self._vanishing

        profiles = (_BANDS @ detail).reshape(-1, WIDTH)
        profiles = profiles - cv2.blur(profiles, (7, 1))
        darkest = [cv2.erode(profiles, np.ones((1, 2 * reach + 1), np.uint8)).reshape(2, -1) for reach in LINE_REACHES]

        change = _patches(logs) - self._patches
        level = np.sort(change, axis=1)[:, change.shape[1] // 2]
        change = np.abs(change - level[:, None])
        unexplained = np.maximum(change[1:] - VISIBLE_EXPLAINS * change[0], 0).reshape(2, HEIGHT // PATCH, -1)
        pairs = unexplained[:, 1:] + unexplained[:, :-1]
        patches = pairs[:, :, 1:] + pairs[:, :, :-1]
        parts = (-present, showing, np.hstack(darkest), patches, np.abs(level[1:]))
        return np.concatenate([part.ravel() for part in parts])


class InfraredCheck:
    def __init__(self, mean_planes: Array, statistics: Array, limits: dict[str, float]) -> None:
        """`statistics` holds the mean and the spread of each statistic over genuine notes."""
        self._reference = Reference(mean_planes)
        self._mean = statistics[0].astype(np.float32)
        self._allowed = (statistics[1].clip(min=1e-6) * np.array([limits[kind] for kind in KINDS])[KIND_OF]).astype("f4")

    def departure(self, planes: Array) -> Departure:
        hole = missing_paper(planes)
        scores = (self._reference.measure(planes, hole) - self._mean) / self._allowed
        worst = int(scores.argmax())
        paper_missing = False
        if hole is not None:
            # A finding on whole paper stands, however large a hole there is elsewhere.
            flagged = np.flatnonzero(scores > 1).tolist()
            on_paper = [index for index in flagged if not _touches(hole, LAYOUT[index][2])]
            worst = max(on_paper, key=scores.__getitem__, default=worst)
            paper_missing = not on_paper and (bool(flagged) or hole.mean() > MAX_MISSING_PAPER)
        return Departure(float(scores[worst]), *LAYOUT[worst], paper_missing, scores)


def _touches(hole: Array, box: Box) -> bool:
    left, top, right, bottom = box
    return bool(hole[top:bottom, left:right].mean() > 0.04)
