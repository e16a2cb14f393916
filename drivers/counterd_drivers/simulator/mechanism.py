"""The simulated hopper and belt. No I/O and no clock: each step moves the belt by one block of lines."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from counterd.imaging.lines import StreamInfo
from counterd.machine.interfaces import (
    BeltAt,
    BeltPaused,
    BeltStopped,
    Command,
    Event,
    Feed,
    Halted,
    Pause,
    Resume,
    Steer,
    StreamStarted,
)
from counterd.machine.transport import Transport
from counterd_drivers.simulator.feeder import Strip
from counterd_drivers.simulator.line_supply import LineSupply
from counterd_drivers.simulator.optics import TICKS_PER_MM, Optics
from counterd_drivers.simulator.paper_path import Flight, PaperPath


class Mechanism:
    def __init__(self, transport: Transport, optics: Optics) -> None:
        self.transport, self.optics = transport, optics
        self.path = PaperPath(transport, TICKS_PER_MM)
        self.running = False
        self.tick = 0  # of the lines, which at a pause run up to a block ahead of the paper
        self.vetoes: deque[tuple[str, float]] = deque()  # for the next picks: the detector, and after how many mm
        self._hopper: deque[Iterator[Strip]] = deque()
        self._next: Strip | None = None
        self._feeding = False
        self._supply = LineSupply(optics)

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
        match command:
            case Steer():
                return [*self.path.steer(command, now_tick)]
            case Feed(on):
                if on and not self.running:
                    self.path.resume()
                self._feeding, self.running = on, self.running or on
            case Pause(tick):
                if self.running:
                    self.path.pause(tick, now_tick)
            case Resume(picking, pause_tick):
                if self.path.paused:
                    self.path.resume(pause_tick)
                    self._feeding, self.running = picking, True
            case _ if not self.running:
                return self._supply.references(command.kind, command.lines, self.tick)
        return []

    def halt(self) -> None:
        """Stop dead. Whatever is in the path is taken out by hand."""
        self.path.clear_by_hand()
        self._supply.clear(self.tick)
        self.running = self._feeding = False

    def scan(self) -> list[Event]:
        """The first half of a step: the next block of lines."""
        events: list[Event] = []
        if self.path.pause_tick is not None and self.path.pause_tick <= self.tick:
            return events
        while not self._supply.has_block:
            if self._feeding and not self.hopper_empty and self._next:
                if self._next.stream != self._supply.stream:
                    if not self._supply.empty:
                        break
                    events.append(self.switch_stream(self._next.stream))
                strip, self._next = self._next, None
                self._lay(strip)
            elif self.path.busy:
                self._feeding = False
                self._supply.lay_empty_path()
            else:
                self._feeding = False
                break
        if not self._supply.empty:
            blocks, self.tick = self._supply.take()
            events += blocks
        return events

    def move(self) -> list[Event]:
        """The second half, once the lines have been answered: what gates and pocket sensors did meanwhile."""
        if not self.running:
            return []
        events: list[Event] = [*self.path.move_to(self.tick)]
        if events and isinstance(events[-1], Halted):
            self.halt()
            return events
        events.append(BeltAt(self.path.tick))
        if self.path.paused:
            self.running = False
            events.append(BeltPaused(self.path.tick))
        elif self._supply.empty and not (self._feeding or self.path.busy):
            self.running = False
            events.append(BeltStopped(self.tick, self.hopper_empty))
        return events

    def switch_stream(self, stream: StreamInfo) -> StreamStarted:
        return self._supply.switch_stream(stream)

    def _lay(self, strip: Strip) -> None:
        for clump in strip.clumps:
            lead, trail = (round((self._supply.laid_mm + mm) * TICKS_PER_MM) for mm in (clump.lead_mm, clump.trail_mm))
            self.path.flights.append(Flight(lead, trail, clump.sheets, strip.mishap == "jam"))
        if self.vetoes and strip.clumps:
            self.path.veto(self.path.flights[-1], *self.vetoes.popleft())
        self._supply.lay(strip, self.transport.pitch_mm, self.transport.least_gap_mm + 2)
