"""Commands that record what a person found out about one note. They change no total."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import Field

from counterd.ledger import records
from counterd.ledger.records import Entry, Record
from counterd.machine.commands.base import Caller, Command, Comment, Decision, Text
from counterd.machine.commands.services import Services
from counterd.machine.situation import QuestionError, RefusedError, Situation
from counterd.verdict.serials.layout import CHARACTERS, UNSURE, tidy

OPERATOR_MAY_CORRECT_H = 12  # after a batch was closed: the rest of any shift


class Review(Command):
    """Give a person's finding on a rejected note. It changes no total."""

    roles = ("supervisor", "auditor")
    record: int = Field(ge=1, lt=2**63)
    outcome: Literal["confirmed", "overturned", "handed_in"]
    comment: Comment = ""
    ask: bool = False  # before it contradicts another person's finding
    _entry: Entry[Record] | None = None
    _standing: Sequence[Entry[Record]] = ()

    async def prepare(self, now: Situation, services: Services) -> None:
        self._entry = await asyncio.to_thread(services.archive.entry, self.record)
        if self._entry:
            self._standing = await asyncio.to_thread(services.archive.standing, self._entry.record.batch, "review")

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        review, standing = self.of(self._entry), (entry.record for entry in self._standing)
        earlier = [each for each in standing if isinstance(each, records.Review) and each.about == self.record]
        if earlier and self.repeats(earlier[-1], caller.operator):
            return Decision(reply={})
        return Decision([review], reply={})

    def repeats(self, last: records.Review, operator: str | None) -> bool:
        """Whether it says nothing new after the note's last review. It may raise a question instead."""
        if last.operator == operator:
            return last.outcome == self.outcome and self.comment in ("", last.comment)
        if self.ask and (last.outcome == "overturned") != (self.outcome == "overturned"):
            found = f"{last.operator or 'Someone'} has marked this note as {last.outcome.replace('_', ' ')}"
            question = f"{found}{f': {last.comment}' if last.comment else ''}. Put your finding in its place?"
            raise QuestionError(question, self.answer("Replace that finding", ask=False))
        return False

    def of(self, entry: Entry[Record] | None) -> records.Review:
        if entry is None or not isinstance(entry.record, records.Note) or not entry.record.rejected:
            raise RefusedError(f"record {self.record} is not a rejected note")
        return records.Review(batch=entry.record.batch, about=self.record, outcome=self.outcome, comment=self.comment)


class Serial(Command):
    """Correct a note's serial number from its picture or the note itself. What was read stays in the log."""

    record: int = Field(ge=1, lt=2**63)
    serial: Text
    _entry: Entry[Record] | None = None
    _corrections: Sequence[Entry[Record]] = ()  # of its batch
    _closed: str | None = None

    async def prepare(self, now: Situation, services: Services) -> None:
        def look_up() -> None:
            archive = services.archive
            if entry := archive.entry(self.record):
                self._entry, self._closed = entry, archive.closed_at(entry.record.batch)
                self._corrections = archive.standing(entry.record.batch, "serial_corrected")

        await asyncio.to_thread(look_up)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        note, serial = self._entry.record if self._entry else None, tidy(self.serial)
        if not isinstance(note, records.Note) or not note.serial:
            raise RefusedError(f"record {self.record} is not a note whose serial was read")
        if len(serial) != len(note.serial) or not set(serial) <= {*CHARACTERS, UNSURE}:
            raise RefusedError(f"this serial has {len(note.serial)} letters and digits, with ? for any you cannot read")
        if caller.role != "supervisor" and self._closed and _long_ago(self._closed):
            raise RefusedError(f"batch {note.batch} was closed on {self._closed[:10]}; only a supervisor may change it")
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
        standing = (entry.record for entry in self._corrections)
        earlier = [x.serial for x in standing if isinstance(x, records.SerialCorrected) and x.note == self.record]
        written = [] if serial == [note.serial, *earlier][-1] else [corrected]
        return Decision(written, reply={"watched": corrected.watched, "duplicate": duplicate})


def _long_ago(time: str) -> bool:
    return datetime.now(UTC) - datetime.fromisoformat(time) > timedelta(hours=OPERATOR_MAY_CORRECT_H)
