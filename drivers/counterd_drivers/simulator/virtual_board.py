"""Imagined gates and pockets behind a sensor that has none, such as a recording."""

import asyncio
import types
from collections import deque
from collections.abc import Awaitable, Callable, Generator
from typing import Any

from counterd.imaging.lines import LineBlock
from counterd.imaging.observation import Observation
from counterd.machine.interfaces import (
    BeltAt,
    BeltPaused,
    BeltStopped,
    Command,
    Deliver,
    Event,
    Feed,
    Pause,
    Resume,
    Steer,
    StreamStarted,
)
from counterd.machine.transport import Transport
from counterd_drivers.simulator.paper_path import Flight, PaperPath

RUN_OUT_MM = 6000
REPORT_EVERY_MM = 32  # as a board does, every 8 ms at full speed


class VirtualBoard:
    """The sensor runs once the feed is on, and the belt stops when it ends. Judging takes no belt time."""

    def __init__(self, sensor: Callable[[Deliver], Awaitable[None]], transport: Transport) -> None:
        self._sensor, self._path = sensor, PaperPath(transport, 1)
        self._feeding = asyncio.Event()
        self._held: deque[Event] = deque()  # what the sensor sent after the belt had paused
        self._tick = self._reported_tick = 0
        self._replies: list[Event] = []

    def carry(self, scan: Observation, *_: object) -> None:
        """With no paper to sense, the board is told where the scanner found some."""
        self._path.flights.append(Flight(scan.lead_tick, scan.trail_tick))

    def send(self, command: Command) -> None:
        if isinstance(command, Steer):
            self._replies += self._path.steer(command, self.tick_now())
        elif isinstance(command, Feed) and command.on:
            self._feeding.set()
        elif isinstance(command, Pause):
            self._path.pause(command.tick, self._tick)
        elif isinstance(command, Resume):
            self._path.resume(command.pause_tick)
            self._feeding.set()

    def tick_now(self) -> int:
        return self._tick

    async def run(self, deliver: Deliver) -> None:
        def on_sensor(event: Event) -> None:
            self._held.append(event)
            self._pass_on(deliver)

        async def while_paused() -> None:
            while not self._feeding.is_set() or self._held:
                await self._feeding.wait()
                self._pass_on(deliver)

        await while_paused()
        await _interleaved(self._sensor(on_sensor), while_paused)
        await while_paused()
        end_tick = self._tick + round(RUN_OUT_MM * self._path.ticks_per_mm)
        while self._path.tick < end_tick:
            self._move_to(end_tick, deliver)
            await while_paused()
        deliver(BeltStopped(self._tick, hopper_empty=True))

    def _pass_on(self, deliver: Deliver) -> None:
        while self._held and not self._path.paused:
            event = self._held.popleft()
            if isinstance(event, StreamStarted):
                self._path.ticks_per_mm = event.stream.ticks_per_mm
            deliver(event)
            if isinstance(event, LineBlock):
                self._tick = max(self._tick, event.ticks.item(-1, 0))  # a bank may lag
                if not 0 <= self._tick - self._reported_tick < REPORT_EVERY_MM * self._path.ticks_per_mm:
                    self._move_to(self._tick, deliver)

    def _move_to(self, tick: int, deliver: Deliver) -> None:
        replies, self._replies = self._replies, []
        for event in (*replies, *self._path.move_to(tick), BeltAt(self._path.tick)):
            deliver(event)
        self._reported_tick = self._path.tick
        if self._path.paused:
            self._feeding.clear()
            deliver(BeltPaused(self._path.tick))


@types.coroutine
def _interleaved(job: Awaitable[None], between: Callable[[], Awaitable[None]]) -> Generator[Any, None, None]:
    """Awaits `between` wherever `job` gives way, so that a sensor does not read on during a pause."""
    steps = job.__await__()
    try:
        step = next(steps)
        while True:
            try:
                yield step
                yield from between().__await__()
            except asyncio.CancelledError as cancelled:
                step = steps.throw(cancelled)  # its clean-up may have to wait for something
            else:
                step = next(steps)
    except StopIteration:
        return
