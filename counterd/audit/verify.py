"""Checks a log against its own signatures, and against a checkpoint kept elsewhere."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from counterd.audit import schema
from counterd.audit.chain import MALFORMED, BadLogError, Chain, Restore
from counterd.audit.checkpoints import Checkpoint
from counterd.audit.head import read_head
from counterd.audit.reader import connect
from counterd.ledger.records import digest


@dataclass(frozen=True)
class Verification:
    records: int
    origin: str | None
    problem: str | None = None
    first_bad: int | None = None
    restores: list[Restore] = field(default_factory=list)


def verify(state: Path, kept: Checkpoint | None = None) -> Verification:
    walk = _Walk(kept, read_head(state))
    try:
        with closing(connect(state)) as database, ThreadPoolExecutor(1) as helper:
            indexes = helper.submit(_integrity, state)
            database.execute("BEGIN")  # one snapshot, however much is written meanwhile
            walk.run(database)
            if indexes.result() != "ok":
                raise BadLogError(None, f"the database or one of its indexes is damaged ({indexes.result()})")
    except BadLogError as bad:
        return Verification(walk.tree.size, walk.origin, str(bad), bad.seq, walk.restores)
    except sqlite3.Error as error:
        seq = walk.tree.size + 1
        return Verification(walk.tree.size, walk.origin, f"record {seq}: the database cannot be read ({error})", seq)
    return Verification(walk.tree.size, walk.origin, restores=walk.restores)


def _integrity(state: Path) -> str:
    with closing(connect(state)) as database:
        database.execute("PRAGMA cache_size = -64000")
        return database.execute("PRAGMA integrity_check(1)").fetchone()[0]


class _Walk(Chain):
    """The chain, and what else a machine's own database holds."""

    def __init__(self, kept: Checkpoint | None, head: Checkpoint | None) -> None:
        super().__init__()
        self.kept, self._head, self._kept_matches = kept, head, False
        self._files: set[str] = set()
        self._gone: set[int] = set()  # records whose evidence is missing, until a later record says why
        self._pictures = 0

    def run(self, database: sqlite3.Connection) -> None:
        self._query = database.execute
        checkpoints = self._query("SELECT size, note, peaks FROM checkpoints ORDER BY size")
        due = checkpoints.fetchone()
        for row in self._query("SELECT * FROM records ORDER BY seq"):
            self._record(row)
            if due and due[0] == self.tree.size:
                self.check(due[1], due[2] or b"")
                due = checkpoints.fetchone()
            if self.kept and self.kept.size == self.tree.size:
                self._kept_matches = (self.kept.origin, self.kept.root) == (self.origin, self.tree.root())
        size = self.tree.size
        if due or not size:
            raise BadLogError(size + 1, "missing" + (f"; the log has a checkpoint for {due[0]} records" if due else ""))
        if self.kept and not self._kept_matches:
            raise self._mismatch(self.kept)
        self.require_all_signed()
        if self._gone:
            raise BadLogError(min(self._gone), "its evidence is missing, and no record says that it expired")
        self._tables()
        if self._head and self._head.origin == self.origin and self._head.size > size:
            raise BadLogError(size + 1, f"missing; the machine's own last checkpoint is for {self._head.size} records")

    def _mismatch(self, kept: Checkpoint) -> BadLogError:
        if kept.origin not in self.origins:
            return BadLogError(1, "this is another log than the checkpoint's, or one rebuilt under another key")
        for restore in self.restores[self.origins.index(kept.origin) :][:1]:
            if kept.size >= restore.record:
                lost = f"records {restore.record} to {kept.size} of the checkpoint given"
                return BadLogError(
                    restore.record, f"the log was restored from a backup at {restore.time}, and lost {lost}"
                )
        if kept.size > self.tree.size:
            return BadLogError(
                self.tree.size + 1, f"missing; the log was truncated or rolled back from {kept.size} records"
            )
        return BadLogError(None, f"the first {kept.size} records are not those of the checkpoint given")

    def _record(self, row: tuple[Any, ...]) -> None:
        seq, time, kind, text, stored = row[:5]
        self.require_next(seq)
        try:
            leaf = schema.record_hash(seq, time, kind, text)
            if leaf != stored:
                raise BadLogError(seq, "changed or moved: it does not match its hash")
            body = json.loads(text)
            if row[5:] != schema.derived_columns(time, kind, body):
                raise BadLogError(seq, "its search columns do not match it")
            if kind != "note" or not body["counted"] or "evidence" in body or body["pack"] not in self._files:
                self._references(seq, kind, body)
            self.add(seq, time, kind, text, leaf)
        except MALFORMED as error:
            raise BadLogError(seq, f"malformed ({error!r})") from None

    def _references(self, seq: int, kind: str, body: dict[str, Any]) -> None:
        named = [*body.get("files", {}).values(), *(body.get(name) for name in ("pack", "calibration", "config"))]
        for sha256 in set(filter(None, named)) - self._files:
            row = self._query("SELECT content FROM files WHERE sha256 = ?", (sha256,)).fetchone()
            if row is None or digest(row[0]) != sha256:
                raise BadLogError(seq, f"the file {sha256[:12]} that it names is missing or changed")
            self._files.add(sha256)
        if hashes := body.get("evidence"):
            rows = self._query("SELECT name, content FROM evidence WHERE seq = ?", (seq,)).fetchall()
            if rows and {name: digest(content) for name, content in rows} != hashes:
                raise BadLogError(seq, "its evidence has been changed")
            self._pictures += len(rows)
            if not rows:
                self._gone.add(seq)
        if kind == "evidence_expired":
            self._gone -= set(body["records"])

    def _tables(self) -> None:
        definitions = {sql for (sql,) in self._query("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")}
        version = self._query("PRAGMA user_version").fetchone()[0]
        if definitions != set(schema.STATEMENTS) or version != (
            schema.RESTORED_VERSION if self.restores else schema.FORMAT_VERSION
        ):
            raise BadLogError(None, "the tables, indexes or format version are not those of a counterd log")
        for table, named in (("evidence", self._pictures), ("files", len(self._files))):
            if self._query(f"SELECT count(*) FROM {table}").fetchone()[0] != named:
                raise BadLogError(None, f"the {table} table has rows that no record names")
