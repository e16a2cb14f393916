"""All that the machine remembers, as a fold over records. A restart rebuilds it from the log."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from typing import Any, Literal

from pydantic import TypeAdapter

from counterd.ledger import records
from counterd.ledger.cards import Stack
from counterd.ledger.credits import Credits
from counterd.ledger.day import day_of
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.expectations import Expectations
from counterd.ledger.pockets import Load, Uncounted, of_unknown_thickness
from counterd.ledger.records import Amount, Entry, Mode, Port, Record
from counterd.ledger.tally import Tally, from_counts, together

SNAPSHOT_VERSION = 7  # raise it with any change to what the ledger holds, or to how it is folded
REQUESTS_KEPT: dict[Port, int] = {"control": 64, "panel": 500}


@dataclass(frozen=True)
class Setup:
    mode: Mode = "mixed"
    value: Denomination | None = None  # in single mode; the first note chooses if this does not
    currency: str | None = None
    stop_notes: int | None = None
    stop_amount: Amount | None = None
    stop_currency: str | None = None
    add: bool = True
    operator: str | None = None  # the person at the machine

    def changed(self, changes: records.Changes) -> "Setup":
        return replace(self, **{name: getattr(changes, name) for name in changes.model_fields_set})

    def changes_to(self, other: "Setup") -> records.Changes | None:
        changes = {name: value for name, value in vars(other).items() if value != getattr(self, name)}
        return records.Changes(**changes) if changes else None


@dataclass(frozen=True)
class StandingFault:
    name: str
    advice: str
    detail: str
    recount: list[str]


@dataclass
class Ledger:
    """The books of one machine."""

    size: int = 0  # records folded
    deposit: Deposit = field(default_factory=Deposit)  # the one being fed, or fed last
    next_batch: int = 1
    earlier: dict[int, Deposit] = field(default_factory=dict)  # that wait for a supervisor, or may be reopened
    stack: Stack = field(default_factory=Stack)
    shared: Tally = field(default_factory=Tally)  # other deposits' notes that go through this one's recount
    credits: Credits = field(default_factory=Credits)
    expecting: Expectations = field(default_factory=Expectations)
    loads: dict[str, Load] = field(default_factory=dict)
    leftover: bool = False  # the hopper has not been empty since the feed last ran
    strays: Literal["in_hopper", "in_hand"] | None = None  # notes of earlier work that the next feed may count
    setup: Setup = Setup()
    first_value: Denomination | None = None
    control_operator: str | None = None  # the name given on the control port
    feeding: int | None = None  # the batch being fed; 0 for a capture
    paused: bool = False  # the belt is still, with notes in the path
    to_lift: list[Uncounted] = field(default_factory=list)  # lowest first. Emptying the pocket does not sort them out
    faults: dict[str, StandingFault] = field(default_factory=dict)
    configured_pack: str | None = None
    chosen_pack: str | None = None  # by command, in place of the configured one
    requests: dict[Port, list[str]] = field(default_factory=dict)  # the latest that wrote anything

    @property
    def waiting(self) -> list[Deposit]:
        """For a supervisor, oldest first."""
        marked = [deposit for deposit in (*self.earlier.values(), self.deposit) if deposit.marks]
        return sorted(marked, key=lambda deposit: deposit.batch)

    @property
    def taking_notes(self) -> int:
        """What is captured, or lands while no deposit is open, belongs to the batch 0."""
        return self.deposit.batch if self.deposit.is_open and self.feeding != 0 else 0

    @property
    def resumable(self) -> list[int]:
        """The batches that may yet get notes."""
        return sorted({*self.stack.batches, self.deposit.batch} if self.deposit.is_open else self.stack.batches)

    @property
    def ending(self) -> list[Deposit]:
        """Those whose last notes are ahead of a header card that has been read."""
        return [deposit for deposit in self.earlier.values() if deposit.ending]

    @property
    def cards_in_use(self) -> bool:
        return self.deposit.is_open and (self.deposit.card is not None or self.deposit.batch in self.stack.batches)

    @property
    def rejects_only(self) -> bool:
        """The open deposit has been ended by a later one, so all that it can still get is its own rejects."""
        return self.deposit.is_open and self.deposit.batch in self.stack.batches[:-1] and not self.stack.any_number

    @property
    def with_rejects(self) -> list[Deposit]:
        """The other deposits of the stack whose rejects are not all back."""
        stacked = (self.deposit_of(batch) for batch in self.stack.batches)
        return [each for each in stacked if each.rejects_out and not (each is self.deposit and each.is_open)]

    @property
    def loose(self) -> list[Deposit]:
        """Those whose rejects may be first in the hopper, with no card to say so."""
        if not self.stack.fresh_hopper:
            return []
        others = (self.earlier[batch] for batch in self.stack.loose if batch in self.earlier)
        return [deposit for deposit in others if deposit.may_have_pieces_out]

    def deposit_of(self, batch: int) -> Deposit:
        """An empty one for a batch that is no longer remembered."""
        return self.deposit if batch == self.deposit.batch else self.earlier.get(batch) or Deposit(batch)

    def others_in(self, pocket: str) -> Tally:
        """The good notes in it that header cards gave to other deposits than this one."""
        load, others = self.load(pocket), Tally()
        if self.cards_in_use and not load.stale:
            others.merge(load.good)
            others.merge(self.deposit.piles.get(pocket, Tally()), -1)
        return others

    def others_to_recount(self, pockets: Iterable[str]) -> Tally:
        return together(self.shared, *(() if self.deposit.recount else map(self.others_in, pockets)))

    @property
    def single_value(self) -> Denomination | None:
        return self.setup.value or self.first_value

    @property
    def stopping_faults(self) -> dict[str, StandingFault]:
        """What earns no credit needs no host."""
        if self.deposit.in_recount or self.deposit.second_pass is not None:
            return {name: fault for name, fault in self.faults.items() if name != "host_lost"}
        return self.faults

    def load(self, pocket: str) -> Load:
        return self.loads.get(pocket) or Load()

    def may_hold_notes(self, pocket: str) -> bool:
        load = self.load(pocket)
        return bool(load.pieces) or not load.exact

    def apply(self, entry: Entry[Record]) -> None:
        record, self.size = entry.record, entry.seq
        if record.request:
            self._remember(record.through or "control", record.request)
        self.credits.apply(record)
        self.expecting.apply(record)
        if isinstance(record, records.FeedStarted | records.FeedStopped | records.Emptied):
            self._use_stack(entry.time)
        self.stack.apply(record, recounting=self.deposit.recount is not None)
        match record:
            case records.Note():
                self._land(entry.seq, record)
            case records.Card():
                self._land_card(entry.seq, record)
            case records.CardRead(typed=True):
                self._name_card(record)
            case records.Claimed() if record.pocket in self.loads:
                self.loads[record.pocket].lift(entry.seq, record.pieces)
            case records.FeedStarted():
                self.feeding, self.paused = record.batch, False
            case records.FeedStopped():
                self.feeding, self.leftover, self.paused = None, record.hopper_left, record.paused
            case records.Fault():
                self._raise(record)
            case records.FaultCleared():
                self.faults.pop(record.name, None)
            case records.Emptied():
                self._take_out(entry.seq, record)
            case records.Setting():
                self._change_setup(record)
            case records.BatchOpened():
                self._open(record)
            case records.Reopened() if record.why != "entry" and record.batch in self.earlier:
                self._turn_to(self.earlier.pop(record.batch))
            case records.BatchClosed(by_card=False):
                self.stack.follows_cards, self.stack.stop = self.cards_in_use, None
                self._finish_stack()
                self._leave_behind()
            case records.DayClosed() if record.day >= day_of(self.stack.last_used or ""):
                self._finish_stack()
            case records.SecondPass() if record.on or self.deposit.second_pass is not None:
                self._leave_behind()
            case records.RecountStarted():
                self.loads |= {pocket: Load(entry.seq) for pocket in record.pockets}
                self.shared = from_counts(record.others)
                self._leave_behind()
            case records.RecountFinished():
                self.shared = Tally()
                for load in self.loads.values():
                    load.unseen = False
            case records.Marked(cause="hopper_left"):
                self.strays = "in_hopper"
            case records.Marked(cause="strays"):
                self.strays = None
            case records.Started() if record.files.get("configured_pack") not in (None, self.configured_pack):
                self.configured_pack, self.chosen_pack = record.files["configured_pack"], None
            case records.Restored():
                self.next_batch, self.leftover, self.strays = record.next_batch, False, None
                self.stack = Stack()
            case records.PackLoaded():
                self.chosen_pack = record.files["pack"]
        self._pass_to_deposit(entry)

    def _pass_to_deposit(self, entry: Entry[Record]) -> None:
        batch = entry.record.batch
        if batch and batch == self.deposit.batch:
            self.deposit.apply(entry)
        elif deposit := self.earlier.get(batch):
            deposit.apply(entry)
            if not self._is_needed(deposit):
                del self.earlier[batch]

    def _is_needed(self, deposit: Deposit) -> bool:
        return deposit.ending or deposit.batch in self.stack.batches or bool(deposit.marks)

    def _remember(self, port: Port, request: str) -> None:
        requests = self.requests.setdefault(port, [])
        if requests[-1:] != [request]:
            requests.append(request)
            del requests[: -REQUESTS_KEPT[port]]

    def _land(self, seq: int, note: records.Note) -> None:
        if note.pocket:
            self.loads.setdefault(note.pocket, Load()).add(note, self.deposit_of(note.batch).reference)
            if note.to_lift and note.reason:
                self.to_lift.append(
                    Uncounted(seq, note.pocket, note.reason, of_unknown_thickness(note.reason, note.detail))
                )
            else:
                self._bury(note.pocket)
        if note.recount and note.counted and note.batch != self.deposit.batch:
            self.shared.count(note)
        if self.setup.mode == "single" and not note.rejected and not note.recount:
            self.first_value = self.first_value or note.denomination

    def _land_card(self, seq: int, card: records.Card) -> None:
        if card.pocket is None:
            return
        self.loads.setdefault(card.pocket, Load()).add_card(card)
        if card.to_lift:
            reason = "card" if card.reference else "unreadable_card"
            self.to_lift.append(Uncounted(seq, card.pocket, reason, of_unknown_thickness(reason, None)))
        else:
            self._bury(card.pocket)

    def _name_card(self, card: records.CardRead) -> None:
        for load in self.loads.values():
            if load.parts and load.parts[-1].card and not load.parts[-1].batch:
                load.parts[-1].batch, load.parts[-1].reference = card.heads, card.reference

    def _use_stack(self, time: str) -> None:
        if self.stack.slept(time):
            self._finish_stack()
        self.stack.last_used = time

    def _finish_stack(self) -> None:
        parts = (part for load in self.loads.values() for part in load.parts)
        self.stack.finish(rejects_wait=any(part.to_feed_again and part.batch in self.stack.batches for part in parts))
        self._let_go()

    def _let_go(self) -> None:
        self.earlier = {batch: deposit for batch, deposit in self.earlier.items() if self._is_needed(deposit)}

    def _raise(self, fault: records.Fault) -> None:
        self.faults[fault.name] = StandingFault(fault.name, fault.advice, fault.detail, list(fault.recount))
        for pocket in (*fault.recount, *fault.unseen_in):
            load = self.loads.setdefault(pocket, Load())
            load.exact, load.unseen = False, True
            self._bury(pocket)

    def _bury(self, pocket: str) -> None:
        """Nobody knows any longer what lies on top. The fault that says so calls for a recount instead."""
        self.to_lift = [piece for piece in self.to_lift if piece.pocket != pocket]

    def _lift(self, seq: int, pocket: str) -> None:
        load, pieces, self.to_lift = self.load(pocket), len(self.to_lift), []
        if load.pieces > pieces:
            load.lift(seq, pieces)
        else:
            self.loads[pocket] = Load(seq, strap=load.strap)

    def _take_out(self, seq: int, record: records.Emptied) -> None:
        if record.hopper:
            self.leftover = False
            if self.strays == "in_hopper":
                self.strays = None
        if record.lifted:
            self._lift(seq, record.lifted)
        for pocket in record.pockets:
            if self.deposit.holds_in_doubt(pocket):
                self.shared = self.others_to_recount([pocket])
            load, self.loads[pocket] = self.load(pocket), Load(seq)
            self._mind_loose_rejects(pocket, load)
            if record.strap_goes_on or 0 < load.pieces <= len(self.to_lift):
                self.loads[pocket].strap = load.strap
            # They came out together with this deposit's rejects, which are about to be fed again.
            if 0 < load.earlier < load.pieces == load.rejected + load.cards and self.deposit.is_open:
                self.strays = self.strays or "in_hand"

    def _mind_loose_rejects(self, pocket: str, taken: Load) -> None:
        if taken.unseen and not taken.good.fed:  # the whole pile is fed next
            self.stack.due, self.stack.fresh_hopper = None, True
            if self.stack.stop and self.stack.stop.pocket == pocket:
                self.stack.stop = None
        if self.stack.finished:
            return
        for part in takewhile(lambda part: not part.card, taken.parts):
            if (part.to_feed_again or taken.cards) and part.batch in self.stack.batches:
                self.stack.mind(part.batch)

    def _change_setup(self, record: records.Setting) -> None:
        changed, counted_pieces = record.changes.model_fields_set, self.setup.mode == "pieces"
        self.setup = self.setup.changed(record.changes)
        if counted_pieces != (self.setup.mode == "pieces"):  # the two kinds of count do not add up
            self.stack.forget()
        if changed & {"mode", "value", "currency"}:
            self.first_value = None
        if changed & {"stop_notes", "stop_amount", "stop_currency"}:
            for load in self.loads.values():
                if not load.pieces:  # or a lower stop would wait for an empty pocket to be emptied
                    load.strap = Tally()
        if "operator" in changed and record.through == "control":
            self.control_operator = record.changes.operator

    def _open(self, record: records.BatchOpened) -> None:
        self._turn_to(Deposit(record.batch))
        self.next_batch = record.batch + 1
        if self.strays == "in_hand":
            self.strays = None
        if record.card is None:  # behind a card, the pockets fill on
            self.first_value = None
            self._leave_behind()

    def _turn_to(self, deposit: Deposit) -> None:
        self.earlier[self.deposit.batch] = self.deposit
        self.deposit, self.shared = deposit, Tally()
        self._let_go()
        if self.feeding:
            self.feeding = deposit.batch

    def _leave_behind(self) -> None:
        for load in self.loads.values():
            load.leave_behind()


@cache
def _adapter() -> TypeAdapter[Ledger]:
    return TypeAdapter(Ledger)


def snapshot(ledger: Ledger) -> records.Snapshot:
    return records.Snapshot(version=SNAPSHOT_VERSION, books=_adapter().dump_python(ledger, mode="json"))


def from_snapshot(stored: dict[str, Any]) -> Ledger:
    return _adapter().validate_python(stored)
