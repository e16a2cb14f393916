"""Training folders: a labels.csv, a sorted pile, or folders CURRENCY/VALUE/front|back."""

from dataclasses import replace
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.note_files import capture_part, find_notes, sibling
from counterd.verdict.grouping.index import Pile
from counterd.verdict.grouping.naming import labels_of
from counterd.verdict.label import Label, parse_label
from counterd.verdict.tables import Layout, Row, Table, read_table

__all__ = ["COLUMNS", "FILE_NAME", "LAYOUT", "Label", "label_in", "parse_table", "read_labels", "read_table"]

FILE_NAME = "labels.csv"
REQUIRED = ("file", "currency", "value", "face")
COLUMNS = (*REQUIRED, "series", "group", "split", "counterfeit")
LAYOUT = Layout(FILE_NAME, REQUIRED, (*COLUMNS[len(REQUIRED) :], "direction", "dpi"))


def read_labels(folder: Path, dpi: int | None = None) -> list[Label]:
    """A folder without labels of its own may be a part of a training folder, one or two levels up.

    `dpi` is for the pictures whose labels give none.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    table, pile = LAYOUT.find(folder), Pile.read(folder)
    if table or pile:
        labels = (_from_table(table) if table else []) + (labels_of(pile) if pile else [])
    else:
        inside = folder.resolve()
        tables = [table for parent in inside.parents[:2] if (table := LAYOUT.find(parent))]
        labels = [label for table in tables for label in _from_table(table) if label.path.is_relative_to(inside)]
        labels = labels or _from_folders(folder)
    if not labels:
        raise InputError(f"{folder}: " + ("no group is left to teach" if pile else f"{FILE_NAME} lists no notes"))
    return [replace(label, dpi=label.dpi or dpi) for label in labels]


def _from_table(table: Path) -> list[Label]:
    return parse_table(read_table(table), table)


def parse_table(text: str, path: Path) -> list[Label]:
    labels: dict[Path, Label] = {}
    table = Table(text, path, LAYOUT)
    for row in table.rows:
        label = label_in(table, row)
        with table.blaming(row):
            if labels.setdefault(label.path, label) != label:
                raise ValueError(f"{table.cells(row)['file']} is listed twice, with different labels")
    return list(labels.values())


def label_in(table: Table, row: Row) -> Label:
    cells = table.cells(row)
    with table.blaming(row):
        if not cells["file"] or "\0" in cells["file"]:
            raise ValueError("the row names no file")
        path = table.path.parent / cells["file"].replace("\\", "/")
        return parse_label(sibling(path, "vis") if capture_part(path) else path, cells)


def _from_folders(folder: Path) -> list[Label]:
    labels = []
    for path in find_notes([folder]):
        if isinstance(path, InputError):
            raise path
        currency, value, face = ("", "", "", *(folder.resolve() / path.relative_to(folder)).parent.parts)[-3:]
        try:
            labels.append(parse_label(path, {"currency": currency, "value": value, "face": face}))
        except ValueError as error:
            rule = f"with no {FILE_NAME}, notes go in CURRENCY/VALUE/front|back/ ({error})"
            raise InputError(f"{path}: {rule}. For a mixed pile, see counterd group --help") from None
    return labels
