"""The notes whose count stands in one batch, with their serial numbers: a fold over that batch's records."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from counterd.machine.tally import money_of

NoteId = tuple[int, str, int]


def note_id(body: Mapping[str, Any]) -> NoteId:
    """Known before the record has its number. A serial's correction carries the same three values."""
    return body["tick"], body["pocket"], body["place"]


class Stacked:
    def __init__(self) -> None:
        self._reset(0)

    def _reset(self, batch: int) -> None:
        self._batch = batch
        self.notes: dict[NoteId, tuple[str, str | None]] = {}  # money and serial
        self._counts: Counter[tuple[str, str | None]] = Counter()
        self._pockets: dict[str, list[NoteId]] = defaultdict(list)
        self._doubted: set[str] = set()
        self._set_aside: list[NoteId] = []
        self._recounted: list[NoteId] | None = None

    def count(self, money: str, serial: str) -> int:
        """Notes of two values may share a serial, so the value is part of the question."""
        return self._counts[money, serial]

    def apply(self, kind: str, body: Mapping[str, Any]) -> None:
        match kind:
            case "batch_opened":
                self._reset(body["batch"])
            case "note" if body["counted"] and body["batch"] == self._batch:
                self._put(note_id(body), money_of(body), body["serial"])
                self._pockets[body["pocket"]].append(note_id(body))
                if self._recounted is not None:
                    self._recounted.append(note_id(body))
            case "serial_corrected" if body["batch"] == self._batch and note_id(body) in self.notes:
                self._put(note_id(body), self.notes[note_id(body)][0], body["serial"])
            case "fault":
                self._doubted |= set(body["recount"])
            case "emptied":
                for pocket in body["pockets"]:
                    self._set_aside += self._pockets.pop(pocket, []) * (pocket in self._doubted)
                    self._doubted.discard(pocket)
            case "recount_started":
                doubted = self._set_aside + [note for pocket in self._doubted for note in self._pockets[pocket]]
                again = doubted if self._recounted is None else self._recounted
                for note in list(self.notes) if body["scope"] == "batch" else again:
                    self._void(note)
                self._pockets, self._doubted, self._set_aside, self._recounted = defaultdict(list), set(), [], []
            case "recount_finished":
                self._recounted = None

    def _put(self, note: NoteId, money: str, serial: str | None) -> None:
        self._void(note)
        self.notes[note] = money, serial
        self._counts[money, serial] += 1

    def _void(self, note: NoteId) -> None:
        if note in self.notes:
            self._counts[self.notes.pop(note)] -= 1
