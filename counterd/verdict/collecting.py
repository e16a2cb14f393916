"""Adds scanned notes to a training folder."""

import csv
import hashlib
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.channels import Planes
from counterd.imaging.note_files import Origin, write_capture
from counterd.imaging.observation import Observation
from counterd.verdict.grouping.index import UNSORTED, Pile, notes_in
from counterd.verdict.grouping.sorter import open_pile
from counterd.verdict.label import Label, typed_label
from counterd.verdict.labels import COLUMNS, FILE_NAME, LAYOUT
from counterd.verdict.tables import find_header, read_table, require_columns


class Collector:
    """For notes of one design and face, all upright."""

    def __init__(self, folder: Path, currency: str, value: str, face: str, series: str, *, counterfeit: bool) -> None:
        """Checks the label and the folder before any note is fed."""
        forged = {"counterfeit": "yes" * counterfeit}
        self.label = typed_label({"currency": currency, "value": value, "face": face, "series": series} | forged)
        self._cells = self.label.name_cells | forged
        self._folder = folder
        self._table = LAYOUT.find(folder) or self._new_table()
        text = read_table(self._table)
        _, self._delimiter, headings = find_header(text.splitlines(), self._table, LAYOUT)
        self._header = LAYOUT.names_of(headings)
        require_columns(self._table, self._header, self._cells)
        self._line_open = not text.endswith("\n")

    def add(self, scan: Observation) -> Path:
        return self.add_planes(scan.full_size(), scan.origin)

    def add_planes(self, planes: Planes, origin: Origin) -> Path:
        name = "-".join([*(self._cells[part] for part in ("currency", "value", "face")), _unique(planes)])
        path = write_capture(self._folder / name, planes, origin)
        with self._table.open("a", newline="", encoding="utf-8") as file:
            file.write("\r\n" * self._line_open)
            cells = self._cells | {"file": path.name}
            csv.writer(file, delimiter=self._delimiter).writerow(cells.get(column, "") for column in self._header)
        self._line_open = False
        return path

    def _new_table(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        if not Pile.read(self._folder) and notes_in(self._folder):
            raise InputError(f"{self._folder}: it holds pictures that a new {FILE_NAME} would hide; use another folder")
        table = self._folder / FILE_NAME
        table.write_text(",".join(COLUMNS) + "\n", newline="\r\n")
        return table


class PileCollector:
    """For a mixed pile, any way up, which waits in the folder to be sorted."""

    def __init__(self, folder: Path) -> None:
        self.folder = open_pile(folder).folder / UNSORTED
        self.folder.mkdir(exist_ok=True)

    def add(self, scan: Observation) -> Path:
        planes = scan.full_size()
        return write_capture(self.folder / f"capture-{_unique(planes)}", planes, scan.origin)


def collector_for(folder: Path, label: Label | None) -> Collector | PileCollector:
    return Collector(folder, **label.name_cells, counterfeit=label.counterfeit) if label else PileCollector(folder)


def capture_label(
    currency: str | None, value: str | None, face: str | None, series: str, *, counterfeit: bool
) -> Label | None:
    """None for a mixed pile."""
    if currency and value and face:
        cells = {"currency": currency, "value": value, "face": face, "series": series}
        return typed_label(cells | {"counterfeit": "yes" * counterfeit})
    if counterfeit:
        raise InputError("counterfeits need their currency, value and face; a mixed pile is of genuine notes")
    if series or any(given is not None for given in (currency, value, face)):
        raise InputError("give currency, value and face together, or no label at all for a mixed pile")
    return None


def _unique(planes: Planes) -> str:
    return hashlib.sha256(b"".join(plane.tobytes() for plane in planes.values())).hexdigest()[:10]
