"""Commands that record what a person found out about one note. They change no total."""

import asyncio
from typing import Literal

from pydantic import Field

from counterd.ledger import records
from counterd.ledger.records import Entry, Record
from counterd.machine.commands.base import Caller, Command, Comment, Decision, Text
from counterd.machine.commands.services import Services
from counterd.machine.situation import RefusedError, Situation
from counterd.verdict.serials.layout import CHARACTERS, UNSURE, tidy


class Review(Command):
    """Give a person's finding on a rejected note. It changes no total."""

    roles = ("supervisor", "auditor")
    record: int = Field(ge=1, lt=2**63)
    outcome: Literal["confirmed", "overturned", "handed_in"]
    comment: Comment = ""
    _entry: Entry[Record] | None = None

    async def prepare(self, now: Situation, services: Services) -> None:
        self._entry = await asyncio.to_thread(services.archive.entry, self.record)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        return Decision([self.of(self._entry)], reply={})

    def of(self, entry: Entry[Record] | None) -> records.Review:
        if entry is None or not isinstance(entry.record, records.Note) or not entry.record.rejected:
            raise RefusedError(f"record {self.record} is not a rejected note")
        return records.Review(batch=entry.record.batch, about=self.record, outcome=self.outcome, comment=self.comment)


class Serial(Command):
    """Correct a note's serial number from its picture or the note itself. What was read stays in the log."""

    record: int = Field(ge=1, lt=2**63)
    serial: Text
    _entry: Entry[Record] | None = None

    async def prepare(self, now: Situation, services: Services) -> None:
        self._entry = await asyncio.to_thread(services.archive.entry, self.record)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        note, serial = self._entry.record if self._entry else None, tidy(self.serial)
        if not isinstance(note, records.Note) or not note.serial:
            raise RefusedError(f"record {self.record} is not a note whose serial was read")
        if len(serial) != len(note.serial) or not set(serial) <= {*CHARACTERS, UNSURE}:
            raise RefusedError(f"this serial has {len(note.serial)} letters and digits, with ? for any you cannot read")
        corrected = records.SerialCorrected(
            batch=note.batch,
            note=self.record,
            serial=serial,
            read=note.serial,
            watched=services.watched(serial),
            tick=note.tick,
            pocket=note.pocket,
            place=note.place,
        )
        comparable = note.batch == now.deposit.batch and UNSURE not in serial
        duplicate = comparable and bool(services.notes_numbered(note.denomination, serial) - {self.record})
        return Decision([corrected], reply={"watched": corrected.watched, "duplicate": duplicate})
