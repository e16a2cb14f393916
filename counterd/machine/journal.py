"""What the daemon and its log ask of each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from counterd.ledger.records import DayClosed, Entry, Record

if TYPE_CHECKING:  # reading a log needs no OpenCV
    from counterd.arrays import Array
    from counterd.imaging.observation import Observation


@dataclass(frozen=True, slots=True)
class Posting:
    """An entry on its way to the disk, with what is kept beside it."""

    entry: Entry[Record]
    files: Sequence[bytes] = ()  # packs, calibrations and configurations that the record names
    scan: "Observation | None" = None  # a rejected note's evidence
    pictures: "dict[str, Array]" = field(default_factory=dict)  # more evidence: grey [part, y, x], by name


@dataclass(frozen=True)
class Postbox:
    """The daemon's side. The journal calls these on the event loop, and never while a write is under way."""

    unwritten: Callable[[], list[Posting]]
    written: Callable[[list[Entry[Record]]], None]
    not_written: Callable[[], None]  # a write failed, and for certain left nothing on the disk
    post: Callable[[Record], object]  # a record of the journal's own
    condition: Callable[[str, str | None], None]  # a fault's name, and its cause while it lasts


class Journal(Protocol):
    async def run(self, postbox: Postbox) -> None:
        """Write until cancelled."""

    def wake(self, *, urgent: bool) -> None:
        """There is something to write. Must not block."""


@dataclass(frozen=True)
class DayToClose:
    record: DayClosed  # the day as it now stands
    state: str  # open, closed, or changed since it was closed
    unfinished: list[str]  # a sentence for each deposit that is open or unsettled


class Archive(Protocol):
    """What is on disk. Each call blocks, so it belongs on a thread."""

    def entry(self, seq: int) -> Entry[Record] | None: ...

    def standing(self, batch: int, kind: str) -> list[Entry[Record]]:
        """The batch's records of this kind that are not void."""

    def notes(self, after: int, limit: int) -> list[tuple[Entry[Record], int | None]]:
        """Each with the record that voided it."""

    def size(self) -> int: ...

    def day(self, date: str) -> DayToClose:
        """Raises InputError for what is not a date."""

    def closed_at(self, batch: int) -> str | None:
        """None while it is open."""
