"""A recording played over and over behind imagined gates, flat out or at a belt's speed."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.lines import LineBlock
from counterd.imaging.observation import Observation
from counterd.machine.interfaces import Deliver, Feed, StreamStarted
from counterd.machine.transport import Transport
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.virtual_board import VirtualBoard
from counterd_drivers.stream.format import encode
from counterd_drivers.stream.recording import Onwards, read_recording

LONGEST_GAP_MM = 1000
BLOCKS_A_TURN = 8


def record(mechanism: Mechanism, path: Path) -> None:
    """The lines of all that the hopper holds."""
    mechanism.command(Feed(on=True), 0)
    with path.open("wb") as file:
        while mechanism.running:
            file.writelines(encode(x) for x in mechanism.scan() if isinstance(x, StreamStarted | LineBlock))
            mechanism.move()


class LoopedRecording(VirtualBoard):
    """Every pass reads and checks the file anew, as the stream driver does its socket."""

    def __init__(self, path: Path, transport: Transport, notes: int, *, paced: bool) -> None:
        super().__init__(self._play, transport)
        self._file, self._notes, self._carried = path, notes, 0
        self._mm_per_second = transport.mm_per_second if paced else None
        self._ticks_per_second = 0.0
        self._zero_s: float | None = None  # when the belt was at tick 0

    def carry(self, scan: Observation, *_: object) -> None:
        super().carry(scan)
        self._carried += 1

    def tick_now(self) -> int:
        by_clock = (time.monotonic() - self._zero_s) * self._ticks_per_second if self._zero_s else 0
        return max(super().tick_now(), round(by_clock))

    async def _play(self, deliver: Deliver) -> None:
        started: StreamStarted | None = None
        onwards: Onwards | None = None
        for number, event in enumerate(chain.from_iterable(map(self._one_pass, repeat(self._file)))):
            if isinstance(event, StreamStarted):
                if started is None or event.stream != started.stream:
                    deliver(started := event)
                continue
            assert started
            per_mm = started.stream.ticks_per_mm
            onwards = onwards or Onwards(round(per_mm), LONGEST_GAP_MM * per_mm)
            block = onwards.shifted(event)
            # With a backlog, the log still gets a turn about once a note.
            if (wait_s := self._seconds_until(onwards.tick, per_mm)) > 0 or not number % BLOCKS_A_TURN:
                await asyncio.sleep(wait_s)
            deliver(replace(block, arrived_ns=time.perf_counter_ns()))
            if self._carried >= self._notes:
                return

    def _one_pass(self, path: Path) -> Iterator[StreamStarted | LineBlock]:
        yield from read_recording(path)
        if not self._carried:
            raise InputError(f"{path}: there is no note in this recording")

    def _seconds_until(self, tick: int, ticks_per_mm: float) -> float:
        if self._mm_per_second is None:
            return 0
        self._ticks_per_second = self._mm_per_second * ticks_per_mm
        self._zero_s = self._zero_s or time.monotonic() - tick / self._ticks_per_second
        return self._zero_s + tick / self._ticks_per_second - time.monotonic()
