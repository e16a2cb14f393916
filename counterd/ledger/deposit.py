"""One customer's money, from opening to closing: a fold over the records of one batch.

Which notes a recount voids follows from record numbers alone. So a deposit needs no list of its notes, and one folded
from all its other records already knows its description, its state and what is void.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.marks import Mark
from counterd.ledger.pockets import is_to_review
from counterd.ledger.records import Entry, Pieces, Record
from counterd.ledger.tally import Tally, add_to, effect, from_counts, together, voided_by
from counterd.money import Amounts, difference

Scope = Literal["doubted", "batch"]


class State(StrEnum):
    OPEN = "open"
    RECOUNT_DUE = "recount_due"
    RECOUNTING = "recounting"
    WAITING = "waiting_for_supervisor"
    CLOSED = "closed"


@dataclass
class Span:
    """The notes between two records, in one pocket or in all."""

    pocket: str | None
    after: int
    before: int | None = None  # None while notes still join it
    voided_by: int | None = None

    def holds(self, seq: int, pocket: str | None) -> bool:
        return self.after < seq and (self.before is None or seq < self.before) and self.pocket in (None, pocket)


@dataclass
class HandEntry:
    """Money that a person entered, and that still stands."""

    pieces: dict[Denomination, int] = field(default_factory=dict)
    feedable: bool = False
    in_recount: bool = False
    adjustment: Amounts = field(default_factory=dict)
    of_others: dict[Denomination, int] = field(default_factory=dict)


@dataclass
class Closing:
    time: str
    totals: Amounts


@dataclass
class Recount:
    scope: Scope
    since: int = 0
    before: Tally = field(default_factory=Tally)
    after: Tally = field(default_factory=Tally)
    fed: bool = False
    others: Tally = field(default_factory=Tally)  # other deposits' notes, which lay in the same stackers
    others_found: Tally = field(default_factory=Tally)

    @property
    def sought(self) -> Tally:
        return together(self.before, self.others)

    @property
    def found(self) -> Tally:
        return together(self.after, self.others_found)

    def others_lack(self, denomination: Denomination | None) -> int:
        return self.others.how_many(denomination) - self.others_found.how_many(denomination)

    @property
    def mark(self) -> Mark | None:
        """What finishing it now would leave."""
        found, sought = self.found, self.sought
        return _difference_mark(difference(found.totals, sought.totals), found.counted - sought.counted)

    @property
    def short(self) -> bool:
        mark = self.mark
        return mark is not None and (mark.pieces < 0 or any(amount < 0 for amount in mark.amounts.values()))


def _difference_mark(amounts: Amounts, pieces: int) -> Mark | None:
    if differing := {currency: amount for currency, amount in amounts.items() if amount}:
        return Mark("difference", differing)
    return Mark("difference", pieces=pieces) if pieces else None


@dataclass
class Deposit:
    """A batch is its number; a deposit is the money in it."""

    batch: int = 0
    opened: str | None = None  # times
    closed: str | None = None
    reference: str | None = None
    expected: Amounts = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    operators: list[str] = field(default_factory=list)
    entries: dict[int, HandEntry] = field(default_factory=dict)  # by record
    credited: dict[Denomination, int] = field(default_factory=dict)
    host_moved_on: bool = False  # to another customer, since the last notes that earned credits
    fed: bool = False

    piles: dict[str, Tally] = field(default_factory=dict)  # what each stacker holds of it
    piles_since: dict[str, int] = field(default_factory=dict)
    doubts: list[Span] = field(default_factory=list)
    taken_out_in_doubt: Tally = field(default_factory=Tally)
    recount: Recount | None = None
    recounts: int = 0
    last_recount: int = 0
    recount_begun_again: bool = False
    just_recounted: bool = False
    void_notes: list[Span] = field(default_factory=list)
    void_entries: dict[int, int] = field(default_factory=dict)  # to the record that voided each
    all_marks: list[Mark] = field(default_factory=list)

    second_pass: Tally | None = None
    mode_changed: bool = False  # since notes were last fed

    card: str | None = None  # the reference on its header card
    ending: bool = False  # the next card has been read, and it closes once its own notes have landed
    ahead: dict[int, Pieces | Denomination] = field(default_factory=dict)  # of that card, and not yet accounted for
    rejects_out: int = 0  # that may be fed again, and have not been
    rejects_known: bool = True  # whether that is all of them
    returning: int = 0  # how many of them the next notes are taken to be
    resumed_at: int = 0  # the record at which its feeding last went on again
    counted_since: int = 0  # notes since then
    closed_by_card: bool = False
    rejects_left: int = 0  # in a pocket, when a person closed it
    closings: list[Closing] = field(default_factory=list)  # before it was reopened

    @property
    def is_open(self) -> bool:
        return self.opened is not None and self.closed is None

    @property
    def state(self) -> State:
        if self.is_open and self.doubts:
            return State.RECOUNT_DUE
        if self.recount:
            return State.RECOUNTING
        if self.marks:
            return State.WAITING
        return State.OPEN if self.is_open else State.CLOSED

    @property
    def in_recount(self) -> bool:
        return self.state in (State.RECOUNT_DUE, State.RECOUNTING)

    @property
    def marks(self) -> list[Mark]:
        """Those that no supervisor has settled."""
        return [mark for mark in self.all_marks if mark.settled_by is None]

    @property
    def unsettled(self) -> Amounts:
        amounts: Amounts = {}
        for mark in self.marks:
            add_to(amounts, mark.amounts)
        return amounts

    @property
    def unsettled_pieces(self) -> int:
        return sum(mark.pieces for mark in self.marks)

    @property
    def difference(self) -> Amounts:
        """From the amount expected."""
        return difference(self.tally.totals, self.expected) if self.expected else {}

    @property
    def in_doubt(self) -> list[str]:
        """The stackers whose notes may differ from their count."""
        if self.state is State.CLOSED:
            return []
        return sorted({span.pocket for span in self.doubts if span.pocket})

    @property
    def awaits_rejects(self) -> int:
        """So many notes may still join it, although it is closed."""
        return self.rejects_out if self.closed and self.closed_by_card else 0

    @property
    def may_have_pieces_out(self) -> bool:
        """Suspects too: one that is fed again must not be put down to another customer."""
        return bool(self.rejects_out) or not self.rejects_known or any(map(is_to_review, self.tally.rejects))

    @property
    def superseded(self) -> Closing | None:
        """The last closing whose receipt has another total."""
        return next((each for each in reversed(self.closings) if each.totals != self.tally.totals), None)

    @property
    def may_be_a_second_pass(self) -> bool:
        """The mode has changed, and counted notes are out of the stackers, so they may be in the hopper."""
        in_stackers = sum(pile.fed for pile in self.piles.values())
        return self.is_open and self.mode_changed and not self.recount and in_stackers < self.tally.fed

    def holds_in_doubt(self, pocket: str) -> bool:
        return any(span.pocket == pocket and span.before is None for span in self.doubts)

    def voided_by(self, entry: Entry[Record]) -> int | None:
        """The number of the record that voided this one."""
        if isinstance(note := entry.record, records.Note):
            return self.note_voided_by(entry.seq, note.pocket) if note.counted else None
        return self.void_entries.get(entry.seq)

    def note_voided_by(self, seq: int, pocket: str | None) -> int | None:
        return next((span.voided_by for span in self.void_notes if span.holds(seq, pocket)), None)

    def to_recount(self, scope: Scope) -> tuple[Tally, list[int]]:
        """What a recount would void, and the keyed entries among it. Coins cannot be fed, so they stand."""
        voided, entries_since = Tally(), None
        if scope == "batch":
            voided.merge(self.tally)
            entries_since = 0
        elif self.recount:
            voided.merge(self.recount.after)
            entries_since = self.recount.since
        else:
            voided.merge(self.taken_out_in_doubt)
            for pocket, pile in self.piles.items():
                if self.holds_in_doubt(pocket):
                    voided.merge(pile)
        voided.manual, voided.adjustments, entries = {}, {}, []
        for seq, entry in self.entries.items():
            if entry.feedable and entries_since is not None and seq > entries_since:
                add_to(voided.manual, entry.pieces)
                entries.append(seq)
        return voided, entries

    def recount_record(self, scope: Scope) -> records.RecountStarted:
        voided, entries = self.to_recount(scope)
        return records.RecountStarted(
            scope=scope,
            pockets=[],
            voided=voided.as_counts(),
            voided_unauthenticated=voided.unauthenticated,
            voided_unfit={**voided.unfit},
            voided_manual=voided.manual,
            voided_entries=entries,
        )

    def closing_record(self, **more: Any) -> records.BatchClosed:
        return records.BatchClosed(
            **more,
            batch=self.batch,
            **self.tally.summary(),
            reference=self.reference,
            expected=self.expected,
            difference=self.difference,
            in_doubt=self.in_doubt,
            unsettled=self.unsettled,
        )

    def apply(self, entry: Entry[Record]) -> None:
        seq, record = entry.seq, entry.record
        self.tally.apply(record)
        match record:
            case records.Note():
                self._land(record)
            case records.BatchOpened():
                self.opened, self.card, self.fed = entry.time, record.card, record.card is not None
            case records.CardRead():
                self._read_card(record)
            case records.Reopened():
                self._reopen(seq, record)
            case records.Described():
                self.reference, self.expected = record.reference, dict(record.expected)
            case records.Manual():
                self._key_in(seq, record)
            case records.Adjustment():
                self.entries[seq] = HandEntry(adjustment={record.currency: record.amount})
            case records.Voided():
                self._void(seq, record)
            case records.FeedStarted():
                self.fed, self.mode_changed, self.just_recounted = True, False, False
                if self.recount:
                    self.recount.fed = True
                else:
                    self.host_moved_on = False
            case records.HostDisabled():
                self.host_moved_on = True
            case records.Emptied():
                self._take_out(seq, record.pockets)
            case records.Fault() if self.is_open:
                self._doubt(record.recount)
                if record.recount or record.name == "interrupted":
                    self.rejects_known = False
            case records.RecountStarted():
                self._start_recount(seq, record)
            case records.RecountFinished():
                self.recount, self.just_recounted = None, True
                if mark := _difference_mark(record.difference, record.after.counted - record.before.counted):
                    self.all_marks.append(mark)
            case records.Setting() if "mode" in record.changes.model_fields_set:
                self.mode_changed = True
            case records.SecondPass():
                self.second_pass, self.mode_changed = Tally() if record.on else None, False
            case records.Marked():
                self.all_marks.append(Mark(record.cause))
                if record.cause == "shared_stacker":
                    self.rejects_known = False
            case records.Settled():
                for mark in self.marks:
                    mark.settled_by = seq
                for denomination in record.credits.values():
                    add_to(self.credited, {denomination: 1})
            case records.BatchClosed():
                self._close(entry.time, record)

    def _name(self, operator: str | None) -> None:
        if operator and operator not in self.operators:
            self.operators.append(operator)

    def _land(self, note: records.Note) -> None:
        self._name(note.operator)
        if note.counted and note.pocket:
            self.piles.setdefault(note.pocket, Tally()).count(note)
            if self.recount:
                self.recount.after.count(note)
        if self.second_pass is not None and not note.rejected:
            self.second_pass.count(note)
        elif self.recount and note.second_pass:
            self.recount.others_found.count(note)
        if self.ahead:
            self._account_for(note)
        if not (note.recount or note.second_pass or is_to_review(note.reason)):
            self._follow_rejects(note)
        if note.credit and note.denomination:
            add_to(self.credited, {note.denomination: 1})

    def _account_for(self, note: records.Note) -> None:
        """One that went astray may lie in a stacker, where a recount finds it by its value."""
        if note.recount:
            alike = [tick for tick, each in self.ahead.items() if each == (note.denomination or "pieces")]
            self.ahead.pop(min(alike, default=0), None)
        elif note.reason not in ("jam", "misrouted"):
            self.ahead.pop(note.tick, None)

    def _follow_rejects(self, note: records.Note) -> None:
        if self.returning:
            self.returning, self.rejects_out = self.returning - 1, self.rejects_out - 1
        if note.counted:
            self.counted_since += 1
            return
        self.rejects_out += 1
        if note.put_back or note.pocket is None:  # so it comes next
            self.returning += 1

    def _read_card(self, card: records.CardRead) -> None:
        if card.ends:
            self.ending, self.ahead = True, dict(card.ahead)
        elif not card.passes:
            self.card, self.returning = card.reference, card.returning

    def _reopen(self, seq: int, record: records.Reopened) -> None:
        if self.closed and not (self.closings and self.closings[-1].totals == self.tally.totals):
            self.closings.append(Closing(self.closed, self.tally.totals))
        if self.closed or self.ending:  # it has not been told which stackers were emptied meanwhile
            self.piles, self.resumed_at, self.counted_since = {}, seq, 0
        self.closed, self.ending, self.mode_changed, self.just_recounted = None, False, False, False
        self.returning = record.returning

    def _key_in(self, seq: int, record: records.Manual) -> None:
        self._name(record.operator)
        self.entries[seq] = entry = HandEntry({record.denomination: record.count}, feedable=record.tray != "coin")
        if self.recount and entry.feedable:
            entry.in_recount = True
            self.recount.after.apply(record)
            entry.of_others = {record.denomination: record.of_others} if record.of_others else {}
            add_to(self.recount.others_found.notes, entry.of_others)
        elif record.tray is None:
            self.rejects_out = max(self.rejects_out - record.count, 0)
            self.returning = min(self.returning, self.rejects_out)

    def _void(self, seq: int, record: records.Voided) -> None:
        self.void_entries[record.about] = seq
        entry = self.entries.pop(record.about, None)
        if entry and entry.in_recount:
            if self.recount and record.about > self.recount.since:
                self.recount.after.apply(record)
                add_to(self.recount.others_found.notes, entry.of_others, -1)
            else:  # the recount that it helped to agree no longer does
                lacking = effect(record)
                add_to(lacking.manual, entry.of_others, -1)
                self.all_marks.append(Mark("difference", lacking.totals))
        elif entry and entry.feedable:
            self.rejects_out = min(self.rejects_out + sum(entry.pieces.values()), self.tally.rejected)
        for mark in self.all_marks:
            if mark.settled_by == record.about:
                mark.settled_by = None

    def _take_out(self, seq: int, pockets: list[str]) -> None:
        for pocket in pockets:
            pile, self.piles_since[pocket] = self.piles.pop(pocket, Tally()), seq
            for span in self.doubts:
                if span.pocket == pocket and span.before is None:
                    span.before = seq
                    self.taken_out_in_doubt.merge(pile)

    def _doubt(self, pockets: list[str]) -> None:
        for pocket in pockets:
            if not self.holds_in_doubt(pocket):
                since = max(self.piles_since.get(pocket, 0), self.last_recount, self.resumed_at)
                self.doubts.append(Span(pocket, since))

    def _start_recount(self, seq: int, record: records.RecountStarted) -> None:
        if record.scope == "batch":
            voided = [Span(None, 0)]
        elif self.recount:
            voided = [Span(None, self.recount.since)]
        else:
            voided = self.doubts
        self.void_notes += [Span(span.pocket, span.after, span.before or seq, voided_by=seq) for span in voided]
        for number in record.voided_entries:
            del self.entries[number]
            self.void_entries[number] = seq
        # A recount begun again voids its own first try, and is still compared with the original count.
        self.recount_begun_again = self.recount is not None
        recount = self.recount or Recount(record.scope)
        recount.before.merge(voided_by(record))
        recount.before.merge(recount.after, -1)
        scope: Scope = "batch" if record.scope == "batch" else recount.scope
        self.recount = Recount(scope, seq, recount.before, others=from_counts(record.others))
        self.piles, self.doubts, self.taken_out_in_doubt = {}, [], Tally()
        self.recounts, self.last_recount, self.second_pass = self.recounts + 1, seq, None

    def _close(self, time: str, record: records.BatchClosed) -> None:
        self._name(record.operator)
        self.closed, self.second_pass, self.recount = time, None, None
        self.ending, self.ahead, self.returning = False, {}, 0
        self.closed_by_card, self.rejects_left = record.by_card, record.rejects_left
        if self.doubts:
            self.all_marks.append(Mark("recount_not_made"))
