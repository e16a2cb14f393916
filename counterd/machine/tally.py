"""A count of notes, by value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from counterd.money import amount_text

PIECES = "pieces"  # in place of a value, for notes counted without being recognised


def money_of(body: Mapping[str, Any]) -> str:
    return f"{body['value']} {body['currency']}" if body["value"] else PIECES


def as_text(amounts: Mapping[str, Decimal]) -> dict[str, str]:
    return {currency: amount_text(amount) for currency, amount in sorted(amounts.items())}


def _add(counts: dict[str, Any], key: str, amount: Any) -> None:
    counts[key] = counts.get(key, 0) + amount
    if not counts[key]:
        del counts[key]


@dataclass
class Tally:
    notes: dict[str, int] = field(default_factory=dict)  # counted by the machine, keyed like "20 USD"
    unauthenticated: int = 0  # how many of those
    rejects: dict[str, int] = field(default_factory=dict)  # by reason
    manual: dict[str, int] = field(default_factory=dict)
    adjustments: dict[str, Decimal] = field(default_factory=dict)  # by currency
    unfit: dict[str, int] = field(default_factory=dict)  # how many of `notes`

    def apply(self, kind: str, body: Mapping[str, Any]) -> None:
        """These four kinds of record are the only ones that change a total."""
        if kind == "note" and body["counted"]:
            _add(self.notes, money_of(body), 1)
            self.unauthenticated += body["authenticity"] != "genuine"
            _add(self.unfit, money_of(body), body.get("fitness") == "unfit")
        elif kind == "note":
            _add(self.rejects, body["reason"], 1)
        elif kind == "manual":
            _add(self.manual, money_of(body), body["count"])
        elif kind == "adjustment":
            _add(self.adjustments, body["currency"], Decimal(body["amount"]))
        elif kind == "recount_started":
            self.merge(voided_by(body), -1)

    def merge(self, other: "Tally", sign: int = 1) -> None:
        """The machine's own count only."""
        for money, count in other.notes.items():
            _add(self.notes, money, sign * count)
        for money, count in other.unfit.items():
            _add(self.unfit, money, sign * count)
        self.unauthenticated += sign * other.unauthenticated

    @property
    def counted(self) -> int:
        return sum(self.notes.values()) + sum(self.manual.values())

    @property
    def rejected(self) -> int:
        return sum(self.rejects.values())

    @property
    def authenticated(self) -> bool:
        return bool(self.notes) and not self.unauthenticated and not self.manual

    def by_value(self) -> list[tuple[str, Decimal, int]]:
        rows = []
        for money in {*self.notes, *self.manual} - {PIECES}:
            value, currency = money.split()
            rows.append((currency, Decimal(value), self.notes.get(money, 0) + self.manual.get(money, 0)))
        return sorted(rows)

    @property
    def totals(self) -> dict[str, Decimal]:
        totals = dict(self.adjustments)
        for currency, value, count in self.by_value():
            totals[currency] = totals.get(currency, 0) + value * count
        return totals

    @property
    def unfit_totals(self) -> dict[str, Decimal]:
        return Tally(self.unfit).totals

    def summary(self) -> dict[str, Any]:
        return {
            "counted": self.counted,
            "rejected": self.rejected,
            "totals": as_text(self.totals),
            "authenticated": self.authenticated,
        }


def voided_by(recount: Mapping[str, Any]) -> Tally:
    return Tally(recount["voided"], recount["voided_unauthenticated"], unfit=recount.get("voided_unfit", {}))


def difference(actual: Mapping[str, Decimal], expected: Mapping[str, Decimal]) -> dict[str, Decimal]:
    return {code: actual.get(code, Decimal(0)) - expected.get(code, 0) for code in {*actual, *expected}}
