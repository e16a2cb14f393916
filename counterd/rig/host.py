"""An SSP host that keeps its own count of what it was credited."""

import struct
import threading
import time
from contextlib import suppress
from pathlib import Path

import serial

from counterd.host.ssp.device import NOT_NOW, OK, Ask, Event
from counterd.host.ssp.frames import Frame, FrameParser
from counterd.rig.processes import wait_for

POLL_EVERY_S = 0.2
REPLY_WITHIN_S = 1
TRIES = 3


class Host:
    def __init__(self, port: Path) -> None:
        self.credits = self.amount = 0
        self._counter: tuple[float, int] = (0, 0)  # when a poll that brought no credit began, and the device's count
        self.plugged = True
        self._port, self._flag = port, 1
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ended.set()
        self._thread.join()

    def shortfall(self) -> int:
        """How many credits fewer it has had than the device counts, once no more come."""
        since_s = time.monotonic()
        wait_for(lambda: self._counter[0] > since_s, what="the host to poll")
        return self._counter[1] - self.credits

    def _run(self) -> None:
        while not self._ended.wait(POLL_EVERY_S):
            with suppress(OSError):
                if self.plugged:
                    with serial.Serial(str(self._port), 9600, stopbits=2, timeout=0.05) as self._line:
                        self._serve()

    def _serve(self) -> None:
        self._flag = 1
        self._ask(Ask.SYNC)
        self._ask(Ask.HOST_PROTOCOL, 6)
        table = self._ask(Ask.CHANNEL_VALUES)
        values = struct.unpack(f"<{table[0]}I", table[-4 * table[0] :])
        self._ask(Ask.SET_INHIBITS, 0xFF, 0xFF)
        self._ask(Ask.ENABLE)
        while not self._ended.wait(POLL_EVERY_S):
            polled_s, before, events = time.monotonic(), self.credits, iter(self._ask(Ask.POLL))
            for event in events:
                if event == Event.CREDIT:
                    self.credits, self.amount = self.credits + 1, self.amount + values[next(events) - 1]
                elif event == Event.DISABLED:
                    self._ask(Ask.ENABLE)
            if self.credits == before:
                self._counter = polled_s, struct.unpack_from("<xI", self._ask(Ask.GET_COUNTERS))[0]

    def _ask(self, *request: int) -> bytes:
        frame, parser = Frame(self._flag, 0, bytes(request)), FrameParser()
        for _ in range(TRIES):
            self._line.write(frame.encode())
            # The cable is pulled at the worst moment: with the reply on its way.
            if not self.plugged:
                break
            deadline_s = time.monotonic() + REPLY_WITHIN_S
            while time.monotonic() < deadline_s:
                for reply in parser.feed(self._line.read(self._line.in_waiting or 1), time.monotonic()):
                    if reply.flag == frame.flag and reply.payload[:1] in (OK, NOT_NOW):
                        self._flag ^= 1
                        return reply.payload[1:]
        raise TimeoutError
