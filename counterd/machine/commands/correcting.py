"""Commands that put a count or a record right."""

import asyncio
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from counterd.machine.commands.base import (
    SUPERVISOR,
    Amount,
    Command,
    Comment,
    Currency,
    Reply,
    SignedAmount,
    Text,
    currency_in_pack,
    money_in_pack,
)
from counterd.machine.controller import Controller, RefusedError
from counterd.machine.records import Entry
from counterd.machine.tally import PIECES, Tally, as_text, difference, money_of
from counterd.money import amount_text
from counterd.tray.pieces import Kind, Piece
from counterd.verdict.serials.layout import CHARACTERS, UNSURE, tidy

if TYPE_CHECKING:
    from counterd.machine.desk import Desk


class Recount(Command):
    """Void the count of the doubted stackers, or of the whole batch; then empty every stacker, and feed those notes."""

    scope: Literal["doubted", "batch"] | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        books, stackers = controller.books, controller.transport.stackers
        controller.require_idle()
        controller.require_batch()
        scope = self.scope or ("doubted" if books.in_doubt or books.recount else "batch")
        if scope == "batch":
            voided = books.tally
        elif books.recount:
            voided = books.recount.after
        elif books.in_doubt:
            voided = books.doubted_count()
        else:
            raise RefusedError("no stacker is in doubt")
        controller.stop()
        controller.write(
            "recount_started",
            scope=scope,
            pockets=stackers,
            voided=dict(voided.notes),
            voided_unauthenticated=voided.unauthenticated,
            voided_unfit=dict(voided.unfit),
        )


class Recounted(Command):
    """End the recount, once every one of its notes, rejects included, has been through."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.require_idle()
        if (recount := controller.books.recount) is None:
            raise RefusedError("no recount is under way")
        if controller.books.in_doubt:
            raise RefusedError("the recount is itself in doubt; begin it again")
        controller.stop()

        def figures(tally: Tally) -> Reply:
            return {"counted": tally.counted, "totals": as_text(tally.totals)}

        more = as_text(difference(recount.after.totals, recount.before.totals))
        controller.write(
            "recount_finished", before=figures(recount.before), after=figures(recount.after), difference=more
        )


class Settle(Command):
    """Record what was done about the difference that a recount found."""

    roles = SUPERVISOR
    comment: Comment = Field(min_length=1)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if not controller.books.unsettled:
            raise RefusedError("there is no difference to settle")
        controller.write("settled", difference=as_text(controller.books.unsettled), comment=self.comment)


def _require_values(controller: Controller) -> None:
    if controller.books.setup.mode == PIECES:
        raise RefusedError("a piece count has no value to add to")


class Manual(Command):
    """Key in notes that the machine keeps refusing. They are not authenticated, and no host is credited."""

    value: Amount
    currency: Currency | None = None
    count: int = Field(1, ge=1, le=1000)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        _require_values(controller)
        value, currency = money_in_pack(desk, self.value, self.currency).split()
        controller.open_batch()
        controller.write("manual", currency=currency, value=value, count=self.count, authenticity="unchecked")


class TrayItem(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    currency: Currency
    value: Amount
    kind: Kind
    count: int = Field(1, ge=1, le=1000)


class Tray(Command):
    """Add loose bills and coins that the operator has checked. Like notes keyed in, they are not authenticated."""

    items: list[TrayItem] = Field(min_length=1, max_length=100)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        _require_values(controller)
        for item in self.items:
            if Piece(item.currency, Decimal(item.value), item.kind) not in desk.pieces():
                raise RefusedError(f"there is no {item.kind} of {item.value} {item.currency}")
        controller.open_batch()
        for item in self.items:
            money: Reply = {"currency": item.currency, "value": amount_text(Decimal(item.value)), "count": item.count}
            controller.write("manual", **money, authenticity="unchecked", tray=item.kind)


class Adjust(Command):
    """Change a batch's total by an amount, with the reason. By default the latest batch."""

    roles = SUPERVISOR
    amount: SignedAmount
    comment: Comment = Field(min_length=1)
    currency: Currency | None = None
    batch: int | None = Field(None, ge=1)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        batch = self.batch or controller.books.batch
        if not 0 < batch <= controller.books.batch:
            raise RefusedError("there is no such batch")
        currency, amount = self.currency or currency_in_pack(desk, None), amount_text(Decimal(self.amount))
        controller.write("adjustment", batch=batch, currency=currency, amount=amount, comment=self.comment)


class Review(Command):
    """Give a person's finding on a rejected note. It changes no total."""

    roles = ("supervisor", "auditor")
    record: int = Field(ge=1, lt=2**63)
    outcome: Literal["confirmed", "overturned", "handed_in"]
    comment: Comment = ""
    _note: Entry | None = None

    async def prepare(self, desk: "Desk") -> None:
        self._note = await asyncio.to_thread(desk.find_record, self.record)

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        controller.write("review", **self.body(self._note))
        return {}

    def body(self, note: Entry | None) -> Reply:
        if note is None or note.kind != "note" or note.body["counted"]:
            raise RefusedError(f"record {self.record} is not a rejected note")
        return {"batch": note.body["batch"], "about": self.record, "outcome": self.outcome, "comment": self.comment}


class Serial(Command):
    """Correct a note's serial number from its picture or the note itself. What was read stays in the log."""

    record: int = Field(ge=1, lt=2**63)
    serial: Text
    _note: Entry | None = None

    async def prepare(self, desk: "Desk") -> None:
        self._note = await asyncio.to_thread(desk.find_record, self.record)

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        if self._note is None or self._note.kind != "note" or not self._note.body["serial"]:
            raise RefusedError(f"record {self.record} is not a note whose serial was read")
        note, serial, watch_list = self._note.body, tidy(self.serial), desk.daemon.inspector.watch_list
        if len(serial) != len(note["serial"]) or not set(serial) <= {*CHARACTERS, UNSURE}:
            raise RefusedError(
                f"this serial has {len(note['serial'])} letters and digits, with ? for any you cannot read"
            )
        watched = watch_list.match(serial) if watch_list else None
        where: Reply = {key: note.get(key) for key in ("batch", "tick", "pocket", "place")}
        controller.write(
            "serial_corrected", **where, note=self.record, serial=serial, read=note["serial"], watched=watched
        )
        stacked = controller.stacked if note["batch"] == controller.books.batch and UNSURE not in serial else None
        return {
            "watched": watched,
            "duplicate": bool(stacked and stacked.count(money_of(note), serial) > note["counted"]),
        }


class Reconcile(Command):
    """Settle credits in doubt, all or one: the host received them, or they are to be sent again."""

    roles = SUPERVISOR
    outcome: Literal["received", "resend"]
    credit: int | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        credits = controller.books.credits
        chosen = [number for number in credits.in_doubt if self.credit in (None, number)]
        if not chosen:
            raise RefusedError("no such credit is in doubt")
        if self.outcome == "resend" and any(credits.in_doubt[number] not in credits.channels for number in chosen):
            raise RefusedError("the host no longer has a channel for that value; load the earlier pack first")
        controller.write("credits_reconciled", credits=chosen, outcome=self.outcome)
