"""One machine's log as the office holds it, for the panel's own pages and reports."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from counterd.audit.log_view import LogView, folded, of_kind
from counterd.errors import InputError
from counterd.ledger.day import Share
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import DayClosed, Entry, LogCreated, Note, Record, SerialCorrected, read_entry
from counterd.office import files, serials, tables
from counterd.office.books import DEPOSIT, SHARE
from counterd.office.logs import Log
from counterd.office.parcels import Row

_records, _deposits = tables.records.c, tables.deposits.c
_SIGNED = select(_records.seq, _records.time, _records.kind, _records.body)


def rows_after(db: Connection, log: int, after: int, limit: int) -> list[Row]:
    query = _SIGNED.where(_records.log == log, _records.seq > after).order_by(_records.seq).limit(limit)
    return [(seq, time, kind, body) for seq, time, kind, body in db.execute(query)]


def entry_of(row: Any) -> Entry[Record]:
    return read_entry(row.seq, row.time, row.kind, row.body)


def as_stored(typed: str) -> str:
    """A reference as the table `deposits` has it."""
    return folded(typed.replace("\0", " "))


class HeldLog(LogView):
    def __init__(self, db: Connection, log: Log) -> None:
        super().__init__()
        self.db, self.log = db, log

    @cached_property
    def identity(self) -> LogCreated:
        for first in of_kind(LogCreated, self._entries(_records.seq == 1)):
            return first.record.model_copy(update={"machine": self.log.name})
        raise InputError(f"the office has no records of {self.log.name} yet")

    def checkpoint(self) -> str:
        return self.log.checkpoint or ""

    def entry(self, seq: int) -> Entry[Record] | None:
        return next(iter(self._entries(_records.seq == seq)), None) if 0 < seq < 2**63 else None

    def of_batch(self, batch: int, *, routine: bool = True) -> Iterable[Entry[Record]]:
        if routine:
            return self._entries(_records.batch == batch, _records.kind != "books")
        return self._entries(_records.batch == batch, _records.event_day.is_not(None), _records.kind != Note.kind)

    def about(self, seq: int) -> list[Entry[Record]]:
        return self._entries(_records.about == seq, _records.kind != SerialCorrected.kind)

    def corrections(self, note: Entry[Note]) -> list[Entry[SerialCorrected]]:
        return of_kind(SerialCorrected, self._entries(_records.about == note.seq)) if note.record.serial else []

    def deposit(self, batch: int) -> Deposit:
        found = self._deposits(_deposits.batch == batch) if 0 < batch < 2**63 else []
        return found[0] if found else Deposit(batch)

    def deposits_of(self, day: str) -> list[tuple[Deposit, Share]]:
        shares = tables.shares.c
        own = (shares.log == _deposits.log) & (shares.batch == _deposits.batch)
        query = select(_deposits.books, shares.share).join_from(tables.shares, tables.deposits, own)
        rows = self.db.execute(query.where(shares.day == day, shares.log == self.log.id).order_by(shares.batch))
        return [(DEPOSIT.validate_json(books), SHARE.validate_json(share)) for books, share in rows]

    def unfinished(self) -> list[Deposit]:
        return self._deposits(_deposits.unfinished_since.is_not(None))

    def closings(self, day: str) -> list[Entry[DayClosed]]:
        closings = tables.closings.c
        numbers = self.db.scalars(select(closings.seq).where(closings.day == day, closings.log == self.log.id)).all()
        return of_kind(DayClosed, self._entries(_records.seq.in_(numbers)))

    def events_of(self, day: str) -> list[Entry[Record]]:
        return self._entries(_records.event_day == day)

    def batches_named(self, text: str, limit: int) -> list[int]:
        part = as_stored(text)
        named = _deposits.log == self.log.id, _deposits.reference.contains(part, autoescape=True)
        query = select(_deposits.batch).where(*named).order_by(_deposits.reference != part, _deposits.batch.desc())
        return list(self.db.scalars(query.limit(limit)))

    def notes_numbered(self, pattern: str, limit: int) -> list[Entry[Note]]:
        found = sorted(serials.search(self.db, pattern, limit, self.log.id), key=lambda row: -row.seq)
        return of_kind(Note, map(entry_of, found))

    def doubt(self) -> str | None:
        if self.log.retired:
            return "The machine has lost these records. A deposit that it still has a part of counts only there."
        return self.log.refusal and f"The office refuses this machine's newer records: {self.log.refusal}."

    def _deposits(self, condition: ColumnElement[bool]) -> list[Deposit]:
        query = select(_deposits.books).where(_deposits.log == self.log.id, condition).order_by(_deposits.batch)
        return [DEPOSIT.validate_json(books) for books in self.db.scalars(query)]

    def _stored_evidence(self, seq: int, name: str) -> bytes | None:
        sha256 = self.note(seq).record.evidence.get(name)
        return self._stored_file(sha256) if sha256 else None

    def _stored_file(self, sha256: str) -> bytes | None:
        return files.content_of(self.db, sha256)

    def _entries(self, *conditions: ColumnElement[Any]) -> list[Entry[Record]]:
        # Sorted here, or SQLite would walk the whole log in order rather than use the index that fits.
        rows = self.db.execute(_SIGNED.where(_records.log == self.log.id, *conditions))
        return [entry_of(row) for row in sorted(rows, key=lambda row: row.seq)]
