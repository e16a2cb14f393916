"""The control port: every command of the machine, a line each."""

import asyncio
import json
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from counterd.errors import InputError, first_problem
from counterd.host.control_lines import LineSplitter, parse_request, seal, unseal
from counterd.ledger.records import digest
from counterd.machine.commands import COMMANDS, Caller
from counterd.machine.commands.enquiries import Enquiry
from counterd.machine.dispatcher import Dispatcher, UnconfirmedError
from counterd.machine.interfaces import Connected, Deliver, Disconnected
from counterd.machine.journal import Archive
from counterd.machine.ports import Port, SerialSettings, open_serial

MOST_WAITING = 32
NOTE_KEYS = {
    *("batch", "counted", "currency", "value", "direction", "authenticity", "pocket", "reason", "recount", "serial"),
    *("fitness", "second_pass"),
}
ENQUIRIES = {name for name, command in COMMANDS.items() if issubclass(command, Enquiry)}
FIRST_FIELD = {"notes": "after"} | {name: next(iter(x.model_fields)) for name, x in COMMANDS.items() if x.model_fields}


class ControlSettings(SerialSettings):
    role: Literal["operator", "supervisor"] = "operator"


class Notes(BaseModel, extra="forbid"):
    """Each note's result, from the record after this one."""

    after: int = Field(0, ge=0, lt=2**62)
    limit: int = Field(20, ge=1, le=200)


class ControlPort:
    """A device that answers command lines."""

    def __init__(self, settings: ControlSettings, dispatcher: Dispatcher, archive: Archive) -> None:
        self._settings, self._dispatcher, self._archive = settings, dispatcher, archive
        self._port = Port(settings.port, partial(open_serial, settings))
        self._port.open_early(required=settings.pty)
        self._splitter = LineSplitter()
        self._lines: asyncio.Queue[bytes] = asyncio.Queue(MOST_WAITING)
        self._enquiries: set[bytes] = set()  # the lines of those under way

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
                line = await self._lines.get()
                if not _is_an_enquiry(line):
                    self._port.write(await self.answer(line))
                elif line not in self._enquiries and len(self._enquiries) < MOST_WAITING:
                    # A stop must not wait for a slow printer. One answer serves a line and its repeats.
                    self._enquiries.add(line)
                    tasks.create_task(self._answer_enquiry(line))

    async def _answer_enquiry(self, line: bytes) -> None:
        self._port.write(await self.answer(line))
        self._enquiries.discard(line)

    async def answer(self, line: bytes) -> bytes:
        try:
            identifier, text = unseal(line)
        except ValueError:
            return seal("0", 'error "the line is damaged or too long"')
        try:
            if identifier is None:
                return (await self._carry_out(text, None, indent=1)).replace("\n", "\r\n").encode() + b"\r\n"
            return seal(identifier, await self._carry_out(text, f"{identifier} {digest(text.encode())[:12]}"))
        except UnconfirmedError:
            # A program takes silence as "ask again", and "error" as "not carried out".
            return b"" if identifier else b"unknown: the disk has not confirmed it yet; look at the status\r\n"

    async def _carry_out(self, text: str, request: str | None, indent: int | None = None) -> str:
        try:
            name, arguments = parse_request(text, FIRST_FIELD)
            if name == "help":
                reply = _help()
            elif name == "notes":
                reply = await self._notes(Notes.model_validate(arguments))
            else:
                caller = Caller(self._settings.role, "control", request=request)
                reply = (await self._dispatcher.execute(name, arguments, caller)).reply
        except ValidationError as error:
            return f"error {json.dumps(first_problem(error))}"
        except (InputError, ValueError) as error:
            return f"error {json.dumps(str(error))}"
        return f"ok {json.dumps(reply, indent=indent, separators=None if indent else (',', ':'))}"

    async def _notes(self, wanted: Notes) -> dict[str, Any]:
        notes = []
        for entry, voided_by in await asyncio.to_thread(self._archive.notes, wanted.after, wanted.limit):
            note = {"seq": entry.seq} | entry.record.model_dump(mode="json", include=NOTE_KEYS, exclude_unset=True)
            notes.append(note | {"voided_by": voided_by} if voided_by else note)
        return {"notes": notes, "next": notes[-1]["seq"] if notes else wanted.after}


def _is_an_enquiry(line: bytes) -> bool:
    try:
        return parse_request(unseal(line)[1], FIRST_FIELD)[0] in ENQUIRIES
    except ValueError:
        return False


def _help() -> dict[str, Any]:
    commands: dict[str, type[BaseModel]] = {**COMMANDS, "notes": Notes}
    return {" ".join([name, *(f"{key}=" for key in x.model_fields)]): x.__doc__ for name, x in commands.items()}
