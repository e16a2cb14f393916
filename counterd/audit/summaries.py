"""What a batch or a day came to, worked out from its records."""

from dataclasses import dataclass, field
from decimal import Decimal

from counterd.audit.reader import Filter, Reader
from counterd.errors import InputError
from counterd.machine.records import Entry
from counterd.machine.tally import Tally, difference
from counterd.verdict.reasons import TO_REVIEW

NOTABLE = (
    *("fault", "recount_started", "recount_finished", "settled", "manual", "adjustment", "review"),
    *("credits_in_doubt", "credits_reconciled", "pack", "clock_step", "serial_corrected"),
)
MOST_LISTED = 500


@dataclass
class Summary:
    first: str = ""
    last: str = ""
    tally: Tally = field(default_factory=Tally)
    reference: str | None = None
    expected: dict[str, Decimal] = field(default_factory=dict)
    closed: bool = False
    recounting: bool = False
    in_doubt: set[str] = field(default_factory=set)
    operators: set[str] = field(default_factory=set)
    packs: set[str] = field(default_factory=set)
    suspects: list[Entry] = field(default_factory=list)
    events: list[Entry] = field(default_factory=list)
    unlisted: int = 0

    @property
    def difference(self) -> dict[str, Decimal]:
        return difference(self.tally.totals, self.expected) if self.expected else {}

    def add(self, entry: Entry) -> None:
        kind, body = entry.kind, entry.body
        self.tally.apply(kind, body)
        if kind in ("note", "manual", "batch_opened", "batch_closed"):
            self.first, self.last = self.first or entry.time, entry.time
            self.operators |= {body["operator"]} if body["operator"] and kind != "batch_opened" else set()
        if kind == "note":
            self.packs.add(body["pack"])
        elif kind == "deposit":
            self.reference = body["reference"]
            self.expected = {code: Decimal(amount) for code, amount in body["expected"].items()}
        elif kind == "fault":
            self.in_doubt |= set(body["recount"])
        elif kind in ("recount_started", "recount_finished"):
            self.in_doubt, self.recounting = set(), kind == "recount_started"
        self.closed |= kind == "batch_closed"
        if kind in NOTABLE or body.get("reason") in TO_REVIEW:
            listed = self.suspects if kind == "note" else self.events
            if len(listed) < MOST_LISTED:
                listed.append(entry)
            else:
                self.unlisted += 1


def summarise_batch(log: Reader, batch: int) -> Summary:
    summary = Summary()
    for entry in log.entries(Filter(batch=batch)) if 0 < batch < 2**63 else ():
        summary.add(entry)
    if not summary.first:
        raise InputError(f"the log has no batch {batch}")
    return summary


def summarise_day(log: Reader, day: str) -> tuple[Summary, dict[int, Summary]]:
    """The whole day, and each batch's share of it."""
    whole, batches = Summary(), dict[int, Summary]()
    for entry in log.entries(Filter(since=day, until=day)):
        if batch := entry.body["batch"]:
            whole.add(entry)
            (batches.get(batch) or batches.setdefault(batch, Summary())).add(entry)
    whole.in_doubt = {pocket for share in batches.values() for pocket in share.in_doubt}
    return whole, {batch: share for batch, share in batches.items() if share.first or share.tally.totals}
