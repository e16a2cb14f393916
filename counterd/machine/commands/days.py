"""The command that ends a day."""

import asyncio
import time

from counterd.ledger.day import day_of
from counterd.machine.clerk import local_time
from counterd.machine.commands.base import SUPERVISOR, Caller, Command, Comment, Decision, Text, require_still
from counterd.machine.commands.services import Services
from counterd.machine.journal import Archive, DayToClose
from counterd.machine.situation import QuestionError, RefusedError, Situation

DISK_PATIENCE_S = 3
MOST_NAMED = 5


class CloseDay(Command):
    """Record a day's figures as they now stand, by default today's. Counting may go on, and shows as a change."""

    roles = SUPERVISOR
    date: Text = "today"
    comment: Comment = ""
    force: bool = False
    _day: DayToClose | None = None

    async def prepare(self, now: Situation, services: Services) -> None:
        require_still(now)
        await _on_disk(services.archive, now.ledger.size)
        self._day = await asyncio.to_thread(services.archive.day, self.date)

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        assert self._day
        record, unfinished = self._day.record, self._day.unfinished
        if record.day > day_of(local_time(time.time())):
            raise RefusedError(f"{record.day} has not begun yet")
        if self._day.state == "closed":
            raise RefusedError(f"{record.day} is closed already, and nothing has changed since")
        if unfinished and not self.force:
            more = [f"{len(unfinished) - MOST_NAMED} more are unsettled."] if len(unfinished) > MOST_NAMED else []
            question = " ".join([*unfinished[-MOST_NAMED:], *more, "Close the day all the same?"])
            raise QuestionError(question, self.answer("Close the day", force=True))
        record = record.model_copy(update={"comment": self.comment})
        figures = record.model_dump(mode="json", include={"deposits", "counted", "totals", "expected", "over", "short"})
        return Decision([record], reply={"date": record.day, **figures, "unfinished": record.unfinished})


async def _on_disk(archive: Archive, size: int) -> None:
    """The day is added up from the disk, which may be a moment behind."""
    deadline_s = time.monotonic() + DISK_PATIENCE_S
    while await asyncio.to_thread(archive.size) < size:
        if time.monotonic() > deadline_s:
            raise RefusedError("the disk has not taken the latest records yet; try again")
        await asyncio.sleep(0.02)
