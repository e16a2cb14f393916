"""groups.csv, in which the owner names each group once."""

import re
from collections.abc import Iterable
from pathlib import Path

from counterd.verdict.tables import Cells, Layout, Row, Table

LAYOUT = Layout("groups.csv", ("group", "currency", "value", "face"), ("series", "upside_down", "leave_out"))


class NameTable:
    def __init__(self, folder: Path, text: str | None = None) -> None:
        """A folder that has none gets an empty one."""
        if text is None and (path := LAYOUT.find(folder)):
            self.table = Table.read(path, LAYOUT)
        else:
            header = ",".join((*LAYOUT.required, *LAYOUT.optional))
            self.table = Table(text or header, folder / LAYOUT.file_name, LAYOUT)
        self.rows: dict[int, Row] = {}
        for row in self.table.rows:
            with self.table.blaming(row):
                cells = self.table.cells(row)
                number = re.fullmatch(r"(?:group[ -]?)?([0-9]{1,6})(?:[.,]0+)?", cells["group"].lower())
                if not number:
                    raise ValueError(f"group {cells['group']!r} is not a group's number")
                if self.table.cells(self.rows.setdefault(int(number[1]), row)) != cells:
                    raise ValueError(f"group {int(number[1])} is listed twice, with different names")
        self.table.rows = list(self.rows.values())

    def cells(self, group: int) -> Cells:
        return self.table.cells(self.rows[group]) if group in self.rows else {}

    def change(self, group: int, cells: Cells) -> None:
        self.list_groups([group])
        self.table.change(self.rows[group], cells)

    def list_groups(self, groups: Iterable[int]) -> bool:
        """Whether any was new."""
        new = [group for group in groups if group not in self.rows]
        self.rows |= {group: self.table.add({"group": str(group)}) for group in new}
        return bool(new)
