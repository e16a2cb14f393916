"""What a report lists of a batch or a day, beside the ledger's figures."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from counterd.audit.log_view import LogView
from counterd.audit.reader import Filter, Reader
from counterd.errors import InputError
from counterd.ledger import records
from counterd.ledger.day import IN_A_SHARE, Share
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Record
from counterd.ledger.tally import Tally
from counterd.verdict.reasons import TO_REVIEW

NOTABLE = (
    *(records.Fault, records.RecountStarted, records.RecountFinished, records.Settled, records.Marked),
    *(records.Manual, records.Adjustment, records.Voided, records.SecondPass, records.Review, records.SerialCorrected),
    *(records.CreditsInDoubt, records.CreditsReconciled, records.PackLoaded, records.ClockStep, records.Restored),
)
MOST_LISTED = 500


@dataclass
class Listing:
    suspects: list[Entry[Record]] = field(default_factory=list)
    events: list[Entry[Record]] = field(default_factory=list)
    unlisted: int = 0
    packs: set[str] = field(default_factory=set)
    last_activity: str = ""

    def add(self, entry: Entry[Record]) -> None:
        record = entry.record
        if isinstance(record, records.Note | records.Manual | records.BatchOpened):
            self.last_activity = entry.time
        if isinstance(record, records.Note):
            self.packs.add(record.pack or "")
            if record.reason in TO_REVIEW:
                self._list(self.suspects, entry)
        elif isinstance(record, NOTABLE) and not record.restores:
            self._list(self.events, entry)

    def _list(self, listed: list[Entry[Record]], entry: Entry[Record]) -> None:
        if len(listed) < MOST_LISTED:
            listed.append(entry)
        else:
            self.unlisted += 1


def summarise_batch(log: LogView, batch: int) -> tuple[Deposit, Listing]:
    deposit, listing = Deposit(batch), Listing()
    if 0 < batch < 2**63:
        for entry in log.of_batch(batch):
            deposit.apply(entry)
            listing.add(entry)
    if deposit.opened is None:
        raise InputError(f"the log has no batch {batch}")
    return deposit, listing


def calendar_day(typed: str) -> str:
    try:
        return date.fromisoformat(typed).isoformat()
    except ValueError:
        raise InputError(f"{typed!r} is not a date such as 2026-03-31") from None


def summarise_day(log: Reader, day: str) -> dict[str, Any]:
    tally, listing, shares = Tally(), Listing(), dict[int, Share]()
    for entry in log.entries(Filter(since=day, until=day)):
        if not (record := entry.record).batch and not isinstance(record, records.Restored):
            continue
        tally.apply(record)
        listing.add(entry)
        if isinstance(record, IN_A_SHARE):
            share = shares.get(record.batch) or shares.setdefault(record.batch, Share(entry.time))
            share.apply(entry)
    ledger = log.ledger()
    unfinished = [*ledger.earlier_waiting.values(), ledger.deposit]
    return {
        "tally": tally,
        "listing": listing,
        "batches": [(log.outline(batch), share) for batch, share in sorted(shares.items())],
        "unfinished": [x for x in unfinished if (x.marks or x.in_recount) and x.opened and x.opened[:10] <= day],
    }
