"""Takes notes into a sorted folder. The groups that it has keep their numbers, and so their names."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.channels import view_of
from counterd.imaging.note_files import NoteFile, capture_part, read_note
from counterd.imaging.pages import Page, is_pdf
from counterd.verdict.grouping.clusters import WITNESSES, Lying
from counterd.verdict.grouping.index import STRAYS, UNSORTED, Index, Pile, StoredFace, StoredNote, files_of, move_note
from counterd.verdict.grouping.names import NameTable
from counterd.verdict.grouping.prints import Describer, Print
from counterd.verdict.grouping.sorting import KnownGroup, sort_notes
from counterd.verdict.labels import LAYOUT as LABELS

MOST_NOTES = 5000  # to take at once
_KEY_LENGTH = 16


@dataclass(frozen=True)
class _Waiting:
    note: StoredNote
    prints: Sequence[Print | None]


def open_pile(folder: Path) -> Pile:
    """It is made if need be, but never among files that it might be confused with."""
    if pile := Pile.read(folder):
        return pile
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    held = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    in_the_way = [name for name in held if re.match(rf"(?i)groups?[-.]|({STRAYS}|{UNSORTED})$", name)]
    if in_the_way or (held and not LABELS.find(folder)):
        raise InputError(f"{folder}: it holds other files; name a new folder, or one that counterd group made")
    (pile := Pile(folder, Index())).save()
    return pile


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: it is being sorted; wait for that to end") from None
        yield
    finally:
        os.close(descriptor)


def picture_of(note: NoteFile, *, below: bool = False) -> Array:
    return view_of(note.planes, "lower")["vis"] if below else note.visible


def read_face(pile: Pile, key: str, face: StoredFace) -> NoteFile:
    return read_note(pile.path_of(pile.index.notes[key], face), face.dpi)


class Sorter:
    def __init__(self, pile: Pile) -> None:
        self._pile, self._names, self._describer = pile, NameTable(pile.folder), Describer()
        self._waiting: dict[str, _Waiting] = {}
        self._own_captures: list[Path] = []

    def take(self, pages: Sequence[Page], dpi: int | None) -> str:
        """One note, as one page or two. It is copied among the strays until it is sorted. Returns its key."""
        first, *others = pages
        notes = [read_note(first.path, dpi) if capture_part(first.path) else first.note(dpi)]
        notes += [_other_face(page, dpi) for page in others]
        key = _key_of(notes)
        if first.path.resolve().is_relative_to(self._pile.folder.resolve() / UNSORTED):
            self._own_captures += [page.path for page in pages]
        if key in self._waiting or key in self._pile.index.notes:
            return key
        faces, prints = list[StoredFace](), list[Print | None]()
        for side, (page, note) in enumerate(zip(pages, notes, strict=True)):
            file, own_dpi = self._keep(page, f"{key[:10]}{'b' * side}", dpi if note.origin.dpi else None)
            for below in (False, True) if view_of(note.planes, "lower") else (False,):
                prints.append(seen := self._describer.describe(picture_of(note, below=below), note.origin.dpi))
                length_mm = round(seen.size_mm[0], 1) if seen and seen.size_mm is not None else None
                faces.append(StoredFace(file=file, dpi=own_dpi, length_mm=length_mm, below=below))
        self._waiting[key] = _Waiting(StoredNote(faces=faces), prints)
        return key

    def sort(self, fewest: int) -> Pile:
        """The notes taken, and the earlier strays, which may have found company."""
        pile, folder = self._pile, self._pile.folder
        for key in pile.strays:
            note = pile.present[key]
            self._waiting[key] = _Waiting(note, [self._print_of(key, face) for face in note.faces])
        keys = sorted(self._waiting)  # so that neither the files' names nor their order matter
        used = [face.group or 0 for note in pile.index.notes.values() for face in note.faces]
        placed = sort_notes(
            [self._waiting[key].prints for key in keys],
            self._describer,
            self._known_groups(),
            first_number=max([0, *used, *self._names.rows]) + 1,
            fewest=fewest,
        )
        notes = {key: note for key, note in pile.index.notes.items() if key not in self._waiting}
        for index, places in placed.items():
            pairs = zip(self._waiting[keys[index]].note.faces, places, strict=True)
            faces = [face.model_copy(update={"group": x.group, "turned": x.turned}) for face, x in pairs]
            notes[keys[index]] = StoredNote(faces=faces)
        notes |= {key: waiting.note for key, waiting in self._waiting.items() if key not in notes}
        (sorted_pile := Pile(folder, Index(notes=notes))).save()
        for note in (notes[keys[index]] for index in placed):
            for face in (face for face in note.faces if not face.below):
                move_note(folder / STRAYS / face.file, sorted_pile.path_of(note, face).parent)
        # Read afresh, since the owner may have been naming groups meanwhile.
        if (names := NameTable(folder)).list_groups(sorted_pile.groups):
            names.table.save()
        if self._own_captures:
            os.sync()  # the copies are about to be the only ones
        for part in [part for capture in self._own_captures for part in files_of(capture).values()]:
            part.unlink(missing_ok=True)
        return sorted_pile

    def _keep(self, page: Page, unique: str, dpi: int | None) -> tuple[str, int | None]:
        """A file is copied as it is, and a page of a larger one is saved as PNG. Returns its name and resolution."""
        (folder := self._pile.folder / STRAYS).mkdir(exist_ok=True)
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", page.path.name.partition(".")[0])[:40].strip("-_") or "note"
        if page.number or is_pdf(page.path):
            kept = folder / f"{stem}-page{page.number or 1}-{unique}.png"
            return kept.name, page.save(dpi, kept)
        for end, part in files_of(page.path).items():
            kept = shutil.copyfile(part, folder / f"{stem}-{unique}{end}")
        return kept.name, dpi

    def _print_of(self, key: str, face: StoredFace) -> Print | None:
        note = read_face(self._pile, key, face)
        return self._describer.describe(picture_of(note, below=face.below), note.origin.dpi)

    def _known_groups(self) -> list[KnownGroup]:
        known = []
        for number, faces in self._pile.groups.items():
            seen = [(self._print_of(key, face), face.turned) for key, face in faces[:WITNESSES]]
            if witnesses := [Lying(each, turned) for each, turned in seen if each]:
                known.append(KnownGroup(number, witnesses, self._pile.other_face(number)))
        return known


def _other_face(page: Page, dpi: int | None) -> NoteFile:
    try:
        return page.note(dpi)
    except InputError:  # a blank page measures as a whole sheet, and only makes its note a stray
        return page.note(None)


def _key_of(notes: Sequence[NoteFile]) -> str:
    """The same for every copy of a file, whatever its name."""
    digest = hashlib.sha256()
    for note in notes:
        for picture in (note.visible, *note.planes.values()):
            digest.update(picture.tobytes())
    return digest.hexdigest()[:_KEY_LENGTH]
