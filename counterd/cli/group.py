import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.asking_names import ask_names
from counterd.cli.output import complain, err, json_line, out, progress_bars, say
from counterd.errors import InputError
from counterd.imaging.note_files import capture_part, find_notes
from counterd.imaging.page_pairs import OnError, only_page, pairs_of_pages
from counterd.imaging.pages import Page
from counterd.verdict.grouping.index import STRAYS, UNSORTED, Pile
from counterd.verdict.grouping.names import NameTable
from counterd.verdict.grouping.naming import read_names
from counterd.verdict.grouping.overview import write_overview
from counterd.verdict.grouping.sorter import MOST_NOTES, Sorter, only_writer, open_pile
from counterd.verdict.grouping.sorting import FEWEST

Pages = tuple[Page, ...]  # of one note
MOST_STRAYS_LISTED = 10


def group(
    paths: Annotated[list[Path], Argument(help="Pictures, captures, or folders of them.", metavar="PILE...")],
    output: Annotated[Path, Option("-o", "--output", help="The training folder to make or add to.", metavar="DIR")],
    dpi: options.Dpi = None,
    duplex: Annotated[
        bool, Option("--duplex", help="Files in order of name, or a TIFF's or PDF's pages, are pairs of faces.")
    ] = False,
    fewest: Annotated[int, Option(min=1, help="Fewer notes of a kind than this are strays.", metavar="N")] = FEWEST,
    ask: Annotated[bool, Option(help="At a terminal, ask what each group is.")] = True,
    json: options.Json = False,
) -> None:
    """Sort unlabelled notes, lying any way up, by design and face. Name each group once, and DIR is ready for teach.

    The notes are copied. Run it again to add more: the groups keep their names.
    """
    errors: list[InputError] = []

    def on_error(error: InputError) -> None:
        errors.append(error)
        complain(error)

    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: no such file or folder")
    found = _outside(output, find_notes(paths))
    notes: list[Pages] = list(pairs_of_pages(found, on_error) if duplex else _singles(found, on_error))
    if not notes and not Pile.read(output):
        raise Exit(2) if errors else InputError(f"{output}: the pile lies in it; name another folder")
    if len(notes) > MOST_NOTES:
        raise InputError(f"{len(notes):,} notes are too many (the limit is {MOST_NOTES:,}); sort them a part at a time")
    open_pile(output)
    with only_writer(output):
        pile, keys = _sort(open_pile(output), notes, dpi, fewest, on_error)
        pictures = write_overview(pile)
    if json:
        for pages, key in keys.items():
            json_line(type="note", **_described(pile, pages, key))
    else:
        _report(pile, keys, len(errors), pictures)
        if ask and sys.stdin.isatty() and out.is_terminal:
            ask_names(pile)
        _say_what_is_next(pile)
    if errors:
        raise Exit(2)


def _outside(folder: Path, found: Iterable[Path | InputError]) -> Iterator[Path | InputError]:
    """What a folder has sorted already is no part of a pile, even if that folder lies in it."""
    inside = folder.resolve() if Pile.read(folder) else None
    for path in found:
        where = path.resolve() if inside and isinstance(path, Path) else None
        if not (inside and where and where.is_relative_to(inside)) or where.is_relative_to(inside / UNSORTED):
            yield path


def _singles(found: Iterable[Path | InputError], on_error: OnError) -> Iterator[Pages]:
    for path in found:
        try:
            if isinstance(path, InputError):
                raise path
            yield (Page(path) if capture_part(path) else only_page(path),)
        except InputError as error:
            on_error(error)


def _sort(
    pile: Pile, notes: list[Pages], dpi: int | None, fewest: int, on_error: OnError
) -> tuple[Pile, dict[Pages, str]]:
    sorter, keys = Sorter(pile), {}
    with progress_bars() as progress:
        for done, pages in enumerate(notes, 1):
            try:
                keys[pages] = sorter.take(pages, dpi)
            except InputError as error:
                on_error(error)
            progress("Reading notes", done, len(notes))
    with err.status("Sorting"):
        return sorter.sort(fewest), keys


def _described(pile: Pile, pages: Pages, key: str) -> dict[str, Any]:
    placed = key in pile.present
    first, *other = (
        {"source": page.source, "group": face.group if placed else None, "turned": placed and face.turned}
        for page, face in zip(pages * 2, pile.index.notes[key].faces, strict=False)
    )
    return first | ({"other_face": other[0]} if other else {})


def _report(pile: Pile, keys: dict[Pages, str], unreadable: int, pictures: list[Path]) -> None:
    distinct = set(keys.values())
    strays = [pages[0].source for pages, key in keys.items() if key in pile.present and not pile.present[key].group]
    counts = {
        "placed": sum(key in pile.present for key in keys.values()) - len(strays),
        f"set aside in {pile.folder / STRAYS}": len(strays),
        "removed earlier, and left out": sum(key not in pile.present for key in keys.values()),
    }
    say(f"Notes: {', '.join(f'{count} {what}' for what, count in counts.items() if count) or 'none new'}.", "bold")
    for source in strays[:MOST_STRAYS_LISTED]:
        say(f"  blank, or like too few others: {source}", "yellow")
    if len(strays) > MOST_STRAYS_LISTED:
        say(f"  and {len(strays) - MOST_STRAYS_LISTED} more", "yellow")
    if len(distinct) < len(keys):
        say(f"Copies of another file, which count once: {len(keys) - len(distinct)}.")
    if unreadable:
        say(f"Unreadable, and so not sorted: {unreadable}.", "red")
    if pictures:
        say(f"Groups: {len(pile.groups)}, shown in {' and '.join(map(str, pictures))}.", "bold")


def _say_what_is_next(pile: Pile) -> None:
    if not pile.groups:
        say("No notes are alike enough for a group. Add more, or give each a group of its own with --fewest 1.")
        return
    names = read_names(pile, table := NameTable(pile.folder))
    if missing := [str(design[0]) for design in pile.designs if names[design[0]].missing]:
        say(f"Not named yet: {', '.join(missing)}. In {table.table.path}, fill in currency, value and face.")
        say("Put yes under upside_down if a group's picture is, and under leave_out for a group that you do not want.")
    say(f"{'Then' if missing else 'Next'}: counterd teach {shlex.quote(str(pile.folder))} -o my.pack")
