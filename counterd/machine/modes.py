"""Which stacker a good note may go to, and when the feed must wait. Notes in flight count as if they had landed."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from counterd.ledger.denomination import Denomination
from counterd.ledger.ledger import Ledger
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


@dataclass(slots=True)
class _Filling:
    pieces: int
    top: Look | None
    capacity: float

    @property
    def full(self) -> bool:
        return self.pieces >= self.capacity


class Sorter:
    """A view of the pockets at one moment."""

    def __init__(self, transport: Transport, ledger: Ledger, in_flight: Sequence[Passage]) -> None:
        self._transport, self._ledger, self._setup = transport, ledger, ledger.setup
        self._unfit = transport.unfit_stackers if self._setup.mode == "fitness" else []
        self._coming = [x.verdict for x in in_flight if x.verdict.reason is None and x.sent_to not in self._unfit]
        self._pockets: dict[str, _Filling] = {}
        for pocket in transport.pockets:
            load = ledger.load(pocket.name)
            self._pockets[pocket.name] = _Filling(load.pieces, load.top, pocket.capacity or float("inf"))
        for passage in in_flight:
            filling = self._pockets[passage.sent_to]
            filling.pieces += 1
            if passage.verdict.reason is None:
                filling.top = _look(passage.verdict)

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

    @property
    def strap_is_complete(self) -> bool:
        return bool(self._setup.stop_notes or self._setup.stop_amount) and 0 in self._strap()

    def hold(self) -> Hold | None:
        transport, setup = self._transport, self._setup
        if self.strap_is_complete:
            return Hold(
                "batch_stop", [x for x in transport.stackers if x not in self._unfit and self._pockets[x].pieces]
            )
        in_use = [x for x in transport.pockets if x.kind == "stacker" and (self._unfit or x.takes != ["unfit"])]
        full = [pocket.name for pocket in in_use if self._pockets[pocket.name].full]
        # Where notes are sorted, the next one may need the very stacker that is full.
        sorting = setup.mode not in ("mixed", "pieces", "single") or any(pocket.takes for pocket in in_use)
        if full and (sorting or len(full) == len(in_use)):
            return Hold("stacker_full", full)
        if full := [name for name in transport.rejects if self._pockets[name].full]:
            return Hold("reject_full", full)
        return None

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
        if setup.stop_notes or setup.stop_amount:
            notes, amount = self._strap()
            if notes == 0 or (amount is not None and self._towards_stop(look.denomination) > amount):
                return Reason.OVER_BATCH
        return self._with_room(allowed)

    def _is_the_single_value(self, look: Look) -> bool:
        chosen = self._ledger.single_value or next((_look(verdict).denomination for verdict in self._coming), None)
        return chosen in (None, look.denomination)

    def _with_room(self, allowed: list[str]) -> str:
        # A capacity is the level at which the feed stops; the notes already on their way still fit.
        return next((name for name in allowed if not self._pockets[name].full), allowed[-1])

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

    def _strap(self) -> tuple[int | None, Decimal | None]:
        """The notes and the amount still wanted before the batch stop."""
        straps = [self._ledger.load(name).strap for name in self._transport.stackers if name not in self._unfit]
        notes, amount = self._setup.stop_notes, self._setup.stop_amount
        if notes:
            notes = max(notes - sum(strap.fed for strap in straps) - len(self._coming), 0)
        if amount is None:
            return notes, None
        landed = sum(self._towards_stop(each) * count for strap in straps for each, count in strap.notes.items())
        coming = sum(self._towards_stop(_look(verdict).denomination) for verdict in self._coming)
        return notes, max(amount - landed - coming, Decimal(0))


def _look(verdict: Verdict) -> Look:
    design = verdict.design
    return Look(design.denomination, verdict.direction, design.series or None) if design else Look(None, None, None)
