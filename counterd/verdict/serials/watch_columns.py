"""Where a watch list's tables begin, and what their columns hold."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from counterd.verdict.serials.watch_cells import CellReader
from counterd.verdict.serials.watch_rows import Row
from counterd.verdict.serials.watch_words import YEAR, Role, role_of

SAMPLE_ROWS = 100
_NOT_IN_A_HEADER = re.compile(r"\d\W?\d\W?\d|[\dA-Z]\*|\b[a-z]{1,2}\*|\*\d|\?\?|^\d+$")


@dataclass(frozen=True)
class Columns:
    headings: list[str]  # none, in a table without a header
    roles: dict[int, Role]
    of_serials: set[int]

    def having(self, *roles: Role) -> list[int]:
        return [column for column, role in self.roles.items() if role in roles]


def tables_of(rows: Iterable[Row], reader: CellReader) -> Iterator[tuple[Columns, list[Row]]]:
    """A long table comes in parts with the same columns, so that it is never all in memory."""
    headings: list[str] = []
    columns: Columns | None = None
    remaining = iter(rows)
    part: list[Row] = []
    row = next(remaining, None)
    for following in chain(remaining, [None]):
        if row is None:
            return
        starts_a_table = _is_header(row, following, first=not headings and columns is None)
        if starts_a_table or len(part) == SAMPLE_ROWS:
            columns = columns or _columns(headings, part, reader)
            yield columns, part
            part = []
        if starts_a_table:
            headings, columns = row.cells, None
        else:
            part.append(row)
        row = following
    yield columns or _columns(headings, part, reader), part


def _is_header(row: Row, following: Row | None, *, first: bool) -> bool:
    for cell in row.cells:
        # A heading may name a year, but a serial may hold what looks like one.
        if _NOT_IN_A_HEADER.search(cell) and (
            YEAR.fullmatch(cell) or _NOT_IN_A_HEADER.search(re.sub(rf"(?<=[a-z]{{3}}) \(?{YEAR.pattern}\b", "", cell))
        ):
            return False
    roles = [role_of(cell) for cell in row.cells if cell]
    if len(roles) == 1:
        # A title may speak of serials too, but it is narrower than the table under it.
        alike = following and _filled(following) == _filled(row)
        return roles[0] in (Role.SERIAL, Role.NUMBER) and bool(alike) and (first or bool(row.cells[0]))
    if Role.SERIAL in roles or Role.NUMBER in roles or Role.FROM in roles:
        return not any(re.search(r"\d\d|^\W*\d", cell) and not YEAR.search(cell) for cell in row.cells)
    return first and set(roles) != {Role.UNKNOWN}


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if cell]


def _columns(headings: list[str], sample: list[Row], reader: CellReader) -> Columns:
    roles = {column: role_of(heading) for column, heading in enumerate(headings) if heading}
    headed = {column for column, role in roles.items() if role is Role.SERIAL}
    headed = headed or {column for column, role in roles.items() if role is Role.NUMBER}
    filled: dict[int, list[str]] = {}
    for row in sample:
        for column in _filled(row):
            filled.setdefault(column, []).append(row.cells[column])
    found = set()
    for column, cells in filled.items():
        if roles.get(column) in (Role.REMARK, Role.OTHER_NUMBER) and headed:
            continue
        serials = sum(bool(reader.whole(cell) or reader.mentioned(cell)) for cell in cells)
        if serials and (not headings or 2 * serials >= len(cells)):
            found.add(column)
    return Columns(headings, roles, headed | found)
