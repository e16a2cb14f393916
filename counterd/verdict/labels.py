"""Training folders: a labels.csv, or folders CURRENCY/VALUE/front|back."""

import csv
import io
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.note_files import LEAST_DPI, MOST_DPI, capture_part, find_notes, sibling
from counterd.money import amount_text
from counterd.reading import read_bounded
from counterd.verdict.manifest import DIRECTIONS, FACES, Face
from counterd.verdict.serials.layout import tidy

FILE_NAME = "labels.csv"
REQUIRED = ("file", "currency", "value", "face")
COLUMNS = (*REQUIRED, "series", "group", "split", "counterfeit")
MAX_BYTES = 20_000_000
HEADER_WITHIN = 20
YES, NO = ("1", "true", "yes", "y", "x", "counterfeit"), ("", "0", "false", "no", "n", "genuine")
SPLITS = {"": "", "train": "train", "val": "train", "valid": "train", "validation": "train", "test": "test"}


@dataclass(frozen=True)
class Label:
    path: Path
    currency: str
    value: Decimal
    face: Face
    series: str
    group: str
    split: str  # train, test, or empty
    counterfeit: bool
    serial: str = ""
    turned: bool = False  # the picture is upside down
    dpi: int | None = None

    @property
    def money(self) -> str:
        return f"{amount_text(self.value)} {self.currency}"

    @property
    def design(self) -> tuple[str, Decimal, str]:
        return self.currency, self.value, self.series

    @property
    def direction(self) -> str:
        return DIRECTIONS[2 * FACES.index(self.face) + self.turned]

    @property
    def side_name(self) -> str:
        return " ".join(filter(None, (self.money, self.series, self.face)))


def read_labels(folder: Path, dpi: int | None = None) -> list[Label]:
    """A folder without labels of its own may be a part of a training folder, one or two levels up.

    `dpi` is for the pictures whose labels give none.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if table := find_table(folder):
        labels = _from_table(table)
    else:
        inside = folder.resolve()
        tables = [table for parent in inside.parents[:2] if (table := find_table(parent))]
        labels = [label for table in tables for label in _from_table(table) if label.path.is_relative_to(inside)]
        labels = labels or _from_folders(folder)
    if not labels:
        raise InputError(f"{folder}: {FILE_NAME} lists no notes")
    return [replace(label, dpi=label.dpi or dpi) for label in labels]


def find_table(folder: Path) -> Path | None:
    return next(folder.glob("".join(f"[{letter}{letter.upper()}]" for letter in FILE_NAME)), None)


def parse_label(path: Path, cells: dict[str, str]) -> Label:
    """Raises ValueError, naming the cell."""
    currency, face = cells["currency"].upper(), cells["face"].lower()
    split, counterfeit = cells.get("split", "").lower(), cells.get("counterfeit", "").lower()
    if not re.fullmatch("[A-Z]{3}", currency):
        raise ValueError(f"currency {cells['currency']!r} is not a code of three letters, such as USD")
    direction = cells.get("direction", "").upper()
    if direction and direction not in tuple(DIRECTIONS):
        raise ValueError(f"direction {cells['direction']!r} is not A, B, C or D")
    shown = FACES[DIRECTIONS.index(direction) // 2] if direction else None
    if shown and face in FACES and face != shown:
        raise ValueError(f"direction {direction} shows the {shown}, but the face is {face}")
    if face not in FACES:
        raise ValueError(f"face {cells['face']!r} is neither front nor back")
    if split not in SPLITS:
        raise ValueError(f"split {cells['split']!r} is neither train nor test")
    if counterfeit not in YES + NO:
        raise ValueError(f"counterfeit {cells['counterfeit']!r} is neither yes nor no")
    series = cells.get("series", "").lower()
    if len(series) > 60:
        raise ValueError("the series is longer than 60 characters")
    group = cells.get("group") or str(path)
    value, serial = _amount(cells["value"]), tidy(cells.get("serial", ""))
    lying = direction in ("B", "D"), _dpi(cells.get("dpi", ""))
    return Label(path, currency, value, face, series, group, SPLITS[split], counterfeit in YES, serial, *lying)


def _dpi(text: str) -> int | None:
    if not text:
        return None
    whole = re.fullmatch(r"([0-9]{2,4})([.,]0{1,2})?", text)
    if not whole or not LEAST_DPI <= int(whole[1]) <= MOST_DPI:
        raise ValueError(f"dpi {text!r} is not a whole number from {LEAST_DPI} to {MOST_DPI}")
    return int(whole[1])


def _amount(text: str) -> Decimal:
    if re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
        raise ValueError(f"value {text!r} is ambiguous; write it without a thousands separator")
    if not re.fullmatch(r"[0-9]{1,15}([.,][0-9]{1,2})?", text) or not Decimal(text.replace(",", ".")):
        raise ValueError(f"value {text!r} is not a plain positive number, such as 20 or 0.50")
    return Decimal(amount_text(Decimal(text.replace(",", "."))))


def _from_table(table: Path) -> list[Label]:
    return parse_table(read_table(table), table)


def read_table(table: Path) -> str:
    content = read_bounded(table, MAX_BYTES, "a table")
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f'{table}: not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"') from None


def parse_table(text: str, table: Path) -> list[Label]:
    labels: dict[Path, Label] = {}
    lines = io.StringIO(text, newline=None).readlines()
    header_line, delimiter, header = find_header(lines, table)
    rows = csv.reader(lines[header_line + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            cells = dict.fromkeys(header, "") | dict(zip(header, map(str.strip, row), strict=False))
            if not any(cells.values()) or [cell.strip().lower() for cell in row] == header:
                continue
            if any(cell.partition("\n")[2].count(delimiter) >= len(REQUIRED) - 1 for cell in row):
                raise ValueError('a quotation mark (") on or above this line is left open, and hides rows')
            if any(cell.strip() for cell in row[len(header) :]):
                raise ValueError("the row has more cells than the header")
            if not cells["file"] or "\0" in cells["file"]:
                raise ValueError("the row names no file")
            path = table.parent / cells["file"].replace("\\", "/")
            label = parse_label(sibling(path, "vis") if capture_part(path) else path, cells)
            if labels.setdefault(label.path, label) != label:
                raise ValueError(f"{cells['file']} is listed twice, with different labels")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{table}, line {header_line + 1 + rows.line_num}: {error}") from None
    return list(labels.values())


def find_header(lines: list[str], table: Path) -> tuple[int, str, list[str]]:
    nearest: list[str] = []
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in ",;\t|":
            row = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in row]
            if set(REQUIRED) <= set(header):
                if twice := [name for name in (*COLUMNS, "direction", "dpi") if header.count(name) > 1]:
                    raise InputError(f"{table}, line {number + 1}: the column {twice[0]} appears twice")
                return number, delimiter, header
            nearest = max(nearest, header, key=lambda names: len(set(names) & set(REQUIRED)))
    raise InputError(f"{table}: the header lacks {', '.join(name for name in REQUIRED if name not in nearest)}")


def _from_folders(folder: Path) -> list[Label]:
    labels = []
    for path in find_notes([folder]):
        if isinstance(path, InputError):
            raise path
        currency, value, face = ("", "", "", *(folder.resolve() / path.relative_to(folder)).parent.parts)[-3:]
        try:
            labels.append(parse_label(path, {"currency": currency, "value": value, "face": face}))
        except ValueError as error:
            raise InputError(f"{path}: with no {FILE_NAME}, notes go in CURRENCY/VALUE/front|back/ ({error})") from None
    return labels
