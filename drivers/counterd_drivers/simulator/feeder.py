"""Picks sheets from the hopper, well or badly, and scans them into strips of lines."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.geometry import WIDEST_WINDOW_MM
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import Scanner
from counterd_drivers.simulator.marking import cropped, cut_away
from counterd_drivers.simulator.optics import Optics, line_ticks
from counterd_drivers.simulator.projection import Placed
from counterd_drivers.simulator.sheets import Sheet

MAX_SKEW_DEGREES = 8
MAX_SIDEWAYS_MM = 7
MAX_DRIFT = 0.03
GUIDES_MM = 2  # from the sensor's ends, or its strip
PAPER_DIFFERS_BY = 25  # raw levels
MISFEEDS = ("double", "chained", "too_close", "half", "dropped_lines")
PAIRED = ("double", "chained", "too_close")


@dataclass(frozen=True)
class Clump:
    """Sheets that touch, and so travel and land as one."""

    lead_mm: float
    trail_mm: float
    sheets: tuple[Sheet, ...]


@dataclass(frozen=True)
class Strip:
    """All that the sensor sees of one pick."""

    stream: StreamInfo
    lines: list[Array]  # of each bank: uint8 [row, channel, pixel]
    stretch: float  # the belt's speed against the usual
    clumps: tuple[Clump, ...]
    mishap: str | None = None  # one of MISFEEDS, or "jam"
    lost: range = range(0)  # rows of the first bank that never reach the daemon

    @property
    def sheets(self) -> int:
        return sum(len(clump.sheets) for clump in self.clumps)


def _as_far_as_paper(clump: Clump, lines: Array, line_mm: float) -> Clump:
    """A skewed note that has lost its leading corner reaches each gate later than its rectangle would."""
    visible = lines[:, 0, ::2].astype(np.int16)
    lit = np.flatnonzero(np.abs(visible - visible[0]).max(axis=1) > PAPER_DIFFERS_BY) * line_mm
    if not len(lit) or max(lit[0] - clump.lead_mm, clump.trail_mm - lit[-1]) < 1.5:
        return clump
    return replace(clump, lead_mm=float(lit[0]), trail_mm=float(lit[-1]))


class Feeder:
    def __init__(self, optics: Optics, rng: Generator) -> None:
        self.optics = optics
        self._rng = rng
        self._drift = 0.0

    def pick(self, sheet: Sheet, mishap: str | None = None, second: Sheet | None = None) -> Strip:
        rng = self._rng
        self._drift = float(np.clip(0.95 * self._drift + rng.normal(0, 0.005), -MAX_DRIFT, MAX_DRIFT))
        stream, stretch = self.optics.stream(sheet), 1 + self._drift
        angle = self._angle(sheet)
        paper = self._torn(sheet) if mishap == "half" else sheet
        top = Placed(paper, angle, self._sideways_mm(sheet, angle), 1)
        papers = [top]
        if mishap in PAIRED:
            lead_mm = {
                "double": top.lead_mm + rng.uniform(0, 4),
                "chained": top.lead_mm + sheet.size_mm[self.optics.leading_edge == "long"] * rng.uniform(0.5, 0.97),
                "too_close": top.trail_mm + rng.uniform(2.5, 7),
            }[mishap]
            papers.append(Placed(second or sheet, angle, top.sideways_mm + rng.uniform(-2, 2), lead_mm))
        groups = [[paper] for paper in papers] if mishap == "too_close" else [papers]
        clumps = tuple(
            Clump(group[0].lead_mm, max(p.trail_mm for p in group), tuple(p.sheet for p in group)) for group in groups
        )
        lines = self.optics.scan(stream, papers, stretch, rng)
        if len(papers) == 1:
            clumps = (_as_far_as_paper(clumps[0], lines[0], stream.banks[0].line_mm * stretch),)
        first_lost = int(len(lines[0]) * rng.uniform(0.15, 0.7))
        lost = range(first_lost, first_lost + (int(rng.integers(1, 40)) if mishap == "dropped_lines" else 0))
        return Strip(stream, lines, stretch, clumps, mishap, lost)

    def pick_all(self, sheets: Iterable[Sheet], misfeeds: float = 0, jams: float = 0) -> Iterator[Strip]:
        """`misfeeds` and `jams` are chances for each pick."""
        remaining = iter(sheets)
        for sheet in remaining:
            luck = self._rng.random()
            mishap = "jam" if luck < jams else str(self._rng.choice(MISFEEDS)) if luck < jams + misfeeds else None
            second = next(remaining, None) if mishap in PAIRED else None
            yield self.pick(sheet, None if mishap in PAIRED and second is None else mishap, second)

    def scan(self, sheet: Sheet) -> Observation | None:
        """One sheet through the sensor and the daemon's own scanner, with no transport around them."""
        return self.observe(self.pick(sheet))

    def observe(self, strip: Strip) -> Observation | None:
        stream = strip.stream
        scanner = Scanner(stream, self.optics.calibration(stream), self.optics.leading_edge)
        for number, (sensor, seen) in enumerate(zip(self.optics.banks(stream), strip.lines, strict=True)):
            bank, line_mm = sensor.bank, sensor.bank.line_mm * strip.stretch
            lines = np.concatenate([seen, sensor.bare_lines(round((WIDEST_WINDOW_MM + 5) / line_mm))])
            ticks = line_ticks(bank.place_mm, len(lines), lines.shape[1], line_mm)
            if strip.lost and number == 0:
                lines, ticks = np.delete(lines, strip.lost, axis=0), np.delete(ticks, strip.lost, axis=0)
            for sighting in scanner.push(LineBlock(lines, ticks, bank=number)):
                if isinstance(sighting, Observation):
                    return sighting
        return None

    def _angle(self, sheet: Sheet) -> float:
        skew = self._rng.triangular(-MAX_SKEW_DEGREES, 0, MAX_SKEW_DEGREES)
        if self.optics.leading_edge == "long":
            return skew
        # The guides leave a long note little room to turn.
        length, width = sheet.size_mm
        return 90 + skew * min(max(math.degrees((self._room_mm - width) / length), 0) / MAX_SKEW_DEGREES, 1)

    def _sideways_mm(self, sheet: Sheet, angle: float) -> float:
        spare_mm = self._room_mm - Placed(sheet, angle + 90).extent_mm
        return self._rng.uniform(-1, 1) * min(max(spare_mm / 2, 0), MAX_SIDEWAYS_MM)

    @property
    def _room_mm(self) -> float:
        return self.optics.build.width_mm - 2 * (self.optics.build.reference_strip_mm + GUIDES_MM)

    def _torn(self, sheet: Sheet) -> Sheet:
        rows, columns = sheet.visible.shape
        tear = columns * self._rng.uniform(0.4, 0.6) + np.cumsum(self._rng.normal(0, 0.7, rows))
        planes = sheet.copy().planes
        cut_away(planes, (np.arange(columns) > tear[:, None]) * np.uint8(255))
        return replace(sheet, planes=cropped(planes, (0, (tear.max() + 1) / columns)))
