"""The simulated mechanism as the daemon's sensor and board, in real or virtual time."""

import asyncio
import time
from collections import deque

from counterd.imaging.lines import LineBlock
from counterd.machine.interfaces import Command, Deliver, Event, HopperSensed, PocketEmptied
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.optics import TICKS_PER_MM

CATCH_UP_S = 0.004


class Simulator:
    """Paced, the belt keeps to the clock and does not wait for the daemon. Unpaced, judging takes no belt time."""

    def __init__(self, mechanism: Mechanism, *, paced: bool, alone: bool = False) -> None:
        """`alone` in its process, any delay is the simulator's own, and the belt slips instead of running ahead."""
        self.mechanism, self.paced, self._alone = mechanism, paced, alone
        self._ticks_per_second = mechanism.transport.mm_per_second * TICKS_PER_MM
        self._replies: deque[Event] = deque()
        self._wake = asyncio.Event()
        self._zero_s = 0.0  # when the belt would have been at tick 0
        self._stalled_until_tick = 0
        self.draws_as_it_feeds = False  # some notes are drawn only when they are picked, and the belt waits for that

    def send(self, command: Command) -> None:
        self._replies += self.mechanism.command(command, self.tick_now())
        self._wake.set()

    def tell(self, event: Event) -> None:
        self._replies.append(event)
        self._wake.set()

    def tick_now(self) -> int:
        if self.paced and self.mechanism.running and not self._alone:
            return max(self.mechanism.tick, round((time.monotonic() - self._zero_s) * self._ticks_per_second))
        return max(self.mechanism.tick, self._stalled_until_tick)

    def stall(self, seconds: float) -> None:
        """In virtual time: let the belt run on as if the daemon had been busy this long."""
        self._stalled_until_tick = self.tick_now() + round(seconds * self._ticks_per_second)

    async def run(self, deliver: Deliver) -> None:
        mechanism = self.mechanism
        deliver(mechanism.switch_stream(mechanism.optics.stream()))
        for pocket in mechanism.transport.by_name:
            deliver(PocketEmptied(pocket))
        deliver(HopperSensed(not mechanism.hopper_empty))
        while True:
            await self._wake.wait()
            self._deliver_replies(deliver)
            self._zero_s = time.monotonic() - mechanism.tick / self._ticks_per_second
            while mechanism.running:
                began_s = time.monotonic()
                lines = mechanism.scan()
                if self.draws_as_it_feeds:
                    self._zero_s += max(time.monotonic() - began_s - CATCH_UP_S, 0)
                due_s = self._zero_s + mechanism.tick / self._ticks_per_second
                await asyncio.sleep(due_s - time.monotonic() if self.paced else 0)
                if self._alone:
                    self._zero_s += max(time.monotonic() - due_s - CATCH_UP_S, 0)
                for event in lines:
                    deliver(_arriving_now(event))
                self._deliver_replies(deliver)
                for event in mechanism.move():
                    deliver(event)
            self._deliver_replies(deliver)
            if not mechanism.running:
                self._wake.clear()

    def _deliver_replies(self, deliver: Deliver) -> None:
        while self._replies:
            deliver(self._replies.popleft())


def _arriving_now(event: Event) -> Event:
    return LineBlock(event.pixels, event.ticks, bank=event.bank) if isinstance(event, LineBlock) else event
