"""Commands that change what the machine knows."""

import asyncio
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PrivateAttr

from counterd.machine.capturing import capture_notes
from counterd.machine.commands.base import LESSON_PATTERN, SUPERVISOR, Amount, Command, Currency, Reply, Text
from counterd.machine.controller import Controller, RefusedError
from counterd.verdict.collecting import Collector
from counterd.verdict.judge import Judge
from counterd.verdict.pack import load_pack, shipped_names
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.watch_list import WatchList, read_watch_list

if TYPE_CHECKING:
    from counterd.machine.desk import Desk


class Watch(Command):
    """Read the configured watch list's file again."""

    roles = SUPERVISOR
    _list: WatchList | None = None

    async def prepare(self, desk: "Desk") -> None:
        if desk.watch_list_file is None:
            raise RefusedError("the configuration names no serials.watch_list")
        desk.daemon.controller.require_idle()
        self._list = await asyncio.to_thread(read_watch_list, desk.watch_list_file)

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        assert self._list is not None
        desk.daemon.inspector.watch(self._list)
        return {"entries": len(self._list.entries)}


class Pack(Command):
    """Choose the currency: a shipped pack, or one in the state's packs folder. Only between batches."""

    name: Text
    _judge: Judge | None = None

    async def prepare(self, desk: "Desk") -> None:
        desk.daemon.controller.require_idle()
        names = desk.pack_names()
        if self.name not in names and self.name.upper() not in shipped_names():
            raise RefusedError(f"the packs are {', '.join(names)}")
        source = self.name if self.name.upper() in shipped_names() else desk.state / "packs" / f"{self.name}.pack"
        self._judge = await asyncio.to_thread(lambda: Judge(load_pack(source), desk.paper_transmission))

    def apply(self, desk: "Desk", controller: Controller) -> None:
        assert self._judge is not None
        desk.daemon.inspector.load_pack(self._judge)


class Calibrate(Command):
    """First step=empty with nothing in the path, then step=card with the white card over the sensor."""

    roles = SUPERVISOR
    step: Literal["empty", "card"]
    _reply: Reply = PrivateAttr(default_factory=dict)

    async def prepare(self, desk: "Desk") -> None:
        if self.step == "empty":
            await desk.calibrator.take_empty_path()
        else:
            findings, kept = await desk.calibrator.take_card()
            self._reply = {"kept": kept, "findings": [finding.text for finding in findings]}

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        return self._reply


class Capture(Command):
    """Photograph the notes in the hopper, upright and all of one design and face, for the pack of this name."""

    roles = SUPERVISOR
    name: str = Field(pattern=LESSON_PATTERN)
    currency: Currency
    value: Amount
    face: Literal["front", "back"]
    series: Text = ""
    counterfeit: bool = False

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.require_idle()
        if controller.books.faults:
            raise controller.stopped_by_faults()
        if desk.capturing and not desk.capturing.done():
            raise RefusedError("the last capture is still being saved")
        folder = desk.state / "teaching" / self.name
        collector = Collector(folder, self.currency, self.value, self.face, self.series, counterfeit=self.counterfeit)
        controller.write("capture", batch=0, **self.model_dump(exclude={"name"}), lesson=self.name)
        desk.daemon.capture = {"running": True}
        desk.capturing = asyncio.create_task(self._capture(desk, collector))

    @staticmethod
    async def _capture(desk: "Desk", collector: Collector) -> None:
        try:
            outcomes = await capture_notes(desk.daemon, collector, desk.paper_transmission)
            desk.daemon.capture = {
                "running": False,
                "saved": outcomes.pop(Reason.CAPTURED, 0),
                "misfed": outcomes.total(),
            }
        except (OSError, RefusedError) as error:
            desk.daemon.capture = {"running": False, "error": str(error)}
