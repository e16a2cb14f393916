"""What a report lists of a batch or a day, beside the ledger's figures."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime

from counterd.audit.log_view import LogView
from counterd.audit.wording import plural
from counterd.errors import InputError
from counterd.ledger import records
from counterd.ledger.day import DayTotals, Share, day_of
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import DayClosed, Entry, Note, Record
from counterd.ledger.tally import effect
from counterd.verdict.reasons import TO_REVIEW

NOTABLE = (
    *(records.Fault, records.RecountStarted, records.RecountFinished, records.Settled, records.Marked),
    *(records.Manual, records.Adjustment, records.Voided, records.SecondPass, records.Review, records.SerialCorrected),
    *(records.CreditsInDoubt, records.CreditsReconciled, records.PackLoaded, records.ClockStep, records.Restored),
    *(records.Reopened, records.Unclaimed),
)
# Notes are not named: none lands but after a feed_started, and no day is closed while they move.
CHANGES = (
    *(records.BatchOpened, records.Described, records.FeedStarted, records.Manual, records.Adjustment),
    *(records.RecountStarted, records.RecountFinished, records.Settled, records.BatchClosed, records.Reopened),
)
DAY_FIGURES = ("deposits", "counted", "totals", "expected", "over", "short")
MOST_LISTED = 500


@dataclass
class Suspects:
    """The machine cannot tell a note that is fed again from a new one. Those that lay in it together are different."""

    times: int = 0
    _lying: Counter[tuple[int, str | None]] = field(default_factory=Counter)  # by batch and pocket
    _most: Counter[int] = field(default_factory=Counter)  # by batch

    def add(self, record: Record) -> None:
        match record:
            case Note() if record.reason in TO_REVIEW:
                self.times += 1
                self._lying[record.batch, record.pocket] += 1
                together = sum(notes for (batch, _), notes in self._lying.items() if batch == record.batch)
                self._most[record.batch] = max(self._most[record.batch], together)
            case records.Emptied():
                self._take_out(record.lifted, None, *record.pockets)
            case records.RecountStarted() | records.BatchClosed():
                self._lying = Counter({place: n for place, n in self._lying.items() if place[0] != record.batch})

    def _take_out(self, *pockets: str | None) -> None:
        self._lying = Counter({place: notes for place, notes in self._lying.items() if place[1] not in pockets})

    @property
    def at_least(self) -> int:
        return self._most.total()

    def __str__(self) -> str:
        if self.at_least == self.times:
            return f"{self.times:,}"
        return f"at least {self.at_least:,}, rejected {plural(self.times, 'time')}"


@dataclass
class Listing:
    suspects: list[Entry[Record]] = field(default_factory=list)
    events: list[Entry[Record]] = field(default_factory=list)
    unlisted: int = 0
    suspected: Suspects = field(default_factory=Suspects)
    rejects: list[Entry[Record]] = field(default_factory=list)  # the first of those that are not suspects
    milestones: list[Entry[Record]] = field(default_factory=list)  # opened, first described, and closed
    packs: set[str] = field(default_factory=set)
    last_activity: str = ""
    _described: set[int] = field(default_factory=set)

    def add(self, entry: Entry[Record]) -> None:
        record = entry.record
        self.suspected.add(record)
        if isinstance(record, records.Note | records.Manual | records.BatchOpened):
            self.last_activity = entry.time
        if isinstance(record, records.Note):
            self.packs.add(record.pack or "")
            if record.reason in TO_REVIEW:
                self._list(self.suspects, entry)
            elif record.rejected and len(self.rejects) < MOST_LISTED:
                self.rejects.append(entry)
        elif isinstance(record, records.BatchOpened | records.BatchClosed) or _card_came_back(record):
            self.milestones.append(entry)
        elif isinstance(record, records.Described) and record.batch not in self._described:
            self._described.add(record.batch)
            self.milestones.append(entry)
        elif isinstance(record, (*NOTABLE, records.Described)) and not record.restores:
            self._list(self.events, entry)

    def _list(self, listed: list[Entry[Record]], entry: Entry[Record]) -> None:
        if len(listed) < MOST_LISTED:
            listed.append(entry)
        else:
            self.unlisted += 1


def _card_came_back(record: Record) -> bool:
    return isinstance(record, records.Reopened) and record.why == "card"


def summarise_batch(log: LogView, batch: int) -> tuple[Deposit, Listing]:
    deposit, listing = Deposit(batch), Listing()
    if 0 < batch < 2**63:
        for entry in log.of_batch(batch):
            deposit.apply(entry)
            listing.add(entry)
    if deposit.opened is None:
        raise InputError(f"the log has no batch {batch}")
    return deposit, listing


def today() -> str:
    return datetime.now().astimezone().date().isoformat()


def calendar_day(typed: str) -> str:
    if typed == "today":
        return today()
    try:
        return date.fromisoformat(typed).isoformat()
    except ValueError:
        raise InputError(f"{typed!r} is not a date such as 2026-03-31") from None


@dataclass(frozen=True)
class Day:
    """One machine's day as it now stands."""

    date: str
    shares: list[tuple[Deposit, Share]]
    totals: DayTotals
    unfinished: list[Deposit]  # of this day or before
    closings: list[Entry[DayClosed]]
    changed: set[int]  # the batches that were counted or changed after the last of those

    @property
    def closed(self) -> Entry[DayClosed] | None:
        return self.closings[-1] if self.closings else None

    @property
    def state(self) -> str:
        if self.closed is None:
            return "open"
        was, now = self.closed.record, self.closing_record()
        same = all(getattr(was, name) == getattr(now, name) for name in DAY_FIGURES)
        return "closed" if same and not self.changed else "changed"

    def closing_record(self) -> DayClosed:
        totals = self.totals
        return DayClosed(
            batch=0,
            day=self.date,
            deposits=totals.deposits,
            counted=totals.tally.counted,
            totals=totals.tally.totals,
            expected=totals.expected,
            over=totals.over,
            short=totals.short,
            unfinished=[deposit.batch for deposit in self.unfinished],
        )


def add_up(day: str, shares: list[tuple[Deposit, Share]]) -> DayTotals:
    totals = DayTotals()
    for deposit, share in shares:
        totals.add(day, deposit, share)
    return totals


def summarise_day(log: LogView, typed: str) -> Day:
    day = calendar_day(typed)
    shares, closings = log.deposits_of(day), log.closings(day)
    unfinished = [deposit for deposit in log.unfinished() if deposit.opened and day_of(deposit.opened) <= day]
    changed = {each.batch for each, _ in shares if closings and _changed_after(log, each, day, closings[-1].seq)}
    return Day(day, shares, add_up(day, shares), unfinished, closings, changed)


def is_a_change(record: Record) -> bool:
    """Of a deposit, so that a day which was closed before it has to be closed again."""
    return isinstance(record, CHANGES) or bool(effect(record).totals)


def _changed_after(log: LogView, deposit: Deposit, day: str, seq: int) -> bool:
    """What a later day does to it matters only if it closed on this one, which then has its difference."""
    closed_that_day = deposit.closed is not None and day_of(deposit.closed) == day
    for entry in log.of_batch(deposit.batch, routine=False):
        if entry.seq > seq and is_a_change(entry.record) and (closed_that_day or day_of(entry.time) == day):
            return True
    return False


def day_listing(log: LogView, day: str) -> Listing:
    listing = Listing()
    for entry in log.events_of(day):
        if entry.record.batch or isinstance(entry.record, records.Restored):
            listing.add(entry)
    return listing
