"""The `serial` driver: the transport board on a serial line."""

import asyncio
import time
from functools import partial

import structlog
from pydantic import Field

from counterd.errors import InputError
from counterd.machine.interfaces import Command, Connected, Deliver
from counterd.machine.ports import Port, SerialSettings, open_serial
from counterd.machine.transport import Transport
from counterd.settings import ConfigPath, DriverSettings
from counterd_drivers.board.host_end import PING_EVERY_S, HostEnd
from counterd_drivers.board.protocol import RESEND_S, FrameParser

log = structlog.get_logger()


class SerialBoard:
    role = "board"

    class Settings(DriverSettings):
        port: ConfigPath
        baud: int = Field(460_800, ge=57_600, le=12_000_000)
        watchdog_ms: int = Field(500, ge=200, le=5000)
        trace: bool = False  # log every frame

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._end = HostEnd(
            list(transport.by_name),
            settings.watchdog_ms,
            time.monotonic(),
            transport.needs,
            partial(_trace, "from board") if settings.trace else None,
        )
        self._sent = FrameParser(partial(_trace, "to board")) if settings.trace else None
        self._port = Port(settings.port, partial(open_serial, SerialSettings(port=settings.port, baud=settings.baud)))
        self._port.open_early()
        self._open = self._has_served = False

    @property
    def round_trip_s(self) -> float:
        return self._end.round_trip_s

    @property
    def discards(self) -> dict[str, int]:
        """The frames that were dropped so far, by cause."""
        return dict(self._end.parser.discards)

    def send(self, command: Command) -> None:
        self._end.command(command, time.monotonic())
        self._write()

    def tick_now(self) -> int:
        return self._end.tick_at(time.monotonic())

    async def run(self, deliver: Deliver) -> None:
        """Raises InputError for a board that lacks a capability. One swapped in later is only a lost board."""
        end = self._end

        def pass_on() -> None:
            self._write()
            events, end.events = end.events, []
            for event in events:
                self._has_served |= isinstance(event, Connected)
                if not self._refused:
                    deliver(event)

        def on_open() -> None:
            self._open = True
            end.expect_answer(time.monotonic())

        def on_bytes(data: bytes) -> None:
            end.receive(data, time.monotonic())
            pass_on()

        def on_lost(cause: str) -> None:
            self._open = False
            end.lose(cause, time.monotonic())
            pass_on()

        async with asyncio.TaskGroup() as tasks:
            port = tasks.create_task(self._port.run(on_open, on_bytes, on_lost))
            await asyncio.sleep(0)  # for the port to open, so that the greeting goes at once
            while not self._refused:
                if self._open:
                    end.keep_time(time.monotonic())
                    pass_on()
                await asyncio.sleep(RESEND_S if self._open else 4 * PING_EVERY_S)
            port.cancel()
        raise InputError(end.lacking)

    @property
    def _refused(self) -> bool:
        return self._end.lacking is not None and not self._has_served

    def _write(self) -> None:
        if self._end.outgoing:
            self._port.write(bytes(self._end.outgoing))
            if self._sent:
                list(self._sent.feed(bytes(self._end.outgoing)))
            self._end.outgoing.clear()


def _trace(way: str, frame: bytes, meaning: str) -> None:
    log.warning(way, meaning=meaning, frame=frame.hex(" ").upper())
