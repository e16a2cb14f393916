"""What one note of a training folder is said to be."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.note_files import LEAST_DPI, MOST_DPI
from counterd.money import amount_text
from counterd.verdict.manifest import DIRECTIONS, FACES, Face
from counterd.verdict.serials.layout import tidy
from counterd.verdict.tables import Cells, is_yes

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

    @property
    def name_cells(self) -> Cells:
        return {"currency": self.currency, "value": amount_text(self.value), "face": self.face, "series": self.series}


def typed_label(cells: Cells) -> Label:
    """Of no file yet: a name that somebody has typed, and that counterd is to write into a table."""
    try:
        label = parse_label(Path(), {column: cell.strip() for column, cell in cells.items()})
    except ValueError as error:
        raise InputError(str(error)) from None
    # Also keeps a spreadsheet from taking the series for a formula.
    if not re.fullmatch(r"(\w[\w .-]*)?", label.series):
        rule = "must start with a letter or digit, and hold no punctuation but . and -"
        raise InputError(f"series {cells['series']!r} {rule}")
    return label


def parse_label(path: Path, cells: Cells) -> Label:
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
    forged = counterfeit == "counterfeit" or (counterfeit != "genuine" and is_yes(cells, "counterfeit"))
    series = cells.get("series", "").lower()
    if len(series) > 60:
        raise ValueError("the series is longer than 60 characters")
    group = cells.get("group") or str(path)
    value, serial = _amount(cells["value"]), tidy(cells.get("serial", ""))
    lying = direction in ("B", "D"), _dpi(cells.get("dpi", ""))
    return Label(path, currency, value, face, series, group, SPLITS[split], forged, serial, *lying)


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
