"""Joins the lines of every bank, by encoder tick, into one observation of each note.

A bank's ticks, less its place on the path, say which paper it saw. The banks report over separate links, so any may be
ahead; a note waits until all of them have passed its end.
"""

from collections import deque

import numpy as np

from counterd.imaging.channels import titles_of
from counterd.imaging.geometry import LeadingEdge
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.observation import Observation
from counterd.imaging.paper_finder import NoteEntered, Paper, PaperFinder, SensorTrouble
from counterd.imaging.sweep import CalibratedBank, Sweep

__all__ = ["NoteEntered", "Scanner", "SensorTrouble", "Sighting"]
MOST_BEHIND_MM = 2000  # a bank that is further behind another has stopped
Sighting = NoteEntered | Observation | SensorTrouble


class _Follower:
    """A bank other than the main one. It keeps its raw lines until a note is known to lie in them."""

    def __init__(self, source: CalibratedBank, ticks_per_mm: float) -> None:
        self.source, self._ticks_per_mm = source, ticks_per_mm
        self.margin_ticks = round(2 * source.bin[1] * source.bank.line_mm * ticks_per_mm)
        self.blocks: deque[LineBlock] = deque()

    def forget_before(self, tick: int) -> None:
        tick += self.source.place_ticks - self.margin_ticks
        while len(self.blocks) > 1 and self.blocks[1].ticks.item(0) < tick:
            self.blocks.popleft()

    def sweep(self, paper: Paper) -> tuple[Sweep, bool]:
        """Also whether lines are missing."""
        source, along = self.source, self.source.bin[1]
        ticks = np.concatenate([block.ticks for block in self.blocks], dtype=np.int64) - source.place_ticks
        ends = paper.lead_tick - self.margin_ticks, paper.trail_tick + self.margin_ticks
        first, stop = np.searchsorted(ticks[:, 0], ends).tolist()
        # Even where all its lines were lost, a note has pictures.
        rows = np.arange(first, first + max((stop - first) // along, 2) * along).clip(max=len(ticks) - 1)
        own = ticks[rows, 0]
        edges = [min(paper.lead_tick, own[0]), *own.tolist(), max(paper.trail_tick, own[-1])]
        line_mm = (own[-1] - own[0]) / self._ticks_per_mm / (len(own) - 1)
        if dropped := bool(source.jumps(np.diff(edges)).any() or line_mm <= 0):
            line_mm = source.bank.line_mm
        starts_mm = (ticks[rows[0]] - paper.lead_tick) / self._ticks_per_mm + (paper.line_mm - line_mm) / 2
        raw = np.concatenate([block.pixels for block in self.blocks]).take(rows, axis=0)
        return Sweep(source, [raw], line_mm, starts_mm.tolist()), dropped


class Scanner:
    """Turns blocks of lines into sightings, in the order of the notes."""

    def __init__(self, stream: StreamInfo, calibration: Calibration, leading_edge: LeadingEdge = "long") -> None:
        self._stream, per_mm = stream, stream.ticks_per_mm
        levels = calibration.by_bank(stream)
        self._sources = [CalibratedBank(bank, own, per_mm) for bank, own in zip(stream.banks, levels, strict=True)]
        self.finder = PaperFinder(self._sources[stream.main], per_mm, leading_edge)
        self._followers = {
            number: _Follower(source, per_mm) for number, source in enumerate(self._sources) if number != stream.main
        }
        self.reset()

    def reset(self) -> None:
        """Forget the notes under the sensors, as when the path has been opened."""
        self.finder.reset()
        self._waiting: deque[NoteEntered | Paper] = deque()
        self._reached: dict[int, int] = {}  # by bank
        self._began_at: int | None = None
        self._lost = False
        for follower in self._followers.values():
            follower.blocks.clear()

    @property
    def seen_up_to(self) -> int:
        """The tick up to which every bank has reported."""
        return min(map(self._tick_of, range(len(self._sources))))

    def push(self, block: LineBlock) -> list[Sighting]:
        if not len(block.ticks):
            return []
        if self._began_at is None:
            self._began_at = block.ticks.item(0)
        self._reached[block.bank] = block.ticks.item(-1, 0)
        if self._lost:
            return []
        sightings: list[Sighting] = []
        if follower := self._followers.get(block.bank):
            follower.blocks.append(block)
        else:
            for found in self.finder.push(block):
                if isinstance(found, SensorTrouble):
                    sightings.append(found)
                else:
                    self._waiting.append(found)
        while self._waiting and self._complete(self._waiting[0]):
            ready = self._waiting.popleft()
            sightings.append(self._joined(ready, block) if isinstance(ready, Paper) else ready)
        if self._followers:
            sightings += self._tidy_up()
        return sightings

    def _tick_of(self, bank: int) -> int:
        return self._reached.get(bank, self._began_at or 0)

    def _complete(self, found: NoteEntered | Paper) -> bool:
        return isinstance(found, NoteEntered) or all(
            follower.blocks
            and self._tick_of(bank) - follower.source.place_ticks >= found.trail_tick + follower.margin_ticks
            for bank, follower in self._followers.items()
        )

    def _joined(self, paper: Paper, last_block: LineBlock) -> Observation:
        sweeps, dropped = [], paper.lines_dropped
        for bank in range(len(self._sources)):
            sweep, lost_lines = self._followers[bank].sweep(paper) if bank in self._followers else (paper.sweep, False)
            sweeps.append(sweep)
            dropped |= lost_lines
        return Observation(
            planes={},
            outline=paper.outline,
            measured=paper.outline,
            stream=self._stream,
            lead_tick=paper.lead_tick,
            trail_tick=paper.trail_tick,
            lines_dropped=dropped,
            last_line_ns=last_block.arrived_ns if last_block.bank in self._followers else paper.last_line_ns,
            sweeps=sweeps,
            black_backing=paper.black_backing,
        ).within(paper.outline)

    def _tidy_up(self) -> list[Sighting]:
        main = self._stream.main
        oldest = self._waiting[0].lead_tick if self._waiting else self.finder.lead_tick
        if oldest is None and main in self._reached:
            oldest = self._reached[main] - self._sources[main].place_ticks
        if oldest is not None:
            for follower in self._followers.values():
                follower.forget_before(oldest)
        behind = max(self._reached.values()) - MOST_BEHIND_MM * self._stream.ticks_per_mm
        if self.seen_up_to >= behind:
            return []
        # Nothing more is kept until the next run, or the other banks' lines would fill the memory.
        self._lost = True
        return [SensorTrouble("sensor_silent", self.silent_channels())]

    def silent_channels(self) -> str:
        """In words, those that are furthest behind."""
        behind = (self.seen_up_to + max(self._reached.values(), default=0)) / 2
        banks = [bank for number, bank in enumerate(self._stream.banks) if self._tick_of(number) < behind]
        return f"no lines of {titles_of(name for bank in banks for name in bank.names)}" if banks else ""
