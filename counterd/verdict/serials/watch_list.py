"""Serial numbers to look out for. `?` stands for one character, `*` for any number of them, and A-B for a range."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.verdict.labels import read_table
from counterd.verdict.serials.layout import UNSURE, Layout
from counterd.verdict.serials.watch_formats import Formats, as_seen, without_stars
from counterd.verdict.serials.watch_ranges import THROUGH, digits_of, may_lie_between, parts_of
from counterd.verdict.serials.watch_tables import entries_by_line

MOST_ENTRIES, MOST_WITH_STARS = 200_000, 2000


class _Patterns:
    """Of one length."""

    def __init__(self, patterns: list[str]) -> None:
        letters = np.frombuffer(as_seen("".join(patterns)).encode(), np.uint8).reshape(len(patterns), -1)
        self._letters, self._wild = letters.T.copy(), (letters == ord(UNSURE)).T.copy()
        # First where the patterns differ most, so that few are left after one step.
        crowds = [np.bincount(column).max() for column in self._letters]
        self._order = sorted(range(len(crowds)), key=crowds.__getitem__)

    def fitting(self, serial: str) -> Array:
        left: Array | None = None
        for position in self._order:
            if serial[position] != UNSURE:
                rows = slice(None) if left is None else left
                same = self._letters[position][rows] == ord(serial[position])
                fits = np.flatnonzero(same | self._wild[position][rows])
                left = fits if left is None else left[fits]
        return np.arange(self._letters.shape[1]) if left is None else left


class _Singles:
    def __init__(self, rows: list[tuple[str, str]]) -> None:
        self._patterns, self._entries = _Patterns([pattern for pattern, _ in rows]), [entry for _, entry in rows]

    def match(self, serial: str) -> str | None:
        rows = self._patterns.fitting(serial)
        return self._entries[rows[0]] if len(rows) else None


class _Ranges:
    """Of one length, with their numbers in one place."""

    def __init__(self, entries: list[str], start: int, stop: int) -> None:
        self._entries, self._number = entries, slice(start, stop)
        ends = [as_seen(entry).replace("*", UNSURE).split(THROUGH) for entry in entries]
        self._patterns = _Patterns([_shared(first, last, stop) for first, last in ends])
        self._lows = digits_of([first[start:stop] for first, _ in ends])
        self._highs = digits_of([last[start:stop] for _, last in ends])

    def match(self, serial: str) -> str | None:
        number, rows = serial[self._number], self._patterns.fitting(serial)
        if not len(rows) or not number.replace(UNSURE, "0").isdecimal():
            return None
        rows = rows[may_lie_between(number, self._lows.take(rows, 1), self._highs.take(rows, 1))]
        return self._entries[rows[0]] if len(rows) else None


def _shared(first: str, last: str, stop: int) -> str:
    """The pattern of a range whose number ends at `stop`."""
    parting = 0
    while parting < stop and first[parting] == last[parting]:
        parting += 1
    return first[:parting].ljust(stop, UNSURE) + first[stop:]


class WatchList:
    def __init__(self, entries: Iterable[str], content: bytes = b"", lines: Mapping[str, int] | None = None) -> None:
        """`content` is the file, for the log. `lines` says where each entry stands in it."""
        self.entries, self.content, self._lines = list(dict.fromkeys(entries)), content, lines or {}
        singles: dict[int, list[tuple[str, str]]] = defaultdict(list)
        ranges: dict[tuple[int, int, int], list[str]] = defaultdict(list)
        for entry in self.entries:
            if THROUGH in entry:
                head, number, suffix = parts_of(entry.partition(THROUGH)[0])
                ranges[len(head + number + suffix), len(head), len(head + number)].append(entry)
            else:
                for pattern in without_stars(entry):
                    singles[len(pattern)].append((pattern, entry))
        self._tables: dict[int, list[_Singles | _Ranges]] = {size: [_Singles(rows)] for size, rows in singles.items()}
        for (length, start, stop), alike in ranges.items():
            self._tables.setdefault(length, []).append(_Ranges(alike, start, stop))

    def match(self, serial: str) -> str | None:
        """An entry that the serial is or lies in, or with its unsure characters may."""
        for table in self._tables.get(len(serial), ()):
            if entry := table.match(as_seen(serial)):
                return entry
        return None

    def objection_to(self, layouts: Iterable[Layout]) -> str | None:
        """Why a pack with these layouts would let a listed note through."""
        formats = Formats(layouts)
        for entry in self.entries:
            if not all(map(formats.can_match, entry.split(THROUGH))):
                place = f"line {self._lines[entry]} of the watch list" if entry in self._lines else "the watch list"
                return f"{place} has {entry}, which {formats.misfit}"
        return None


def read_watch_list(path: Path, layouts: Iterable[Layout]) -> WatchList:
    text = read_table(path)
    try:
        return parse_watch_list(text, layouts)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def parse_watch_list(text: str, layouts: Iterable[Layout]) -> WatchList:
    """Raises ValueError, naming the line."""
    formats = Formats(layouts)
    if not formats.names:
        raise ValueError("the pack does not say where its serials are, so no entry could be found")
    lines: dict[str, int] = {}
    with_stars = 0
    for line, entry in entries_by_line(text, formats):
        if entry not in lines and _has_many_spellings(entry):
            with_stars += 1
        lines.setdefault(entry, line)
        if len(lines) > MOST_ENTRIES or with_stars > MOST_WITH_STARS:
            limit = f"{MOST_ENTRIES:,} entries, {MOST_WITH_STARS:,} of them with *"
            raise ValueError(f"line {line}: too long (the limit is {limit})")
    if not lines:
        raise ValueError("it lists no serial numbers")
    return WatchList(lines, text.encode(), lines)


def _has_many_spellings(entry: str) -> bool:
    """A star note's has few, and a range has one."""
    return "*" in entry and THROUGH not in entry and ("*" in entry[:-1] or len(entry) < 10)
