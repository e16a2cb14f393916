"""A count, and what each record does to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from counterd.ledger.denomination import Denomination
from counterd.ledger.records import Adjustment, Manual, Note, Pieces, Record, RecountStarted, Voided
from counterd.money import Amounts, amount_text, as_text

Key = TypeVar("Key")


def add_to(counts: dict[Key, Any], more: Mapping[Key, Any], sign: int = 1) -> None:
    """What comes to nothing is left out."""
    for key, amount in more.items():
        counts[key] = counts.get(key, 0) + sign * amount
        if not counts[key]:
            del counts[key]


def worth(counts: Mapping[Denomination, int]) -> Amounts:
    totals: Amounts = {}
    for (currency, value), count in counts.items():
        totals[currency] = totals.get(currency, 0) + value * count
    return totals


def _valued(counts: Mapping[Pieces | Denomination, int]) -> dict[Denomination, int]:
    return {key: count for key, count in counts.items() if isinstance(key, Denomination)}


@dataclass
class Tally:
    CHANGED_BY: ClassVar = Note | Manual | Adjustment | RecountStarted | Voided

    notes: dict[Denomination, int] = field(default_factory=dict)  # valued by the machine
    pieces: int = 0  # counted by it without a value
    unauthenticated: int = 0  # how many of those two
    unfit: dict[Denomination, int] = field(default_factory=dict)  # how many of `notes`
    manual: dict[Denomination, int] = field(default_factory=dict)
    adjustments: Amounts = field(default_factory=dict)
    rejects: dict[str, int] = field(default_factory=dict)  # by reason

    def apply(self, record: Record) -> None:
        match record:
            case Note(counted=True):
                self.count(record)
            case Note(reason=str(reason), second_pass=False):
                add_to(self.rejects, {reason: 1})
            case Manual():
                add_to(self.manual, {record.denomination: record.count})
            case Adjustment():
                add_to(self.adjustments, {record.currency: record.amount})
            case RecountStarted():
                self.merge(voided_by(record), -1)
            case Voided():
                self.merge(Tally(manual=record.manual, adjustments=record.adjustments), -1)

    def count(self, note: Note) -> None:
        if note.authenticity != "genuine":
            self.unauthenticated += 1
        if (denomination := note.denomination) is None:
            self.pieces += 1
            return
        add_to(self.notes, {denomination: 1})
        if note.fitness == "unfit":
            add_to(self.unfit, {denomination: 1})

    def merge(self, other: "Tally", sign: int = 1) -> None:
        """All but the rejects, which nothing takes back."""
        add_to(self.notes, other.notes, sign)
        add_to(self.unfit, other.unfit, sign)
        add_to(self.manual, other.manual, sign)
        add_to(self.adjustments, other.adjustments, sign)
        self.pieces += sign * other.pieces
        self.unauthenticated += sign * other.unauthenticated

    def how_many(self, denomination: Denomination | None) -> int:
        """Of those that were fed. None stands for pieces."""
        return self.notes.get(denomination, 0) if denomination else self.pieces

    def as_counts(self) -> dict[Pieces | Denomination, int]:
        counts: dict[Pieces | Denomination, int] = {**self.notes}  # type: ignore[dict-item]
        if self.pieces:
            counts["pieces"] = self.pieces
        return counts

    def exceeds(self, other: "Tally") -> bool:
        """In any one denomination."""
        theirs = other.by_denomination()
        return self.pieces > other.pieces or any(count > theirs.get(each, 0) for each, count in self.notes.items())

    @property
    def fed(self) -> int:
        return sum(self.notes.values()) + self.pieces

    @property
    def keyed(self) -> int:
        return sum(self.manual.values())

    @property
    def counted(self) -> int:
        return self.fed + self.keyed

    @property
    def rejected(self) -> int:
        return sum(self.rejects.values())

    @property
    def authenticated(self) -> bool:
        return bool(self.notes) and not self.unauthenticated and not self.manual

    def by_denomination(self) -> dict[Denomination, int]:
        counts = dict(self.notes)
        add_to(counts, self.manual)
        return dict(sorted(counts.items()))

    @property
    def totals(self) -> Amounts:
        totals = dict(self.adjustments)
        for currency, amount in worth(self.by_denomination()).items():
            totals[currency] = totals.get(currency, 0) + amount
        return totals

    @property
    def unfit_totals(self) -> Amounts:
        return worth(self.unfit)

    def in_full(self) -> dict[str, Any]:
        """As the status, a batch and a day give it."""
        return {
            **self.summary(),
            "values": self.values(),
            "rejects": dict(self.rejects),
            "adjustments": as_text(self.adjustments),
            "pieces": self.pieces,
            "manual": self.keyed,
            "unfit": {"counted": sum(self.unfit.values()), "totals": as_text(self.unfit_totals)},
        }

    def values(self) -> list[dict[str, Any]]:
        return [
            {"currency": currency, "value": amount_text(value), "count": count, "amount": amount_text(value * count)}
            for (currency, value), count in self.by_denomination().items()
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "counted": self.counted,
            "rejected": self.rejected,
            "totals": as_text(self.totals),
            "authenticated": self.authenticated,
        }


def together(*tallies: Tally) -> Tally:
    total = Tally()
    for tally in tallies:
        total.merge(tally)
    return total


def from_counts(counts: Mapping[Pieces | Denomination, int]) -> Tally:
    return Tally(notes=_valued(counts), pieces=counts.get("pieces", 0))


def voided_by(recount: RecountStarted) -> Tally:
    return Tally(
        notes=_valued(recount.voided),
        pieces=recount.voided.get("pieces", 0),
        unauthenticated=recount.voided_unauthenticated,
        unfit=_valued(recount.voided_unfit),
        manual=dict(recount.voided_manual),
    )


def effect(record: Record) -> Tally:
    """What this record alone adds to its deposit."""
    tally = Tally()
    tally.apply(record)
    return tally
