"""Reads a log, live or copied, in short transactions: a slow reader must not make the write-ahead log grow."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from counterd.audit import recovery, schema
from counterd.audit.log_view import ROUTINE, DamagedError, LogView, of_kind
from counterd.errors import InputError, first_problem
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import Entry, LogCreated, Note, Record, SerialCorrected, read_entry
from counterd.verdict.reasons import TO_REVIEW
from counterd.verdict.serials.layout import UNSURE, tidy

PAGE = 1000
_CORRECTION = "kind != 'note' AND kind = 'serial_corrected'"  # spelt so that the index of kinds applies
# A deposit goes by its latest reference alone.
_NAMED = (
    "SELECT batch FROM records AS named WHERE deposit = ? AND NOT EXISTS (SELECT 1 FROM records AS later"
    " WHERE later.batch = named.batch AND later.seq > named.seq AND +later.kind = 'deposit')"
)
Term = tuple[str, list[Any]]  # SQL, and the values for its placeholders


@dataclass(frozen=True)
class Filter:
    """A time without a zone is the machine's local time. `until` takes in the whole of a bare date."""

    since: str | None = None
    until: str | None = None
    batch: int | None = None
    deposit: str | None = None
    operator: str | None = None
    reason: str | None = None
    serial: str | None = None
    kind: str | None = None
    rejected: bool = False
    unreviewed: bool = False  # suspects only
    unfit: bool = False

    def terms(self) -> list[Term]:
        """All but the times. SQLite cannot tell which index is the most selective, so a + rules out the others."""
        terms: list[Term] = []

        def add(condition: str, *values: Any) -> None:
            terms.append((f"+{condition}" if terms else condition, list(values)))

        if self.serial is not None:
            add(*_with_serial(self.serial))
        if self.batch is not None:
            add("batch = ?", self.batch)
        if self.deposit is not None:
            add(f"batch IN ({_NAMED})", self.deposit)
        if self.reason is not None:
            add("reason = ?", self.reason)
        if self.kind not in (None, "note"):
            add("kind = ? AND kind != 'note'", self.kind)
        if self.unreviewed:
            add(f"reason IN ({', '.join('?' * len(TO_REVIEW))}) AND {schema.LAST_FINDING} IS NULL", *TO_REVIEW)
        if self.rejected:
            add("seq IN (SELECT seq FROM records INDEXED BY by_reason WHERE reason IS NOT NULL) AND +batch > 0")
        if self.unfit:
            add("instr(body, ?)", '"fitness":"unfit"')
        if self.operator is not None:
            add("operator = ?", self.operator)
        if self.kind in (None, "note"):
            terms.append(("+kind = 'note'" if self.kind else "+kind != 'books'", []))
        return terms


def _with_serial(typed: str) -> tuple[str, ...]:
    """With ? and * as wildcards. A note read with up to three ? is found by any serial that it may have."""
    pattern = tidy(typed)
    if not re.fullmatch(r"[0-9A-Z?*]{1,30}", pattern):
        raise InputError(f"{typed!r} is not a serial number: only letters, digits, ? and * may stand in one")
    found = (
        "SELECT seq FROM records INDEXED BY by_serial WHERE serial IS NOT NULL AND (serial GLOB ? OR instr(serial, '?')"
        " AND length(serial) - length(replace(serial, '?', '')) <= 3 AND ? GLOB replace(serial, '*', '[*]'))"
    )
    corrected = f"SELECT json_extract(body, '$.note') FROM records WHERE {_CORRECTION} AND serial GLOB ?"
    return f"seq IN ({found} UNION {corrected})", pattern, pattern, pattern


def _time_bound(text: str, sign: str) -> tuple[str, Any]:
    """The column to compare, and its value. A record's own local time decides, wherever the log is being read."""
    try:
        moment = datetime.fromisoformat(text)
        if sign == "<" and len(text) <= len(str(date.max)):
            moment += timedelta(days=1)
        return ("utc_s", moment.timestamp()) if moment.tzinfo else ("time", moment.isoformat(timespec="seconds"))
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time such as 2026-03-31 or 2026-03-31T14:00") from None


def connect(state: Path) -> sqlite3.Connection:
    """`state` is a state folder, or the database file itself."""
    path = (state / schema.FILE_NAME if state.is_dir() else state).resolve()
    if not path.is_file():
        raise InputError(f"{state}: there is no audit log here")
    # With no write-ahead log beside it and no right to make one, the file is complete and cannot change.
    frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return sqlite3.connect(
        f"{path.as_uri()}?{'immutable=1' if frozen else 'mode=ro'}", uri=True, check_same_thread=False
    )


@contextmanager
def read_log(state: Path) -> Iterator["Reader"]:
    try:
        database = connect(state)
        try:
            schema.require_known_version(database, state)
            yield Reader(database)
        finally:
            database.close()
    except (sqlite3.Error, DamagedError) as error:
        raise InputError(f"{state}: the log cannot be read ({error}); run counterd audit verify") from None


class Reader(LogView):
    """The log in a machine's own database, or in a backup of it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__()
        self.database = database

    @cached_property
    def identity(self) -> LogCreated:
        first = self.entry(1)
        if first is None or not isinstance(first.record, LogCreated):
            raise sqlite3.DatabaseError("its first record is missing")
        return first.record

    def ledger(self) -> Ledger:
        try:
            return recovery.fold(recovery.rows_from(self.database, recovery.first_needed(self.database)))
        except ValueError as error:
            raise sqlite3.DatabaseError(_cause(error)) from None

    def of_batch(self, batch: int, *, routine: bool = True) -> Iterable[Entry[Record]]:
        if routine:
            return self.entries(Filter(batch=batch))
        return self._entries(f"batch = ? AND +kind NOT IN {ROUTINE} ORDER BY seq", [batch])

    def batches(self, wanted: Filter) -> list[int]:
        """Those opened within the filter's times that have a record such as it asks for."""
        where, values, *span = self._search(replace(wanted, since=None, until=None))
        opened = Filter(wanted.since, wanted.until, wanted.batch, wanted.deposit, kind="batch_opened")
        batches = [entry.record.batch for entry in self.entries(opened)]
        if replace(wanted, kind=opened.kind) == opened and wanted.kind is None:
            return batches
        matching = self.database.execute(f"SELECT DISTINCT batch FROM records WHERE {where}", [*values, *span])
        return sorted({batch for (batch,) in matching}.intersection(batches))

    def size(self) -> int:
        return self._value("SELECT max(seq) FROM records") or 0

    def checkpoint(self) -> str:
        note = self._value("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1")
        if note is None:
            raise sqlite3.DatabaseError("it has no checkpoint")
        return note

    def entry(self, seq: int) -> Entry[Record] | None:
        return next(iter(self._entries("seq = ?", [seq])), None) if 0 < seq < 2**63 else None

    def page(self, wanted: Filter, *, before: int | None = None, limit: int = 50) -> list[Entry[Record]]:
        """The newest first."""
        where, values, first, last = self._search(wanted)
        span = first, min(last, before - 1) if before else last
        return self._entries(f"{where} ORDER BY seq DESC LIMIT ?", [*values, *span, limit])

    def after(self, wanted: Filter, seq: int, limit: int) -> list[Entry[Record]]:
        where, values, first, last = self._search(wanted)
        return self._entries(f"{where} ORDER BY seq LIMIT ?", [*values, max(first, seq + 1), last, limit])

    def entries(self, wanted: Filter) -> Iterator[Entry[Record]]:
        """The oldest first, as far as the log went when this began. A bad filter is refused at once."""
        where, values, first, last = self._search(wanted)

        def pages(seq: int, end: int) -> Iterator[Entry[Record]]:
            while page := self._entries(f"{where} ORDER BY seq LIMIT ?", [*values, seq, end, PAGE]):
                yield from page
                seq = page[-1].seq + 1

        return pages(first, min(last, self.size()))

    def count(self, wanted: Filter) -> int:
        where, values, *span = self._search(wanted)
        return self._value(f"SELECT count(*) FROM records WHERE {where}", *values, *span)

    def about(self, seq: int) -> list[Entry[Record]]:
        return self._entries("about = ? ORDER BY seq", [seq])

    def corrections(self, note: Entry[Note]) -> list[Entry[SerialCorrected]]:
        if not note.record.serial:
            return []
        where = f"{_CORRECTION} AND seq > ? AND json_extract(body, '$.note') = ? ORDER BY seq"
        return of_kind(SerialCorrected, self._entries(where, [note.seq, note.seq]))

    def with_serials(self, batch: int, *, unsure: bool) -> list[Entry[Note]]:
        """The latest page of a batch's notes that have a serial, or one with a ? as it was read."""
        where = "batch = ? AND +kind = 'note' AND instr(serial, ?) ORDER BY seq DESC LIMIT ?"
        return of_kind(Note, self._entries(where, [batch, UNSURE if unsure else "", PAGE]))

    def rejects_in(self, pocket: str, since: int, limit: int) -> list[Entry[Note]]:
        """The rejected notes that landed there after that record, the newest first."""
        where = "seq > ? AND +reason IS NOT NULL AND +batch > 0 AND json_extract(body, '$.pocket') = ?"
        return of_kind(Note, self._entries(f"{where} ORDER BY seq DESC LIMIT ?", [since, pocket, limit]))

    def rejects(self, wanted: Filter, period_length: int) -> list[tuple[str, str, int]]:
        """Counts by reason and local period, which is the start of the time: 10 characters a day, 13 an hour."""
        where, values, *span = self._search(replace(wanted, rejected=True))
        query = f"SELECT substr(time, 1, ?), reason, count(*) FROM records WHERE {where} GROUP BY 1, 2"
        return self.database.execute(query, [period_length, *values, *span]).fetchall()

    def _stored_evidence(self, seq: int, name: str) -> bytes | None:
        return self._value("SELECT content FROM evidence WHERE seq = ? AND name = ?", seq, name)

    def _stored_file(self, sha256: str) -> bytes | None:
        return self._value("SELECT content FROM files WHERE sha256 = ?", sha256)

    def _search(self, wanted: Filter) -> tuple[str, list[Any], int, int]:
        """A condition and its values, less the last two: the first and last record to look at."""
        terms, first, last = wanted.terms(), 0, 2**62
        # Clocks step, so time and order may disagree; still, a range of times lies within a range of records.
        for text, sign, end in ((wanted.since, ">=", "min"), (wanted.until, "<", "max")):
            if text:
                column, bound = _time_bound(text, sign)
                seq = self._value(
                    f"SELECT {end}(+seq) FROM records INDEXED BY by_{column} WHERE {column} {sign} ?", bound
                )
                first, last = (seq or 2**62, last) if end == "min" else (first, seq or 0)
                terms.append((f"+{column} {sign} ?", [bound]))
        where = " AND ".join([*(term for term, _ in terms), "seq BETWEEN ? AND ?"])
        return where, [value for _, values in terms for value in values], first, last

    def _value(self, query: str, *values: Any) -> Any:
        rows = self.database.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def _entries(self, where: str, values: list[Any]) -> list[Entry[Record]]:
        rows = self.database.execute(f"SELECT seq, time, kind, body FROM records WHERE {where}", values).fetchall()
        try:
            return [read_entry(*row) for row in rows]
        except ValueError as error:
            raise sqlite3.DatabaseError(_cause(error)) from None


def _cause(error: ValueError) -> str:
    return f"a record is malformed: {first_problem(error)}" if isinstance(error, ValidationError) else str(error)
