"""Amounts are Decimals inside and decimal strings in major units outside; never floats."""

from collections.abc import Mapping
from decimal import Decimal

CENT = Decimal("0.01")


def amount_text(amount: Decimal) -> str:
    """One spelling for each amount: "20" and "0.50", never "20.0" or "2E+1"."""
    if amount == amount.to_integral_value():
        return f"{amount:.0f}"
    return f"{amount:.2f}" if amount == amount.quantize(CENT) else f"{amount.normalize():f}"


def totals_text(totals: Mapping[str, Decimal]) -> str:
    return ", ".join(f"{Decimal(amount_text(amount)):,} {code}" for code, amount in sorted(totals.items())) or "0"
