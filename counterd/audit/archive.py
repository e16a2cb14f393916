"""What the daemon looks up in its own log. Each call has a connection of its own, so any thread may make it."""

from pathlib import Path

from counterd.audit.reader import Filter, read_log
from counterd.audit.summaries import summarise_day
from counterd.audit.wording import name_of, why_unfinished
from counterd.ledger.records import Entry, Record
from counterd.machine.journal import DayToClose


class LogArchive:
    def __init__(self, state: Path) -> None:
        self._state = state

    def entry(self, seq: int) -> Entry[Record] | None:
        with read_log(self._state) as log:
            return log.entry(seq)

    def standing(self, batch: int, kind: str) -> list[Entry[Record]]:
        with read_log(self._state) as log:
            return [entry for entry in log.entries(Filter(batch=batch, kind=kind)) if log.voided_by(entry) is None]

    def notes(self, after: int, limit: int) -> list[tuple[Entry[Record], int | None]]:
        with read_log(self._state) as log:
            return [(entry, log.voided_by(entry)) for entry in log.after(Filter(kind="note"), after, limit)]

    def size(self) -> int:
        with read_log(self._state) as log:
            return log.size()

    def day(self, date: str) -> DayToClose:
        with read_log(self._state) as log:
            day = summarise_day(log, date)
        unfinished = [f"{name_of(deposit)} {why_unfinished(deposit)}" for deposit in day.unfinished]
        return DayToClose(day.closing_record(), day.state, unfinished)

    def closed_at(self, batch: int) -> str | None:
        with read_log(self._state) as log:
            return log.outline(batch).closed
