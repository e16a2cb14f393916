"""Adds scanned notes to a training folder."""

import csv
import hashlib
import re
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.channels import Planes
from counterd.imaging.note_files import Origin, find_notes, write_capture
from counterd.imaging.observation import Observation
from counterd.verdict.labels import COLUMNS, FILE_NAME, find_header, find_table, parse_label, read_table


class Collector:
    def __init__(self, folder: Path, currency: str, value: str, face: str, series: str, *, counterfeit: bool) -> None:
        """Checks the label and the folder before any note is fed."""
        cells = {"currency": currency, "value": value, "face": face, "series": series}
        try:
            self.label = parse_label(folder, cells | {"counterfeit": "yes" * counterfeit})
        except ValueError as error:
            raise InputError(str(error)) from None
        # Also keeps a spreadsheet from taking the series for a formula.
        if not re.fullmatch(r"(\w[\w .-]*)?", series):
            raise InputError(
                f"series {series!r} must start with a letter or digit, and hold no punctuation but . and -"
            )
        value, currency = self.label.money.split()
        self._cells = {"currency": currency, "value": value, "face": self.label.face, "series": self.label.series}
        self._cells["counterfeit"] = "yes" * counterfeit
        self._folder = folder
        self._table = find_table(folder) or self._new_table()
        text = read_table(self._table)
        _, self._delimiter, self._header = find_header(text.splitlines(), self._table)
        if lacking := [column for column, cell in self._cells.items() if cell and column not in self._header]:
            raise InputError(f"{self._table}: add a column named {lacking[0]} first")
        self._line_open = not text.endswith("\n")

    def add(self, scan: Observation) -> Path:
        return self.add_planes(scan.full_size(), scan.origin)

    def add_planes(self, planes: Planes, origin: Origin) -> Path:
        unique = hashlib.sha256(b"".join(plane.tobytes() for plane in planes.values())).hexdigest()[:10]
        name = "-".join([*(self._cells[part] for part in ("currency", "value", "face")), unique])
        path = write_capture(self._folder / name, planes, origin)
        with self._table.open("a", newline="", encoding="utf-8") as file:
            file.write("\r\n" * self._line_open)
            cells = self._cells | {"file": path.name}
            csv.writer(file, delimiter=self._delimiter).writerow(cells.get(column, "") for column in self._header)
        self._line_open = False
        return path

    def _new_table(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        if any(isinstance(found, Path) for found in find_notes([self._folder])):
            raise InputError(f"{self._folder}: it holds pictures that a new {FILE_NAME} would hide; use another folder")
        table = self._folder / FILE_NAME
        table.write_text(",".join(COLUMNS) + "\n", newline="\r\n")
        return table
