"""Serial numbers to look out for, from a CSV file. `?` stands for one character, and `*` for any number of them."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

import numpy as np

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.verdict.labels import HEADER_WITHIN, read_table
from counterd.verdict.serials.layout import LONGEST, SHORTEST, UNSURE, tidy

MOST_ENTRIES, MOST_WITH_STARS, MOST_STARS = 200_000, 2000, 2
_HEADING = re.compile(r"serial|seriennummer|s[eé]rie\b|^s/?n$|^(note )?(number|no\.?)s?$", re.IGNORECASE)
_WORDS = re.compile(r"[^\W\d_]{4}|^sep=")
_NUMBER_AS_ROUNDED = re.compile(r"\d[.,]\d+E\+?\d+", re.IGNORECASE)


class WatchList:
    def __init__(self, entries: Iterable[str], content: bytes = b"") -> None:
        """`content` is the file, for the log."""
        self.entries, self.content = list(dict.fromkeys(entries)), content
        by_length: dict[int, list[tuple[str, str]]] = defaultdict(list)
        for entry in self.entries:
            for pattern in _without_stars(entry):
                by_length[len(pattern)].append((pattern, entry))
        self._tables: dict[int, tuple[Array, Array, list[str]]] = {}
        for length, rows in by_length.items():
            letters = np.frombuffer("".join(pattern for pattern, _ in rows).encode(), np.uint8).reshape(-1, length)
            self._tables[length] = letters.T.copy(), (letters == ord(UNSURE)).T.copy(), [entry for _, entry in rows]

    def match(self, serial: str) -> str | None:
        """The first entry that the serial is, or with its unsure characters may be."""
        if len(serial) not in self._tables:
            return None
        letters, wild, entries = self._tables[len(serial)]
        left: Array | None = None
        # From the end, where the entries of a run of notes differ, so that few are left after the first step.
        for position in reversed([n for n, character in enumerate(serial) if character != UNSURE]):
            rows = slice(None) if left is None else left
            fits = np.flatnonzero((letters[position, rows] == ord(serial[position])) | wild[position, rows])
            left = fits if left is None else left[fits]
        return entries[0] if left is None else entries[left[0]] if len(left) else None


def _without_stars(entry: str) -> Iterator[str]:
    """Each way to write it with `?` alone. The star of a star note is thus matched too."""
    head, star, rest = entry.partition("*")
    if not star:
        yield entry
        return
    for tail in _without_stars(rest):
        yield from (head + UNSURE * run + tail for run in range(LONGEST - len(head + tail) + 1) if head or run or tail)


def read_watch_list(path: Path) -> WatchList:
    text = read_table(path)
    try:
        return WatchList(parse_watch_list(text), text.encode())
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def parse_watch_list(text: str) -> list[str]:
    sample = text[:20_000]
    delimiter = max(";\t|,", key=lambda each: sum(each in line for line in sample.splitlines()))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, cells) for row in reader if any(cells := [cell.strip().lstrip("'") for cell in row])]
    first, columns = _find_columns([cells for _, cells in rows])
    entries = []
    for line, cells in rows[first:]:
        for cell in (cells[column] for column in columns if column < len(cells)):
            if cell and not _is_heading(cell) and cell.lower() != "total":
                if problem := _problem(cell):
                    raise ValueError(f"line {line}: {cell[:40]!r} {problem}")
                entries.append(re.sub(r"\*+", "*", tidy(cell)))
    if not entries:
        raise ValueError("it lists no serial numbers")
    if (
        len(entries) > MOST_ENTRIES
        or sum("*" in entry[:-1] or (len(entry) < 10 and "*" in entry) for entry in entries) > MOST_WITH_STARS
    ):
        raise ValueError(f"too long (the limit is {MOST_ENTRIES:,} entries, {MOST_WITH_STARS:,} of them with *)")
    return entries


def _is_heading(cell: str) -> bool:
    return bool(_HEADING.search(cell))


def _find_columns(rows: list[list[str]]) -> tuple[int, list[int]]:
    """The first row of entries, and the columns that hold them."""
    top = list(takewhile(lambda cells: not any(map(_is_entry, cells)), rows[:HEADER_WITHIN]))
    for number, cells in reversed(list(enumerate(top))):
        headed = [column for column, cell in enumerate(cells) if _is_heading(cell)]
        # A title may speak of serials too, but it is narrower than the table under it.
        if headed and sum(map(bool, cells)) >= min(2, max(sum(map(bool, row)) for row in rows[number:])):
            return number + 1, [column for column in headed if "serial" in cells[column].lower()] or headed
    start = len(list(takewhile(lambda cells: any(map(_is_prose, cells)), top)))
    filled = sorted({column for cells in rows[start:] for column, cell in enumerate(cells) if cell})
    fitting = [c for c in filled if all(_is_entry(cells[c]) for cells in rows[start:] if c < len(cells) and cells[c])]
    if len(filled) > 1 and len(fitting) != 1:
        raise ValueError('it has several columns; put the heading "serial" over the serial numbers')
    return start, fitting or filled


def _is_prose(cell: str) -> bool:
    return bool(_WORDS.search(cell)) or _is_heading(cell)


def _is_entry(cell: str) -> bool:
    """Plainly a serial: no date, amount or word."""
    return (
        not (_problem(cell) or _is_prose(cell))
        and bool(re.search(r"[A-Z?*]|\d{7}", cell.upper()))
        and bool(re.search(r"[\d?*]", cell))
    )


def _problem(cell: str) -> str | None:
    entry = re.sub(r"\*+", "*", tidy(cell))
    if _NUMBER_AS_ROUNDED.fullmatch(cell):
        return "is a number that a spreadsheet has rounded; format the column as text, and type it again"
    if not re.fullmatch(r"[0-9A-Z?*]+", entry):
        return "is not a serial number: only letters, digits, ? and * may stand in one"
    if len(entry.replace("*", "")) > LONGEST or ("*" not in entry and len(entry) < SHORTEST):
        return f"is not a serial number: one has {SHORTEST} to {LONGEST} characters"
    if not entry.strip("?*"):
        return "would match every note"
    return f"has more than {MOST_STARS} stars" if entry.count("*") > MOST_STARS else None
