"""The log: one SQLite row a record, written in groups on a thread of its own."""

import asyncio
import json
import sqlite3
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from counterd.errors import InputError
from counterd.machine.books import Books
from counterd.machine.records import Entry, Record


class AuditLog:
    def __init__(self, state: Path, source: str) -> None:
        try:
            state.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(state / "audit.db", check_same_thread=False)
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "CREATE TABLE IF NOT EXISTS records (seq INTEGER PRIMARY KEY, time TEXT, kind TEXT, body TEXT)"
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{state}: cannot open the log ({error})") from None
        self._waiting: list[Record] = []
        self._work, self._idle = asyncio.Event(), asyncio.Event()
        self._idle.set()

    def books(self) -> Books:
        books = Books()
        for seq, time, kind, body in self._database.execute("SELECT * FROM records ORDER BY seq"):
            books.apply(Entry(seq, time, kind, json.loads(body)))
        return books

    def append(self, record: Record) -> None:
        self._waiting.append(record)
        self._idle.clear()
        self._work.set()

    async def drained(self) -> None:
        await self._idle.wait()

    async def run(self, on_disk: Callable[[list[Entry]], None], on_trouble: Callable[[str], None]) -> None:
        while True:
            await self._work.wait()
            self._work.clear()
            group, self._waiting = self._waiting, []
            on_disk(await asyncio.to_thread(self._write, group))
            if not self._waiting:
                self._idle.set()

    def close(self) -> None:
        self._database.close()

    def _write(self, group: list[Record]) -> list[Entry]:
        time, entries = datetime.now().astimezone().isoformat(), []
        with self._database:
            for record in group:
                row = (time, record.kind, json.dumps(record.body))
                seq = self._database.execute("INSERT INTO records VALUES (NULL, ?, ?, ?)", row).lastrowid
                entries.append(Entry(seq or 0, time, record.kind, record.body))
        return entries
