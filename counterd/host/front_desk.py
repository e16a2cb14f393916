"""Answers the enquiries of every port: who the machine is, what it has counted, and whether a receipt printed."""

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from counterd.audit.checkpoints import open_checkpoint
from counterd.audit.reader import read_log
from counterd.audit.summaries import calendar_day
from counterd.host.print_requests import PrintRequests
from counterd.machine.commands import Reply
from counterd.machine.daemon import Daemon
from counterd.machine.ports import describe
from counterd.machine.situation import RefusedError

MOST_IN_LINE = 4
LONGEST_ERRAND_S = 110
LONGEST_REPLY = 64_000  # bytes
CUT_SHORT = {"outcome": "in_doubt", "message": "Printing was cut short. Look whether the receipt came out whole."}
Subject = int | str  # of a receipt: a batch, or a date


class PrinterSettings(Protocol):
    @property
    def device(self) -> Path: ...

    @property
    def baud(self) -> int | None: ...

    @property
    def columns(self) -> int: ...


class _Line:
    """One errand runs, and a few wait."""

    def __init__(self, busy: str) -> None:
        self._busy, self._turn, self._length = busy, asyncio.Lock(), 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._length >= MOST_IN_LINE:
            raise RefusedError(self._busy)
        self._length += 1
        try:
            async with self._turn:
                yield
        finally:
            self._length -= 1


class FrontDesk:
    def __init__(
        self, daemon: Daemon, state: Path, name: str, printer: PrinterSettings | None, *, simulated: bool
    ) -> None:
        self._daemon, self._state, self._name, self._printer = daemon, state, name, printer
        self._simulated, self._version = simulated, version("counterd")
        self._requests = PrintRequests(state)
        self._reading = _Line("the log is busy with other questions; ask again later")
        self._printing = _Line("the printer is busy with other receipts; nothing was printed")

    async def identity(self) -> Reply:
        origin = await asyncio.to_thread(self._origin)
        daemon, stream = self._daemon, self._daemon.inspector.stream
        return {
            "machine": self._name,
            "version": self._version,
            "simulated": self._simulated or bool(stream and stream.simulated),
            "pack": {"name": daemon.status()["pack"]["name"], "sha256": daemon.controller.judged_with.pack},
            "sensor": stream.sensor if stream else None,
            "log": {"origin": origin, "public_key": origin.rpartition("/")[2]},
        }

    async def batch(self, number: int | None, reference: str | None) -> Reply:
        return await self._read("batch", number=number or self._latest_batch(), reference=reference)

    async def day(self, day: str, after: int) -> Reply:
        return await self._read("day", date=day, after=after)

    async def print_receipt(self, batch: int | None, request: str | None) -> Reply:
        self._require_printer()
        return await self._print_in_turn(batch or self._latest_batch(), request)

    async def print_day(self, day: str, request: str | None) -> Reply:
        return await self._print_in_turn(calendar_day(day), request)

    def _require_printer(self) -> PrinterSettings:
        if self._printer is None:
            raise RefusedError("no receipt printer is configured; name one as panel.printer")
        return self._printer

    async def _print_in_turn(self, subject: Subject, request: str | None) -> Reply:
        printer = self._require_printer()
        async with self._printing.turn():
            if request is None:
                return await self._print(printer, subject)
            return await self._print_once(printer, subject, f"{request} {subject}")

    def _origin(self) -> str:
        """From the last checkpoint, since a restored log has a new key."""
        with read_log(self._state) as log:
            note = log.checkpoint()
        try:
            return open_checkpoint(note).origin
        except ValueError as error:
            raise RefusedError(f"the log's checkpoint is damaged ({error}); run counterd audit verify") from None

    def _latest_batch(self) -> int:
        if not (batch := self._daemon.on_disk.deposit.batch):
            raise RefusedError("the log has no batch yet")
        return batch

    async def _read(self, errand: str, **arguments: object) -> Reply:
        async with self._reading.turn():
            reply = await self._run(errand, **arguments)
        if reply is None:
            raise RefusedError("adding up the log failed or took too long; use counterd audit report")
        return reply

    async def _print_once(self, printer: PrinterSettings, subject: Subject, request: str) -> Reply:
        try:
            reply = await asyncio.to_thread(self._requests.before_the_start, request)
            # Should the power fail from here on, this is the answer to a repeat.
            await asyncio.to_thread(self._requests.keep, request, reply or _named(subject) | CUT_SHORT)
        except OSError as error:
            raise RefusedError(f"the request cannot be noted ({describe(error)}); nothing was printed") from None
        if reply:
            return reply
        try:
            reply = await self._print(printer, subject)
        except RefusedError:
            await self._note(request, None)
            raise
        await self._note(request, reply)
        return reply

    async def _note(self, request: str, reply: Reply | None) -> None:
        with suppress(OSError):  # a repeat after a restart is then told that it is in doubt
            await asyncio.to_thread(self._requests.keep, request, reply)

    async def _print(self, printer: PrinterSettings, subject: Subject) -> Reply:
        settings = {"device": str(printer.device), "baud": printer.baud, "columns": printer.columns}
        return _named(subject) | (await self._run("print", subject=subject, **settings) or CUT_SHORT)

    async def _run(self, errand: str, **arguments: object) -> Reply | None:
        """None if it died or took too long."""
        command = [sys.executable, "-P", "-m", "counterd.host.errands", errand, str(self._state), json.dumps(arguments)]
        try:
            # On a thread, as the start of a process is waited for.
            child = await asyncio.to_thread(_start, command)
        except OSError as error:
            raise RefusedError(f"not carried out: no process could be started ({describe(error)})") from None
        try:
            written = await asyncio.to_thread(_output, child)
        finally:
            child.kill()  # or a shutdown would wait for it
        if written is None:
            return None
        if len(written) > LONGEST_REPLY:
            raise RefusedError("the answer is too long for this port; use counterd audit report")
        outcome = json.loads(written)
        if "refusal" in outcome:
            raise RefusedError(outcome["refusal"])
        return outcome["reply"]


def _named(subject: Subject) -> Reply:
    return {"date" if isinstance(subject, str) else "batch": subject}


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, process_group=0)


def _output(child: subprocess.Popen[bytes]) -> bytes | None:
    with child:
        try:
            written, _ = child.communicate(timeout=LONGEST_ERRAND_S)
        except subprocess.TimeoutExpired:
            child.kill()
            return None
    return None if child.returncode else written
