"""Commands that choose how notes are counted. `setup` changes any of it at once, and the others one part each."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from math import gcd

from pydantic import Field

from counterd.ledger import ledger, records
from counterd.ledger.denomination import Denomination
from counterd.machine.commands.base import (
    Amount,
    AmountOrBlank,
    Caller,
    Command,
    Currency,
    CurrencyOrBlank,
    Decision,
    Text,
    amount_of,
    currency_among,
    require_still,
)
from counterd.machine.commands.services import Services
from counterd.machine.situation import RefusedError, Situation
from counterd.verdict.jury import Jury

FINEST = Decimal("0.0001")  # of any currency's minor unit


class Setup(Command):
    """Change any of the mode, the batch stop, adding and the pack together: all of them, or none if one is refused."""

    mode: records.Mode | None = None
    value: AmountOrBlank | None = None
    value_currency: Currency | None = None
    currency: CurrencyOrBlank | None = None
    stop_notes: int | None = Field(None, ge=0, le=100_000)
    stop_amount: AmountOrBlank | None = None
    stop_currency: Currency | None = None
    add: bool | None = None
    pack: Text | None = None
    _jury: Jury | None = None

    async def prepare(self, now: Situation, services: Services) -> None:
        if self.pack is not None:
            _require_between_batches(now)
            self._jury = await services.read_packs(self.pack)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        before, pack = now.ledger.setup, self._jury.packs if self._jury else None
        denominations = pack.denominations if pack else now.denominations
        after = self._with_stop(self._with_mode(fitted(before, denominations), denominations), denominations)
        if self.add is not None:
            after = replace(after, add=self.add)
        changes = before.changes_to(after)
        if changes and changes.model_fields_set != {"add"}:
            require_still(now)
            _check(now, after, denominations)
        if after.mode == "fitness" and (changes or pack) and (objection := services.fitness_objection(self._jury)):
            raise RefusedError(objection)
        written = [records.Setting(changes=changes)] if changes else []
        if self._jury is None or pack is None:
            return Decision(written)
        _require_between_batches(now)
        loaded = records.PackLoaded(name=pack.name, files={"pack": pack.sha256})
        return Decision([loaded, *written], [pack.content], then=partial(services.use_packs, self._jury))

    def _with_mode(self, setup: ledger.Setup, denominations: Sequence[Denomination]) -> ledger.Setup:
        if self.mode:
            setup = replace(setup, mode=self.mode, value=setup.value if self.mode == "single" else None)
        if self.currency is not None:
            setup = replace(setup, currency=currency_among(denominations, self.currency) if self.currency else None)
        if not self.value:
            return setup if self.value is None else replace(setup, value=None)
        if setup.mode != "single":
            raise RefusedError("only single mode takes a value")
        currency = currency_among(denominations, self.value_currency or setup.currency)
        value = Denomination(currency, amount_of(self.value, currency))
        if value not in denominations:
            raise RefusedError(f"the pack knows no note of {value}")
        return replace(setup, value=value, currency=setup.currency and currency)

    def _with_stop(self, setup: ledger.Setup, denominations: Sequence[Denomination]) -> ledger.Setup:
        if self.stop_notes and self.stop_amount:
            raise RefusedError("give notes or an amount, not both")
        if self.stop_amount:
            counting = setup.currency or (setup.value and setup.value.currency)
            currency = currency_among(denominations, self.stop_currency or counting)
            amount = amount_of(self.stop_amount, currency)
            return replace(setup, stop_notes=None, stop_amount=amount, stop_currency=currency)
        if self.stop_notes or self.stop_amount == "":
            setup = replace(setup, stop_amount=None, stop_currency=None)
        return setup if self.stop_notes is None else replace(setup, stop_notes=self.stop_notes or None)


def fitted(setup: ledger.Setup, denominations: Sequence[Denomination]) -> ledger.Setup:
    """Without whatever names money that the pack does not have."""
    currencies = [denomination.currency for denomination in denominations]
    if setup.value not in denominations:
        setup = replace(setup, value=None)
    if setup.currency not in currencies:
        setup = replace(setup, currency=None)
    if setup.stop_amount and setup.stop_currency is None:  # a stop that was stored without its currency
        setup = replace(setup, stop_currency=setup.currency or currencies[0])
    if setup.stop_currency not in currencies:
        setup = replace(setup, stop_amount=None, stop_currency=None)
    return setup


def _require_between_batches(now: Situation) -> None:
    require_still(now)
    if now.deposit.is_open:
        raise RefusedError("close the batch first")


def _check(now: Situation, setup: ledger.Setup, denominations: Sequence[Denomination]) -> None:
    deposit, pieces = now.deposit, setup.mode == "pieces"
    holds_a_count = deposit.is_open and (deposit.tally.counted or deposit.in_recount)
    if holds_a_count and pieces != (now.ledger.setup.mode == "pieces"):
        raise RefusedError("close the batch first: a piece count and a value count do not add up")
    if pieces and (now.host or setup.stop_amount is not None):
        raise RefusedError("a piece count has no value to credit or to stop at")
    if setup.stop_amount is not None:
        stacked = [setup.value] if setup.value else [x for x in denominations if setup.currency in (None, x.currency)]
        step = gcd(*(int(value / FINEST) for currency, value in stacked if currency == setup.stop_currency))
        if not step or not setup.stop_amount or setup.stop_amount / FINEST % step:
            raise RefusedError(f"no notes counted in this mode add up to {setup.stop_amount} {setup.stop_currency}")


class Mode(Command):
    """Choose how notes are counted and sorted. In single mode, a value; without one the first note chooses."""

    name: records.Mode
    value: Amount | None = None
    currency: CurrencyOrBlank | None = None

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        if self.value:  # the currency is then only the value's, and goes with it
            setup = Setup(mode=self.name, value=self.value, value_currency=self.currency or None)
        else:
            setup = Setup(mode=self.name, value="", currency=self.currency)
        return setup.decide(now, caller, services)


class Limit(Command):
    """Batch stop: pause at this many notes in the stackers, or this amount of one currency. With neither, none."""

    notes: int | None = Field(None, ge=1, le=100_000)
    amount: Amount | None = None
    currency: Currency | None = None

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        setup = Setup(stop_notes=self.notes or 0, stop_amount=self.amount or "", stop_currency=self.currency)
        return setup.decide(now, caller, services)


class Add(Command):
    """On, runs add up in one batch. Off, a start with empty stackers ends a batch that has no reference."""

    on: bool

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        return Setup(add=self.on).decide(now, caller, services)


class Pack(Command):
    """Choose the currency: a shipped pack, or one in the state's packs folder. Only between batches."""

    name: Text
    _setup: Setup

    async def prepare(self, now: Situation, services: Services) -> None:
        self._setup = Setup(pack=self.name)
        await self._setup.prepare(now, services)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        return self._setup.decide(now, caller, services)
