"""Writes records down."""

import copy
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from counterd.ledger import records
from counterd.ledger.ledger import Ledger, snapshot
from counterd.ledger.records import Entry, Port, Record
from counterd.ledger.serials import SerialIndex
from counterd.machine.journal import Posting

SNAPSHOT_EVERY = 5000  # records, which bounds what a restart has to read
CLOCK_STEP_S = 2


@dataclass(frozen=True)
class Signature:
    """Who did something, and through which port."""

    operator: str | None
    port: Port
    request: str | None = None


def local_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).astimezone().isoformat(timespec="milliseconds")


class Clerk:
    """Numbers and signs each record, and keeps two ledgers: one to decide by, and one of what is on disk, to show."""

    def __init__(self, ledger: Ledger, serials: SerialIndex | None = None) -> None:
        """With `serials`, no serial number counts twice in a deposit."""
        self.ledger, self.on_disk, self.serials = ledger, copy.deepcopy(ledger), serials
        self.unwritten: list[Posting] = []
        self._snapshot_at = ledger.size
        self._clock_offset_s = time.time() - time.monotonic()

    def signature(self, port: Port) -> Signature:
        """For a port on which nobody logs in."""
        return Signature(self.ledger.control_operator if port == "control" else self.ledger.setup.operator, port)

    def watch_the_clock(self) -> None:
        """A step is recorded before any record that bears the new time."""
        before, self._clock_offset_s = self._clock_offset_s, time.time() - time.monotonic()
        if abs(step_s := self._clock_offset_s - before) > CLOCK_STEP_S:
            self.write(records.ClockStep(seconds=round(step_s, 1)))

    def write(self, record: Record, by: Signature | None = None, **kept: Any) -> Entry[Record]:
        """By default the machine signs. `kept` are the further fields of a Posting."""
        self.watch_the_clock()
        by = by or self.signature("machine")
        heading: dict[str, Any] = {"batch": self.ledger.deposit.batch, "operator": by.operator, "port": by.port}
        if by.request:
            heading["request"] = by.request
        missing = {name: value for name, value in heading.items() if name not in record.model_fields_set}
        entry = Entry(self.ledger.size + 1, local_time(time.time()), record.model_copy(update=missing))
        self.ledger.apply(entry)
        if self.serials:
            self.serials.add(entry)
        self.unwritten.append(Posting(entry, **kept))
        if entry.seq - self._snapshot_at >= SNAPSHOT_EVERY or isinstance(record, records.Started):
            self._snapshot_at = entry.seq + 1
            self.write(snapshot(self.ledger))
        return entry

    def written(self, entries: Sequence[Entry[Record]]) -> None:
        del self.unwritten[: len(entries)]
        for entry in entries:
            self.on_disk.apply(entry)
            if self.serials:  # only now, as a correction may yet be withdrawn
                self.serials.correct(entry)
                if isinstance(entry.record, records.BatchOpened):
                    self.serials.keep_only([*self.on_disk.resumable, *self.ledger.resumable])

    def withdraw(self, numbers: Collection[int]) -> bool:
        """Takes back records that are not on disk, as if they had never been. False if a host may have been told."""
        later = [posting.entry.record for posting in self.unwritten if posting.entry.seq > min(numbers)]
        if any(isinstance(record, records.CreditsOffered) for record in later):
            return False
        self.ledger = copy.deepcopy(self.on_disk)
        for place, posting in enumerate(self.unwritten):
            entry, record, batch = posting.entry, posting.entry.record, self.ledger.deposit.batch
            if entry.seq in numbers or isinstance(record, records.Snapshot):
                stand_in = records.Withdrawn(batch=0, operator=record.operator, port=record.port, was=record.kind)
                posting = Posting(replace(entry, record=stand_in))
            elif record.batch >= self.ledger.next_batch and not isinstance(record, records.BatchOpened):
                posting = replace(posting, entry=replace(entry, record=record.model_copy(update={"batch": batch})))
            self.unwritten[place] = posting
            self.ledger.apply(posting.entry)
        return True
