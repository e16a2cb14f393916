"""The daemon's journal: records go to the store in groups, on a thread, and a failing disk becomes a fault."""

import asyncio
import contextlib
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

from counterd.audit.store import AlteredError, Store
from counterd.audit.upkeep import Retention
from counterd.ledger.records import Entry, Note, Record
from counterd.machine.journal import Postbox, Posting

BELOW_VERDICTS = 10
SLOW_S = 2
RETRY_S = 0.5
GATHER_S = 0.1  # between commits of notes that nobody waits for, to spare flash memory
UPKEEP_EVERY_S = 5
# The feed stops at this backlog or at SLOW_S, so only the notes in flight can add to it.
MOST_WAITING = 2000
# After a sync has failed, the records may or may not be found on the disk at the next start.
_UNCERTAIN = (sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_DIR_FSYNC)
_NOT_THE_LOGS_FAULT = (sqlite3.OperationalError, OSError)


def _fault_for(error: Exception) -> str:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return "disk_slow"
    return "disk_full" if isinstance(error, _NOT_THE_LOGS_FAULT) else "log_damaged"


async def _at_most(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class AuditLog:
    """The daemon's Journal, on a Store."""

    def __init__(self, store: Store, retention: Retention) -> None:
        self.store, self._retention = store, retention
        # On Linux a thread has its own priority. Packing a suspect's pictures must not take the next note's core.
        self._thread = ThreadPoolExecutor(1, "audit-log", os.nice, (BELOW_VERDICTS,))
        self._work, self._urgent = asyncio.Event(), asyncio.Event()
        self._upkeep_due_s = 0.0
        self._short_of_room: str | None = None

    def wake(self, *, urgent: bool) -> None:
        self._work.set()
        if urgent:
            self._urgent.set()

    async def run(self, postbox: Postbox) -> None:
        uncertain = False
        while True:
            group = postbox.unwritten()
            self._work.clear()
            self._urgent.clear()
            writing = asyncio.wrap_future(self._thread.submit(self._write, group))
            if not (await asyncio.wait([writing], timeout=SLOW_S))[0] or len(group) > MOST_WAITING:
                postbox.condition("disk_slow", f"{len(postbox.unwritten())} records are waiting")
            try:
                entries, expiry = await writing
            except (sqlite3.Error, OSError) as error:
                uncertain = uncertain or getattr(error, "sqlite_errorcode", None) in _UNCERTAIN
                if not uncertain:
                    postbox.not_written()
                postbox.condition(_fault_for(error), str(error))
                await asyncio.sleep(RETRY_S)
                continue
            uncertain = False
            postbox.written(entries)
            postbox.condition("disk_slow", None)
            postbox.condition("disk_full", self._short_of_room)
            postbox.condition("log_damaged", None)
            if expiry:
                postbox.post(expiry)
            if group and isinstance(group[-1].entry.record, Note):
                await _at_most(GATHER_S, self._urgent)
            await _at_most(max(self._upkeep_due_s - time.monotonic(), GATHER_S), self._work)

    def close(self) -> None:
        self._thread.shutdown()
        self.store.close()

    def _write(self, group: list[Posting]) -> tuple[list[Entry[Record]], Record | None]:
        """Also returns the record that makes old evidence expire, when that is due."""
        expiry = None
        try:
            if not group:
                self.store.require_untouched()
            entries = self.store.write(group) if group else []
        except _NOT_THE_LOGS_FAULT:
            self.store.drop_ballast()
            raise
        except AlteredError as error:
            self.store.keep_failure(str(error))
            raise
        # The group is on disk: nothing that fails from here on may have it written twice.
        with contextlib.suppress(sqlite3.Error, OSError):
            if time.monotonic() > self._upkeep_due_s:
                self._upkeep_due_s = time.monotonic() + UPKEEP_EVERY_S
                expiry = self.store.due_to_expire(self._retention)
                # While notes are counted, their pictures take the room that others have left.
                if expiry or (not group and self.store.shrink()):
                    self._upkeep_due_s = time.monotonic() + GATHER_S
                self.store.lay_ballast()
            room_mb = self.store.room_bytes() / 1e6
            self._short_of_room = f"{room_mb:.0f} MB are free" if room_mb < self._retention.min_free_mb else None
        return entries, expiry
