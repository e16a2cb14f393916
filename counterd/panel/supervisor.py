"""The daemon's side of the panel: it starts the panel's process, sends it the status, and takes its commands."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import structlog

from counterd.errors import InputError
from counterd.machine.controller import RefusedError
from counterd.machine.desk import Desk
from counterd.machine.interfaces import Deliver
from counterd.machine.ports import describe
from counterd.machine.records import digest
from counterd.machine.status import status
from counterd.panel.settings import PanelSettings
from counterd.panel.users import FILE_NAME, Users

log = structlog.get_logger()
STATUS_EVERY_S = 0.1
MOST_UNSENT = 1 << 18
Demo = Callable[[dict[str, Any]], Awaitable[None]]


def listen(settings: PanelSettings) -> socket.socket:
    try:
        if settings.tls_certificate:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(
                settings.tls_certificate, settings.tls_key, ""
            )
    except OSError as error:
        raise InputError(
            f"{settings.tls_certificate}: the panel's certificate and key cannot be used ({error})"
        ) from None
    try:
        family = socket.AF_INET6 if ":" in settings.address else socket.AF_INET
        return socket.create_server((settings.address, settings.port), family=family)
    except OSError as error:
        raise InputError(f"the panel cannot use port {settings.port}: {describe(error)}") from None


class Panel:
    def __init__(self, settings: PanelSettings, desk: Desk, demo: Demo | None = None) -> None:
        """With `demo`, nobody logs in, and the page has the simulator's controls."""
        self._settings, self._desk, self._demo = settings, desk, demo
        self._listener = listen(settings)
        host = f"[{settings.address}]" if ":" in settings.address else settings.address
        self.url = f"{settings.scheme}://{next(iter(settings.names), host)}:{self._listener.getsockname()[1]}/"
        self._users_changed_ns = -1

    async def run(self, deliver: Deliver) -> None:
        with self._listener:
            while True:
                await self._serve()
                log.error("the panel stopped, and is started again")
                await asyncio.sleep(2)

    async def _serve(self) -> None:
        ours, theirs = socket.socketpair()
        descriptors = self._listener.fileno(), theirs.fileno()
        with theirs:
            # In its own process group, Ctrl-C does not reach it; it ends when this link does.
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "counterd.panel", *map(str, descriptors)),
                pass_fds=descriptors,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.DEVNULL,
                process_group=0,
            )
        reader, writer = await asyncio.open_connection(sock=ours)
        try:
            setup = {
                "settings": self._settings.model_dump_json(),
                "state": str(self._desk.state),
                "demo": bool(self._demo),
            }
            writer.write(json.dumps(setup).encode() + b"\n")
            async with asyncio.TaskGroup() as tasks:
                reporter = tasks.create_task(self._report(writer))
                while line := await _next_line(reader):
                    tasks.create_task(self._answer(json.loads(line), writer))
                reporter.cancel()
        finally:
            writer.transport.abort()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()

    async def _report(self, writer: asyncio.StreamWriter) -> None:
        while True:
            self._record_users()
            if writer.transport.get_write_buffer_size() < MOST_UNSENT:
                _send(writer, status=status(self._desk.daemon))
            await asyncio.sleep(STATUS_EVERY_S)

    def _record_users(self) -> None:
        path = self._desk.state / FILE_NAME
        try:
            changed_ns = path.stat().st_mtime_ns
            if changed_ns != self._users_changed_ns:
                self._users_changed_ns = changed_ns
                users = Users.read(self._desk.state).users
                logins = [
                    {"name": name, "role": x.role, "password": digest(x.salt.encode())[:8]} for name, x in users.items()
                ]
                self._desk.daemon.controller.write("users", batch=0, operator=None, users=logins)
        except (OSError, InputError):  # with no readable file nobody can log in, and the login page says so
            return

    async def _answer(self, request: dict[str, Any], writer: asyncio.StreamWriter) -> None:
        name, arguments, operator = request["command"], request["arguments"], request["operator"]
        try:
            reply: dict[str, Any] = {}
            if name in ("login", "logout"):
                controller = self._desk.daemon.controller
                controller.write(name, batch=0, operator=operator, **arguments)
                # Or the next notes, fed by a host, would be put down to someone who has left.
                if name == "logout" and controller.books.setup.operator == operator:
                    controller.write("setting", changes={"operator": None})
            elif name == "demo" and self._demo:
                await self._demo(arguments)
            elif name == "packs":
                reply = {"packs": self._desk.pack_names()}
            else:
                reply = await self._desk.execute(name, arguments, request["role"], {"operator": operator})
            _send(writer, id=request["id"], reply=reply, status=status(self._desk.daemon))
        except (RefusedError, InputError, OSError) as error:
            _send(writer, id=request["id"], error=str(error))


async def _next_line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readline()
    except (ConnectionError, ValueError):
        return b""


def _send(writer: asyncio.StreamWriter, **message: Any) -> None:
    if not writer.is_closing():
        writer.write(json.dumps(message).encode() + b"\n")
