"""Reads a log, live or copied, in short transactions: a slow reader must not make the write-ahead log grow."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from counterd.audit import schema
from counterd.errors import InputError
from counterd.machine.records import Entry, digest
from counterd.verdict.reasons import SUSPICIONS

PAGE = 1000
FURTHEST_ZONE_S = 15 * 3600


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

    def sql(self) -> tuple[str, list[Any]]:
        terms: list[tuple[str, list[Any]]] = [("kind != 'books'", [])] * (self.kind != "books")
        for column in ("batch", "operator", "reason", "serial"):
            if (value := getattr(self, column)) is not None:
                terms.append((f"{column} = ?", [value]))
        if self.kind:
            terms.append(("kind = ?" if self.kind == "note" else "kind != 'note' AND kind = ?", [self.kind]))
        if self.deposit is not None:
            terms.append(("batch IN (SELECT batch FROM records WHERE deposit = ?)", [self.deposit]))
        if self.rejected:
            terms.append(("reason IS NOT NULL AND batch > 0", []))
        if self.unreviewed:
            unseen = "NOT EXISTS (SELECT 1 FROM records AS review WHERE review.about = records.seq)"
            terms.append((f"reason IN (?, ?, ?) AND {unseen}", list(SUSPICIONS)))
        terms += [_time_term(text, sign) for text, sign in ((self.since, ">="), (self.until, "<")) if text]
        return " AND ".join(term for term, _ in terms) or "1", [value for _, values in terms for value in values]


def _time_term(text: str, sign: str) -> tuple[str, list[Any]]:
    try:
        moment = datetime.fromisoformat(text)
        if sign == "<" and len(text) <= len(str(date.max)):
            moment += timedelta(days=1)
        if moment.tzinfo:
            return f"utc_s {sign} ?", [moment.timestamp()]
        # The index narrows it down; each record's own local time decides, wherever the log is being read.
        near_s = moment.replace(tzinfo=UTC).timestamp() + (FURTHEST_ZONE_S if sign == "<" else -FURTHEST_ZONE_S)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time such as 2026-03-31 or 2026-03-31T14:00") from None
    return f"utc_s {sign} ? AND substr(time, 1, 19) {sign} ?", [near_s, moment.isoformat(timespec="seconds")]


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
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version != schema.FORMAT_VERSION:
                raise InputError(f"{state}: log format {version} is not known; upgrade counterd")
            yield Reader(database)
        finally:
            database.close()
    except (sqlite3.Error, json.JSONDecodeError) as error:
        raise InputError(f"{state}: the log cannot be read ({error}); run counterd audit verify") from None


class Reader:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The first record's body: machine, source and public key."""
        first = self.entry(1)
        if first is None or first.kind != "log_created":
            raise sqlite3.DatabaseError("its first record is missing")
        return first.body

    def size(self) -> int:
        return self._value("SELECT max(seq) FROM records") or 0

    def checkpoint(self) -> str:
        note = self._value("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1")
        if note is None:
            raise sqlite3.DatabaseError("it has no checkpoint")
        return note

    def entry(self, seq: int) -> Entry | None:
        return next(iter(self._entries("seq = ?", [seq])), None) if 0 < seq < 2**63 else None

    def page(self, wanted: Filter, *, before: int | None = None, limit: int = 50) -> list[Entry]:
        """The newest first."""
        where, values = wanted.sql()
        return self._entries(f"{where} AND seq < ? ORDER BY seq DESC LIMIT ?", [*values, before or 2**62, limit])

    def after(self, wanted: Filter, seq: int, limit: int, last: int = 2**62) -> list[Entry]:
        where, values = wanted.sql()
        return self._entries(f"{where} AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?", [*values, seq, last, limit])

    def entries(self, wanted: Filter) -> Iterator[Entry]:
        """The oldest first, as far as the log went when this began."""
        seq, last = 0, self.size()
        while page := self.after(wanted, seq, PAGE, last):
            yield from page
            seq = page[-1].seq

    def count(self, wanted: Filter) -> int:
        where, values = wanted.sql()
        return self._value(f"SELECT count(*) FROM records WHERE {where}", *values)

    def reviews(self, seq: int) -> list[Entry]:
        return self._entries("about = ? ORDER BY seq", [seq])

    def rejects(self, wanted: Filter, period_length: int) -> list[tuple[str, str, int]]:
        """Counts by reason and local period, which is the start of the time: 10 characters a day, 13 an hour."""
        where, values = replace(wanted, rejected=True).sql()
        query = f"SELECT substr(time, 1, ?), reason, count(*) FROM records WHERE {where} GROUP BY 1, 2"
        return self.database.execute(query, [period_length, *values]).fetchall()

    def evidence(self, note: Entry, name: str) -> bytes | None:
        """None once it has expired. Never a picture other than the one that the record names."""
        content = self._value("SELECT content FROM evidence WHERE seq = ? AND name = ?", note.seq, name)
        if content is not None and digest(bytes(content)) != note.body.get("evidence", {}).get(name):
            raise sqlite3.DatabaseError(f"the picture of record {note.seq} is not the one that it names")
        return content

    def file(self, sha256: str) -> bytes:
        content = self._value("SELECT content FROM files WHERE sha256 = ?", sha256)
        if content is None or digest(bytes(content)) != sha256:
            raise sqlite3.DatabaseError(f"the file {sha256[:12]} is missing or changed")
        return content

    def _value(self, query: str, *values: Any) -> Any:
        rows = self.database.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def _entries(self, where: str, values: list[Any]) -> list[Entry]:
        rows = self.database.execute(f"SELECT seq, time, kind, body FROM records WHERE {where}", values).fetchall()
        return [Entry(seq, time, kind, json.loads(body)) for seq, time, kind, body in rows]
