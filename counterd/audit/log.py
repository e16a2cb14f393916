"""The daemon's journal: records go to the store in groups, on a thread, and a failing disk becomes a fault."""

import asyncio
import contextlib
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from counterd.audit.store import Retention, Store
from counterd.machine.records import Entry, Record

BELOW_VERDICTS = 10
SLOW_S = 2
RETRY_S = 0.5
GATHER_S = 0.1  # between commits of notes that nobody waits for, to spare flash memory
UPKEEP_EVERY_S = 5
# The feed stops at this backlog or at SLOW_S, so only the notes in flight can add to it.
MOST_WAITING = 2000


async def _at_most(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class AuditLog:
    def __init__(self, store: Store, retention: Retention) -> None:
        self.store, self._retention = store, retention
        # On Linux a thread has its own priority. Packing a suspect's pictures must not take the next note's core.
        self._thread = ThreadPoolExecutor(1, "audit-log", os.nice, (BELOW_VERDICTS,))
        self._waiting: list[tuple[float, Record]] = []
        self._appended = self._written = 0
        self._work, self._urgent, self._progress = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._upkeep_due_s = 0.0
        self._short_of_room: str | None = None

    def append(self, record: Record) -> None:
        self._waiting.append((time.time(), record))
        self._appended += 1
        self._work.set()
        if record.kind != "note":
            self._urgent.set()

    async def synced(self) -> None:
        wanted = self._appended
        while self._written < wanted:
            self._urgent.set()
            self._progress.clear()
            await self._progress.wait()

    async def run(
        self, on_disk: Callable[[list[Entry]], None], on_condition: Callable[[str, str | None], None]
    ) -> None:
        while True:
            group = self._waiting.copy()
            self._work.clear()
            self._urgent.clear()
            writing = asyncio.wrap_future(self._thread.submit(self._write, group))
            if not (await asyncio.wait([writing], timeout=SLOW_S))[0] or len(group) > MOST_WAITING:
                on_condition("disk_slow", f"{len(self._waiting)} records are waiting")
            try:
                entries = await writing
            except (sqlite3.Error, OSError) as error:
                on_condition("disk_full", str(error))
                await asyncio.sleep(RETRY_S)
                continue
            del self._waiting[: len(group)]
            self._written += len(group)
            on_disk(entries)
            on_condition("disk_slow", None)
            on_condition("disk_full", self._short_of_room)
            self._progress.set()
            if group and group[-1][1].kind == "note":
                await _at_most(GATHER_S, self._urgent)
            await _at_most(UPKEEP_EVERY_S, self._work)

    def close(self) -> None:
        self._thread.shutdown()
        self.store.close()

    def _write(self, group: list[tuple[float, Record]]) -> list[Entry]:
        try:
            entries = self.store.write(group) if group else []
        except (sqlite3.Error, OSError):
            self.store.drop_ballast()
            raise
        # The group is on disk: nothing that fails from here on may have it written twice.
        with contextlib.suppress(sqlite3.Error, OSError):
            free_mb = self.store.free_bytes() / 1e6
            self._short_of_room = f"{free_mb:.0f} MB are free" if free_mb < self._retention.min_free_mb else None
            if time.monotonic() > self._upkeep_due_s:
                self._upkeep_due_s = time.monotonic() + UPKEEP_EVERY_S
                entries += self.store.expire(self._retention, time.time())
                self.store.lay_ballast()
        return entries
