"""The control port: every command of the machine, a line each."""

import asyncio
import json
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from counterd.errors import InputError, first_problem
from counterd.host.control_lines import LineSplitter, parse_request, seal, unseal
from counterd.machine.commands import COMMANDS
from counterd.machine.controller import RefusedError
from counterd.machine.desk import Desk
from counterd.machine.interfaces import Connected, Deliver, Disconnected
from counterd.machine.ports import Port, SerialSettings, open_serial
from counterd.machine.records import Entry, digest

REMEMBERED = 64
MOST_WAITING = 32
NOTE_KEYS = (
    "batch",
    "counted",
    "currency",
    "value",
    "direction",
    "authenticity",
    "pocket",
    "reason",
    "recount",
    "serial",
    "fitness",
)
FIRST_FIELD = {"notes": "after"} | {name: next(iter(x.model_fields)) for name, x in COMMANDS.items() if x.model_fields}


class ControlSettings(SerialSettings):
    role: Literal["operator", "supervisor"] = "supervisor"


class Notes(BaseModel, extra="forbid"):
    """Each note's result, from the record after this one."""

    after: int = Field(0, ge=0, lt=2**62)
    limit: int = Field(20, ge=1, le=200)


class ControlPort:
    def __init__(self, settings: ControlSettings, desk: Desk, notes_after: Callable[[int, int], list[Entry]]) -> None:
        self._settings, self._desk, self._notes_after = settings, desk, notes_after
        self._port = Port(settings.port, partial(open_serial, settings))
        self._port.open_early(required=settings.pty)
        self._splitter = LineSplitter()
        self._lines: asyncio.Queue[bytes] = asyncio.Queue(MOST_WAITING)
        self._answered: OrderedDict[str, str] = OrderedDict()

    async def run(self, deliver: Deliver) -> None:
        def on_open() -> None:
            self._splitter = LineSplitter()
            deliver(Connected("control"))

        def on_bytes(data: bytes) -> None:
            for line in self._splitter.feed(data):
                if not self._lines.full():
                    self._lines.put_nowait(line)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._port.run(on_open, on_bytes, lambda cause: deliver(Disconnected("control", cause))))
            while True:
                self._port.write(await self.answer(await self._lines.get()))

    async def answer(self, line: bytes) -> bytes:
        try:
            identifier, text = unseal(line)
        except ValueError:
            return seal("0", 'error "the line is damaged or too long"')
        if identifier is None:
            return (await self._carry_out(text, {}, indent=1)).replace("\n", "\r\n").encode() + b"\r\n"
        if text.lower().split()[:1] in (["status"], ["notes"], ["help"]):  # these change nothing, and must be fresh
            return seal(identifier, await self._carry_out(text, {}))
        request = f"{identifier} {digest(text.encode())[:12]}"
        if request not in self._answered:
            # The books remember the last request that wrote anything, so a repeat acts once across a restart too.
            done = request == self._desk.daemon.controller.books.last_request
            self._answered[request] = await self._carry_out("status" if done else text, {"request": request})
            if len(self._answered) > REMEMBERED:
                self._answered.popitem(last=False)
        return seal(identifier, self._answered[request])

    async def _carry_out(self, text: str, signature: dict[str, Any], indent: int | None = None) -> str:
        try:
            name, arguments = parse_request(text, FIRST_FIELD)
            if name == "help":
                reply = _help()
            elif name == "notes":
                reply = await self._notes(Notes.model_validate(arguments))
            else:
                reply = await self._desk.execute(name, arguments, self._settings.role, signature)
        except ValidationError as error:
            return f"error {json.dumps(first_problem(error))}"
        except (RefusedError, InputError, ValueError) as error:
            return f"error {json.dumps(str(error))}"
        return f"ok {json.dumps(reply, indent=indent, separators=None if indent else (',', ':'))}"

    async def _notes(self, wanted: Notes) -> dict[str, Any]:
        entries = await asyncio.to_thread(self._notes_after, wanted.after, wanted.limit)
        notes = [{"seq": x.seq} | {key: x.body[key] for key in NOTE_KEYS if key in x.body} for x in entries]
        return {"notes": notes, "next": entries[-1].seq if entries else wanted.after}


def _help() -> dict[str, Any]:
    commands: dict[str, type[BaseModel]] = {**COMMANDS, "notes": Notes}
    return {" ".join([name, *(f"{key}=" for key in x.model_fields)]): x.__doc__ for name, x in commands.items()}
