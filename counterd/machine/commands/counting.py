"""Commands that run the feed and its batches."""

from decimal import Decimal
from typing import TYPE_CHECKING

from pydantic import Field

from counterd.machine.books import Mode as ModeName
from counterd.machine.commands.base import (
    Amount,
    Command,
    Currency,
    Text,
    change_setup,
    currency_in_pack,
    money_in_pack,
)
from counterd.machine.controller import Controller, RefusedError
from counterd.machine.tally import PIECES, as_text

if TYPE_CHECKING:
    from counterd.machine.desk import Desk


class Status(Command):
    """The machine's state, totals and faults."""

    roles = ("operator", "supervisor", "auditor")
    writes = False


class Start(Command):
    """Feed until the hopper is empty. Opens a batch if none is open."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.start()
        if operator := controller.signature.get("operator"):
            change_setup(controller, operator=operator)


class Stop(Command):
    """Stop picking notes; those in flight still land."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if controller.host_wants and not controller.books.recount:
            controller.raise_fault("stopped")
        controller.stop()


class Clear(Command):
    """Say that the faults have been dealt with."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.clear_faults()


class Empty(Command):
    """Say that a pocket, or every pocket, has been emptied, on a machine that cannot sense it."""

    pocket: Text | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if self.pocket and self.pocket not in controller.transport.by_name:
            raise RefusedError(f"the pockets are {', '.join(controller.transport.by_name)}")
        controller.require_idle()
        controller.empty([self.pocket] if self.pocket else controller.transport.by_name)


class Operator(Command):
    """Name the person at the machine."""

    name: Text

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if "operator" in controller.signature:
            raise RefusedError("the operator is the one who logged in")
        change_setup(controller, operator=self.name or None)


class Mode(Command):
    """Choose how notes are counted and sorted. In single mode, a value; without one the first note chooses."""

    name: ModeName
    value: Amount | None = None
    currency: Currency | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        books = controller.books
        controller.require_idle()
        if self.value and self.name != "single":
            raise RefusedError("only single mode takes a value")
        if (
            books.batch_open
            and (books.tally.counted or books.recount)
            and (self.name == PIECES) != (books.setup.mode == PIECES)
        ):
            raise RefusedError("close the batch first: a piece count and a value count do not add up")
        if self.name == PIECES and (controller.crediting or books.setup.stop_amount):
            raise RefusedError("a piece count has no value to credit or to stop at")
        value = money_in_pack(desk, self.value, self.currency) if self.value else None
        change_setup(
            controller, mode=self.name, value=value, currency=self.currency and currency_in_pack(desk, self.currency)
        )


class Limit(Command):
    """Batch stop: pause when the stackers hold this many notes, or this amount. With neither, no stop."""

    notes: int | None = Field(None, ge=1, le=100_000)
    amount: Amount | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.require_idle()
        if self.notes and self.amount:
            raise RefusedError("give notes or an amount, not both")
        if self.amount:
            currency = currency_in_pack(desk, None)
            values = [design.value for design in desk.daemon.inspector.manifest.designs if design.currency == currency]
            if controller.books.setup.mode == PIECES or not Decimal(self.amount) or Decimal(self.amount) % min(values):
                raise RefusedError(f"no notes counted in this mode add up to {self.amount} {currency}")
        change_setup(controller, stop_notes=self.notes, stop_amount=self.amount)


class Add(Command):
    """On, runs add up until the batch is closed. Off, a start with empty stackers begins a new batch."""

    on: bool

    def apply(self, desk: "Desk", controller: Controller) -> None:
        change_setup(controller, add=self.on)


class Open(Command):
    """Open a batch, or describe the open one, as a deposit with a reference and the amount expected."""

    reference: Text | None = None
    expected: Amount | None = None
    currency: Currency | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        expected = {currency_in_pack(desk, self.currency): Decimal(self.expected)} if self.expected else {}
        controller.open_batch()
        if self.reference or expected or controller.books.reference or controller.books.expected:
            controller.write("deposit", reference=self.reference or None, expected=as_text(expected))


class Close(Command):
    """Close the batch. While a recount is due, it must be forced, and the batch's record says so."""

    force: bool = False

    def apply(self, desk: "Desk", controller: Controller) -> None:
        books = controller.books
        if books.batch_open and books.in_doubt and not self.force:
            raise RefusedError(f"a recount of {' and '.join(books.in_doubt)} is due; do it, or force the close")
        controller.close_batch()
