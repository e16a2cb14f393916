"""The simulated belt, gates and pockets. No I/O and no clock: each step moves the belt by one block of lines."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.machine.interfaces import (
    BeltAt,
    BeltStopped,
    Command,
    Event,
    Feed,
    Jammed,
    PocketSeen,
    Steer,
    SteerRefused,
    StreamStarted,
)
from counterd.machine.transport import Transport
from counterd_drivers.simulator.feeder import Strip
from counterd_drivers.simulator.optics import TICKS_PER_MM, Optics, line_ticks
from counterd_drivers.simulator.sheets import Truth

BLOCK_LINES = 64
JAM_AT_MM = 150
JAMMED = "jammed"


@dataclass(frozen=True, slots=True)
class Landing:
    truth: Truth
    pocket: str  # or JAMMED
    lead_tick: int


@dataclass(slots=True)
class _Flight:
    lead_tick: int
    trail_tick: int
    truths: tuple[Truth, ...]
    jams: bool
    gates_passed: int = 0
    pocket: str | None = None


class Mechanism:
    def __init__(self, transport: Transport, optics: Optics, on_landing: Callable[[Landing], None]) -> None:
        self.transport, self.optics, self.on_landing = transport, optics, on_landing
        self.stuck: dict[str, bool] = {}  # pockets whose gate stays open (True) or shut (False)
        self.running = self.jammed = False
        self.tick = 0
        self.stream: StreamInfo | None = None
        self._gates = sorted((pocket.gate_mm, pocket.name) for pocket in transport.pockets if pocket.gate_mm)
        self._hopper: deque[Iterator[Strip]] = deque()
        self._next: Strip | None = None
        self._feeding = False
        self._laid_mm = 0.0  # where the lines not yet delivered end
        self._lines: deque[tuple[Array, Array]] = deque()
        self._flights: list[_Flight] = []
        self._windows: dict[int, Steer] = {}

    def load(self, strips: Iterable[Strip]) -> None:
        self._hopper.append(iter(strips))

    def slip_in(self, strips: Iterable[Strip]) -> None:
        """On top of what the hopper holds."""
        self._hopper.appendleft(iter(strips))

    @property
    def hopper_empty(self) -> bool:
        while self._next is None and self._hopper:
            self._next = next(self._hopper[0], None)
            if self._next is None:
                self._hopper.popleft()
        return self._next is None

    def command(self, command: Command, now_tick: int) -> list[Event]:
        if isinstance(command, Feed):
            if command.on and self.jammed:
                return [Jammed()]
            self._feeding = command.on
            self.running |= command.on
        elif now_tick > command.open_tick:
            return [SteerRefused(command.note, command.pocket)]
        else:
            self._windows[command.note] = command
        return []

    def halt(self) -> None:
        """Stop dead. Whatever is in the path has to be taken out by hand."""
        for flight in self._flights:
            self._land(flight, JAMMED)
        self._flights.clear()
        self._lines.clear()
        self._windows.clear()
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
            elif self._flights:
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
        events: list[Event] = []
        for flight in list(self._flights):
            if not self._pass_gates(flight):
                self.halt()
                self.jammed = True
                return [*events, Jammed()]
            if flight.pocket:
                seen_tick = flight.lead_tick + round(self.transport.by_name[flight.pocket].sensor_mm * TICKS_PER_MM)
                if seen_tick <= self.tick:
                    self._flights.remove(flight)
                    self._land(flight, flight.pocket)
                    events.append(PocketSeen(flight.pocket, seen_tick))
        self._windows = {note: steer for note, steer in self._windows.items() if steer.close_tick >= self.tick}
        events.append(BeltAt(self.tick))
        if not (self._feeding or self._flights or self._lines):
            self.running = False
            events.append(BeltStopped(self.hopper_empty))
        return events

    def switch_stream(self, stream: StreamInfo) -> StreamStarted:
        self.stream = stream
        return StreamStarted(stream, self.optics.calibration(stream.channels))

    def _pass_gates(self, flight: _Flight) -> bool:
        """False for a jam, which is also what a gate does that moves under a note."""
        if flight.jams and self.tick > flight.lead_tick + JAM_AT_MM * TICKS_PER_MM:
            return False
        while flight.pocket is None:
            if flight.gates_passed == len(self._gates):
                flight.pocket = self.transport.resting
                break
            gate_mm, pocket = self._gates[flight.gates_passed]
            lead, trail = (tick + gate_mm * TICKS_PER_MM for tick in (flight.lead_tick, flight.trail_tick))
            if lead > self.tick:
                break
            windows = [steer for steer in self._windows.values() if steer.pocket == pocket]
            whole = any(steer.open_tick <= lead and trail <= steer.close_tick for steer in windows)
            partly = any(steer.open_tick < trail and lead < steer.close_tick for steer in windows)
            if pocket not in self.stuck and partly and not whole:
                return False
            flight.gates_passed += 1
            flight.pocket = pocket if self.stuck.get(pocket, whole) else None
        return True

    def _land(self, flight: _Flight, pocket: str) -> None:
        for truth in flight.truths:
            self.on_landing(Landing(truth, pocket, flight.lead_tick))

    def _lay(self, strip: Strip) -> None:
        for clump in strip.clumps:
            lead, trail = (round((self._laid_mm + mm) * TICKS_PER_MM) for mm in (clump.lead_mm, clump.trail_mm))
            self._flights.append(_Flight(lead, trail, clump.truths, strip.mishap == "jam"))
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
