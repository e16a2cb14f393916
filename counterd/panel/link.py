"""The panel's side of its link to the daemon."""

import asyncio
import contextlib
import itertools
import time
from typing import Any, Protocol

from fastapi import HTTPException

from counterd.panel.messages import LogIn, LogOut, Refusal, Report, Request, Wish

STALE_S = 2
PATIENCE_S = 30
MOST_PENDING = 16


class RefusedByMachineError(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class Recorder(Protocol):
    """Where logins are written down."""

    async def ask(self, wish: LogIn | LogOut) -> object: ...


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._status: dict[str, Any] | None = None
        self._heard_s = 0.0
        self._pending: dict[int, asyncio.Future[Report]] = {}
        self._numbers = itertools.count()

    @property
    def status(self) -> dict[str, Any] | None:
        """None when the daemon has gone quiet: an old total must not be passed on as live."""
        return self._status if time.monotonic() - self._heard_s < STALE_S else None

    async def run(self) -> None:
        """Until the daemon has gone."""
        with contextlib.suppress(ConnectionError):
            while (line := await self._reader.readline()).endswith(b"\n"):
                report = Report.model_validate_json(line)
                if report.status:
                    self._status, self._heard_s = report.status, time.monotonic()
                if report.number in self._pending and not self._pending[report.number].done():
                    self._pending[report.number].set_result(report)

    async def ask(self, wish: Wish, patience_s: float = PATIENCE_S) -> Report:
        """A refusal means that nothing was done, and a 503 that this is not known."""
        if len(self._pending) >= MOST_PENDING:
            raise HTTPException(429, "too many commands at once")
        number = next(self._numbers)
        self._pending[number] = asyncio.get_running_loop().create_future()
        self._writer.write(Request(number=number, wish=wish).line())
        try:
            report = await asyncio.wait_for(self._pending[number], patience_s)
        except TimeoutError:
            raise HTTPException(503, "the machine did not answer; send the same request again to find out") from None
        finally:
            del self._pending[number]
        if report.unconfirmed:
            raise HTTPException(503, report.unconfirmed)
        if report.refusal:
            raise RefusedByMachineError(report.refusal)
        return report
