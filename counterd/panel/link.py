"""The panel's side of its link to the daemon."""

import asyncio
import contextlib
import itertools
import json
import time
from typing import Any

from fastapi import HTTPException

STALE_S = 2
PATIENCE_S = 30
MOST_PENDING = 16


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._status: dict[str, Any] | None = None
        self._heard_s = 0.0
        self._pending: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._numbers = itertools.count()

    @property
    def status(self) -> dict[str, Any] | None:
        """None when the daemon has gone quiet: an old total must not be passed on as live."""
        return self._status if time.monotonic() - self._heard_s < STALE_S else None

    async def run(self) -> None:
        """Until the daemon has gone."""
        with contextlib.suppress(ConnectionError):
            while (line := await self._reader.readline()).endswith(b"\n"):
                message = json.loads(line)
                if "status" in message:
                    self._status, self._heard_s = message["status"], time.monotonic()
                if (waiting := self._pending.get(message.get("id", -1))) and not waiting.done():
                    waiting.set_result(message)

    async def ask(self, command: str, arguments: dict[str, Any], operator: str, role: str = "") -> dict[str, Any]:
        if len(self._pending) >= MOST_PENDING:
            raise HTTPException(429, "too many commands at once")
        number = next(self._numbers)
        self._pending[number] = asyncio.get_running_loop().create_future()
        request = {"id": number, "command": command, "arguments": arguments, "operator": operator, "role": role}
        self._writer.write(json.dumps(request).encode() + b"\n")
        try:
            answer = await asyncio.wait_for(self._pending[number], PATIENCE_S)
        except TimeoutError:
            raise HTTPException(503, "the machine did not answer; check whether the command was carried out") from None
        finally:
            del self._pending[number]
        if "error" in answer:
            raise HTTPException(409, answer["error"])
        return answer["reply"]
