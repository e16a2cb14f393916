"""Picks sheets from the hopper, well or badly, and scans them into strips of lines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.lines import BACKGROUND, LineBlock, StreamInfo
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import Scanner
from counterd_drivers.simulator.optics import Optics, Placed, line_ticks
from counterd_drivers.simulator.sheets import Sheet

MAX_SKEW_DEGREES = 8
MAX_SIDEWAYS_MM = 7
MAX_DRIFT = 0.03
PAPER_ABOVE = 40  # raw level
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
    lines: Array  # uint8 [row, light, pixel]
    line_mm: float
    clumps: tuple[Clump, ...]
    mishap: str | None = None  # one of MISFEEDS, or "jam"
    lost: range = range(0)  # rows that never reach the daemon

    @property
    def sheets(self) -> int:
        return sum(len(clump.sheets) for clump in self.clumps)


def _as_far_as_paper(clump: Clump, lines: Array, line_mm: float) -> Clump:
    """A skewed note that has lost its leading corner reaches each gate later than its rectangle would."""
    lit = np.flatnonzero(lines[:, 0, ::2].max(axis=1) > PAPER_ABOVE) * line_mm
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
        line_mm = self.optics.pixel_mm * (1 + self._drift)
        skew = rng.triangular(-MAX_SKEW_DEGREES, 0, MAX_SKEW_DEGREES)
        top = Placed(self._torn(sheet) if mishap == "half" else sheet, skew, rng.uniform(-1, 1) * MAX_SIDEWAYS_MM, 1)
        papers = [top]
        if mishap in PAIRED:
            lead_mm = {
                "double": top.lead_mm + rng.uniform(0, 4),
                "chained": top.lead_mm + sheet.planes.shape[1] * sheet.pixel_mm * rng.uniform(0.5, 0.97),
                "too_close": top.trail_mm + rng.uniform(2.5, 7),
            }[mishap]
            papers.append(Placed(second or sheet, skew, top.sideways_mm + rng.uniform(-2, 2), lead_mm))
        groups = [[paper] for paper in papers] if mishap == "too_close" else [papers]
        clumps = tuple(
            Clump(group[0].lead_mm, max(p.trail_mm for p in group), tuple(p.sheet for p in group)) for group in groups
        )
        lines = self.optics.scan(papers, line_mm, rng)
        if len(papers) == 1:
            clumps = (_as_far_as_paper(clumps[0], lines, line_mm),)
        first_lost = int(len(lines) * rng.uniform(0.15, 0.7))
        lost = range(first_lost, first_lost + (int(rng.integers(1, 40)) if mishap == "dropped_lines" else 0))
        return Strip(self.optics.stream(sheet), lines, line_mm, clumps, mishap, lost)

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
        strip = self.pick(sheet)
        lines = np.concatenate([strip.lines, *self.optics.bare_lines(16, strip.stream.channels)])
        scanner = Scanner(strip.stream, self.optics.calibration(strip.stream.channels))
        sightings = scanner.push(LineBlock(lines, line_ticks(0, len(lines), lines.shape[1], strip.line_mm)))
        return next((sighting for sighting in sightings if isinstance(sighting, Observation)), None)

    def _torn(self, sheet: Sheet) -> Sheet:
        lights, rows, columns = sheet.planes.shape
        tear = columns * self._rng.uniform(0.4, 0.6) + np.cumsum(self._rng.normal(0, 0.7, rows))
        gone = np.arange(columns) > tear[:, None]
        background = np.array(BACKGROUND[:lights], np.uint8)[:, None, None]
        planes = np.where(gone, background, sheet.planes)[:, :, : int(tear.max()) + 1]
        return replace(sheet, planes=planes)
