"""Pictures and captures, as sheets for the simulated machine."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from counterd.errors import InputError
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import NoteFile, read_note
from counterd.verdict.feed_faults import SIZE_TOLERANCE_MM
from counterd.verdict.pack import Pack
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file


def read_sheets(
    paths: Iterable[Path | InputError], pack: Pack, on_error: Callable[[InputError], None]
) -> Iterator[Sheet]:
    own_sensor = pack.manifest.provenance.sensor
    for path in paths:
        try:
            if isinstance(path, InputError):
                raise path
            note = read_note(path)
            sensor = note.origin.sensor
            if pack.manifest.infrared and own_sensor and sensor and sensor != own_sensor:
                raise InputError(f"{path}: captured by the sensor {sensor!r}, but the pack knows only {own_sensor!r}")
            yield sheet_from_file(_to_scale(note, pack), Truth(source=str(path)))
        except InputError as error:
            on_error(error)


def _to_scale(note: NoteFile, pack: Pack) -> NoteFile:
    """A capture with no origin is taken to be from the pack's own sensor, if a note has its size at that resolution."""
    dpi = pack.manifest.provenance.dpi
    if note.infrared is None or note.origin.dpi or dpi is None:
        return note
    size_mm = np.array(note.visible.shape[1::-1]) * MM_PER_INCH / dpi
    sizes = [design.size_mm for design in pack.manifest.designs if design.size_mm]
    if any(np.abs(size_mm - size).max() <= SIZE_TOLERANCE_MM for size in sizes):
        return replace(note, origin=note.origin.model_copy(update={"dpi": dpi}))
    return note
