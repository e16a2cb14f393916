"""Amounts are Decimals inside and decimal strings in major units outside; never floats."""

from collections.abc import Mapping
from decimal import Decimal
from functools import cache

CENT = Decimal("0.01")
USUAL_PLACES = 2
Amounts = dict[str, Decimal]  # by currency


def amount_text(amount: Decimal) -> str:
    """One spelling for each amount: "20" and "0.50", never "20.0" or "2E+1"."""
    if amount == amount.to_integral_value():
        return f"{amount:.0f}"
    return f"{amount:.2f}" if amount == amount.quantize(CENT) else f"{amount.normalize():f}"


def as_text(amounts: Mapping[str, Decimal]) -> dict[str, str]:
    return {currency: amount_text(amount) for currency, amount in sorted(amounts.items())}


@cache
def _iso_4217() -> dict[str, int | None]:
    from iso4217 import Currency  # it parses its table on import, which most commands need not wait for

    return {currency.code: currency.exponent for currency in Currency}


def in_use(currency: str) -> bool:
    return currency in _iso_4217()


def minor_places(currency: str) -> int:
    """The digits of the currency's minor unit: 0 for won, 2 for euros, 3 for dinars."""
    places = _iso_4217().get(currency)
    return USUAL_PLACES if places is None else places


def parse_amount(text: str, currency: str) -> Decimal:
    """Raises ValueError for a part of the minor unit, and for "1.000" where that may mean a thousand."""
    amount, places = Decimal(text), minor_places(currency)
    written_places = len(text.partition(".")[2])
    if written_places > max(places, USUAL_PLACES) or amount != round(amount, places):
        allowed = f"at most {places} digits after the point" if places else "no fractions"
        raise ValueError(f"{text} is not an amount of {currency}, which has {allowed}")
    return amount


def totals_text(totals: Mapping[str, Decimal], sign: str = "-") -> str:
    """For people. With the sign "+", a positive amount shows it."""
    parts = []
    for currency, amount in sorted(totals.items()):
        shown = Decimal(amount_text(amount))
        if amount % 1 and minor_places(currency) > USUAL_PLACES:
            shown = round(amount, minor_places(currency))
        parts.append(f"{shown:{sign if amount else '-'},} {currency}")
    return ", ".join(parts) or "0"


def difference(actual: Mapping[str, Decimal], expected: Mapping[str, Decimal]) -> Amounts:
    return {code: actual.get(code, Decimal(0)) - expected.get(code, 0) for code in sorted({*actual, *expected})}
