"""Commands that begin, describe and end a deposit."""

from pydantic import Field

from counterd.ledger import records
from counterd.ledger.deposit import Deposit
from counterd.ledger.expectations import reference_key
from counterd.machine.advice import counted_as
from counterd.machine.card_advice import named, resuming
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
    require_steady_deposit,
    require_still,
)
from counterd.machine.commands.services import Services
from counterd.machine.faults import NOTES_LEFT_IN_PATH
from counterd.machine.handover import at_a_card, going_back, rejects_in_hand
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
        if now.ledger.stack.stop:
            return Decision(self._naming_a_card(now))
        require_steady_deposit(now)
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

    def _naming_a_card(self, now: Situation) -> list[records.Record]:
        """The reference is that of the notes that were put back, and never a new name for the deposit before them."""
        ledger, deposit = now.ledger, now.deposit
        _require_free_to_turn(now)
        if not self.reference or self.rename:
            raise RefusedError("first give the reference of the notes that were put back, or do as the advice says")
        if ledger.stack.batch_of(self.reference) == deposit.batch == ledger.stack.batches[-1] and not self.close:
            raise QuestionError(
                f"{named(deposit)} is the deposit that was being counted. Are the next notes part of it?",
                resuming("Yes, add them to it", deposit),
                self.answer("No, they are a new deposit", close=True),
            )
        written = at_a_card(ledger, self.reference, now.seen_holding, typed=True, anew=self.close)
        if self.expected is not None or self.amounts:
            if not isinstance(named_as := written[-1], records.Described):
                raise RefusedError("that deposit has been described already; give only its reference")
            written[-1] = named_as.model_copy(update={"expected": self._expected(now, named_as.expected)})
        return [*_claiming(now, None), *written]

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


class Resume(Command):
    """Go on with a deposit of the present stack of header cards: the next notes without a card are its own."""

    batch: int = Field(ge=1)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        ledger, stop = now.ledger, now.ledger.stack.stop
        _require_free_to_turn(now)
        if self.batch not in ledger.resumable:
            raise RefusedError(f"batch {self.batch} is neither open nor part of the present stack of header cards")
        written = _claiming(now, self.batch)
        if stop and stop.why in ("misfeed", "unreadable_card") and self.batch == now.deposit.batch:
            return Decision(written)
        deposit = ledger.deposit_of(self.batch)
        # The deposit that was being fed has had no card, so what comes is no rejects of its own.
        goes_on = deposit.batch in ledger.stack.batches[-1:] and not ledger.stack.finished
        returning = 0 if goes_on else rejects_in_hand(ledger, deposit, now.seen_holding)
        any_number = stop is not None and stop.why == "too_many" and stop.batch == self.batch
        return Decision([*written, *going_back(ledger, self.batch, "operator", returning, any_number=any_number)])


def _require_free_to_turn(now: Situation) -> None:
    require_still(now)
    require_lifted(now)
    require_no_recount(now)
    if now.deposit.second_pass is not None:
        raise RefusedError("finish the second pass first")
    if now.ledger.faults.keys() & set(NOTES_LEFT_IN_PATH):
        raise RefusedError("first take the notes out of the path, and clear the fault")


def _claiming(now: Situation, batch: int | None) -> list[records.Record]:
    """If the notes that were too many are another deposit's, those just before them may be so too."""
    if (stop := now.ledger.stack.stop) is None:
        return []
    transport, deposit = now.transport, now.deposit
    claimed = records.Claimed(pocket=transport.fallback, pieces=0 if transport.single_pocket else stop.pieces)
    if (
        stop.why == "too_many"
        and batch != stop.batch == deposit.batch
        and now.ledger.rejects_only
        and deposit.counted_since
    ):
        return [claimed, records.Marked(cause="card_order")]
    return [claimed]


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
        if now.ledger.stack.stop and not (self.force or now.moving):
            raise QuestionError(
                "Notes have to go back in the hopper, and may be this deposit's. Do what the advice says first.",
                self.answer("Close without them", force=True),
            )
        return Decision(closing(now), feed="stop")


def _awaits_hands(now: Situation) -> bool:
    if now.ledger.stack.stop:
        return True
    return now.transport.single_pocket and (bool(now.ledger.to_lift) or "interrupted" in now.ledger.faults)


def closing(now: Situation) -> list[records.Record]:
    require_still(now)
    require_open(now)
    deposit = now.deposit
    if deposit.recount:
        raise RefusedError("finish the recount first")
    written: list[records.Record] = [each.closing_record(by_card=True) for each in now.ledger.ending]
    if deposit.fed and now.hopper_loaded:
        written.append(records.Marked(cause="hopper_left"))
    if now.ledger.stack.due or (now.ledger.stack.stop and not deposit.in_doubt):
        written.append(records.Marked(cause="card_order"))
    if left := sum(now.ledger.load(name).to_feed_again(deposit.batch) for name in now.transport.rejects):
        return [*written, deposit.closing_record(rejects_left=left)]
    return [*written, deposit.closing_record()]
