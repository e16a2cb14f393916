"""The command that says what is expected of deposits that are still to come."""

from itertools import islice

from pydantic import Field

from counterd.ledger import records
from counterd.ledger.expectations import Expectations, reference_key
from counterd.machine.commands.base import (
    Amount,
    Caller,
    Command,
    Currency,
    Decision,
    Text,
    amount_of,
    any_currency,
)
from counterd.machine.commands.services import Services
from counterd.machine.situation import RefusedError, Situation
from counterd.money import Amounts, as_text

MOST_EXPECTED = 5000
MOST_AT_ONCE = 200  # so that no verdict waits for a long list


class Expect(Command):
    """Add to the amounts expected by reference, or with `clear` begin afresh. Alone, it lists them from `skip` on."""

    reference: Text | None = None
    amount: Amount | None = None
    currency: Currency | None = None
    deposits: dict[Text, dict[Currency, Amount]] = Field({}, max_length=MOST_AT_ONCE)
    clear: bool = False
    skip: int = Field(0, ge=0, le=MOST_EXPECTED)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        given, expecting = self._given(now), now.ledger.expecting
        if not (given or self.clear):
            page = Expectations(dict(islice(expecting.lines.items(), self.skip, None))).first(MOST_AT_ONCE)
            listed = [{"reference": reference, "expected": as_text(amounts)} for reference, amounts in page]
            return Decision(reply={"deposits": len(expecting.lines), "next": listed})
        keys = set(map(reference_key, given))
        if len(keys) < len(given):
            raise RefusedError("two of the references differ only in their letter case")
        if not self.clear and len(expecting.lines) + sum(key not in expecting.lines for key in keys) > MOST_EXPECTED:
            raise RefusedError(f"at most {MOST_EXPECTED:,} deposits can be expected at a time")
        return Decision([records.Expecting(batch=0, deposits=given, added=not self.clear)])

    def _given(self, now: Situation) -> dict[str, Amounts]:
        given = {reference: _amounts(now, reference, amounts) for reference, amounts in self.deposits.items()}
        if self.reference is None and self.amount is None and self.currency is None:
            return given
        if self.reference is None or self.amount is None:
            raise RefusedError("give both a reference and its amount")
        # One command names one currency, so it keeps what is expected in the others.
        earlier = {} if self.clear else now.ledger.expecting.of(self.reference)
        named = _amounts(now, self.reference, {any_currency(now, self.currency): self.amount})
        return given | {self.reference: earlier | named}


def _amounts(now: Situation, reference: str, written: dict[str, str]) -> Amounts:
    if not (reference and written):
        raise RefusedError("each deposit needs a reference and an amount")
    return {any_currency(now, currency): amount_of(amount, currency) for currency, amount in written.items()}
