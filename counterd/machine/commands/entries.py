"""Commands that enter money by hand, and take back whatever was entered."""

import asyncio
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

from pydantic import BaseModel, Field

from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Record
from counterd.ledger.tally import effect
from counterd.machine.card_advice import named
from counterd.machine.commands.base import (
    ANYONE,
    SUPERVISOR,
    Amount,
    Caller,
    Command,
    Comment,
    Currency,
    Decision,
    SignedAmount,
    amount_of,
    any_currency,
    opening,
    require_steady_deposit,
)
from counterd.machine.commands.services import Services
from counterd.machine.situation import QuestionError, RefusedError, Situation
from counterd.tray.pieces import IN_CIRCULATION, Kind, Piece

MOST_OFFERED = 5
BY_HAND = (
    records.Manual,
    records.Adjustment,
    records.Described,
    records.SerialCorrected,
    records.Review,
    records.Settled,
)


def _require_adding(now: Situation) -> None:
    if now.ledger.setup.mode == "pieces":
        raise RefusedError("a piece count has no value to add to")
    if now.deposit.second_pass is not None:
        raise RefusedError("finish the second pass first: its notes are already counted")


class Manual(Command):
    """Key in notes that the machine keeps refusing. They are not authenticated, and no host is credited."""

    value: Amount
    currency: Currency | None = None
    count: int = Field(1, ge=1, le=1000)
    batch: int | None = Field(None, ge=1)  # among header cards, the deposit whose rejects they are

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        _require_adding(now)
        currency = any_currency(now, self.currency)
        denomination = Denomination(currency, amount_of(self.value, currency))
        keyed = records.Manual(currency=currency, value=denomination.value, count=self.count, authenticity="unchecked")
        if not denomination.value:
            raise RefusedError("no note is worth nothing")
        if denomination not in now.denominations:
            if caller.role != "supervisor":
                raise RefusedError(f"the pack knows no note of {denomination}; only a supervisor may key it in")
            keyed = keyed.model_copy(update={"outside_pack": True})
        if (deposit := self._deposit(now)) is not None:
            return Decision(_adding_to_a_closed_one(deposit, keyed, caller))
        if now.deposit.recount and (of_others := min(now.deposit.recount.others_lack(denomination), self.count)):
            keyed = keyed.model_copy(update={"count": self.count - of_others, "of_others": of_others})
        return Decision([*opening(now), keyed])

    def _deposit(self, now: Situation) -> Deposit | None:
        """None for the open one, or the next."""
        ledger, current = now.ledger, now.deposit
        if self.batch is None and ledger.cards_in_use and not current.recount:
            require_steady_deposit(now)
            if earlier := ledger.with_rejects[-MOST_OFFERED:]:
                answers = (self.answer(f"Of {named(each)}", batch=each.batch) for each in (*earlier, current))
                raise QuestionError("Earlier deposits have rejects out. Whose note is it?", *answers)
        if self.batch is None or (self.batch == current.batch and current.is_open):
            return None
        if self.batch not in ledger.resumable:
            raise RefusedError(f"batch {self.batch} takes no more notes; a supervisor can adjust its total")
        if (deposit := ledger.deposit_of(self.batch)).is_open:
            raise RefusedError(f"wait until the last notes of batch {self.batch} have been counted")
        return deposit


def _adding_to_a_closed_one(deposit: Deposit, keyed: records.Manual, caller: Caller) -> list[Record]:
    if keyed.count > deposit.rejects_out and deposit.rejects_known and caller.role != "supervisor":
        raise RefusedError(f"{named(deposit)} has not that many rejects out; only a supervisor may key in more")
    written = [records.Reopened(batch=deposit.batch, why="entry"), keyed.model_copy(update={"batch": deposit.batch})]
    after = replace(deposit, tally=deepcopy(deposit.tally))
    after.tally.apply(keyed)
    return [*written, after.closing_record(by_card=True)]


class TrayItem(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    currency: Currency
    value: Amount
    kind: Kind
    count: int = Field(1, ge=1, le=1000)


class Tray(Command):
    """Add loose bills and coins that the operator has checked. Like notes keyed in, they are not authenticated."""

    items: list[TrayItem] = Field(min_length=1, max_length=100)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        _require_adding(now)
        require_steady_deposit(now)
        known = {*IN_CIRCULATION, *(Piece(currency, value, "bill") for currency, value in now.denominations)}
        written = opening(now)
        for item in self.items:
            value = amount_of(item.value, item.currency)
            if Piece(item.currency, value, item.kind) not in known:
                raise RefusedError(f"there is no {item.kind} of {item.value} {item.currency}")
            written.append(
                records.Manual(
                    currency=item.currency, value=value, count=item.count, authenticity="unchecked", tray=item.kind
                )
            )
        return Decision(written)


class Adjust(Command):
    """Change a batch's total by an amount, with the reason. By default the latest batch."""

    roles = SUPERVISOR
    amount: SignedAmount
    comment: Comment = Field(min_length=1)
    currency: Currency | None = None
    batch: int | None = Field(None, ge=1, lt=2**62)

    async def prepare(self, now: Situation, services: Services) -> None:
        if self.batch and not await asyncio.to_thread(services.archive.standing, self.batch, "batch_opened"):
            raise RefusedError("there is no such batch")

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        if self.batch is None:
            require_steady_deposit(now)
        if not (batch := self.batch or now.deposit.batch):
            raise RefusedError("there is no such batch")
        currency = self.currency or any_currency(now, None)
        amount = amount_of(self.amount, currency) or Decimal(0)
        return Decision([records.Adjustment(batch=batch, currency=currency, amount=amount, comment=self.comment)])


class Void(Command):
    """Take back a record made by hand: keyed pieces, an adjustment, a description, serial, review or settlement."""

    roles = ANYONE
    record: int = Field(ge=1, lt=2**63)
    comment: Comment = ""
    _entry: Entry[Record] | None = None
    _standing: Sequence[Entry[Record]] = ()  # the batch's records of its kind, made by hand and not void

    async def prepare(self, now: Situation, services: Services) -> None:
        def look_up() -> None:
            archive = services.archive
            if (entry := archive.entry(self.record)) and isinstance(entry.record, BY_HAND):
                standing = archive.standing(entry.record.batch, entry.record.kind)
                self._entry = entry
                self._standing = [each for each in standing if not each.record.restores]

        await asyncio.to_thread(look_up)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        if self._entry is None or self._entry.record.restores:
            raise RefusedError(f"record {self.record} is not one that was entered by hand")
        if self._entry not in self._standing:
            raise RefusedError(f"record {self.record} is void already")
        record = self._entry.record
        _require_right_to_void(record, now, caller)
        added = effect(record)
        voided = records.Voided(
            batch=record.batch,
            about=self.record,
            was=record.kind,
            comment=self.comment,
            manual=added.manual,
            adjustments=added.adjustments,
        )
        return Decision([voided, *self._restoring(record, services)])

    def _restoring(self, record: Record, services: Services) -> list[Record]:
        """A description and a serial are whatever their last record says, so the one before is written again."""
        rest = [entry.record for entry in self._standing if entry.seq != self.record]
        if isinstance(record, records.Described):
            if self._standing[-1].seq != self.record:
                raise RefusedError(f"record {self._standing[-1].seq} has replaced that description; void it first")
            last = rest[-1] if rest else None
            reference, expected = (last.reference, last.expected) if isinstance(last, records.Described) else (None, {})
            return [records.Described(batch=record.batch, reference=reference, expected=expected, restores=True)]
        if isinstance(record, records.SerialCorrected):
            serials = [x.serial for x in rest if isinstance(x, records.SerialCorrected) and x.note == record.note]
            serial = serials[-1] if serials else record.read
            return [
                records.SerialCorrected(
                    batch=record.batch,
                    note=record.note,
                    serial=serial,
                    read=record.read,
                    watched=services.watched(serial),
                    restores=True,
                )
            ]
        return []


def _require_right_to_void(record: Record, now: Situation, caller: Caller) -> None:
    latest = record.batch == now.deposit.batch
    if isinstance(record, records.Settled) and (record.credits or not latest):
        raise RefusedError("a settlement can be voided only in the latest batch, and if it sent no credits")
    if isinstance(record, records.Described) and not (latest and now.deposit.is_open):
        raise RefusedError("a closed deposit keeps its description")
    if isinstance(record, records.Review):
        if caller.role == "operator":
            raise RefusedError("that needs the role supervisor or auditor")
    elif isinstance(record, records.Adjustment | records.Settled) or not (latest and now.deposit.is_open):
        if caller.role != "supervisor":
            raise RefusedError("that needs the role supervisor")
    elif caller.role == "auditor":
        raise RefusedError("that needs the role operator or supervisor")
