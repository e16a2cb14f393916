"""Which pages make one note: a file's only page, or two in a row."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from counterd.errors import InputError
from counterd.imaging.note_files import capture_part
from counterd.imaging.pages import Page, pages_of
from counterd.imaging.pictures import PAGES_ADVICE

OnError = Callable[[InputError], None]


def only_page(path: Path) -> Page:
    """Pages that are the two faces of a note would count it twice."""
    first, *more = pages_of(path)
    if more:
        raise InputError(f"{path}: the file has several pages; {PAGES_ADVICE}")
    return first


def pairs_of_pages(paths: Iterable[Path | InputError], on_error: OnError) -> Iterator[tuple[Page, Page]]:
    """The files of each folder, or the pages of each file, in pairs."""
    for run in _runs_of_pages(paths, on_error):
        if len(run) % 2:  # the face that is missing would shift every later pair
            where = run[0].path if run[0].number else run[0].path.parent
            on_error(InputError(f"{where}: with --duplex the faces come in pairs, and here there are {len(run)}"))
            continue
        run.sort(key=_by_name)
        yield from zip(run[::2], run[1::2], strict=True)


def _runs_of_pages(paths: Iterable[Path | InputError], on_error: OnError) -> list[list[Page]]:
    runs: list[list[Page]] = []
    loose: dict[Path, list[Page]] = {}  # by folder
    unread: list[tuple[Path, InputError]] = []
    for path in paths:
        if isinstance(path, InputError):
            on_error(path)
        elif capture_part(path):
            on_error(InputError(f"{path}: a capture is already a whole note; count it without --duplex"))
        else:
            try:
                pages = pages_of(path)
            except InputError as error:
                unread.append((path, error))
                continue
            if len(pages) > 1:
                runs.append(pages)
            elif path.parent in loose:
                loose[path.parent] += pages
            else:
                runs.append(loose.setdefault(path.parent, pages))
    for path, problem in unread:
        # Among single faces of its own kind it keeps its place in a pair, and is reported when its turn comes.
        if any(page.path.suffix == path.suffix for page in loose.get(path.parent, ())):
            loose[path.parent].append(Page(path))
        else:
            on_error(problem)
    return runs


def _by_name(page: Page) -> list[str | int]:
    """As a person would sort them: page2 before page10."""
    return [int(part) if number % 2 else part for number, part in enumerate(re.split("([0-9]+)", page.path.name))]
