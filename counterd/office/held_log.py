"""One machine's log as the office holds it, for the panel's own pages and reports."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from counterd.audit.log_view import ROUTINE, LogView, of_kind
from counterd.errors import InputError
from counterd.ledger.records import Entry, LogCreated, Note, Record, SerialCorrected, read_entry
from counterd.office import tables
from counterd.office.logs import Log
from counterd.office.parcels import Row

_records = tables.records.c
_SIGNED = select(_records.seq, _records.time, _records.kind, _records.body)


def rows_after(db: Connection, log: int, after: int, limit: int) -> list[Row]:
    query = _SIGNED.where(_records.log == log, _records.seq > after).order_by(_records.seq).limit(limit)
    return [(seq, time, kind, body) for seq, time, kind, body in db.execute(query)]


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
        return self._entries(_records.batch == batch, _records.kind.not_in(("books",) if routine else ROUTINE))

    def about(self, seq: int) -> list[Entry[Record]]:
        return self._entries(_records.about == seq, _records.kind != SerialCorrected.kind)

    def corrections(self, note: Entry[Note]) -> list[Entry[SerialCorrected]]:
        return of_kind(SerialCorrected, self._entries(_records.about == note.seq)) if note.record.serial else []

    def _stored_evidence(self, seq: int, name: str) -> bytes | None:
        sha256 = self.note(seq).record.evidence.get(name)
        return self._stored_file(sha256) if sha256 else None

    def _stored_file(self, sha256: str) -> bytes | None:
        return self.db.scalar(select(tables.files.c.content).where(tables.files.c.sha256 == sha256))

    def _entries(self, *conditions: ColumnElement[Any]) -> list[Entry[Record]]:
        # Sorted here, or SQLite would walk the whole log in order rather than use the index that fits.
        rows = self.db.execute(_SIGNED.where(_records.log == self.log.id, *conditions))
        return [read_entry(*row) for row in sorted(rows, key=lambda row: row.seq)]
