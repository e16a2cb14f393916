"""Compares a note's infrared channels with genuine notes of its design and face. It needs no counterfeits.

Creases and dirt add marks of their own, and show in visible light too. A forgery lacks marks that should be there,
or shows print that should vanish. So each statistic looks one way only, where wear seldom moves it:

- missing: how much of the expected pattern is present, window by window;
- print: how much of the print that should vanish under infrared still shows;
- line: the depth of the darkest upright line near each column, which finds a thread although it wanders;
- patch: brightness that differs from the reference by more than visible light explains;
- level: the brightness of the whole paper.

All are taken on logarithms, where a coat of dirt or a weaker lamp is a constant. infrared_statistics.py measures them.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import KIND_TITLES
from counterd.imaging.normalise import HEIGHT, WIDTH, brightest
from counterd.verdict.features import Box
from counterd.verdict.infrared_statistics import LINE_BANDS, LINE_REACHES, PATCH, TILE, Gauge

PLANES_SHAPE = (3, HEIGHT, WIDTH)
KINDS = ("missing", "print", "line", "patch", "level")
FINDINGS = {
    "missing": "an expected feature is missing",
    "print": "print shows that should vanish",
    "line": "a thread or line is missing",
    "patch": "an area is too dark or too light",
    "level": "the paper is too dark or too light",
}
HOLE_ABOVE = 190
MAX_MISSING_PAPER = 0.05
WINDOW_RIM = 2  # pixels by which a clear window may lie off its usual place
MOST_UNDER_TAPE = 3


def _boxes(size: int, step: int) -> list[Box]:
    return [
        (x, y, x + size, y + size) for y in range(0, HEIGHT - size + 1, step) for x in range(0, WIDTH - size + 1, step)
    ]


_WINDOWS = _boxes(TILE, TILE) + _boxes(2 * TILE, TILE)
_LINES = [
    (max(x - reach, 0), top, min(x + reach + 1, WIDTH), bottom)
    for reach in LINE_REACHES
    for top, bottom in LINE_BANDS
    for x in range(WIDTH)
]
_PLACES = dict(zip(KINDS, (_WINDOWS, _WINDOWS, _LINES, _boxes(2 * PATCH, PATCH), [(0, 0, WIDTH, HEIGHT)]), strict=True))
# What each statistic is, in the order in which `measure` returns them. They are part of the pack format.
LAYOUT = [(kind, channel, box) for kind, boxes in _PLACES.items() for channel in ("irr", "irt") for box in boxes]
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

    @property
    def finding(self) -> str:
        return f"{KIND_TITLES[self.channel]}, {region_of(self.box)}: {FINDINGS[self.kind]}"


def missing_paper(planes: Array, window: Array | None = None) -> Array | None:
    """Where the lamp shines straight through and nothing reflects, with a rim for the blur, outside a known window."""
    _, reflected, through = planes
    if brightest(through) <= HOLE_ABOVE:
        return None
    hole = _widened((through > max(HOLE_ABOVE, cv2.mean(through)[0] + 25)) & (reflected < 110), 1)
    if window is not None:
        hole &= ~window
    return hole if hole.any() else None


def window_of(mean_planes: Array) -> Array | None:
    """Where a genuine note is itself clear, as many polymer notes are."""
    clear = missing_paper(mean_planes)
    return None if clear is None else _widened(clear, WINDOW_RIM)


class Reference:
    """The mean picture of genuine notes of one design and face, prepared for measuring against."""

    def __init__(self, mean_planes: Array, *, knows_windows: bool = True) -> None:
        mean_planes = np.asarray(mean_planes, np.uint8)
        self._gauge, self.window = Gauge(mean_planes), window_of(mean_planes) if knows_windows else None

    def holes(self, planes: Array) -> Array | None:
        """Where an upright note lacks paper that a genuine one has."""
        return missing_paper(planes, self.window)

    def measure(self, planes: Array, hole: Array | None) -> Array:
        """Every statistic of LAYOUT for an upright note; larger is more suspect."""
        return self._gauge.measure(planes, hole)


class InfraredCheck:
    def __init__(self, reference: Reference, statistics: Array, limits: dict[str, float]) -> None:
        """`statistics` holds the mean and the spread of each statistic over genuine notes."""
        self.reference = reference
        self._mean = statistics[0].astype(np.float32)
        self._allowed = (statistics[1].clip(min=1e-6) * np.array([limits[kind] for kind in KINDS])[KIND_OF]).astype(
            "f4"
        )

    def departure(self, planes: Array, taped: Array | None = None) -> Departure:
        hole = self.reference.holes(planes)
        scores = (self.reference.measure(planes, hole) - self._mean) / self._allowed
        if taped is not None:
            # Tape excuses its own shade and nothing else: every feature under it must still be there.
            for index in np.flatnonzero((scores > 1) & (scores < MOST_UNDER_TAPE)).tolist():
                kind, channel, box = LAYOUT[index]
                if kind == "patch" and channel == "irt" and _touches(taped, box):
                    scores[index] = 0
        worst = int(scores.argmax())
        paper_missing = False
        if hole is not None:
            # A finding on whole paper stands, however large a hole there is elsewhere.
            flagged = np.flatnonzero(scores > 1).tolist()
            on_paper = [index for index in flagged if not _touches(hole, LAYOUT[index][2])]
            worst = max(on_paper, key=scores.__getitem__, default=worst)
            paper_missing = not on_paper and (bool(flagged) or hole.mean() > MAX_MISSING_PAPER)
        return Departure(float(scores[worst]), *LAYOUT[worst], paper_missing, scores)


def _widened(mask: Array, pixels: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def region_of(box: Box) -> str:
    left, top, right, bottom = box
    if right - left == WIDTH:
        return "whole note"
    across = ("far left", "left", "centre", "right", "far right")[(left + right) * 5 // (2 * WIDTH)]
    down = ("top ", "", "bottom ")[(top + bottom) * 3 // (2 * HEIGHT)]
    return down + across


def _touches(hole: Array, box: Box) -> bool:
    left, top, right, bottom = box
    return bool(hole[top:bottom, left:right].mean() > 0.04)
