"""All that the machine remembers, as a fold over records. A restart rebuilds it from the log."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from counterd.ledger import records
from counterd.ledger.credits import Credits
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.expectations import Expectations
from counterd.ledger.pockets import Load, Uncounted, of_unknown_thickness
from counterd.ledger.records import Amount, Entry, Mode, Port, Record
from counterd.ledger.tally import Tally

SNAPSHOT_VERSION = 3  # raise it with any change to what the ledger holds, or to how it is folded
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
    deposit: Deposit = field(default_factory=Deposit)  # the latest
    next_batch: int = 1
    earlier_waiting: dict[int, Deposit] = field(default_factory=dict)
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
        return [deposit for deposit in (*self.earlier_waiting.values(), self.deposit) if deposit.marks]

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
        match record:
            case records.Note():
                self._land(entry.seq, record)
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
                self._open(record.batch)
            case records.BatchClosed():
                self._leave_behind()
            case records.SecondPass() if record.on or self.deposit.second_pass is not None:
                self._leave_behind()
            case records.RecountStarted():
                self.loads |= {pocket: Load(entry.seq) for pocket in record.pockets}
                self._leave_behind()
            case records.Marked(cause="hopper_left"):
                self.strays = "in_hopper"
            case records.Marked(cause="strays"):
                self.strays = None
            case records.Started() if record.files.get("configured_pack") not in (None, self.configured_pack):
                self.configured_pack, self.chosen_pack = record.files["configured_pack"], None
            case records.Restored():
                self.next_batch, self.leftover, self.strays = record.next_batch, False, None
            case records.PackLoaded():
                self.chosen_pack = record.files["pack"]
        self._pass_to_deposit(entry)

    def _pass_to_deposit(self, entry: Entry[Record]) -> None:
        batch = entry.record.batch
        if batch and batch == self.deposit.batch:
            self.deposit.apply(entry)
        elif deposit := self.earlier_waiting.get(batch):
            deposit.apply(entry)
            if not deposit.marks:
                del self.earlier_waiting[batch]

    def _remember(self, port: Port, request: str) -> None:
        requests = self.requests.setdefault(port, [])
        if requests[-1:] != [request]:
            requests.append(request)
            del requests[: -REQUESTS_KEPT[port]]

    def _land(self, seq: int, note: records.Note) -> None:
        if note.pocket:
            self.loads.setdefault(note.pocket, Load()).add(note)
            if note.to_lift and note.reason:
                self.to_lift.append(
                    Uncounted(seq, note.pocket, note.reason, of_unknown_thickness(note.reason, note.detail))
                )
            else:
                self._bury(note.pocket)
        if self.setup.mode == "single" and not note.rejected and not note.recount:
            self.first_value = self.first_value or note.denomination

    def _raise(self, fault: records.Fault) -> None:
        self.faults[fault.name] = StandingFault(fault.name, fault.advice, fault.detail, list(fault.recount))
        for pocket in (*fault.recount, *fault.unseen_in):
            self.loads.setdefault(pocket, Load()).exact = False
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
            load, self.loads[pocket] = self.load(pocket), Load(seq)
            if record.strap_goes_on or 0 < load.pieces <= len(self.to_lift):
                self.loads[pocket].strap = load.strap
            # They came out together with this deposit's rejects, which are about to be fed again.
            if 0 < load.earlier < load.pieces == load.rejected and self.deposit.is_open:
                self.strays = self.strays or "in_hand"

    def _change_setup(self, record: records.Setting) -> None:
        changed = record.changes.model_fields_set
        self.setup = self.setup.changed(record.changes)
        if changed & {"mode", "value", "currency"}:
            self.first_value = None
        if changed & {"stop_notes", "stop_amount", "stop_currency"}:
            for load in self.loads.values():
                if not load.pieces:  # or a lower stop would wait for an empty pocket to be emptied
                    load.strap = Tally()
        if "operator" in changed and record.through == "control":
            self.control_operator = record.changes.operator

    def _open(self, batch: int) -> None:
        if self.deposit.marks:
            self.earlier_waiting[self.deposit.batch] = self.deposit
        self.deposit, self.first_value, self.next_batch = Deposit(batch), None, batch + 1
        if self.strays == "in_hand":
            self.strays = None
        self._leave_behind()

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
