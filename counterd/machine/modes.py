"""Which stacker a good note may go to, and when the feed must wait. Notes in flight count as if they had landed."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from counterd.machine.books import Books
from counterd.machine.tracker import Passage
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

Kind = tuple[str, str | None, str | None]  # money, direction and series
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
    last: Kind | None
    capacity: float

    @property
    def full(self) -> bool:
        return self.pieces >= self.capacity


class Sorter:
    """A view of the pockets at one moment."""

    def __init__(self, transport: Transport, books: Books, in_flight: Sequence[Passage]) -> None:
        self._transport, self._books, self._setup = transport, books, books.setup
        self._unfit = transport.unfit_stackers if self._setup.mode == "fitness" else []
        self._coming = [x.verdict for x in in_flight if x.verdict.reason is None and x.sent_to not in self._unfit]
        self._pockets = {
            pocket.name: _Filling((load := books.load(pocket.name)).pieces, load.last, pocket.capacity or float("inf"))
            for pocket in transport.pockets
        }
        for passage in in_flight:
            pocket = self._pockets[passage.sent_to]
            pocket.pieces += 1
            pocket.last = _kind(passage.verdict) if passage.verdict.reason is None else pocket.last

    def place(self, verdict: Verdict) -> str | Reason:
        setup, design = self._setup, verdict.design
        if design and setup.currency and design.currency != setup.currency:
            return Reason.OTHER_CURRENCY
        if design and setup.mode == "single" and setup.value and design.money != setup.value:
            return Reason.OTHER_VALUE
        # What could not be measured must not pass for fit.
        if setup.mode == "fitness" and not (verdict.fitness and verdict.fitness.grade == "fit"):
            return self._with_room(self._unfit) if self._unfit else Reason.UNFIT
        allowed = self._stackers_for(verdict)
        if not allowed:
            return MISMATCH.get(setup.mode, Reason.OTHER_VALUE)
        if setup.stop_notes or setup.stop_amount:
            notes, amount = self._strap()
            if notes == 0 or (amount is not None and design and design.value > amount):
                return Reason.OVER_BATCH
        return self._with_room(allowed)

    def _with_room(self, allowed: list[str]) -> str:
        # A capacity is the level at which the feed stops; the notes already on their way still fit.
        return next((name for name in allowed if not self._pockets[name].full), allowed[-1])

    def hold(self) -> str | None:
        """Why no more notes may be picked."""
        if (self._setup.stop_notes or self._setup.stop_amount) and 0 in self._strap():
            return "batch_stop"
        in_use = [x for x in self._transport.pockets if x.kind == "stacker" and (self._unfit or x.takes != ["unfit"])]
        stackers = [self._pockets[pocket.name].full for pocket in in_use]
        # Where notes are sorted, the next one may need the very stacker that is full.
        sorting = self._setup.mode not in ("mixed", "pieces", "single") or any(pocket.takes for pocket in in_use)
        if any(stackers) if sorting else all(stackers):
            return "stacker_full"
        rejects = (pocket for name, pocket in self._pockets.items() if name not in self._transport.stackers)
        return "reject_full" if any(pocket.full for pocket in rejects) else None

    def _stackers_for(self, verdict: Verdict) -> list[str]:
        stackers = [name for name in self._transport.stackers_taking(_kind(verdict)[0]) if name not in self._unfit]
        if self._setup.mode not in MISMATCH:
            return stackers
        key = self._key(_kind(verdict))
        held = {name: self._key(last) for name in self._transport.stackers if (last := self._pockets[name].last)}
        if self._setup.mode == "single" and set(held.values()) - {key}:
            return []
        return [name for name in stackers if held.get(name) == key] + [name for name in stackers if name not in held]

    def _key(self, kind: Kind) -> object:
        money, direction, series = kind
        keys = {"face": direction in ("A", "B"), "orientation": direction, "series": series}
        return keys.get(self._setup.mode, money)

    def _strap(self) -> tuple[int | None, Decimal | None]:
        """The notes and the amount still wanted before the batch stop."""
        tallies = [self._books.load(name).tally for name in self._transport.stackers if name not in self._unfit]
        notes, amount = self._setup.stop_notes, self._setup.stop_amount
        if notes:
            notes = max(notes - sum(tally.counted for tally in tallies) - len(self._coming), 0)
        if amount is None:
            return notes, None
        landed = sum(sum(tally.totals.values()) for tally in tallies)
        coming = sum(verdict.design.value for verdict in self._coming if verdict.design)
        return notes, max(Decimal(amount) - landed - coming, Decimal(0))


def _kind(verdict: Verdict) -> Kind:
    design = verdict.design
    return (design.money, verdict.direction, design.series or None) if design else ("pieces", None, None)
