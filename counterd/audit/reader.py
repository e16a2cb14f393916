"""Reads a log, live or copied, in short transactions: a slow reader must not make the write-ahead log grow."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from counterd.audit import recovery, schema
from counterd.audit.failed_check import read_failed_check
from counterd.audit.filters import IS_CORRECTION, REFERENCES, by_current_serial, time_bound
from counterd.audit.filters import Filter as Filter
from counterd.audit.log_view import ROUTINE, DamagedError, LogView, folded, of_kind
from counterd.audit.quick_fold import ALIKE, Alike, fold_batch
from counterd.audit.recent import Recent
from counterd.errors import InputError, first_problem
from counterd.ledger.day import Share
from counterd.ledger.deposit import Deposit
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import DayClosed, Entry, LogCreated, Note, Record, SerialCorrected, read_entry
from counterd.verdict.reasons import TO_REVIEW
from counterd.verdict.serials.layout import UNSURE

PAGE = 1000
_grouped: Recent[list[Alike]] = Recent(1000)  # batches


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
            yield Reader(database, state)
        finally:
            database.close()
    except (sqlite3.Error, DamagedError) as error:
        raise InputError(f"{state}: the log cannot be read ({error}); run counterd audit verify") from None


class Reader(LogView):
    """The log in a machine's own database, or in a backup of it."""

    def __init__(self, database: sqlite3.Connection, state: Path | None = None) -> None:
        super().__init__()
        self.database, self._state = database, state
        database.create_function("folded", 1, lambda text: text and folded(text), deterministic=True)

    @cached_property
    def identity(self) -> LogCreated:
        first = self.entry(1)
        if first is None or not isinstance(first.record, LogCreated):
            raise sqlite3.DatabaseError("its first record is missing")
        return first.record

    def doubt(self) -> str | None:
        failed = read_failed_check(self._state) if self._state else None
        return failed.summary if failed else None

    def ledger(self) -> Ledger:
        try:
            return recovery.fold(recovery.rows_from(self.database, recovery.first_needed(self.database)))
        except ValueError as error:
            raise sqlite3.DatabaseError(_cause(error)) from None

    def of_batch(self, batch: int, *, routine: bool = True) -> Iterable[Entry[Record]]:
        if routine:
            return self.entries(Filter(batch=batch))
        return self._entries(f"batch = ? AND +kind NOT IN {ROUTINE} ORDER BY seq", [batch])

    def deposit(self, batch: int) -> Deposit:
        return self._fold(batch)[0]

    def deposits_of(self, day: str) -> list[tuple[Deposit, Share]]:
        where, values, *span = self._search(Filter(since=day, until=day))
        query = f"SELECT DISTINCT +batch FROM records WHERE {where} AND +batch > 0 ORDER BY 1"
        folds = [self._fold(batch) for (batch,) in self.database.execute(query, [*values, *span]).fetchall()]
        return [(deposit, shares[day]) for deposit, shares in folds if day in shares]

    def unfinished(self) -> list[Deposit]:
        ledger = self.ledger()
        kept = sorted([*ledger.earlier.values(), ledger.deposit], key=lambda deposit: deposit.batch)
        return [deposit for deposit in kept if deposit.marks or deposit.is_open]

    def closings(self, day: str) -> list[Entry[DayClosed]]:
        where = "kind != 'note' AND kind = 'day_closed' AND json_extract(body, '$.day') = ? ORDER BY seq"
        return of_kind(DayClosed, self._entries(where, [day]))

    def events_of(self, day: str) -> list[Entry[Record]]:
        where, values, *span = self._search(Filter(since=day, until=day))
        wanted = f"(+kind NOT IN {ROUTINE} OR +reason IN ({', '.join('?' * len(TO_REVIEW))}))"
        return self._entries(f"{wanted} AND {where} ORDER BY seq", [*TO_REVIEW, *values, *span])

    def batches_named(self, text: str, limit: int) -> list[int]:
        query = (
            f"SELECT batch FROM {REFERENCES} WHERE instr(folded(deposit), ?1)"
            " ORDER BY folded(deposit) != ?1, batch DESC LIMIT ?2"
        )
        return [batch for (batch,) in self.database.execute(query, [folded(text), limit])]

    def notes_numbered(self, pattern: str, limit: int) -> list[Entry[Note]]:
        return of_kind(Note, self.page(Filter(serial=pattern, kind="note"), limit=limit))

    def _fold(self, batch: int) -> tuple[Deposit, dict[str, Share]]:
        if not 0 < batch < 2**63:
            return Deposit(batch), {}
        # In this order, a close or a recount that is being written is never seen without the notes before it.
        others = list(self.of_batch(batch, routine=False))
        last = self._last_note(batch)
        notes = _grouped.get((self._state, last), lambda: self._alike(batch, last[0])) if last else []
        return fold_batch(batch, others, notes)

    def _last_note(self, batch: int) -> tuple[int, bytes] | None:
        query = "SELECT seq, hash FROM records WHERE batch = ? AND +kind = 'note' ORDER BY seq DESC LIMIT 1"
        return self.database.execute(query, [batch]).fetchone()

    def _alike(self, batch: int, last: int) -> list[Alike]:
        where = "batch = ? AND seq <= ? AND +kind = 'note'"
        query = f"SELECT min(seq), count(*) FROM records WHERE {where} GROUP BY {ALIKE}"
        return [Alike(self.note(seq), count) for seq, count in self.database.execute(query, [batch, last]).fetchall()]

    def batches(self, wanted: Filter) -> list[int]:
        """Those opened within the filter's times that have a record such as it asks for."""
        where, values, *span = self._search(replace(wanted, since=None, until=None))
        opened = Filter(wanted.since, wanted.until, wanted.batch, wanted.deposit, kind="batch_opened")
        opened = replace(opened, reference=wanted.reference)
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
        return [entry for seq in self.numbers(wanted, before=before, limit=limit) if (entry := self.entry(seq))]

    def numbers(self, wanted: Filter, *, before: int | None = None, limit: int = 50) -> list[int]:
        """Of the records of a page, which are not yet read."""
        where, values, first, last = self._search(wanted)
        span = first, min(last, before - 1) if before else last
        query = f"SELECT seq FROM records WHERE {where} ORDER BY seq DESC LIMIT ?"
        return [seq for (seq,) in self.database.execute(query, [*values, *span, limit])]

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
        return self._corrections.get(note.seq, []) if note.record.serial else []

    @cached_property
    def _corrections(self) -> dict[int, list[Entry[SerialCorrected]]]:
        by_note = defaultdict(list)
        for entry in of_kind(SerialCorrected, self._entries(f"{IS_CORRECTION} ORDER BY seq", [])):
            by_note[entry.record.note].append(entry)
        return by_note

    def with_serials(
        self, batch: int, *, unsure: bool, before: int | None = None, limit: int = PAGE
    ) -> list[Entry[Note]]:
        """A batch's notes that have a serial, or one in which a ? remains, the newest first. None is voided."""
        having = by_current_serial("instr(serial, ?2)", "records WHERE batch = ?1")
        query = f"SELECT seq FROM records WHERE {having} AND +batch = ?1 AND +kind = 'note' AND seq < ?3"
        found = self.database.execute(f"{query} ORDER BY seq DESC", [batch, UNSURE if unsure else "", before or 2**62])
        notes = (self.note(seq) for (seq,) in found.fetchall())
        return list(islice((note for note in notes if not self.voided_by(note)), limit))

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
                column, bound = time_bound(text, sign)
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
        return [_read(*row) for row in rows]


def _read(seq: int, time: str, kind: str, body: str) -> Entry[Record]:
    try:
        return read_entry(seq, time, kind, body)
    except ValueError as error:
        raise sqlite3.DatabaseError(_cause(error, f"record {seq}")) from None


def _cause(error: ValueError, what: str = "a record") -> str:
    return f"{what} is malformed: {first_problem(error)}" if isinstance(error, ValidationError) else str(error)
