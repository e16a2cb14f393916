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

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from counterd.audit import evidence, health, recovery, schema, upkeep
from counterd.audit.checkpoints import KEY_FILE, load_key, origin_of, public_hex, save_key, sign
from counterd.audit.failed_check import FailedCheck, keep_failed_check, read_failed_check
from counterd.audit.head import write_head
from counterd.audit.merkle import Tree
from counterd.audit.verify import verify
from counterd.errors import InputError
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import BatchClosed, Entry, EvidenceExpired, LogCreated, Record, digest
from counterd.machine.clerk import local_time
from counterd.machine.journal import Posting

KEEP_CHECKPOINT_EVERY_S = 5
# Given back when the disk is full, so that the last records still fit and the daemon can start.
BALLAST_BYTES = 8_000_000
NEW_KEY_FILE = f"{KEY_FILE}.new"  # until the log exists, so that a key without a log always means a loss


class AlteredError(sqlite3.DatabaseError):
    pass


def lock(state: Path, resources: contextlib.ExitStack) -> None:
    folder = os.open(state, os.O_RDONLY)
    resources.callback(os.close, folder)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{state}: another counterd is using this state") from None


class Store:
    """The one writer of a state folder's log."""

    def __init__(self, state: Path, machine: str, source: str, *, successor: Ed25519PrivateKey | None = None) -> None:
        """With a `successor`, the log is a verified backup that goes on under that key."""
        self._state = state
        self._kept_at_s, self._written_at_s = 0.0, time.monotonic()
        self._replaceable: int | None = None  # a checkpoint that the next one makes needless
        self._evidence_bytes: int | None = None
        self._freed_bytes = 0  # by the transaction under way
        self._examined: Ledger | None = None
        self._opened_files: list[int | None] = []
        self._seen_version = 0
        self._problem: str | None = None
        try:
            with contextlib.ExitStack() as resources:
                state.mkdir(mode=0o750, parents=True, exist_ok=True)
                lock(state, resources)
                if self.free_bytes() < BALLAST_BYTES:
                    self.drop_ballast()
                new = successor is None and health.is_new(state)
                self._key = self._take_key(successor, new=new)
                self._origin, self._tree = origin_of(machine, source, public_hex(self._key)), Tree()
                if not (new or successor):
                    self._examined = health.examine(state, machine, source)
                self._connect(resources, new=new)
                if new:
                    self._create(machine, source)
                self._tree = health.last_checkpoint(self._database)[1]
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
        ledger, self._examined = self._examined, None
        return ledger or recovery.recover(self._database, self._tree)

    def room_bytes(self) -> int:
        """On the disk, and in pages of the log that expired pictures have left."""
        free = self.free_bytes()
        return free + upkeep.unused_bytes(self._database) if free > BALLAST_BYTES else free

    def shrink(self) -> bool:
        """True if there is more to do."""
        return upkeep.shrink(self._database, self.free_bytes())

    def require_untouched(self) -> None:
        if self._files() != self._opened_files:
            raise AlteredError("the log's file was deleted or replaced")
        # It changes whenever another program has written. That may have been harmless.
        if (version := self._data_version()) != self._seen_version:
            self._problem, self._seen_version = verify(self._state).problem, version
        if self._problem:
            raise AlteredError(f"another program changed the log: {self._problem}")

    def keep_failure(self, problem: str) -> None:
        """For reports to show. An earlier failure stays as it is."""
        with contextlib.suppress(OSError):
            if read_failed_check(self._state) is None:
                keep_failed_check(self._state, FailedCheck(time=local_time(time.time()), problem=problem))

    def write(self, group: Sequence[Posting]) -> list[Entry[Record]]:
        """All are on disk when it returns, and none if it raises."""
        self.require_untouched()
        pictures = [evidence.pictures(posting) for posting in group]
        written = [posting.entry.record for posting in group]
        with self._transaction(keep=any(isinstance(record, BatchClosed) for record in written)) as tree:
            entries = [self._insert(tree, posting, kept) for posting, kept in zip(group, pictures, strict=True)]
        if self._evidence_bytes is not None:
            self._evidence_bytes += sum(len(png) for kept in pictures for png in kept.values())
            self._evidence_bytes -= self._freed_bytes
        return entries

    def due_to_expire(self, retention: upkeep.Retention) -> EvidenceExpired | None:
        """Writing the record deletes the pictures."""
        if self._evidence_bytes is None:
            total = "SELECT coalesce(sum(length(content)), 0) FROM evidence"
            self._evidence_bytes = int(self._database.execute(total).fetchone()[0])
        idle_s = time.monotonic() - self._written_at_s
        return upkeep.due_to_expire(self._database, retention, self._evidence_bytes, idle_s)

    def _take_key(self, successor: Ed25519PrivateKey | None, *, new: bool) -> Ed25519PrivateKey:
        path, unfinished = self._state / KEY_FILE, self._state / NEW_KEY_FILE
        if new or successor:
            save_key(unfinished if new else path, key := successor or Ed25519PrivateKey.generate())
            return key
        if unfinished.exists() and not path.exists():
            unfinished.rename(path)
        health.require_key(self._state)
        return load_key(path)

    def _connect(self, resources: contextlib.ExitStack, *, new: bool) -> None:
        path = self._state / schema.FILE_NAME
        self._database = sqlite3.connect(path, 2, isolation_level=None, check_same_thread=False)
        resources.callback(self._database.close)
        if new:
            self._database.execute(f"PRAGMA auto_vacuum = {upkeep.INCREMENTAL}")
        for setting in ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 8000000"):
            self._database.execute(f"PRAGMA {setting}")
        self._seen_version, self._opened_files = self._data_version(), self._files()

    def _create(self, machine: str, source: str) -> None:
        founding = LogCreated(
            batch=0, machine=machine, source=source, public_key=public_hex(self._key), version=schema.FORMAT_VERSION
        )
        with self._transaction(keep=True, create=True) as tree:
            self._insert(tree, Posting(Entry(1, local_time(time.time()), founding)), {})
        (self._state / NEW_KEY_FILE).rename(self._state / KEY_FILE)

    def _data_version(self) -> int:
        return self._database.execute("PRAGMA data_version").fetchone()[0]

    def _files(self) -> list[int | None]:
        paths = (self._state / schema.FILE_NAME, self._state / f"{schema.FILE_NAME}-wal")
        return [path.stat().st_ino if path.exists() else None for path in paths]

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
        self._tree, self._replaceable, self._written_at_s = tree, tree.size, time.monotonic()
        if keep := keep or self._written_at_s - self._kept_at_s > KEEP_CHECKPOINT_EVERY_S:
            self._kept_at_s, self._replaceable = self._written_at_s, None
        with contextlib.suppress(OSError):  # the records are on disk, and must not be written twice
            write_head(self._state, signed[1], sync=keep)

    def _insert(self, tree: Tree, posting: Posting, pictures: dict[str, bytes]) -> Entry[Record]:
        entry, query = posting.entry, self._database.execute
        if entry.seq != tree.size + 1:
            raise AlteredError(f"record {entry.seq} does not follow record {tree.size}")
        if pictures:
            kept: dict[str, object] = {"evidence": {name: digest(png) for name, png in pictures.items()}}
            if posting.scan:
                kept |= {"channels": len(posting.scan.planes), "channel_names": list(posting.scan.planes)}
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
