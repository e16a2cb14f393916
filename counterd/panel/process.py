"""The daemon's side of the panel: it starts the panel's process, sends it the status, and takes its commands."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

import structlog

from counterd.errors import InputError
from counterd.ledger import records
from counterd.ledger.records import digest
from counterd.machine.commands import Caller
from counterd.machine.daemon import Daemon
from counterd.machine.dispatcher import Answer, Dispatcher, UnconfirmedError
from counterd.machine.interfaces import Deliver
from counterd.machine.ports import describe
from counterd.machine.situation import QuestionError
from counterd.panel import messages
from counterd.panel.listening import bind, check_certificate, url_of
from counterd.panel.messages import Refusal, Report
from counterd.panel.settings import PanelSettings
from counterd.panel.users import FILE_NAME, Users

log = structlog.get_logger()
STATUS_EVERY_S = 0.1
RETRY_S = 2
MOST_UNSENT = 1 << 18
Demo = Callable[[messages.Simulate], Awaitable[None]]


class Panel:
    def __init__(
        self,
        settings: PanelSettings,
        state: Path,
        daemon: Daemon,
        dispatcher: Dispatcher,
        pack_names: Callable[[], list[str]],
        demo: Demo | None = None,
    ) -> None:
        """With `demo`, nobody logs in, and the page has the simulator's controls, and a taken port is an error."""
        self._settings, self._state, self._daemon, self._dispatcher = settings, state, daemon, dispatcher
        self._pack_names, self._demo = pack_names, demo
        self._users_changed_ns, self._users = -1, set[str]()
        self._listener: socket.socket | None = None
        check_certificate(settings)
        try:
            self._listener = bind(settings.address, settings.port)
        except InputError:
            if demo:
                raise

    @property
    def url(self) -> str:
        return url_of(self._settings, self._listener)

    async def run(self, deliver: Deliver) -> None:
        with await self._listening() as listener:
            while True:
                try:
                    await self._serve(listener)
                    log.error("the panel stopped, and is started again")
                except OSError as error:
                    log.error("the panel could not start, and is tried again", cause=describe(error))
                await asyncio.sleep(RETRY_S)

    async def _listening(self) -> socket.socket:
        """Counting goes on while the address is not up, or the port is taken."""
        logged = None
        while self._listener is None:
            try:
                self._listener = bind(self._settings.address, self._settings.port)
                log.info("the panel is now served", url=self.url)
            except InputError as error:
                if str(error) != logged:
                    logged = str(error)
                    log.warning("counting goes on without the panel, which keeps trying", cause=logged)
                await asyncio.sleep(RETRY_S)
        return self._listener

    async def _serve(self, listener: socket.socket) -> None:
        ours, theirs = socket.socketpair()
        descriptors = listener.fileno(), theirs.fileno()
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
            _send(writer, messages.Welcome(settings=self._settings, state=str(self._state), demo=bool(self._demo)))
            async with asyncio.TaskGroup() as tasks:
                reporter = tasks.create_task(self._report(writer))
                while line := await _next_line(reader):
                    tasks.create_task(self._answer(messages.Request.model_validate_json(line), writer))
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
                _send(writer, Report(status=self._daemon.status()))
            await asyncio.sleep(STATUS_EVERY_S)

    def _record_users(self) -> None:
        path = self._state / FILE_NAME
        try:
            changed_ns = path.stat().st_mtime_ns
            if changed_ns != self._users_changed_ns:
                self._users_changed_ns = changed_ns
                users = Users.read(self._state).users
                logins = [
                    {"name": name, "role": x.role, "password": digest(x.salt.encode())[:8]} for name, x in users.items()
                ]
                self._daemon.write(records.UsersListed(batch=0, operator=None, users=logins))
                for gone in self._users - users.keys():
                    self._dispatcher.log_out(gone)
                self._users = set(users)
        except (OSError, InputError):  # with no readable file nobody can log in, and the login page says so
            return

    async def _answer(self, request: messages.Request, writer: asyncio.StreamWriter) -> None:
        try:
            answer = await self._grant(request.wish)
            report = Report(reply=answer.reply, repeated=answer.repeated, status=self._daemon.status())
        except QuestionError as asked:
            report = Report(refusal=Refusal(detail=str(asked), question=asked.question, answers=list(asked.answers)))
        except (InputError, OSError) as error:
            report = Report(refusal=Refusal(detail=str(error)))
        except UnconfirmedError as error:
            report = Report(unconfirmed=str(error))
        _send(writer, report.model_copy(update={"number": request.number}))

    async def _grant(self, wish: messages.Wish) -> Answer:
        match wish:
            case messages.RunCommand():
                request = wish.key and f"{wish.key} {digest(wish.model_dump_json().encode())[:12]}"
                caller = Caller(wish.role, "panel", wish.operator, request)
                return await self._dispatcher.execute(wish.name, wish.arguments, caller)
            case messages.LogIn():
                self._dispatcher.log_in(wish.operator, wish.role, wish.client)
            case messages.LogOut():
                self._dispatcher.log_out(wish.operator)
            case messages.ListPacks():
                return Answer({"packs": self._pack_names()})
            case messages.Simulate() if self._demo:
                await self._demo(wish)
        return Answer({})


async def _next_line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readline()
    except (ConnectionError, ValueError):
        return b""


def _send(writer: asyncio.StreamWriter, message: messages.Message) -> None:
    if not writer.is_closing():
        writer.write(message.line())
