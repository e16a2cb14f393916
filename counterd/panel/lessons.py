"""A training folder as the Teach page shows it: heaps of notes, each of which is named or removed as one."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from counterd.errors import InputError
from counterd.imaging.note_files import read_note
from counterd.ledger.records import digest
from counterd.verdict import labels
from counterd.verdict.grouping.index import REMOVED, STRAYS, Index, Pile, move_note
from counterd.verdict.grouping.naming import name_design, read_names
from counterd.verdict.grouping.overview import face_picture, shown
from counterd.verdict.label import Label
from counterd.verdict.tables import Row, Table

PICTURE_SIZE = (440, 220)
GONE = "those notes are no longer there; reload the page"


@dataclass(frozen=True)
class Heap:
    """The groups of one design in a pile, its strays, or the notes that were captured under one label."""

    notes: list[str]  # the most typical first
    label: Label | None = None  # of its first group
    groups: tuple[int, ...] = ()
    upside_down: list[int] = field(default_factory=list)  # of those groups
    left_out: bool = False


class Lesson:
    def __init__(self, folder: Path) -> None:
        self._folder, self.pile = folder, Pile.read(folder) or Pile(folder, Index())
        path = labels.LAYOUT.find(folder)
        self._table = table = Table.read(path, labels.LAYOUT) if path else None
        rows = [(labels.label_in(table, row), row) for row in table.rows] if table else []
        self._labelled: dict[str, tuple[Label, Row]] = {_id_of(label.path): (label, row) for label, row in rows}

    def heaps(self) -> dict[str, Heap]:
        pile, names, heaps = self.pile, read_names(self.pile), dict[str, Heap]()
        for design in pile.designs:
            notes = list(dict.fromkeys(key for group in design for key, _ in pile.groups[group]))
            name, upside_down = names[design[0]], [group for group in design if names[group].upside_down]
            heaps[str(design[0])] = Heap(notes, name.label, design, upside_down, name.left_out)
        by_label = defaultdict[str, list[str]](list)
        for note, (label, _) in self._labelled.items():
            by_label[_id_of((label.side_name, label.counterfeit))].append(note)
        heaps |= {heap: Heap(notes, self._labelled[notes[0]][0]) for heap, notes in by_label.items()}
        return heaps | ({STRAYS: Heap(pile.strays)} if pile.strays else {})

    def heap(self, heap: str) -> Heap:
        if (found := self.heaps().get(heap)) is None:
            raise InputError(GONE)
        return found

    def picture(self, note: str, group: int | None) -> Image.Image:
        if note in self._labelled:
            label, _ = self._labelled[note]
            return shown(read_note(label.path).visible, PICTURE_SIZE, turned=label.turned)
        if (stored := self.pile.index.notes.get(note)) is None:
            raise InputError(GONE)
        face = next((face for face in stored.faces if face.group == group), stored.faces[0])
        return face_picture(self.pile, note, face, PICTURE_SIZE)

    def rename(self, heap: Heap, label: Label, upside_down: set[int]) -> None:
        if heap.groups:
            name_design(self.pile, heap.groups, label, upside_down)
        elif heap.label and self._table:
            for note in heap.notes:
                self._table.change(
                    self._labelled[note][1], label.name_cells | {"counterfeit": "yes" * label.counterfeit}
                )
            self._table.save()
        else:
            raise InputError("strays are of no one design, and cannot be named")

    def remove(self, notes: list[str]) -> None:
        """Their files go to the folder `removed`."""
        listed = [self._labelled[note] for note in notes if note in self._labelled]
        if self._table and listed:
            gone = {row for _, row in listed}
            self._table.rows = [row for row in self._table.rows if row not in gone]
            self._table.save()
        stored = [self.pile.present[note] for note in notes if note in self.pile.present]
        paths = {self.pile.path_of(note, face) for note in stored for face in note.faces}
        for path in paths | {label.path for label, _ in listed if label.path.parent == self._folder}:
            move_note(path, self._folder / REMOVED)


def _id_of(what: object) -> str:
    return "L" + digest(ascii(what).encode())[:15]
