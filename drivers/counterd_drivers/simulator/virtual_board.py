"""Imagined gates and pockets behind a sensor that has none, such as a recording."""

import asyncio
from collections.abc import Awaitable, Callable

from counterd.imaging.lines import LineBlock
from counterd.imaging.observation import Observation
from counterd.machine.interfaces import BeltAt, BeltStopped, Command, Deliver, Event, Feed, Steer, StreamStarted
from counterd.machine.transport import Transport
from counterd_drivers.simulator.paper_path import Flight, PaperPath

RUN_OUT_MM = 6000
REPORT_EVERY_MM = 32  # as a board does, every 8 ms at full speed


class VirtualBoard:
    """The sensor runs once the feed is on, and the belt stops when it ends. Judging takes no belt time."""

    def __init__(self, sensor: Callable[[Deliver], Awaitable[None]], transport: Transport) -> None:
        self._sensor, self._path = sensor, PaperPath(transport, 1)
        self._feeding = asyncio.Event()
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

    def tick_now(self) -> int:
        return self._tick

    async def run(self, deliver: Deliver) -> None:
        def move_to(tick: int) -> None:
            replies, self._replies, self._reported_tick = self._replies, [], tick
            for event in (*replies, *self._path.move_to(tick), BeltAt(tick)):
                deliver(event)

        def on_sensor(event: Event) -> None:
            if isinstance(event, StreamStarted):
                self._path.ticks_per_mm = event.stream.ticks_per_mm
            deliver(event)
            if isinstance(event, LineBlock):
                self._tick = event.ticks.item(-1, 0)
                if not 0 <= self._tick - self._reported_tick < REPORT_EVERY_MM * self._path.ticks_per_mm:
                    move_to(self._tick)

        await self._feeding.wait()
        await self._sensor(on_sensor)
        move_to(self._tick + round(RUN_OUT_MM * self._path.ticks_per_mm))
        deliver(BeltStopped(self._tick, hopper_empty=True))
