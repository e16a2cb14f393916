"""The simulated machine behind real interfaces: lines on a Unix socket, the board on a pseudo-terminal."""

import asyncio
import contextlib
import socket
import time
from functools import partial
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.lines import LineBlock
from counterd.machine.interfaces import Event, StreamStarted
from counterd.machine.ports import Port, open_pty
from counterd_drivers.board.protocol import RESEND_S
from counterd_drivers.simulator.driver import Simulator
from counterd_drivers.simulator.firmware import Firmware
from counterd_drivers.stream.format import encode

MOST_UNSENT = 16_000_000  # like a bridge's buffer: beyond it, lines are lost
DESCRIBE_EVERY_S = 0.5


class Server:
    def __init__(self, simulator: Simulator, sensor_path: Path, board_path: Path, link_delay_s: float = 0) -> None:
        self._simulator, self._sensor_path, self._link_delay_s = simulator, sensor_path, link_delay_s
        self._firmware = Firmware(simulator.mechanism, simulator.send)
        self._port = Port(board_path, partial(open_pty, board_path))
        self._port.open_early(required=True)
        self._clients: list[asyncio.StreamWriter] = []
        self._description = b""
        self._plugged: dict[str, asyncio.Task[None]] = {}

    async def run(self, ready: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            self._tasks.create_task(self._simulator.run(self._on_event))
            self.plug("sensor")
            self.plug("board")
            while True:
                await asyncio.sleep(RESEND_S)
                ready.set()
                self._firmware.keep_time(time.monotonic())
                self._write()

    def plug(self, device: str) -> None:
        if device not in ("sensor", "board"):
            raise InputError("name the sensor or the board")
        if device not in self._plugged:
            job = self._serve_sensor() if device == "sensor" else self._port.run(lambda: None, self._on_bytes, print)
            self._plugged[device] = self._tasks.create_task(job)

    def unplug(self, device: str) -> None:
        if device not in self._plugged:
            raise InputError("name a sensor or board that is plugged in")
        self._plugged.pop(device).cancel()

    def _on_bytes(self, data: bytes) -> None:
        if self._link_delay_s:
            asyncio.get_running_loop().call_later(self._link_delay_s, self._receive, data)
        else:
            self._receive(data)

    def _receive(self, data: bytes) -> None:
        self._firmware.receive(data, time.monotonic())
        self._write()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StreamStarted):
            self._description = encode(event)
            self._broadcast(self._description)
        elif isinstance(event, LineBlock):
            self._broadcast(encode(event))
        else:
            self._firmware.report(event, time.monotonic())
            self._write()

    def _write(self) -> None:
        if self._firmware.outgoing:
            self._port.write(bytes(self._firmware.outgoing))
            self._firmware.outgoing.clear()

    def _broadcast(self, frame: bytes) -> None:
        self._clients = [client for client in self._clients if not client.is_closing()]
        for client in self._clients:
            if client.transport.get_write_buffer_size() < MOST_UNSENT:
                client.write(frame)

    async def _serve_sensor(self) -> None:
        def on_client(_: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
            client.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 22)
            client.write(self._description)
            self._clients.append(client)

        listener = await asyncio.start_unix_server(on_client, self._sensor_path)
        try:
            while True:
                await asyncio.sleep(DESCRIBE_EVERY_S)
                self._broadcast(self._description)
        finally:
            listener.close()
            for client in self._clients:
                client.transport.abort()
            with contextlib.suppress(OSError):
                self._sensor_path.unlink()
