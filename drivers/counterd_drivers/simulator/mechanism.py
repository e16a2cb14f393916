"""The simulated hopper and belt. No I/O and no clock: each step moves the belt by one block of lines."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.machine.interfaces import BeltAt, BeltStopped, Command, Event, Feed, Halted, Steer, StreamStarted
from counterd.machine.transport import Transport
from counterd_drivers.simulator.feeder import Strip
from counterd_drivers.simulator.optics import TICKS_PER_MM, Optics, line_ticks
from counterd_drivers.simulator.paper_path import Flight, PaperPath

BLOCK_LINES = 64


class Mechanism:
    def __init__(self, transport: Transport, optics: Optics) -> None:
        self.transport, self.optics = transport, optics
        self.path = PaperPath(transport, TICKS_PER_MM)
        self.running = False
        self.tick = 0
        self.stream: StreamInfo | None = None
        self._hopper: deque[Iterator[Strip]] = deque()
        self._next: Strip | None = None
        self._feeding = False
        self._laid_mm = 0.0  # where the lines not yet delivered end
        self._lines: deque[tuple[Array, Array]] = deque()

    def load(self, strips: Iterable[Strip]) -> None:
        self._hopper.append(iter(strips))

    def slip_in(self, strips: Iterable[Strip]) -> None:
        """On top of what the hopper holds."""
        self._hopper.appendleft(chain(strips, [self._next] if self._next else []))
        self._next = None

    def unload(self) -> Iterator[Strip]:
        taken = chain([self._next] if self._next else [], *self._hopper)
        self._hopper.clear()
        self._next = None
        return taken

    @property
    def hopper_empty(self) -> bool:
        while self._next is None and self._hopper:
            self._next = next(self._hopper[0], None)
            if self._next is None:
                self._hopper.popleft()
        return self._next is None

    def command(self, command: Command, now_tick: int) -> list[Event]:
        if isinstance(command, Steer):
            return [*self.path.steer(command, now_tick)]
        if isinstance(command, Feed):
            self._feeding = command.on
            self.running |= command.on
            return []
        if self.running:
            return []
        lines = self.optics.reference_lines(command.kind, min(command.lines, 1024))
        return [self.switch_stream(self.optics.stream()), LineBlock(lines, np.full(lines.shape[:2], self.tick))]

    def halt(self) -> None:
        """Stop dead. Whatever is in the path is taken out by hand."""
        self.path.clear_by_hand()
        self._lines.clear()
        self._laid_mm = self.tick / TICKS_PER_MM + self.optics.pixel_mm
        self.running = self._feeding = False

    def scan(self) -> list[Event]:
        """The first half of a step: the next block of lines."""
        events: list[Event] = []
        while sum(len(ticks) for _, ticks in self._lines) < BLOCK_LINES:
            if self._feeding and not self.hopper_empty and self._next:
                if self._next.stream != self.stream:
                    if self._lines:
                        break
                    events.append(self.switch_stream(self._next.stream))
                strip, self._next = self._next, None
                self._lay(strip)
            elif self.path.flights:
                self._feeding = False
                self._lay_bare(BLOCK_LINES, self.optics.pixel_mm)
            else:
                self._feeding = False
                break
        if self._lines:
            events.append(block := self._take_block())
            self.tick = int(block.ticks[-1, -1])
        return events

    def move(self) -> list[Event]:
        """The second half, once the lines have been answered: what gates and pocket sensors did meanwhile."""
        if not self.running:
            return []
        events: list[Event] = [*self.path.move_to(self.tick)]
        if events and isinstance(events[-1], Halted):
            self.halt()
            return events
        events.append(BeltAt(self.tick))
        if not (self._feeding or self.path.flights or self._lines):
            self.running = False
            events.append(BeltStopped(self.tick, self.hopper_empty))
        return events

    def switch_stream(self, stream: StreamInfo) -> StreamStarted:
        self.stream = stream
        return StreamStarted(stream, self.optics.calibration(stream.channels))

    def _lay(self, strip: Strip) -> None:
        for clump in strip.clumps:
            lead, trail = (round((self._laid_mm + mm) * TICKS_PER_MM) for mm in (clump.lead_mm, clump.trail_mm))
            self.path.flights.append(Flight(lead, trail, clump.sheets, strip.mishap == "jam"))
        rows = len(strip.lines)
        ticks = self._advance(rows, strip.line_mm)
        for part in (slice(strip.lost.start), slice(strip.lost.stop, None)) if strip.lost else (slice(None),):
            self._lines.append((strip.lines[part], ticks[part]))
        pitch_rows = round(self.transport.pitch_mm / self.optics.pixel_mm)
        self._lay_bare(max(pitch_rows - rows, round((self.transport.min_gap_mm + 2) / strip.line_mm)), strip.line_mm)

    def _lay_bare(self, rows: int, line_mm: float) -> None:
        assert self.stream is not None
        for lines in self.optics.bare_lines(rows, self.stream.channels):
            self._lines.append((lines, self._advance(len(lines), line_mm)))

    def _advance(self, rows: int, line_mm: float) -> Array:
        assert self.stream is not None
        ticks = line_ticks(self._laid_mm, rows, self.stream.channels, line_mm)
        self._laid_mm += rows * line_mm
        return ticks

    def _take_block(self) -> LineBlock:
        parts, room = [], BLOCK_LINES
        while room and self._lines:
            lines, ticks = self._lines.popleft()
            if len(ticks) > room:
                self._lines.appendleft((lines[room:], ticks[room:]))
            parts.append((lines[:room], ticks[:room]))
            room -= len(parts[-1][1])
        if len(parts) == 1:
            return LineBlock(*parts[0])
        return LineBlock(np.concatenate([lines for lines, _ in parts]), np.concatenate([ticks for _, ticks in parts]))
