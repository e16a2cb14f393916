"""From the names of a pile's groups to a label for each note."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from counterd.errors import InputError
from counterd.verdict.grouping.clusters import SIZE_APART_MM
from counterd.verdict.grouping.index import Pile, folder_of, notes_in
from counterd.verdict.grouping.names import NameTable
from counterd.verdict.label import Label, parse_label
from counterd.verdict.tables import Cells, is_yes

NAME_COLUMNS = ("currency", "value", "face", "series")


@dataclass(frozen=True)
class Name:
    label: Label | None = None  # None until the group has been named
    upside_down: bool = False
    left_out: bool = False

    @property
    def missing(self) -> bool:
        return self.label is None and not self.left_out


def read_names(pile: Pile, names: NameTable | None = None) -> dict[int, Name]:
    """Of every group. Where the two faces of a design are linked, one name serves both."""
    names = names or NameTable(pile.folder)
    found = {group: _own_name(names, group) for group in pile.groups}
    for one, other in (design for design in pile.designs if len(design) == 2):
        first, second = found[one].label, found[other].label
        if first and second and _turned_over(first) != second:
            both = f"groups {one} and {other} are the two faces of the same notes"
            raise InputError(f"{names.table.path}: {both}, but are named {first.side_name} and {second.side_name}")
        left_out = found[one].left_out or found[other].left_out
        found[one] = replace(found[one], label=first or (second and _turned_over(second)), left_out=left_out)
        found[other] = replace(found[other], label=second or (first and _turned_over(first)), left_out=left_out)
    return found


def name_design(pile: Pile, design: tuple[int, ...], label: Label | None, upside_down: set[int]) -> None:
    """`label` is that of its first group. None leaves the design out."""
    names = NameTable(pile.folder)
    for group, own in zip(design, (label, label and _turned_over(label)), strict=False):
        cells = own.name_cells | {"upside_down": "yes" * (group in upside_down)} if own else {}
        names.change(group, cells | {"leave_out": "yes" * (own is None)})
    names.table.save()


def labels_of(pile: Pile) -> list[Label]:
    if unsorted := pile.unsorted():
        command = shlex.join(["counterd", "group", str(pile.folder), "-o", str(pile.folder)])
        raise InputError(f"{pile.folder}: {len(unsorted)} captures are not sorted yet. First run: {command}")
    names = read_names(pile, table := NameTable(pile.folder))
    if missing := [str(design[0]) for design in pile.designs if names[design[0]].missing]:
        which = f"group {missing[0]} has" if len(missing) == 1 else f"groups {', '.join(missing)} have"
        ways = "Look at groups.png, and fill in currency, value and face, or put yes under leave_out"
        raise InputError(f"{table.table.path}: {which} no name yet. {ways}")
    named = {group: name.label for group, name in names.items() if name.label and not name.left_out}
    _require_only_sorted_files(pile, list(named))
    _require_one_size_a_design(pile, named)
    return [
        replace(
            label,
            path=pile.path_of(pile.present[key], face),
            group=key,
            turned=face.turned ^ names[group].upside_down,
            dpi=face.dpi,
        )
        for group, label in named.items()
        for key, face in pile.groups[group]
        if not face.below
    ]


def _own_name(names: NameTable, group: int) -> Name:
    if not (cells := names.cells(group)):
        return Name()
    with names.table.blaming(names.rows[group]):
        if is_yes(cells, "leave_out"):
            return Name(left_out=True)
        return Name(_label_in(cells, group), is_yes(cells, "upside_down"))


def _label_in(cells: Cells, group: int) -> Label | None:
    # A currency alone is no name: people fill that column all the way down first.
    if not (cells["value"] or cells["face"]):
        return None
    if empty := [column for column in ("currency", "value", "face") if not cells[column]]:
        raise ValueError(f"group {group} has no {' and no '.join(empty)}")
    return parse_label(Path(), {column: cells.get(column, "") for column in NAME_COLUMNS})


def _turned_over(label: Label) -> Label:
    return replace(label, face="back" if label.face == "front" else "front")


def _require_only_sorted_files(pile: Pile, groups: list[int]) -> None:
    """Nobody knows which way up another file lies, and passing it over in silence would mislead."""
    known = {pile.path_of(note, face) for note in pile.index.notes.values() for face in note.faces}
    for group in groups:
        if strange := [path for path in notes_in(pile.folder / folder_of(group)) if path not in known]:
            ways = "Take it out. To add notes, run counterd group again; with --fewest 1, each stray becomes a group"
            raise InputError(f"{strange[0]}: it was not sorted into group {group}. {ways}")


def _require_one_size_a_design(pile: Pile, named: dict[int, Label]) -> None:
    """A design has one size, by which the notes of another would be refused."""
    first_of: dict[object, tuple[int, float]] = {}
    for group, label in named.items():
        if lengths := [face.length_mm for _, face in pile.groups[group] if face.length_mm]:
            other, other_mm = first_of.setdefault(label.design, (group, own_mm := median(lengths)))
            if abs(own_mm - other_mm) > SIZE_APART_MM:
                raise InputError(
                    f"groups {other} and {group} are both named {label.money}, but are {other_mm:.0f} and "
                    f"{own_mm:.0f} mm long. Check the values, or give each design a series of its own"
                )
