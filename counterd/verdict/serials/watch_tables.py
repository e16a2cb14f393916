"""The entries of a watch list, from every cell. A row that may mean more notes than were taken raises ValueError."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from counterd.verdict.serials import watch_words as words
from counterd.verdict.serials.layout import UNSURE
from counterd.verdict.serials.watch_cells import WRITE_A_RANGE, CellError, CellReader
from counterd.verdict.serials.watch_columns import Columns, tables_of
from counterd.verdict.serials.watch_formats import Formats
from counterd.verdict.serials.watch_joining import Joiner
from counterd.verdict.serials.watch_ranges import THROUGH, distance, notes_in, parts_of, with_ending
from counterd.verdict.serials.watch_rows import rows_of
from counterd.verdict.serials.watch_words import Role

_ROW_NUMBER = re.compile(r"#?\d{1,6}[.)]?")
_SHORT_SERIAL = re.compile(r"(?<![\w.-])(?:(?:also|and|to) \d\d|(?!(?:19|20)\d\d)\d{3,7})([A-Z])\b")
_LETTERS_DIGITS = re.compile(r"\b[A-Za-z]{1,2}[ .-]?\d(?:[ .-]?[\d?#]){4,10}(?![.-]?\d)")
_LETTERS_DIGITS_LETTER = re.compile(r"\b[A-Z]{1,2}\d{7,9}[A-Z]\b")
_WORD = re.compile(r"[^\W\d_]{2,}")
_NEAR = 1000  # notes
_MORE_NOTES = f"may mean more notes than the line lists; {WRITE_A_RANGE}"


def entries_by_line(text: str, formats: Formats) -> Iterator[tuple[int, str]]:
    cell_reader = CellReader(formats)
    row_reader = _RowReader(cell_reader, formats)
    for columns, rows in tables_of(rows_of(text), cell_reader):
        row_reader.begin(columns)
        for line, cells in rows:
            try:
                entries = row_reader.read(cells)
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
            for entry in entries:
                yield line, entry


class _RowReader:
    def __init__(self, reader: CellReader, formats: Formats) -> None:
        self._reader, self._formats = reader, formats
        self._past_the_titles = self._ranges_announced = False
        self._last_entry = ""  # of the row above, unless that began with a dash
        # Dates, values and remarks repeat.
        self._read_aside = lru_cache(maxsize=4096)(self._aside)
        self._speaks_of_a_run = lru_cache(maxsize=4096)(words.RUN_WITHOUT_END.search)
        self._is_range_sign = lru_cache(maxsize=4096)(words.RANGE_SIGN.match)
        self._is_half_a_range = lru_cache(maxsize=4096)(words.HALF_A_RANGE.match)

    def begin(self, columns: Columns) -> None:
        self._columns = columns
        self._ends, self._joiner = columns.having(Role.TO), Joiner(self._reader, columns)
        # "Notes" heads remarks, but a bare number there counts notes.
        self._quantities = columns.having(Role.COUNT) + [
            column for column, heading in enumerate(columns.headings) if heading.lower() in ("notes", "bills")
        ]
        if any(map(words.SPEAKS_OF_RANGES.search, columns.headings)):
            self._ranges_announced = True

    def read(self, cells: list[str]) -> list[str]:
        dashed = cells[0].startswith("-")
        entries = self._read(cells)
        # In a list with dashes for bullets, the row above has one too.
        if dashed and entries and (distance(self._last_entry, entries[0]) or 0) > 1:
            raise CellError(cells[0], f"may end a range that the line above begins; {WRITE_A_RANGE}, on one line")
        self._last_entry = entries[-1] if entries and not dashed else ""
        return entries

    def _read(self, cells: list[str]) -> list[str]:
        if len(cells) == 1 and not self._ends and self._formats.is_whole(cells[0]) and cells[0].strip("?*"):
            self._past_the_titles = True
            return cells
        cells = cells + [""] * (len(self._columns.headings) - len(cells))
        self._joiner.join(cells)
        found: dict[int, list[str]] = {}
        barren: dict[int, ValueError | None] = {}
        for column, cell in enumerate(cells):
            if cell:
                try:
                    entries = self._entries(cell, column)
                except ValueError as error:
                    if not _ROW_NUMBER.fullmatch(cell):
                        raise CellError(cell, error) from None
                    barren[column] = CellError(cell, error)
                    continue
                if entries:
                    found[column] = entries
                else:
                    barren[column] = None
        for column, problem in barren.items():
            self._check_barren(cells, column, found, problem)
        if not found:
            self._check_without_entries(cells)
            return []
        self._past_the_titles = True
        singles = [(column, entry) for column, entries in found.items() for entry in entries if THROUGH not in entry]
        if len(singles) > 1:
            self._check_pairs(cells, singles)
        listed = [entry for entries in found.values() for entry in entries]
        if len(singles) == len(listed):
            self._check_for_a_run(cells, found)
        self._check_for_a_short_range(cells, max(found) + 1)
        self._check_quantity(cells, listed)
        return listed

    def _entries(self, cell: str, column: int) -> list[str]:
        if column in self._columns.of_serials:
            return self._reader.read(cell, expected=True)
        role = self._columns.roles.get(column)
        if role is Role.UNKNOWN and not self._columns.of_serials:
            role = None
        return self._read_aside(cell, role)

    def _aside(self, cell: str, role: Role | None) -> list[str]:
        if not self._reader.may_hold_a_serial(cell):
            return []
        # Under a heading of its own, a long number needs more than its length to be taken for a mistyped serial.
        shape = {Role.OTHER_NUMBER: _LETTERS_DIGITS_LETTER, Role.UNKNOWN: _LETTERS_DIGITS}.get(role) if role else None
        if shape and not shape.search(cell) and not self._reader.mentioned(cell):
            return []
        return self._reader.read(cell, expected=False)

    def _check_barren(
        self, cells: list[str], column: int, found: dict[int, list[str]], problem: ValueError | None
    ) -> None:
        cell, role = cells[column], self._columns.roles.get(column)
        if _ROW_NUMBER.fullmatch(cell) and found and column < min(found) and self._may_number_rows(cell):
            return
        if problem:
            raise problem
        if role is Role.LETTERS and not found and not (words.YEAR.match(cell) or words.NO_ENTRY.fullmatch(cell)):
            raise CellError(cell, "is only a part of a serial; write it with * for the rest")
        if column not in self._columns.of_serials or words.NO_ENTRY.fullmatch(cell):
            return
        if words.AMOUNT_AS_A_TITLE.fullmatch(cell):
            return
        if words.NO_ENTRY.fullmatch(next(filter(None, cells))) and len(cell) < 4:  # the count in a row of totals
            return
        if self._past_the_titles and not found and words.NOTES_IN_WORDS.search(cell):
            raise CellError(cell, "describes notes in words; write each serial, with * for what is not known")
        # A sentence is a title or a footer. One word, or none, stands where a serial should.
        is_title = not self._past_the_titles and not self._columns.headings and not _ROW_NUMBER.fullmatch(cell)
        beside_serials = bool(found) and (role is not Role.SERIAL or not re.search(r"\d", cell))
        needed = 1 if is_title or beside_serials or words.role_of(cell) is not Role.UNKNOWN else 2
        if len(_WORD.findall(cell)) < needed and not (is_title and words.DATE_OR_AMOUNT.fullmatch(cell)):
            raise CellError(cell, self._formats.misfit)

    def _may_number_rows(self, cell: str) -> bool:
        """Where serials are bare numbers, a long one has more likely lost its leading zeros."""
        return len(cell) < 4 or not self._formats.lengths & self._formats.digit_counts

    def _check_without_entries(self, cells: list[str]) -> None:
        text = " ".join(cells).strip()
        if words.SPEAKS_OF_RANGES.search(text):
            self._ranges_announced = True
        continues = words.RANGE_SIGN.fullmatch(text) or self._speaks_of_a_run(text)
        if self._past_the_titles and continues and not words.NO_ENTRY.fullmatch(text):
            raise CellError(text, f"reads as part of a range; {WRITE_A_RANGE}, on one line")

    def _check_pairs(self, cells: list[str], singles: list[tuple[int, str]]) -> None:
        """Two serials side by side, with the same letters, may be the ends of a range."""
        steps_between = [distance(first, last) for (_, first), (_, last) in pairwise(singles)]
        in_twos = len(singles) % 2 == 0 and all(steps_between[::2]) and not any(steps_between[1::2])
        in_a_grid = len(singles) > 2 and not in_twos
        for (left, first), (right, last) in pairwise(singles):
            steps = distance(first, last)
            if steps and abs(steps) > 1 and not self._are_separate(cells, left, right, in_a_grid=in_a_grid):
                advice = 'head the columns "from" and "to", or put each serial on a line'
                raise ValueError(f"{first} and {last} may be two serials or a range; {advice}")

    def _are_separate(self, cells: list[str], left: int, right: int, *, in_a_grid: bool) -> bool:
        headings, roles = self._columns.headings, self._columns.roles
        if left == right and re.search(r"\b(?:and|und)\b|&|\n", cells[left]):
            return True
        if self._ranges_announced:
            return False
        if not headings or right >= len(headings):
            return in_a_grid
        if left == right:
            return True
        if roles.get(right) is Role.REMARK:
            return not words.ENDS_A_RUN.search(cells[right])
        return re.sub(r"[\W\d]", "", headings[left]) == re.sub(r"[\W\d]", "", headings[right])

    def _check_for_a_run(self, cells: list[str], found: dict[int, list[str]]) -> None:
        """The row lists single notes, and must not speak of more."""
        last_column = max(found)
        last = found[last_column][-1]
        for column, cell in enumerate(cells):
            role = self._columns.roles.get(column)
            if not cell or role is Role.OTHER_NUMBER:
                continue
            if column in found:
                more = role is Role.FROM and not self._ends and not self._counts_one(cells)
            elif role is Role.COUNT:  # which has a check of its own
                more = False
            elif column < last_column:
                more = not self._columns.headings and column + 1 in found and bool(self._is_half_a_range(cell))
            else:
                more = self._may_end_a_range(cell, last, role, adjacent=column == last_column + 1)
            if more or (cell != last and not cell.isdecimal() and self._speaks_of_a_run(cell)):
                raise CellError(cell, _MORE_NOTES)

    def _check_for_a_short_range(self, cells: list[str], column: int) -> None:
        """As in `AB1234500-99, 600-650`, which the comma has cut in two."""
        may_go_on = column < len(cells) and self._columns.roles.get(column) in (Role.REMARK, None)
        if may_go_on and words.SHORT_RANGE.fullmatch(cells[column]):
            first, last = re.findall(r"\d+", cells[column])
            if len(first) == len(last) and first < last:
                raise CellError(cells[column], _MORE_NOTES)

    def _check_quantity(self, cells: list[str], listed: list[str]) -> None:
        for column in self._quantities:
            if quantity := words.QUANTITY.fullmatch(cells[column]):
                firsts = [entry.partition(THROUGH)[0] for entry in listed]
                countable = all(UNSURE not in first and self._formats.is_whole(first) for first in firsts)
                if countable and int(re.sub(r"\D", "", quantity[1])) > sum(map(notes_in, listed)):
                    raise CellError(cells[column], _MORE_NOTES)

    def _counts_one(self, cells: list[str]) -> bool:
        return any(cells[column] == "1" for column in self._columns.having(Role.COUNT))

    def _may_end_a_range(self, cell: str, serial: str, role: Role | None, *, adjacent: bool) -> bool:
        if role in (Role.REMARK, None) and (short := _SHORT_SERIAL.search(cell)) and short[1] == serial[-1]:
            return True
        sign = self._is_range_sign(cell)
        ending = words.SHORT_END.fullmatch(cell, sign.end() if sign else 0)
        if not ending or len(ending[1]) > len(serial):
            return False
        is_negative = role is Role.UNKNOWN and cell.startswith("-")
        if (sign and not is_negative) or (len(ending[1]) > 1 and ending[2] and not words.YEAR.fullmatch(ending[1])):
            return ending[2].upper() in ("", parts_of(serial)[2])
        if role or not adjacent or words.NOTE_VALUE.fullmatch(cell) or words.YEAR.match(cell):
            return False
        return 0 < (distance(serial, with_ending(serial, ending[1])) or 0) <= _NEAR
