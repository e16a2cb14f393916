"""Totals, as a fold over records."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from counterd.machine.records import Entry, Record
from counterd.money import amount_text


@dataclass
class Tally:
    notes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by currency and value
    rejects: Counter[str] = field(default_factory=Counter)  # by reason
    unauthenticated: int = 0

    def add(self, note: dict[str, Any]) -> None:
        if note["counted"]:
            self.notes[note["currency"], note["value"]] += 1
            self.unauthenticated += note["authenticity"] != "genuine"
        else:
            self.rejects[note["reason"]] += 1

    @property
    def totals(self) -> dict[str, Decimal]:
        totals: dict[str, Decimal] = {}
        for (currency, value), count in sorted(self.notes.items()):
            totals[currency] = totals.get(currency, 0) + Decimal(value) * count
        return totals

    def by_value(self) -> list[tuple[str, Decimal, int]]:
        return sorted((currency, Decimal(value), count) for (currency, value), count in self.notes.items())

    def summary(self) -> dict[str, Any]:
        return {
            "counted": self.notes.total(),
            "rejected": self.rejects.total(),
            "totals": {currency: amount_text(amount) for currency, amount in self.totals.items()},
            "authenticated": self.notes.total() > 0 and not self.unauthenticated,
        }


@dataclass
class Books:
    batch: int = 0
    batch_open: bool = False
    feeding: bool = False
    tally: Tally = field(default_factory=Tally)
    in_doubt: set[str] = field(default_factory=set)  # stackers whose contents may differ from their count

    def apply(self, record: Record | Entry) -> None:
        body = record.body
        match record.kind:
            case "note":
                self.tally.add(body)
            case "feed_started" | "feed_stopped":
                self.feeding = record.kind == "feed_started"
            case "fault":
                self.in_doubt |= set(body["recount"])
            case "batch_opened":
                self.batch, self.batch_open, self.tally, self.in_doubt = body["batch"], True, Tally(), set()
            case "batch_closed":
                self.batch_open = False
