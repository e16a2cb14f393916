"""A watch list's text as rows of cells, in plain characters. No quotation mark hides a row."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

LONGEST_LINE = 20_000
MOST_LINES_IN_A_ROW = 50
_LOOK_ALIKES = {
    "CYRILLIC": {
        **{"A": "A", "VE": "B", "ES": "C", "IE": "E", "EN": "H", "BYELORUSSIAN-UKRAINIAN I": "I", "JE": "J"},
        **{"KA": "K", "EM": "M", "O": "O", "ER": "P", "DZE": "S", "TE": "T", "HA": "X", "U": "Y"},
    },
    "GREEK": {
        **{"ALPHA": "A", "BETA": "B", "EPSILON": "E", "ETA": "H", "IOTA": "I", "KAPPA": "K", "MU": "M", "NU": "N"},
        **{"OMICRON": "O", "RHO": "P", "TAU": "T", "CHI": "X", "UPSILON": "Y", "ZETA": "Z"},
    },
}
_PLAIN = {
    unicodedata.lookup(f"{script} {case} LETTER {name}"): latin if case == "CAPITAL" else latin.lower()
    for script, letters in _LOOK_ALIKES.items()
    for name, latin in letters.items()
    for case in ("CAPITAL", "SMALL")
} | {"★": "*", "☆": "*", "\u2217": "*", "\u2212": "-", "\u30fc": "-", "\u301c": "~", "\u00d7": "x"}


class Row(NamedTuple):
    line: int
    cells: list[str]


def rows_of(text: str) -> Iterator[Row]:
    """Those that are not empty."""
    plain = re.sub(r"[^\x00-\x7f]", lambda found: _plain(found[0]), text)
    lines = plain.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    sample = plain[:20_000].splitlines()
    delimiter = max(";\t|,", key=lambda each: sum(each in line for line in sample))
    index = 0
    while index < len(lines):
        line = lines[index]
        if len(line) > LONGEST_LINE:
            raise ValueError(f"line {index + 1}: it has over {LONGEST_LINE:,} characters; put each serial on a line")
        if "\0" in line:
            raise ValueError(f'line {index + 1}: it is not text; in a spreadsheet, save it as "CSV UTF-8"')
        cells, used = line.split(delimiter), 1
        if '"' in line:
            cells, used = _quoted(lines[index : index + MOST_LINES_IN_A_ROW], delimiter)
        if line and any(cells := [cell.strip().strip("\"' ") for cell in cells]):
            yield Row(index + 1, cells)
        index += used


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Mn"):  # invisible, or an accent
        return ""
    if category == "Pd" and character not in _PLAIN:
        return "-"
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "No":  # a footnote's mark, which must not become a digit
        return character
    return "".join(_PLAIN.get(each, each) for each in unicodedata.normalize("NFKC", character))


def _quoted(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The first row's cells, and how many lines it takes."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:  # a ditto mark, or a quote left open
        return lines[0].split(delimiter), 1
    # Two ditto marks make one well-formed cell of the rows between them.
    swallowed = "".join(cell.partition("\n")[2] for cell in cells) if reader.line_num > 1 else ""
    if delimiter in swallowed and re.search(r"[\d*?]", swallowed):
        return lines[0].split(delimiter), 1
    return cells, reader.line_num
