"""What can lie on the tray."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from counterd.money import amount_text

Kind = Literal["bill", "coin"]
KINDS: tuple[Kind, ...] = ("bill", "coin")


@dataclass(frozen=True, order=True)
class Piece:
    currency: str
    value: Decimal
    kind: Kind

    @classmethod
    def named(cls, name: str) -> "Piece":
        match = re.fullmatch(r"([a-z]{3})-([0-9]{1,15}(?:\.[0-9]{1,3})?)-(bill|coin)", name.strip().lower())
        if not match or not Decimal(match[2]):
            raise ValueError(f"{name!r} is not named like EUR-0.50-coin or USD-20-bill")
        return cls(match[1].upper(), Decimal(match[2]), "bill" if match[3] == "bill" else "coin")

    @property
    def name(self) -> str:
        return f"{self.currency}-{amount_text(self.value)}-{self.kind}"


def _coins(currency: str, diameters_mm: dict[str, tuple[float, ...]]) -> dict[Piece, tuple[float, ...]]:
    return {Piece(currency, Decimal(value), "coin"): sizes for value, sizes in diameters_mm.items()}


_EURO_MM = {
    "0.01": 16.25,
    "0.02": 18.75,
    "0.05": 21.25,
    "0.10": 19.75,
    "0.20": 22.25,
    "0.50": 24.25,
    "1": 23.25,
    "2": 25.75,
}
DIAMETERS_MM = (
    _coins("EUR", {value: (size,) for value, size in _EURO_MM.items()})
    | _coins("JOD", {"0.01": (25,), "0.05": (26,), "0.10": (28,), "0.25": (26.5,), "0.50": (29,)})
    | _coins("KRW", {"10": (18, 22.86), "50": (21.6,), "100": (24,), "500": (26.5,)})  # 10 won shrank in 2006
    | _coins(
        "USD", {"0.01": (19.05,), "0.05": (21.21,), "0.10": (17.91,), "0.25": (24.26,), "0.50": (30.61,), "1": (26.5,)}
    )
)
_BILLS = {
    "EUR": (5, 10, 20, 50, 100, 200, 500),
    "JOD": (1, 5, 10, 20, 50),
    "KRW": (1000, 5000, 10000, 50000),
    "USD": (1, 2, 5, 10, 20, 50, 100),
}
# What an operator may enter. It has a few coins that the shipped models never saw.
IN_CIRCULATION = sorted(
    [*DIAMETERS_MM, *(Piece(code, Decimal(value), "bill") for code, values in _BILLS.items() for value in values)]
)


def add_up(pieces: Iterable[Piece]) -> dict[str, Decimal]:
    totals: dict[str, Decimal] = {}
    for piece in sorted(pieces):
        totals[piece.currency] = totals.get(piece.currency, 0) + piece.value
    return totals
