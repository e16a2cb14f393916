"""What can be asked of one machine's log, whether the machine or an office keeps it."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar, cast

from counterd.errors import InputError
from counterd.ledger.day import Share
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import DayClosed, Entry, LogCreated, Note, Record, Review, SerialCorrected, Voided, digest
from counterd.verdict.serials.layout import tidy

ROUTINE = ("note", "books", "credits_offered", "credits_delivered")  # a deposit's outline needs none of these
Kind = TypeVar("Kind", bound=Record)


class DamagedError(InputError):
    pass


def of_kind(kind: type[Kind], entries: Iterable[Entry[Record]]) -> list[Entry[Kind]]:
    return [cast(Entry[Kind], entry) for entry in entries if isinstance(entry.record, kind)]


def folded(text: str) -> str:
    """A reference or a name as searches compare it: letter case, character width and extra spaces do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def serial_pattern(typed: str) -> str:
    """As serials are stored, with ? for one character and * for any number."""
    pattern = tidy(typed)
    if not re.fullmatch(r"[0-9A-Z?*]{1,30}", pattern):
        raise InputError(f"{typed!r} is not a serial number: only letters, digits, ? and * may stand in one")
    return pattern


class LogView(ABC):
    """One look at a log. What it has learnt of a batch it keeps, so take a new one to see later voids."""

    def __init__(self) -> None:
        self.outline = lru_cache(256)(self._outline)

    @property
    @abstractmethod
    def identity(self) -> LogCreated: ...

    @abstractmethod
    def checkpoint(self) -> str: ...

    @abstractmethod
    def entry(self, seq: int) -> Entry[Record] | None: ...

    @abstractmethod
    def of_batch(self, batch: int, *, routine: bool = True) -> Iterable[Entry[Record]]:
        """Its records, the oldest first. Without `routine`, those of the kinds in ROUTINE are left out."""

    @abstractmethod
    def about(self, seq: int) -> list[Entry[Record]]:
        """The reviews or the void of that record, the oldest first."""

    @abstractmethod
    def corrections(self, note: Entry[Note]) -> list[Entry[SerialCorrected]]: ...

    @abstractmethod
    def deposit(self, batch: int) -> Deposit:
        """As it now stands, with its tally and operators. `opened` is None if there is no such batch."""

    @abstractmethod
    def deposits_of(self, day: str) -> list[tuple[Deposit, Share]]:
        """Those that have a share in that local date, in order of batch."""

    @abstractmethod
    def unfinished(self) -> list[Deposit]:
        """Those that are open or wait for a supervisor, in order of batch."""

    @abstractmethod
    def closings(self, day: str) -> list[Entry[DayClosed]]:
        """Each time that this day was closed, the oldest first."""

    @abstractmethod
    def events_of(self, day: str) -> list[Entry[Record]]:
        """That date's records of the kinds not in ROUTINE, and its notes with a reason in TO_REVIEW, oldest first."""

    @abstractmethod
    def batches_named(self, text: str, limit: int) -> list[int]:
        """Whose reference, `folded`, holds this text. Those named just so come first, and then the latest first."""

    @abstractmethod
    def notes_numbered(self, pattern: str, limit: int) -> list[Entry[Note]]:
        """Whose serial, as last corrected, fits this `serial_pattern`. The newest first."""

    def doubt(self) -> str | None:
        """What a check found wrong with this log. Every report and page shows it."""
        return None

    @abstractmethod
    def _stored_evidence(self, seq: int, name: str) -> bytes | None: ...

    @abstractmethod
    def _stored_file(self, sha256: str) -> bytes | None: ...

    def _outline(self, batch: int) -> Deposit:
        """A deposit folded without its notes: quick, and right in all but its tallies."""
        deposit = Deposit(batch)
        if batch:
            for entry in self.of_batch(batch, routine=False):
                deposit.apply(entry)
        return deposit

    def voided_by(self, entry: Entry[Record]) -> int | None:
        if isinstance(entry.record, Review):  # of a note that may belong to no batch
            return next((void.seq for void in of_kind(Voided, self.about(entry.seq))), None)
        return self.outline(entry.record.batch).voided_by(entry)

    def shown(self, entry: Entry[Record]) -> dict[str, Any]:
        """A record as JSON. One that has since been voided says by which."""
        voided_by = self.voided_by(entry)
        return entry.flat() | {"voided_by": voided_by} if voided_by else entry.flat()

    def serial_of(self, note: Entry[Note]) -> str | None:
        """As last corrected."""
        corrections = self.corrections(note)
        return corrections[-1].record.serial if corrections else note.record.serial

    def reviews(self, seq: int) -> list[Entry[Review]]:
        """Those that have not been voided."""
        return [review for review in of_kind(Review, self.about(seq)) if self.voided_by(review) is None]

    def note(self, seq: int) -> Entry[Note]:
        entry = self.entry(seq)
        if entry is None or not isinstance(entry.record, Note):
            raise InputError(f"record {seq} is not a note")
        return cast(Entry[Note], entry)

    def evidence(self, note: Entry[Note], name: str) -> bytes | None:
        """None once it has expired. Never a picture other than the one that the record names."""
        content = self._stored_evidence(note.seq, name)
        if content is not None and digest(bytes(content)) != note.record.evidence.get(name):
            raise DamagedError(f"the picture of record {note.seq} is not the one that it names")
        return content

    def file(self, sha256: str) -> bytes:
        content = self._stored_file(sha256)
        if content is None or digest(bytes(content)) != sha256:
            raise DamagedError(f"the file {sha256[:12]} is missing or changed")
        return content
