"""Tables, as people and spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from counterd.errors import InputError
from counterd.files import write_whole
from counterd.reading import read_bounded

MAX_BYTES = 20_000_000
HEADER_WITHIN = 20
YES, NO = ("1", "true", "yes", "y", "x"), ("", "0", "false", "no", "n")
Cells = dict[str, str]


class NoHeaderError(InputError):
    pass


def _as_header(row: list[str]) -> list[str]:
    return ["_".join(cell.lower().replace("-", " ").split()) for cell in row]


@dataclass(frozen=True)
class Layout:
    file_name: str
    required: Sequence[str]
    optional: Sequence[str]
    names_of: Callable[[list[str]], list[str]] = _as_header  # the columns, from their headings

    def find(self, folder: Path) -> Path | None:
        """In any letter case."""
        return next(folder.glob("".join(f"[{letter}{letter.upper()}]" for letter in self.file_name)), None)


@dataclass(eq=False)
class Row:
    line: int
    written: list[str]


class Table:
    """It can be changed and saved, and then keeps its title, its separator and the owner's own columns."""

    def __init__(self, text: str, path: Path, layout: Layout) -> None:
        lines = io.StringIO(text, newline=None).readlines()
        header_line, self.delimiter, self.headings = find_header(lines, path, layout)
        self.header, repeated = layout.names_of(self.headings), _as_header(self.headings)
        self.path, self.rows, self._top = path, list[Row](), "".join(lines[: header_line + 1]).rstrip("\n")
        reader = csv.reader(lines[header_line + 1 :], delimiter=self.delimiter, skipinitialspace=True)
        in_a_row = max(len(layout.required) - 1, 1)
        try:
            for written in reader:
                if not any(map(str.strip, written[: len(self.header)])) or _as_header(written) == repeated:
                    continue
                if any(cell.partition("\n")[2].count(self.delimiter) >= in_a_row for cell in written):
                    raise ValueError('a quotation mark (") on or above this line is left open, and hides rows')
                if any(map(str.strip, written[len(self.header) :])):
                    raise ValueError("the row has more cells than the header")
                self.rows.append(Row(header_line + 1 + reader.line_num, written))
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {header_line + 1 + reader.line_num}: {error}") from None

    @classmethod
    def read(cls, path: Path, layout: Layout) -> "Table":
        return cls(read_table(path), path, layout)

    def cells(self, row: Row) -> Cells:
        return dict.fromkeys(self.header, "") | dict(zip(self.header, map(str.strip, row.written), strict=False))

    @contextmanager
    def blaming(self, row: Row) -> Iterator[None]:
        """A ValueError in this block becomes an error that names the line."""
        try:
            yield
        except ValueError as error:
            raise InputError(f"{self.path}, line {row.line}: {error}") from None

    def change(self, row: Row, cells: Cells) -> None:
        require_columns(self.path, self.header, cells)
        row.written += [""] * (len(self.header) - len(row.written))
        for column in cells.keys() & self.header:
            row.written[self.header.index(column)] = cells[column]

    def add(self, cells: Cells) -> Row:
        self.rows.append(row := Row(0, []))
        self.change(row, cells)
        return row

    def save(self) -> None:
        text = io.StringIO(newline="\r\n")
        text.write(f"{self._top}\n")
        csv.writer(text, delimiter=self.delimiter, lineterminator="\n").writerows(row.written for row in self.rows)
        # With the mark, a spreadsheet opens it as UTF-8.
        write_whole(self.path, text.getvalue().encode("utf-8-sig"))


def require_columns(table: Path, header: Sequence[str], cells: Cells) -> None:
    if lacking := [column for column, cell in cells.items() if cell and column not in header]:
        raise InputError(f"{table}: add a column named {lacking[0]} first")


def is_yes(cells: Cells, column: str) -> bool:
    answer = cells.get(column, "")
    if answer.lower() not in YES + NO:
        raise ValueError(f"{column} {answer!r} is neither yes nor no")
    return answer.lower() in YES


def read_table(table: Path) -> str:
    return table_text(read_bounded(table, MAX_BYTES, "a table"), table)


def table_text(content: bytes, table: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f'{table}: not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"') from None


def find_header(lines: list[str], table: Path, layout: Layout) -> tuple[int, str, list[str]]:
    nearest, required = list[str](), layout.required
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in ",;\t|":
            headings = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = layout.names_of(headings)
            if set(required) <= set(header):
                if twice := [name for name in (*required, *layout.optional) if header.count(name) > 1]:
                    raise InputError(f"{table}, line {number + 1}: the column {twice[0]} appears twice")
                return number, delimiter, headings
            nearest = max(nearest, header, key=lambda names: len(set(names) & set(required)))
    raise NoHeaderError(f"{table}: the header lacks {', '.join(name for name in required if name not in nearest)}")
