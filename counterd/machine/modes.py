"""Which stacker a good note may go to, and when the feed must wait. Notes in flight count as if they had landed."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from counterd.ledger.denomination import Denomination
from counterd.ledger.ledger import Ledger, Setup
from counterd.ledger.pockets import Look
from counterd.machine.passage import Passage
from counterd.machine.situation import Hold
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

MISMATCH = {
    "single": Reason.OTHER_VALUE,
    "value": Reason.OTHER_VALUE,
    "face": Reason.OTHER_FACE,
    "orientation": Reason.OTHER_ORIENTATION,
    "series": Reason.OTHER_SERIES,
}
A_BUNDLE = 5  # notes of one value in a row. It is quicker to empty a stacker for these than to reject them all


@dataclass
class ValuesWaiting:
    """Notes that were rejected because every stacker held another value. Mixed ones wait for the hopper's end."""

    _since: int = 0  # the ledger's size at the last of them
    _setup: Setup | None = None
    _value: Denomination | None = None
    _in_a_row: int = 0
    _due: bool = False

    def turned_away(self, verdict: Verdict, ledger: Ledger) -> None:
        value = _look(verdict).denomination
        self._in_a_row = self._in_a_row + 1 if value == self._value else 1
        self._since, self._setup, self._value = ledger.size, ledger.setup, value
        self._due = self._due or self._in_a_row >= A_BUNDLE or ledger.setup.mode == "single"

    def stacked(self) -> None:
        self._in_a_row = 0

    def hopper_ran_out(self) -> None:
        self._due = self._setup is not None

    def hold_the_feed(self, ledger: Ledger, stackers: Sequence[str]) -> bool:
        if self._setup != ledger.setup or any(ledger.load(name).since > self._since for name in stackers):
            self._setup, self._in_a_row, self._due = None, 0, False
        return self._due


@dataclass(slots=True)
class _Filling:
    pieces: int
    top: Look | None
    capacity: float
    strapped: int  # notes, and their amount, towards the batch stop
    amount: Decimal

    @property
    def full(self) -> bool:
        return self.pieces >= self.capacity


class Sorter:
    """A view of the pockets at one moment. Each stacker makes a strap of its own."""

    def __init__(self, transport: Transport, ledger: Ledger, in_flight: Sequence[Passage]) -> None:
        self._transport, self._ledger, self._setup = transport, ledger, ledger.setup
        self._unfit = transport.unfit_stackers if self._setup.mode == "fitness" else []
        self._coming = [x.verdict for x in in_flight if x.verdict.reason is None and x.sent_to not in self._unfit]
        self._pockets: dict[str, _Filling] = {}
        for pocket in transport.pockets:
            load, amount = ledger.load(pocket.name), Decimal(0)
            if self._setup.stop_amount:
                amount = load.strap.totals.get(self._setup.stop_currency or "", amount)
            capacity = pocket.capacity or float("inf")
            self._pockets[pocket.name] = _Filling(load.pieces, load.top, capacity, load.strap.fed, amount)
        for passage in in_flight:
            filling = self._pockets[passage.sent_to]
            filling.pieces += 1
            if passage.verdict.reason is None:
                filling.top = _look(passage.verdict)
                filling.strapped += 1
                filling.amount += self._towards_stop(filling.top.denomination)

    def place(self, verdict: Verdict) -> str | Reason:
        place = self._sorted(verdict)
        # A recount must take back every note that was counted, whatever the mode has become since.
        if isinstance(place, Reason) and place is not Reason.OVER_BATCH and self._ledger.deposit.recount:
            return self._with_room(
                self._transport.stackers_taking(_look(verdict).denomination) or self._transport.stackers
            )
        return place

    def waits_for_a_stacker(self, verdict: Verdict) -> bool:
        """The mode wants this note, but every stacker that could take it holds another value."""
        look = _look(verdict)
        by_value = self._setup.mode == "value" or (self._setup.mode == "single" and self._is_the_single_value(look))
        return by_value and bool(self._transport.stackers_taking(look.denomination)) and not self._stackers_for(look)

    def strap_in(self, stacker: str) -> Literal["filling", "complete"] | None:
        """None too for more than a strap, as after the batch stop was lowered."""
        filling, notes, amount = self._pockets[stacker], self._setup.stop_notes, self._setup.stop_amount
        if not (filling.strapped and (notes or amount)) or stacker in self._unfit:
            return None
        if not self._is_complete(stacker):
            return "filling"
        return "complete" if filling.strapped == notes or filling.amount == amount else None

    def _is_complete(self, stacker: str) -> bool:
        filling, notes, amount = self._pockets[stacker], self._setup.stop_notes, self._setup.stop_amount
        reached = (notes and filling.strapped >= notes) or (amount and filling.amount >= amount)
        return bool(reached) and stacker not in self._unfit

    @property
    def straps_are_complete(self) -> bool:
        return all(map(self._is_complete, self._transport.stackers))

    def hold(self) -> Hold | None:
        """A stacker that can take no more holds the feed only if no other could take the next note like its last."""
        transport = self._transport
        if blocked := [name for name in transport.stackers if self._is_done(name) and not self._has_a_successor(name)]:
            if complete := [name for name in blocked if self._is_complete(name)]:
                return Hold("batch_stop", complete)
            return Hold("stacker_full", blocked)
        if full := [name for name in transport.rejects if self._pockets[name].full]:
            return Hold("reject_full", full)
        return None

    def _is_done(self, stacker: str) -> bool:
        return self._pockets[stacker].full or self._is_complete(stacker)

    def _has_a_successor(self, stacker: str) -> bool:
        if stacker in self._unfit:
            return not all(map(self._is_done, self._unfit))
        top = self._pockets[stacker].top
        return top is not None and not all(map(self._is_done, self._stackers_for(top) or [stacker]))

    def _sorted(self, verdict: Verdict) -> str | Reason:
        setup, look = self._setup, _look(verdict)
        if look.denomination and setup.currency and look.denomination.currency != setup.currency:
            return Reason.OTHER_CURRENCY
        if setup.mode == "single" and not self._is_the_single_value(look):
            return Reason.OTHER_VALUE
        # What could not be measured must not pass for fit.
        if setup.mode == "fitness" and not (verdict.fitness and verdict.fitness.grade == "fit"):
            return self._with_room(self._unfit) if self._unfit else Reason.UNFIT
        allowed = self._stackers_for(look)
        if not allowed:
            return MISMATCH.get(setup.mode, Reason.OTHER_VALUE)
        allowed = [name for name in allowed if self._fits_the_strap(name, look)]
        return self._with_room(allowed) if allowed else Reason.OVER_BATCH

    def _fits_the_strap(self, stacker: str, look: Look) -> bool:
        amount = self._setup.stop_amount
        overshoots = amount and self._pockets[stacker].amount + self._towards_stop(look.denomination) > amount
        return not (overshoots or self._is_complete(stacker))

    def _is_the_single_value(self, look: Look) -> bool:
        chosen = self._ledger.single_value or next((_look(verdict).denomination for verdict in self._coming), None)
        return chosen in (None, look.denomination)

    def _with_room(self, allowed: list[str]) -> str:
        with_room = [name for name in allowed if not self._pockets[name].full]
        begun = [name for name in with_room if self._pockets[name].pieces]
        # A capacity is the level at which the feed stops; the notes already on their way still fit.
        return (begun or with_room or allowed[-1:])[0]

    def _stackers_for(self, look: Look) -> list[str]:
        stackers = [name for name in self._transport.stackers_taking(look.denomination) if name not in self._unfit]
        if self._setup.mode not in MISMATCH:
            return stackers
        key = self._key(look)
        held = {name: self._key(top) for name in stackers if (top := self._pockets[name].top)}
        return [name for name in held if held[name] == key] + [name for name in stackers if name not in held]

    def _key(self, look: Look) -> object:
        keys = {"face": look.direction in ("A", "B"), "orientation": look.direction, "series": look.series}
        return keys.get(self._setup.mode, look.denomination)

    def _towards_stop(self, denomination: Denomination | None) -> Decimal:
        if denomination and denomination.currency == self._setup.stop_currency:
            return denomination.value
        return Decimal(0)


def _look(verdict: Verdict) -> Look:
    design = verdict.design
    return Look(design.denomination, verdict.direction, design.series or None) if design else Look(None, None, None)
