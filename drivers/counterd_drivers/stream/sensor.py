"""The `stream` driver: lines from a character device, FIFO or Unix socket."""

import asyncio
import os
import socket
import stat
import time
import tty
from collections import Counter
from contextlib import ExitStack

import structlog

from counterd.machine.interfaces import Connected, Deliver, Disconnected, StreamStarted
from counterd.machine.ports import Port, claim
from counterd.machine.transport import Transport
from counterd.settings import ConfigPath, DriverSettings
from counterd_drivers.stream.format import Decoder

SILENCE_S = 3
log = structlog.get_logger()


class StreamSensor:
    role = "sensor"

    class Settings(DriverSettings):
        path: ConfigPath
        trace: bool = False

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._path = settings.path
        self._port = Port(settings.path, self._open, read_size=1 << 18)
        self._port.open_early()
        self.discards = Counter[str]()
        self._trace = self._log_frame if settings.trace else None
        self._decoder, self._heard_s, self._connected = Decoder(), time.monotonic(), False

    async def run(self, deliver: Deliver) -> None:
        def on_open() -> None:
            self._decoder, self._heard_s = Decoder(self.discards, self._trace), time.monotonic()

        def on_lost(cause: str) -> None:
            self._connected = False
            deliver(Disconnected("sensor", cause))

        def on_bytes(data: bytes) -> None:
            frames = self._decoder.frames
            for event in self._decoder.feed(data):
                deliver(event)
                if isinstance(event, StreamStarted) and not self._connected:
                    self._connected = True
                    deliver(Connected("sensor"))
            if self._connected and self._decoder.frames > frames:
                self._heard_s = time.monotonic()

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._port.run(on_open, on_bytes, on_lost))
            while True:
                await asyncio.sleep(0.5)
                if time.monotonic() - self._heard_s > SILENCE_S:
                    on_lost(f"{self._path}: {self._why_silent()}")
                    on_open()

    def _why_silent(self) -> str:
        if self._decoder.complaint:
            return self._decoder.complaint
        if not self._decoder.discarded:
            return f"silent for {SILENCE_S} s"
        found = "".join(f"; {count} {cause}" for cause, count in self.discards.most_common(2))
        return f"{self._decoder.discarded} bytes that are not the line format{found}"

    def _log_frame(self, frame: str) -> None:
        log.info("sensor frame", path=str(self._path), frame=frame)

    def _open(self, resources: ExitStack) -> int:
        mode = self._path.stat().st_mode
        claim(self._path.resolve(), resources)
        if stat.S_ISSOCK(mode):
            connection = resources.enter_context(socket.socket(socket.AF_UNIX))
            connection.setblocking(False)
            connection.connect(str(self._path))
            return connection.fileno()
        if not (stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)):
            raise OSError("not a device, FIFO or socket; replay a recording with counterd count")
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        resources.callback(os.close, descriptor)
        if os.isatty(descriptor):
            tty.setraw(descriptor)
        return descriptor
