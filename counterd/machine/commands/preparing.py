"""Commands that change what the machine knows."""

from functools import partial
from typing import Any, Literal

from pydantic import Field

from counterd.ledger import records
from counterd.machine.clerk import Signature
from counterd.machine.commands.base import (
    SUPERVISOR,
    Caller,
    Command,
    Currency,
    Decision,
    Text,
    require_no_recount,
    require_still,
)
from counterd.machine.commands.services import Services
from counterd.machine.faults import UNTAUGHT
from counterd.machine.situation import Situation, stopped_by_faults
from counterd.verdict.collecting import capture_label
from counterd.verdict.serials.watch_list import WatchList

PACK_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"


class Watch(Command):
    """Read the configured watch list's file again."""

    roles = SUPERVISOR
    _list: WatchList

    async def prepare(self, now: Situation, services: Services) -> None:
        require_still(now)
        self._list = await services.read_watch_list()

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        return Decision(
            [watch_list_record(self._list)],
            [self._list.content],
            then=partial(services.use_watch_list, self._list),
            reply={"entries": len(self._list.entries)},
        )


def watch_list_record(watch_list: WatchList) -> records.WatchListLoaded:
    files = {"watch_list": records.digest(watch_list.content)}
    return records.WatchListLoaded(batch=0, entries=len(watch_list.entries), files=files)


class Calibrate(Command):
    """First step=empty with nothing in the path, then step=card with the white card over the sensor."""

    roles = SUPERVISOR
    step: Literal["empty", "card"]
    _outcome: records.Calibrated | None = None

    async def prepare(self, now: Situation, services: Services) -> None:
        require_still(now)
        if self.step == "empty":
            await services.take_empty_path()
        else:
            findings, kept = await services.take_card()
            self._outcome = records.Calibrated(kept=kept, findings=[finding.text for finding in findings])

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        if self._outcome is None:
            return Decision(reply={})
        return Decision([self._outcome], reply=self._outcome.stored())


class Capture(Command):
    """Photograph the notes in the hopper, for the pack of this name: a mixed pile, or upright notes with one label."""

    roles = SUPERVISOR
    name: str = Field(pattern=PACK_NAME_PATTERN)
    currency: Currency | None = None
    value: Text | None = None
    face: Literal["front", "back"] | None = None
    series: Text = ""
    counterfeit: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        require_still(now)
        require_no_recount(now)
        if now.ledger.faults.keys() - {UNTAUGHT}:
            raise stopped_by_faults(now.ledger)
        label = capture_label(self.currency, self.value, self.face, self.series, counterfeit=self.counterfeit)
        begin = services.prepare_capture(self.name, label, Signature(caller.operator, caller.port))
        named: dict[str, Any] = {**label.name_cells, "counterfeit": label.counterfeit} if label else {}
        return Decision([records.CaptureBegun(batch=0, lesson=self.name, **named)], then=begin)
