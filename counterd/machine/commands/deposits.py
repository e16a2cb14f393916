"""Commands that begin, describe and end a deposit."""

from pydantic import Field

from counterd.ledger import records
from counterd.ledger.deposit import Deposit
from counterd.ledger.expectations import reference_key
from counterd.machine.advice import counted_as
from counterd.machine.commands.base import (
    AmountOrBlank,
    Caller,
    Command,
    Currency,
    Decision,
    Text,
    amount_of,
    any_currency,
    opening,
    require_lifted,
    require_no_recount,
    require_open,
    require_still,
)
from counterd.machine.commands.services import Services
from counterd.machine.situation import QuestionError, RefusedError, Situation
from counterd.money import Amounts, totals_text

MOST_CURRENCIES = 50


class Open(Command):
    """Open a batch, or describe the open one, with a reference and the amount expected in each currency."""

    reference: Text | None = None
    expected: AmountOrBlank | None = None
    currency: Currency | None = None
    amounts: dict[Currency, AmountOrBlank] = Field({}, max_length=MOST_CURRENCIES)
    rename: bool = False
    close: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        deposit, written = now.deposit if now.deposit.is_open else Deposit(), opening(now)
        if self.rename and self.close:
            raise RefusedError("give rename or close, not both")
        if self.close and deposit.is_open:
            require_no_recount(now)
            require_lifted(now)
            deposit, written = Deposit(), [*closing(now), records.BatchOpened(batch=now.ledger.next_batch)]
        reference = deposit.reference if self.reference is None else self.reference or None
        if reference != deposit.reference and deposit.reference and _holds_money(deposit) and not self.rename:
            off = {currency: amount for currency, amount in deposit.difference.items() if amount}
            differs = f", which is {totals_text(off, '+')} from what was expected" if off else ""
            raise QuestionError(
                f"Deposit {deposit.reference} holds {counted_as(deposit.tally)}{differs}. Is this another customer?",
                self.answer("Correct its name", rename=True),
                self.answer("Close it and begin another", close=True),
            )
        expected = self._expected(now, _expected_of(reference, deposit, now))
        if (reference, expected) != (deposit.reference, deposit.expected):
            written.append(records.Described(reference=reference, expected=expected))
        return Decision(written, feed="stop" if self.close else None)

    def _expected(self, now: Situation, before: Amounts) -> Amounts:
        named = {any_currency(now, currency): amount for currency, amount in self.amounts.items()}
        if self.expected is not None:
            named[any_currency(now, self.currency)] = self.expected
        expected = {currency: amount for currency, amount in before.items() if currency not in named}
        expected |= {currency: amount_of(amount, currency) for currency, amount in named.items() if amount}
        return dict(sorted(expected.items()))


def _expected_of(reference: str | None, deposit: Deposit, now: Situation) -> Amounts:
    """What came from the list goes with the name that it was listed under."""
    expecting = now.ledger.expecting
    if listed := expecting.of(reference):
        return listed
    renamed = reference_key(reference or "") != reference_key(deposit.reference or "")
    return {} if renamed and deposit.expected == expecting.given_to(deposit.batch) else deposit.expected


def _holds_money(deposit: Deposit) -> bool:
    return deposit.fed or bool(deposit.tally.counted or deposit.tally.totals)


class Close(Command):
    """Close the batch. While a recount is due it must be forced, and the batch then waits for a supervisor."""

    force: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        deposit = now.deposit
        if deposit.is_open and deposit.in_doubt and not deposit.recount and not self.force:
            raise QuestionError(
                f"A recount of {' and '.join(deposit.in_doubt)} is due. Without it, the batch waits for a supervisor.",
                self.answer("Close it in doubt", force=True),
            )
        if caller.port != "command_line":
            require_lifted(now)
        elif not self.force and _awaits_hands(now):  # a shutdown leaves it open for the next start
            return Decision(feed="stop")
        return Decision(closing(now), feed="stop")


def _awaits_hands(now: Situation) -> bool:
    return now.transport.single_pocket and (bool(now.ledger.to_lift) or "interrupted" in now.ledger.faults)


def closing(now: Situation) -> list[records.Record]:
    require_still(now)
    require_open(now)
    deposit = now.deposit
    if deposit.recount:
        raise RefusedError("finish the recount first")
    if deposit.fed and now.hopper_loaded:
        return [records.Marked(cause="hopper_left"), deposit.closing_record()]
    return [deposit.closing_record()]
