"""Writes the log. Each transaction ends with a signed checkpoint, so no record of ours is ever on disk unsigned."""

import contextlib
import fcntl
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from counterd.audit import evidence, recovery, schema
from counterd.audit.checkpoints import load_key, open_checkpoint, origin_of, public_hex, sign
from counterd.audit.merkle import Tree
from counterd.errors import InputError
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import BatchClosed, Entry, EvidenceExpired, LogCreated, Record, digest
from counterd.machine.clerk import local_time
from counterd.machine.journal import Posting
from counterd.settings import Settings
from counterd.verdict.reasons import TO_REVIEW

KEEP_CHECKPOINT_EVERY_S = 5
# Given back when the disk is full, so that the last records still fit and the daemon can start.
BALLAST_BYTES = 8_000_000
EXPIRE_AT_ONCE = 400


class Retention(Settings):
    evidence_mb: float = Field(2000, ge=0)
    evidence_days: float = Field(400, gt=0)
    min_free_mb: float = Field(100, ge=0)


class AlteredError(sqlite3.DatabaseError):
    pass


class Store:
    """The one writer of a state folder's log."""

    def __init__(self, state: Path, machine: str, source: str) -> None:
        self._state = state
        self._kept_at_s = 0.0
        self._replaceable: int | None = None  # a checkpoint that the next one makes needless
        self._evidence_bytes: int | None = None
        self._freed_bytes = 0  # by the transaction under way
        try:
            with contextlib.ExitStack() as resources:
                state.mkdir(mode=0o750, parents=True, exist_ok=True)
                self._lock(resources)
                if self.free_bytes() < BALLAST_BYTES:
                    self.drop_ballast()
                self._database = sqlite3.connect(
                    state / schema.FILE_NAME, 2, isolation_level=None, check_same_thread=False
                )
                resources.callback(self._database.close)
                for setting in ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 8000000"):
                    self._database.execute(f"PRAGMA {setting}")
                self._open(machine, source)
                self._resources = resources.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{state}: the log cannot be opened ({getattr(error, 'strerror', error)})") from None

    def close(self) -> None:
        self._resources.close()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._state).free

    def drop_ballast(self) -> None:
        (self._state / "ballast").unlink(missing_ok=True)

    def lay_ballast(self) -> None:
        if not (self._state / "ballast").exists() and self.free_bytes() > 4 * BALLAST_BYTES:
            with (self._state / "ballast").open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, BALLAST_BYTES)

    def file(self, sha256: str) -> bytes | None:
        row = self._database.execute("SELECT content FROM files WHERE sha256 = ?", (sha256,)).fetchone()
        return row[0] if row and digest(row[0]) == sha256 else None

    def recover(self) -> Ledger:
        """What the ledger is built from must first match the signed root."""
        try:
            first = recovery.first_needed(self._database)
            earlier = "SELECT size, peaks FROM checkpoints WHERE size < ? ORDER BY size DESC"
            before = self._database.execute(earlier, (first,)).fetchone()
            tree = Tree.restore(*before) if before else Tree()
            for row in recovery.rows_from(self._database, tree.size + 1):
                tree.append(schema.record_hash(*row))
            if tree != self._tree:
                raise ValueError("its last records do not match its last checkpoint")
            return recovery.fold(recovery.rows_from(self._database, first))
        except (ValueError, TypeError, sqlite3.Error) as error:
            raise self._altered(str(error)) from None

    def write(self, group: Sequence[Posting]) -> list[Entry[Record]]:
        """All are on disk when it returns, and none if it raises."""
        pictures = [evidence.pictures(posting) for posting in group]
        written = [posting.entry.record for posting in group]
        with self._transaction(keep=any(isinstance(record, BatchClosed) for record in written)) as tree:
            entries = [self._insert(tree, posting, kept) for posting, kept in zip(group, pictures, strict=True)]
        if self._evidence_bytes is not None:
            self._evidence_bytes += sum(len(png) for kept in pictures for png in kept.values())
            self._evidence_bytes -= self._freed_bytes
        return entries

    def due_to_expire(self, retention: Retention, now_s: float) -> EvidenceExpired | None:
        """Some of the oldest evidence past a limit, except of unreviewed suspects. Writing the record deletes it."""
        query = self._database.execute
        if self._evidence_bytes is None:
            self._evidence_bytes = query("SELECT coalesce(sum(length(content)), 0) FROM evidence").fetchone()[0]
        size, expired = self._evidence_bytes or 0, []
        oldest_first = query(
            "SELECT evidence.seq, utc_s, sum(length(content)) FROM evidence JOIN records USING (seq)"
            f" WHERE coalesce(reason, '') NOT IN ({', '.join('?' * len(TO_REVIEW))}) OR {schema.REVIEWED}"
            " GROUP BY evidence.seq ORDER BY evidence.seq LIMIT ?",
            (*TO_REVIEW, EXPIRE_AT_ONCE),
        ).fetchall()
        for seq, utc_s, length in oldest_first:
            if size > retention.evidence_mb * 1e6 or utc_s < now_s - retention.evidence_days * 86400:
                size -= length
                expired.append(seq)
        if not expired:
            return None
        return EvidenceExpired(batch=0, operator=None, records=expired, **retention.model_dump(exclude={"min_free_mb"}))

    def _lock(self, resources: contextlib.ExitStack) -> None:
        folder = os.open(self._state, os.O_RDONLY)
        resources.callback(os.close, folder)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{self._state}: another counterd is using this state") from None

    def _open(self, machine: str, source: str) -> None:
        query = self._database.execute
        fresh = not query("SELECT 1 FROM sqlite_master").fetchone()
        self._key = load_key(self._state, create=fresh)
        self._origin, self._tree = origin_of(machine, source, public_hex(self._key)), Tree()
        if fresh:
            founding = LogCreated(
                batch=0, machine=machine, source=source, public_key=public_hex(self._key), version=schema.FORMAT_VERSION
            )
            with self._transaction(keep=True, create=True) as tree:
                self._insert(tree, Posting(Entry(1, local_time(time.time()), founding)), {})
            return
        if (version := query("PRAGMA user_version").fetchone()[0]) != schema.FORMAT_VERSION:
            raise InputError(f"{self._state}: log format {version} is not known; upgrade counterd")
        try:
            size, note, peaks = query("SELECT * FROM checkpoints ORDER BY size DESC").fetchone()
            signed, self._tree = open_checkpoint(note), Tree.restore(size, peaks)
        except (ValueError, TypeError):
            raise self._altered("its last checkpoint is damaged") from None
        _, own_machine, own_source, own_key = signed.origin.split("/")
        if (own_machine, own_source) != (machine, source):
            raise InputError(
                f"{self._state}: this log belongs to machine {own_machine} and source {own_source},"
                f" not to {machine} and {source}; use another state folder"
            )
        if own_key != public_hex(self._key) or (signed.size, signed.root) != (size, self._tree.root()):
            raise self._altered("its last checkpoint does not fit its key or its tree")

    def _altered(self, cause: str) -> InputError:
        advice = "Run counterd audit verify, keep this folder for the auditor, and go on in a new one"
        return InputError(f"{self._state}: the log has been altered ({cause}). {advice}")

    @contextlib.contextmanager
    def _transaction(self, *, keep: bool = False, create: bool = False) -> Iterator[Tree]:
        query, tree = self._database.execute, self._tree.copy()
        query("BEGIN IMMEDIATE")
        try:
            self._freed_bytes = 0
            if create:
                for statement in (*schema.STATEMENTS, f"PRAGMA user_version = {schema.FORMAT_VERSION}"):
                    query(statement)
            last = query("SELECT (SELECT max(seq) FROM records), peaks FROM checkpoints ORDER BY size DESC").fetchone()
            if not create and last != (tree.size, b"".join(tree.peaks)):
                raise AlteredError("the log was changed by something other than this daemon")
            yield tree
            query("DELETE FROM checkpoints WHERE size = ?", (self._replaceable,))
            signed = (tree.size, sign(self._origin, tree, self._key), b"".join(tree.peaks))
            query("INSERT INTO checkpoints VALUES (?, ?, ?)", signed)
            query("COMMIT")
        finally:
            if self._database.in_transaction:
                query("ROLLBACK")
        self._tree, self._replaceable = tree, tree.size
        if keep or time.monotonic() - self._kept_at_s > KEEP_CHECKPOINT_EVERY_S:
            self._kept_at_s, self._replaceable = time.monotonic(), None

    def _insert(self, tree: Tree, posting: Posting, pictures: dict[str, bytes]) -> Entry[Record]:
        entry, query = posting.entry, self._database.execute
        if entry.seq != tree.size + 1:
            raise AlteredError(f"record {entry.seq} does not follow record {tree.size}")
        if pictures:
            kept: dict[str, object] = {"evidence": {name: digest(png) for name, png in pictures.items()}}
            if posting.scan:
                kept["channels"] = len(posting.scan.planes)
            entry = replace(entry, record=entry.record.model_copy(update=kept))
        kind, body = entry.record.kind, entry.record.stored()
        text = json.dumps(body, separators=(",", ":"))
        tree.append(leaf := schema.record_hash(entry.seq, entry.time, kind, text))
        row = (entry.seq, entry.time, kind, text, leaf, *schema.derived_columns(entry.time, kind, body))
        query("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        for name, png in pictures.items():
            query("INSERT INTO evidence VALUES (?, ?, ?)", (entry.seq, name, png))
        for content in posting.files:
            query("INSERT OR IGNORE INTO files VALUES (?, ?)", (digest(content), content))
        if isinstance(entry.record, EvidenceExpired):
            for seq in entry.record.records:
                freed = query("DELETE FROM evidence WHERE seq = ? RETURNING length(content)", (seq,))
                self._freed_bytes += sum(length for (length,) in freed)
        return entry
