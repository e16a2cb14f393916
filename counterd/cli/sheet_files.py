"""Pictures, captures and scanned pages, as sheets for the simulated machine."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from counterd.cli.photos import Photos
from counterd.errors import InputError
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import NoteFile, capture_part, read_note
from counterd.imaging.pages import Page, is_pdf, pages_of
from counterd.imaging.pictures import PAGES_ADVICE
from counterd.verdict.feed_faults import SIZE_TOLERANCE_MM
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file

OnError = Callable[[InputError], None]


def read_sheets(
    paths: Iterable[Path | InputError], packs: PackSet, on_error: OnError, dpi: int | None = None
) -> Iterator[Sheet]:
    """A sheet for each file. `dpi` is the resolution of those that do not say."""
    photos = Photos(packs)
    for path in paths:
        try:
            if isinstance(path, InputError):
                raise path
            note = _only_page(path).note(dpi) if is_pdf(path) else read_note(path, dpi)
            _require_known_sensor(path, note, packs)
            note, flaw = photos.straighten(_to_scale(note, packs))
            yield sheet_from_file(note, Truth(source=str(path), flaw=flaw))
        except InputError as error:
            on_error(error)


def _only_page(path: Path) -> Page:
    """Pages that are the two faces of a note would count it twice."""
    first, *more = pages_of(path)
    if more:
        raise InputError(f"{path}: the file has several pages; {PAGES_ADVICE}")
    return first


def read_duplex(paths: Iterable[Path | InputError], on_error: OnError, dpi: int | None = None) -> Iterator[Sheet]:
    """The files of each folder, or the pages of each file, in pairs."""
    for run in _runs_of_pages(paths, on_error):
        if len(run) % 2:  # the face that is missing would shift every later pair
            where = run[0].path if run[0].number else run[0].path.parent
            on_error(InputError(f"{where}: with --duplex the faces come in pairs, and here there are {len(run)}"))
            continue
        run.sort(key=_by_name)
        for first, second in zip(run[::2], run[1::2], strict=True):
            try:
                # The second face is fitted to the first, and may be a blank page.
                yield sheet_from_file(first.note(dpi), Truth(source=first.source), second.note(None))
            except InputError as error:
                on_error(error)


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


def _require_known_sensor(path: Path, note: NoteFile, packs: PackSet) -> None:
    owners = [pack.manifest.provenance for pack in packs.members if pack.manifest.infrared]
    sensor = note.origin.sensor
    if sensor and len(owners) == len(packs.members) and all(own.sensor and not own.knows(sensor) for own in owners):
        raise InputError(f"{path}: captured by the sensor {sensor!r}, but the pack knows only {owners[0].sensor!r}")


def _to_scale(note: NoteFile, packs: PackSet) -> NoteFile:
    """A capture with no origin is taken to be from a pack's own sensor, if a note has its size at that resolution."""
    if not note.planes or note.origin.dpi:
        return note
    for manifest in (pack.manifest for pack in packs.members):
        if dpi := manifest.provenance.dpi:
            size_mm = np.array(note.visible.shape[1::-1]) * MM_PER_INCH / dpi
            sizes = [design.size_mm for design in manifest.designs if design.size_mm]
            if any(np.abs(size_mm - size).max() <= SIZE_TOLERANCE_MM for size in sizes):
                return replace(note, origin=note.origin.model_copy(update={"dpi": dpi}))
    return note
