"""What a sorted folder knows of its notes. It is kept in pile.json, which nobody edits."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from counterd.errors import InputError, first_problem
from counterd.files import write_whole
from counterd.imaging.channels import PARTS
from counterd.imaging.note_files import LEAST_DPI, MOST_DPI, PICTURE_SUFFIXES, capture_part, find_notes, sibling
from counterd.reading import read_bounded

FILE_NAME = "pile.json"
UNSORTED, STRAYS, REMOVED = "unsorted", "strays", "removed"
MAX_BYTES = 50_000_000


class StoredFace(BaseModel, frozen=True):
    file: str = Field(pattern=r"^[^/\\\x00.][^/\\\x00]*$")  # in its group's folder
    group: int | None = Field(None, ge=1)
    turned: bool = False  # against its group's picture
    dpi: int | None = Field(None, ge=LEAST_DPI, le=MOST_DPI)
    length_mm: float | None = None
    below: bool = False  # the lower face of a capture, which lies with the upper one


class StoredNote(BaseModel, frozen=True):
    faces: Annotated[list[StoredFace], Field(min_length=1, max_length=2)]

    @property
    def group(self) -> int | None:
        return self.faces[0].group

    def place_of(self, face: StoredFace) -> Path:
        return Path(folder_of(self.group if face.below else face.group), face.file)


class Index(BaseModel):
    version: Literal[1] = 1
    notes: dict[str, StoredNote] = {}  # by a digest of the content, and the most typical of each group first


class Pile:
    """A sorted folder as it is now. A note whose file the owner has taken away stays out."""

    def __init__(self, folder: Path, index: Index) -> None:
        self.folder, self.index = folder, index

    @classmethod
    def read(cls, folder: Path) -> "Pile | None":
        if not (path := folder / FILE_NAME).exists():
            return None
        try:
            return cls(folder, Index.model_validate_json(read_bounded(path, MAX_BYTES, "a pile's index")))
        except ValidationError as error:
            raise InputError(f"{path}: it is damaged, or from a later counterd ({first_problem(error)})") from None

    def save(self) -> None:
        write_whole(self.folder / FILE_NAME, self.index.model_dump_json().encode())

    @cached_property
    def present(self) -> dict[str, StoredNote]:
        notes = self.index.notes.items()
        return {key: note for key, note in notes if all(self.path_of(note, face).exists() for face in note.faces)}

    @cached_property
    def groups(self) -> dict[int, list[tuple[str, StoredFace]]]:
        """Those that have notes, in order, with each face and the key of its note."""
        groups: dict[int, list[tuple[str, StoredFace]]] = {}
        for key, note in self.present.items():
            for face in note.faces:
                if face.group:
                    groups.setdefault(face.group, []).append((key, face))
        return dict(sorted(groups.items()))

    @property
    def strays(self) -> list[str]:
        return [key for key, note in self.present.items() if note.group is None]

    def other_face(self, group: int) -> int | None:
        """The group that its notes show when they are turned over, if any was seen from both sides."""
        faces = (face for key, _ in self.groups[group] for face in self.present[key].faces)
        return next((face.group for face in faces if face.group != group), None)

    @property
    def designs(self) -> list[tuple[int, ...]]:
        """The groups, with the two faces of one design together."""
        return list(dict.fromkeys(tuple(sorted({x, self.other_face(x) or x})) for x in self.groups))

    def path_of(self, note: StoredNote, face: StoredFace) -> Path:
        return self.folder / note.place_of(face)

    def unsorted(self) -> list[Path]:
        return notes_in(self.folder / UNSORTED)


def folder_of(group: int | None) -> str:
    return f"group-{group:02}" if group else STRAYS


def notes_in(folder: Path) -> list[Path]:
    return [path for path in find_notes([folder]) if isinstance(path, Path)] if folder.is_dir() else []


def files_of(note: Path) -> dict[str, Path]:
    """By the end of each file's name. The one that names the note comes last, so that it is never seen half done."""
    if not capture_part(note):
        return {note.suffix.lower() if note.suffix.lower() in PICTURE_SUFFIXES else "": note}
    parts = {f".{name}.png": sibling(note, name) for name in sorted(PARTS, key=lambda name: name == "vis")}
    return {end: part for end, part in parts.items() if part.exists()}


def move_note(note: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for part in files_of(note).values():
        part.replace(folder / part.name)
