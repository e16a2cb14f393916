"""The serial numbers of the notes in the deposits that may yet get more."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Record

# Notes of two values may share a serial, so the value is part of the question.
Numbered = tuple[Denomination | None, str]


@dataclass
class _OfBatch:
    notes: dict[int, Numbered] = field(default_factory=dict)
    places: dict[Numbered, dict[int, str | None]] = field(default_factory=dict)  # pockets, by record

    def put(self, seq: int, numbered: Numbered, pocket: str | None) -> None:
        self.notes[seq] = numbered
        self.places.setdefault(numbered, {})[seq] = pocket


class SerialIndex:
    """Kept beside the ledger, since a snapshot should not grow with a deposit. The deposit says what is void."""

    def __init__(self) -> None:
        self._batches: dict[int, _OfBatch] = defaultdict(_OfBatch)

    def add(self, entry: Entry[Record]) -> None:
        note = entry.record
        if isinstance(note, records.Note) and note.counted and note.serial:
            self._batches[note.batch].put(entry.seq, (note.denomination, note.serial), note.pocket)

    def correct(self, entry: Entry[Record]) -> None:
        record = entry.record
        if isinstance(record, records.SerialCorrected):
            own = self._batches[record.batch]
            if was := own.notes.get(record.note):
                own.put(record.note, (was[0], record.serial), own.places[was].pop(record.note))

    def keep_only(self, batches: Collection[int]) -> None:
        for batch in self._batches.keys() - set(batches):
            del self._batches[batch]

    def standing(self, deposit: Deposit, denomination: Denomination | None, serial: str) -> set[int]:
        """The records of the notes with this serial that are in the total."""
        places = self._batches[deposit.batch].places.get((denomination, serial), {})
        return {seq for seq, pocket in places.items() if deposit.note_voided_by(seq, pocket) is None}
