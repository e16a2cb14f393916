"""Writes the log. Each transaction ends with a signed checkpoint, so no record of ours is ever on disk unsigned."""

import contextlib
import fcntl
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from counterd.audit import evidence, schema
from counterd.audit.checkpoints import load_key, open_checkpoint, origin_of, public_hex, sign
from counterd.audit.merkle import Tree
from counterd.errors import InputError
from counterd.machine.books import Books, from_snapshot
from counterd.machine.records import Entry, Record, digest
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
    def __init__(self, state: Path, machine: str, source: str) -> None:
        self._state = state
        self._kept_at_s = 0.0
        self._replaceable: int | None = None  # a checkpoint that the next one makes needless
        self._evidence_bytes: int | None = None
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

    def recover(self) -> Books:
        """The books, from their last snapshot. What they are built from must first match the signed root."""
        query = self._database.execute
        first = query("SELECT max(seq) FROM records WHERE kind != 'note' AND kind = 'books'").fetchone()[0] or 1
        before = query("SELECT size, peaks FROM checkpoints WHERE size < ? ORDER BY size DESC", (first,)).fetchone()
        books = Books()
        try:
            tree = Tree.restore(*before) if before else Tree()
            rows = query(
                "SELECT seq, time, kind, body FROM records WHERE seq > ? ORDER BY seq", (tree.size,)
            ).fetchall()
            for row in rows:
                tree.append(schema.record_hash(*row))
            if tree != self._tree:
                raise ValueError("its last records do not match its last checkpoint")
            for seq, when, kind, body in rows:
                if kind == "books":
                    books = from_snapshot(json.loads(body)["books"])
                elif seq >= first:
                    books.apply(Entry(seq, when, kind, json.loads(body)))
        except (ValueError, TypeError) as error:
            raise self._altered(str(error)) from None
        return books

    def write(self, group: Sequence[tuple[float, Record]]) -> list[Entry]:
        """Records with their Unix times. All are on disk when it returns, and none if it raises."""
        pictures = [evidence.pictures(record) for _, record in group]
        with self._transaction(keep=any(record.kind == "batch_closed" for _, record in group)) as tree:
            entries = [self._insert(tree, *stamped, kept) for stamped, kept in zip(group, pictures, strict=True)]
        if self._evidence_bytes is not None:
            self._evidence_bytes += sum(len(png) for kept in pictures for png in kept.values())
        return entries

    def expire(self, retention: Retention, now_s: float) -> list[Entry]:
        """Deletes some of the oldest evidence if it is past a limit, except of suspects that nobody has reviewed."""
        query = self._database.execute
        if self._evidence_bytes is None:
            self._evidence_bytes = query("SELECT coalesce(sum(length(content)), 0) FROM evidence").fetchone()[0]
        size, expired = self._evidence_bytes or 0, []
        oldest_first = query(
            "SELECT evidence.seq, utc_s, sum(length(content)) FROM evidence JOIN records AS note USING (seq)"
            f" WHERE coalesce(reason, '') NOT IN ({', '.join('?' * len(TO_REVIEW))})"
            " OR EXISTS (SELECT 1 FROM records WHERE about = note.seq)"
            " GROUP BY evidence.seq ORDER BY evidence.seq LIMIT ?",
            (*TO_REVIEW, EXPIRE_AT_ONCE),
        ).fetchall()
        for seq, utc_s, length in oldest_first:
            if size > retention.evidence_mb * 1e6 or utc_s < now_s - retention.evidence_days * 86400:
                size -= length
                expired.append(seq)
        if not expired:
            return []
        with self._transaction() as tree:
            self._database.executemany("DELETE FROM evidence WHERE seq = ?", [(seq,) for seq in expired])
            limits = retention.model_dump(exclude={"min_free_mb"})
            entry = self._insert(
                tree, now_s, Record("evidence_expired", {"batch": 0, "records": expired, **limits}), {}
            )
        self._evidence_bytes = size
        return [entry]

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
            founding = {"batch": 0, "machine": machine, "source": source, "public_key": public_hex(self._key)}
            with self._transaction(keep=True, create=True) as tree:
                self._insert(
                    tree, time.time(), Record("log_created", founding | {"version": schema.FORMAT_VERSION}), {}
                )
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
            for statement in (*schema.STATEMENTS, f"PRAGMA user_version = {schema.FORMAT_VERSION}") * create:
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

    def _insert(self, tree: Tree, unix_s: float, record: Record, pictures: dict[str, bytes]) -> Entry:
        seq, kind, body, query = tree.size + 1, record.kind, record.body, self._database.execute
        if pictures:
            body = body | {"evidence": {name: digest(png) for name, png in pictures.items()}}
            body |= {"channels": len(record.scan.planes)} if record.scan else {}
        when = datetime.fromtimestamp(unix_s, UTC).astimezone().isoformat(timespec="milliseconds")
        text = json.dumps(body, separators=(",", ":"))
        tree.append(leaf := schema.record_hash(seq, when, kind, text))
        row = (seq, when, kind, text, leaf, *schema.derived_columns(when, kind, body))
        query("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        for name, png in pictures.items():
            query("INSERT INTO evidence VALUES (?, ?, ?)", (seq, name, png))
        for content in record.files:
            query("INSERT OR IGNORE INTO files VALUES (?, ?)", (digest(content), content))
        return Entry(seq, when, kind, body)
