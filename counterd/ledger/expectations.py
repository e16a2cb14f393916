"""The amounts expected of deposits that are still to come."""

import json
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from counterd.ledger import records
from counterd.money import Amounts, as_text


def reference_key(reference: str) -> str:
    """Two references are the same whatever their letter case and outer spaces."""
    return reference.strip().casefold()


def _read(line: str) -> tuple[str, Amounts]:
    reference, amounts = json.loads(line)
    return reference, {currency: Decimal(amount) for currency, amount in sorted(amounts.items())}


@dataclass
class Expectations:
    """Each is one line of JSON, because a snapshot copies thousands of them between two notes."""

    lines: dict[str, str] = field(default_factory=dict)  # by the reference's key
    taken: dict[str, str] = field(default_factory=dict)  # by the latest deposit to be named, until that is renamed
    taken_by: int = 0

    def of(self, reference: str | None) -> Amounts:
        line = self.lines.get(reference_key(reference or ""))
        return _read(line)[1] if line else {}

    def given_to(self, batch: int) -> Amounts:
        return next((_read(line)[1] for line in self.taken.values() if batch == self.taken_by), {})

    def first(self, number: int) -> list[tuple[str, Amounts]]:
        return [_read(line) for line in islice(self.lines.values(), number)]

    def apply(self, record: records.Record) -> None:
        match record:
            case records.Expecting():
                if not record.added:
                    self.lines, self.taken = {}, {}
                for name, amounts in record.deposits.items():
                    self.lines[reference_key(name)] = json.dumps([name, as_text(amounts)])
            case records.Described():
                self._take(record.batch, reference_key(record.reference or ""))

    def _take(self, batch: int, key: str) -> None:
        if batch == self.taken_by and self.taken:
            if key in self.taken:
                return
            self.lines = self.taken | self.lines  # the name was a mistake, so that deposit is still to come
        self.taken, self.taken_by = {key: self.lines.pop(key)} if key in self.lines else {}, batch
