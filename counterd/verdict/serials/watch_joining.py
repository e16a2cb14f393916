"""A serial or a range that is spread over several cells of a watch list, put into one of them."""

import re

from counterd.verdict.serials import watch_words as words
from counterd.verdict.serials.watch_cells import WRITE_A_RANGE, CellError, CellReader
from counterd.verdict.serials.watch_columns import Columns
from counterd.verdict.serials.watch_words import Role


class Joiner:
    def __init__(self, reader: CellReader, columns: Columns) -> None:
        self._reader = reader
        self._letters, self._ends = columns.having(Role.LETTERS), columns.having(Role.TO)
        self._suffixes = [column for column in self._letters if "suffix" in columns.headings[column].lower()]
        self._numbers = columns.having(Role.SERIAL, Role.NUMBER, Role.FROM, Role.TO)
        self._starts = {*columns.having(Role.FROM), *columns.of_serials}
        starts = columns.having(Role.FROM)
        self._headed_from = set(starts)
        self._only_start = starts[0] if len(starts) == 1 else None

    def join(self, cells: list[str]) -> None:
        if self._letters:
            self._join_letters(cells)
        self._join_ends(cells)
        self._join_at_signs(cells)

    def _join_letters(self, cells: list[str]) -> None:
        """Prefix, number and suffix, each in a column."""
        letters = [column for column in self._letters if cells[column] and not words.YEAR.match(cells[column])]
        if not letters:
            return
        used: set[int] = set()
        for number in self._numbers:
            if not cells[number]:
                continue
            before = [column for column in letters if column < number]
            after = [column for column in letters if column > number]
            prefixes = [column for column in letters if column not in self._suffixes]
            suffixes = [column for column in letters if column in self._suffixes]
            # All of them, or the nearest, where tables stand side by side or a column repeats the serial's letters.
            ways = [(before, after), (before[-1:], after[:1]), (prefixes, suffixes), (before[-1:], []), ([], after[:1])]
            for left, right in ways:
                joined = " ".join(cells[column] for column in (*left, number, *right))
                if self._reader.whole(joined) or self._reader.whole(re.sub(r" ?(?:-|to) ?\d+", "", joined)):
                    # The column may hold another letter, such as a dollar's district, so both readings count.
                    alone = self._reader.whole(cells[number])
                    cells[number] = f"{self._reader.whole(joined)}; {alone}" if alone else joined
                    used.update(left + right)
                    break
        for column in used:
            cells[column] = ""

    def _join_ends(self, cells: list[str]) -> None:
        """From and to, each in a column. They may as well hold dates or places."""
        for end in self._ends:
            start = max((column for column in self._starts if column < end), default=self._only_start)
            if start is None or words.NO_LAST_SERIAL.fullmatch(cells[end]):
                continue
            first, last = self._reader.whole(cells[start]), self._reader.whole(cells[end])
            if first and (last or words.SHORT_END.fullmatch(cells[end])):
                cells[start], cells[end] = f"{first} to {last or cells[end]}", ""
            elif last or self._reader.mentioned(cells[end]):
                raise CellError(cells[end], f"ends a range whose start is not one serial; {WRITE_A_RANGE}")
            elif first and start in self._headed_from:
                raise CellError(cells[end], "is no serial, so the range lacks its end; for one note, leave it empty")

    def _join_at_signs(self, cells: list[str]) -> None:
        """A dash or "to" in a cell of its own."""
        for middle in range(1, len(cells) - 1):
            sign = words.RANGE_SIGN.fullmatch(cells[middle])
            if sign and self._reader.whole(cells[middle - 1]):
                last = cells[middle + 1]
                if self._reader.whole(last) or (not sign["mark"] and words.SHORT_END.fullmatch(last)):
                    cells[middle - 1 : middle + 2] = f"{cells[middle - 1]} to {last}", "", ""
