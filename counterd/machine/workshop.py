"""The commands' services on a real daemon: packs, the watch list, calibration and capture."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.calibration import Finding
from counterd.ledger.denomination import Denomination
from counterd.ledger.serials import SerialIndex
from counterd.machine.calibrating import Calibrator
from counterd.machine.capturing import begin_capture
from counterd.machine.clerk import Signature
from counterd.machine.daemon import Daemon
from counterd.machine.journal import Archive
from counterd.machine.situation import RefusedError
from counterd.machine.watch_lists import BothLists
from counterd.verdict.collecting import collector_for
from counterd.verdict.jury import Jury
from counterd.verdict.label import Label
from counterd.verdict.pack import shipped_names
from counterd.verdict.pack_set import PackSet, load_packs
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.watch_list import WatchList, read_watch_list

Objection = Callable[[PackSet], str | None]


def refuse_shadowing(names: Sequence[str], state: Path) -> None:
    for own in (state / "packs").glob("*.pack"):
        for name in names:
            if own.stem.upper() == name.upper() and name.upper() in shipped_names():
                raise RefusedError(f"{name} is both a shipped pack and {own}. Name your own as a file, or rename it")


def pack_sources(state: Path) -> dict[str, str | Path]:
    """By name. An owner's pack that is named like a shipped one goes by its whole file name."""
    shipped, own = shipped_names(), sorted((state / "packs").glob("*.pack"))
    return {**{name: name for name in shipped}, **{x.name if x.stem.upper() in shipped else x.stem: x for x in own}}


class Workshop:
    """What a real machine gives its commands as Services."""

    def __init__(
        self,
        daemon: Daemon,
        state: Path,
        archive: Archive,
        *,
        paper_transmission: float,
        objection_to_grading: Objection = lambda _: None,
        serials: SerialIndex | None = None,
        watch_list_file: Path | None = None,
        pack_objections: Sequence[Objection] = (),
    ) -> None:
        self.archive = archive
        self._daemon, self._state, self._serials = daemon, state, serials
        self._paper_transmission, self._watch_list_file = paper_transmission, watch_list_file
        self._pack_objections = [daemon.inspector.objection_to, *pack_objections]
        self._objection_to_grading = objection_to_grading
        self._calibrator = Calibrator(daemon, state)
        self._capture: asyncio.Task[Counter[Reason]] | None = None

    def pack_names(self) -> list[str]:
        return list(pack_sources(self._state))

    async def read_packs(self, name: str) -> Jury:
        names = self.pack_names()
        sources = [self._source_of(part.strip(), names) for part in ([name] if name in names else name.split(","))]
        jury = await asyncio.to_thread(lambda: Jury(load_packs(sources), self._paper_transmission))
        for objection_to in self._pack_objections:
            if objection := objection_to(jury.packs):
                raise RefusedError(objection)
        watch_list = self._daemon.inspector.watch_list
        if watch_list and (objection := await asyncio.to_thread(watch_list.objection_to, jury.packs.serials)):
            raise RefusedError(objection)
        return jury

    def _source_of(self, name: str, names: list[str]) -> str | Path:
        shipped = name.upper() in shipped_names()
        if name not in names and not shipped:
            raise RefusedError(f"there is no pack {name!r}; the packs are {', '.join(names)}")
        refuse_shadowing([name], self._state)
        return name if shipped else self._state / "packs" / f"{name.removesuffix('.pack')}.pack"

    def use_packs(self, jury: Jury) -> None:
        self._daemon.inspector.use_packs(jury)

    def fitness_objection(self, jury: Jury | None) -> str | None:
        return self._objection_to_grading(jury.packs if jury else self._daemon.inspector.packs)

    async def read_watch_list(self) -> WatchList:
        if self._watch_list_file is None:
            raise RefusedError("the configuration names no serials.watch_list")
        return await asyncio.to_thread(read_watch_list, self._watch_list_file, self._daemon.inspector.packs.serials)

    def use_watch_list(self, watch_list: WatchList) -> None:
        before = self._daemon.inspector.watch_list
        if isinstance(before, BothLists):
            watch_list = BothLists(watch_list, before.offices)
        self._daemon.inspector.watch_list = watch_list

    def use_office_list(self, watch_list: WatchList) -> None:
        before = self._daemon.inspector.watch_list
        own = before.own if isinstance(before, BothLists) else before
        self._daemon.inspector.watch_list = BothLists(own, watch_list)

    def watched(self, serial: str) -> str | None:
        watch_list = self._daemon.inspector.watch_list
        return watch_list.match(serial) if watch_list else None

    def notes_numbered(self, denomination: Denomination | None, serial: str) -> set[int]:
        return self._serials.standing(self._daemon.ledger.deposit, denomination, serial) if self._serials else set()

    async def take_empty_path(self) -> None:
        await self._calibrator.take_empty_path()

    async def take_card(self) -> tuple[list[Finding], bool]:
        return await self._calibrator.take_card()

    def prepare_capture(self, name: str, label: Label | None, by: Signature) -> Callable[[], None]:
        if self._capture and not self._capture.done():
            raise RefusedError("the last capture is still being saved")
        collector = collector_for(self._state / "teaching" / name, label)

        def begin() -> None:
            self._daemon.capture = {"running": True}
            self._capture = begin_capture(self._daemon, collector, self._paper_transmission, by)
            self._capture.add_done_callback(self._report_capture)

        return begin

    def _report_capture(self, capture: asyncio.Task[Counter[Reason]]) -> None:
        if capture.cancelled():
            return
        try:
            outcomes = capture.result()
        except (OSError, InputError) as error:
            self._daemon.capture = {"running": False, "error": str(error)}
        else:
            saved = outcomes.pop(Reason.CAPTURED, 0)
            self._daemon.capture = {"running": False, "saved": saved, "misfed": outcomes.total()}
