"""The serial numbers of one deposit's notes."""

from collections import defaultdict

from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Record

# Notes of two values may share a serial, so the value is part of the question.
Numbered = tuple[Denomination | None, str]


class SerialIndex:
    """Kept beside the ledger, since a snapshot should not grow with a deposit. The deposit says what is void."""

    def __init__(self) -> None:
        self._batch = 0
        self._notes: dict[int, Numbered] = {}
        self._places: dict[Numbered, dict[int, str | None]] = defaultdict(dict)  # pockets, by record

    def add(self, entry: Entry[Record]) -> None:
        note = entry.record
        if isinstance(note, records.Note) and note.counted and note.serial:
            if note.batch != self._batch:
                self._batch = note.batch
                self._notes.clear()
                self._places.clear()
            self._put(entry.seq, (note.denomination, note.serial), note.pocket)

    def correct(self, entry: Entry[Record]) -> None:
        record = entry.record
        if isinstance(record, records.SerialCorrected) and (was := self._notes.get(record.note)):
            self._put(record.note, (was[0], record.serial), self._places[was].pop(record.note))

    def standing(self, deposit: Deposit, denomination: Denomination | None, serial: str) -> set[int]:
        """The records of the notes with this serial that are in the total."""
        places = self._places.get((denomination, serial), {}) if deposit.batch == self._batch else {}
        return {seq for seq, pocket in places.items() if deposit.note_voided_by(seq, pocket) is None}

    def _put(self, seq: int, numbered: Numbered, pocket: str | None) -> None:
        self._notes[seq] = numbered
        self._places[numbered][seq] = pocket
