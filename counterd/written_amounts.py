"""Amounts of money as spreadsheets and people write them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from counterd.money import in_use, minor_places

SIGNS = {
    "€": ("EUR",),
    "EURO": ("EUR",),
    "EUROS": ("EUR",),
    "£": ("GBP",),
    "₩": ("KRW",),
    "원": ("KRW",),
    "₹": ("INR",),
    "FR.": ("CHF",),
    "US$": ("USD",),
    "MX$": ("MXN",),
    "R$": ("BRL",),
    "¥": ("CNY", "JPY"),
    "$": ("USD", "MXN", "CAD", "AUD", "NZD", "SGD", "HKD", "ARS", "CLP", "COP"),
}
MOST_DIGITS = 15
_PARTS = re.compile(r"([^0-9.,]*|[A-Za-z]+\. ?)([0-9.,](?:[0-9.,' ]*[0-9])?)([.,][-\u2013\u2014]{1,2})?([^0-9]*)")
_IN_THOUSANDS = r"[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+|[1-9][0-9]?({mark}[0-9]{{2}})+{mark}[0-9]{{3}}"  # or in lakhs


def currencies_named(text: str) -> Sequence[str]:
    """Those that a code or a sign may stand for."""
    name = unicodedata.normalize("NFKC", text).strip().upper()
    return SIGNS.get(name) or ([name] if in_use(name) else [])


def one_currency(hints: Iterable[Sequence[str]], usual: Collection[str]) -> str:
    """The one that fits every hint. Where that leaves a choice, it must be the only one among the `usual`."""
    given = [set(hint) for hint in hints if hint]
    fitting = set.intersection(*given) if given else set(usual)
    if given and not fitting:
        raise ValueError("the row names two currencies")
    if len(fitting) != 1:
        fitting &= set(usual)
    if len(fitting) != 1:
        raise ValueError("its currency is not clear; add a column named currency, with a code such as EUR")
    return fitting.pop()


@dataclass(frozen=True)
class WrittenAmount:
    cell: str
    currencies: Sequence[str]  # that its code or sign may stand for
    readings: dict[str, Decimal]  # by the decimal mark that each assumes

    @classmethod
    def of(cls, cell: str) -> "WrittenAmount":
        parts = _PARTS.fullmatch(unicodedata.normalize("NFKC", cell[:100]).replace("\u2019", "'"))
        around = f"{parts[1]} {parts[4]}".strip() if parts else ""
        if parts and re.search(r"[-\u2212\u2013]|\(.*\)", around):
            raise ValueError(f"the amount {cell!r} is negative")
        readings = {mark: x for mark in ".," if parts and (x := _reading(parts[2], mark)) is not None}
        named = [set(currencies_named(word)) for word in around.lstrip("+").split()]
        currencies = sorted(set.intersection(*named)) if named else []
        if not readings or (named and not currencies):
            raise ValueError(f"{cell[:100]!r} is not an amount; write it like 1500.50")
        return cls(cell, currencies, readings)

    @property
    def decimal_mark(self) -> str | None:
        """If only one makes sense of it."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None

    def amount(self, currency: str, usual_mark: str | None) -> Decimal:
        """`usual_mark` is the decimal mark of the rest of the table, if that shows one."""
        amount, places = max(self.readings.values()), minor_places(currency)
        if (small := min(self.readings.values())) != amount and places:  # one mark, before three digits
            if usual_mark is None or (self.readings[usual_mark] == small and places < 3):
                raise ValueError(f"{self.cell!r} may mean {amount} or {small.normalize():f}; write the one meant")
            amount = self.readings[usual_mark]
        if amount != round(amount, places):
            allowed = f"at most {places} decimal places" if places else "no fractions"
            raise ValueError(f"{self.cell!r} is not an amount of {currency}, which has {allowed}")
        return amount


def _reading(number: str, decimal_mark: str) -> Decimal | None:
    whole, _, fraction = number.partition(decimal_mark)
    grouped = any(re.fullmatch(_IN_THOUSANDS.format(mark=re.escape(mark)), whole) for mark in ".,' ")
    digits = re.sub("[^0-9]", "", whole)
    if not (grouped or digits == whole) or not re.fullmatch("[0-9]{0,12}", fraction):
        return None
    if len(digits) > MOST_DIGITS or not digits + fraction:
        return None
    return Decimal(f"{digits or 0}.{fraction}")
