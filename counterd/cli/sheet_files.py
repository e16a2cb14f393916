"""Pictures, captures and scanned pages, as sheets for the simulated machine."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from counterd.cli.photos import Photos
from counterd.errors import InputError
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import NoteFile, read_note
from counterd.imaging.page_pairs import OnError, only_page, pairs_of_pages
from counterd.imaging.pages import is_pdf
from counterd.verdict.feed_faults import SIZE_TOLERANCE_MM
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file


def read_sheets(
    paths: Iterable[Path | InputError], packs: PackSet, on_error: OnError, dpi: int | None = None
) -> Iterator[Sheet]:
    """A sheet for each file. `dpi` is the resolution of those that do not say."""
    photos = Photos(packs)
    for path in paths:
        try:
            if isinstance(path, InputError):
                raise path
            note = only_page(path).note(dpi) if is_pdf(path) else read_note(path, dpi)
            _require_known_sensor(path, note, packs)
            note, flaw = photos.straighten(_to_scale(note, packs))
            yield sheet_from_file(note, Truth(source=str(path), flaw=flaw))
        except InputError as error:
            on_error(error)


def read_duplex(paths: Iterable[Path | InputError], on_error: OnError, dpi: int | None = None) -> Iterator[Sheet]:
    for first, second in pairs_of_pages(paths, on_error):
        try:
            # The second face is fitted to the first, and may be a blank page.
            yield sheet_from_file(first.note(dpi), Truth(source=first.source), second.note(None))
        except InputError as error:
            on_error(error)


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
