"""The slow things that a command may ask for, besides deciding on records."""

from collections.abc import Callable
from typing import Protocol

from counterd.imaging.calibration import Finding
from counterd.ledger.denomination import Denomination
from counterd.machine.clerk import Signature
from counterd.machine.journal import Archive
from counterd.verdict.jury import Jury
from counterd.verdict.label import Label
from counterd.verdict.serials.watch_list import WatchList


class Services(Protocol):
    @property
    def archive(self) -> Archive: ...

    async def read_packs(self, name: str) -> Jury:
        """One, or several with commas between. Refuses what does not fit this machine."""

    def use_packs(self, jury: Jury) -> None: ...

    def fitness_objection(self, jury: Jury | None) -> str | None:
        """Why those packs' notes, by default the loaded ones', cannot be graded."""

    async def read_watch_list(self) -> WatchList: ...

    def use_watch_list(self, watch_list: WatchList) -> None: ...

    def watched(self, serial: str) -> str | None:
        """The watch list's entry that it matches."""

    def notes_numbered(self, denomination: Denomination | None, serial: str) -> set[int]:
        """The records of such notes in the latest deposit's total, if duplicates are looked for."""

    async def take_empty_path(self) -> None: ...

    async def take_card(self) -> tuple[list[Finding], bool]:
        """The findings, and whether the calibration was good enough to keep."""

    def prepare_capture(self, name: str, label: Label | None, by: Signature) -> Callable[[], None]:
        """Without a label it is of a mixed pile. Returns what begins it."""
