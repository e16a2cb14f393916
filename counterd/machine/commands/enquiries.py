"""Commands that ask about the machine and its past, or print. They write no record, and hold nothing up."""

from abc import ABC, abstractmethod
from typing import Protocol

from pydantic import Field

from counterd.machine.commands.base import ANYONE, Caller, Command, Reply, Text
from counterd.machine.situation import RefusedError


class Desk(Protocol):
    """Answers without taking the event loop or the interpreter from the notes. No batch means the latest."""

    async def identity(self) -> Reply: ...

    async def batch(self, number: int | None, reference: str | None) -> Reply: ...

    async def day(self, day: str, after: int) -> Reply: ...

    async def print_receipt(self, batch: int | None, request: str | None) -> Reply: ...

    async def print_day(self, day: str, request: str | None) -> Reply: ...


class Enquiry(ABC):
    """A command that the desk answers, in place of a decision."""

    @abstractmethod
    async def ask(self, desk: Desk, caller: Caller) -> Reply: ...


class Identify(Enquiry, Command):
    """The machine's name, counterd's version, the pack, the sensor and the log's key."""

    roles = ANYONE

    async def ask(self, desk: Desk, caller: Caller) -> Reply:
        return await desk.identity()


class Batch(Enquiry, Command):
    """A batch's figures, by its number or its reference. By default the latest batch."""

    roles = ANYONE
    number: int | None = Field(None, ge=1, lt=2**62)
    reference: Text | None = Field(None, min_length=1)

    async def ask(self, desk: Desk, caller: Caller) -> Reply:
        if self.number and self.reference:
            raise RefusedError("give the batch's number or its reference, not both")
        return await desk.batch(self.number, self.reference)


class Day(Enquiry, Command):
    """The figures of one of the machine's local days, by default today, and its batches after that number."""

    roles = ("supervisor", "auditor")  # as for the day's report
    date: Text | None = None
    after: int = Field(0, ge=0, lt=2**62)

    async def ask(self, desk: Desk, caller: Caller) -> Reply:
        return await desk.day("today" if self.date is None else self.date, self.after)


class Print(Enquiry, Command):
    """Print a batch's receipt, by default the latest, or a day's. Only the outcome `printed` says that it came out."""

    roles = ANYONE
    batch: int | None = Field(None, ge=1, lt=2**62)
    reference: Text | None = Field(None, min_length=1)
    day: Text | None = Field(None, min_length=1)

    async def ask(self, desk: Desk, caller: Caller) -> Reply:
        request, batch = caller.request and f"{caller.port} {caller.request}", self.batch
        if sum(subject is not None for subject in (self.batch, self.reference, self.day)) > 1:
            raise RefusedError("give one of batch, reference and day")
        if self.day:
            if caller.role not in Day.roles:
                raise RefusedError(f"a day's receipt needs the role {' or '.join(Day.roles)}")
            return await desk.print_day(self.day, request)
        if self.reference:
            batch = (await desk.batch(None, self.reference))["batch"]
        return await desk.print_receipt(batch, request)
