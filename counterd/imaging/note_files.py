"""A note on disk: one picture, or a capture of three PNGs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pydantic import BaseModel, Field, ValidationError

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.imaging.lines import CHANNELS, MM_PER_INCH
from counterd.imaging.margin import cut_out
from counterd.imaging.pictures import open_picture, read_picture, to_rgb

ORIGIN_KEY = "counterd"
# Formats that we cannot read are listed too: a folder's total must not leave out a note in silence.
PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pbm", ".pgm", ".ppm"),
    *(".heic", ".heif", ".avif", ".jp2", ".jxl", ".dng", ".pdf"),
}
LONGEST_MM = 185


class Origin(BaseModel, frozen=True):
    """Kept as JSON in a text chunk of a capture's visible PNG."""

    version: Literal[1] = 1
    sensor: str | None = Field(None, max_length=100)
    dpi: int | None = Field(None, ge=25, le=1200)
    simulated: bool = False


@dataclass(frozen=True)
class NoteFile:
    visible: Array  # uint8 [y, x, RGB]
    infrared: Array | None  # uint8 [2, y, x]
    origin: Origin


def capture_part(path: Path) -> str | None:
    """Which channel of a capture the file is, going by its name."""
    return next((channel for channel in CHANNELS if path.name.lower().endswith(f".{channel}.png")), None)


def sibling(path: Path, channel: str) -> Path:
    stem, old, suffix = path.name.rsplit(".", 2)
    return path.with_name(f"{stem}.{channel.upper() if old.isupper() else channel}.{suffix}")


def read_note(path: Path) -> NoteFile:
    if capture_part(path) is None:
        return NoteFile(cut_out(read_picture(path)), None, Origin())
    paths = [sibling(path, channel) for channel in CHANNELS]
    if missing := [part.name for part in paths if not part.exists()]:
        raise InputError(f"{path}: the capture lacks {' and '.join(missing)}")
    with open_picture(paths[0]) as image:
        width, height = image.size
        planes, declared = [to_rgb(image)], image.info.get(ORIGIN_KEY, "{}")
    planes += [cv2.cvtColor(read_picture(part), cv2.COLOR_RGB2GRAY) for part in paths[1:]]
    if len({plane.shape[:2] for plane in planes}) > 1:
        raise InputError(f"{path}: the capture's three pictures differ in size")
    try:
        origin = Origin.model_validate_json(declared)
    except ValidationError as error:
        raise InputError(f"{path}: the capture's description cannot be read ({first_problem(error)})") from None
    if origin.dpi and max(planes[0].shape[:2]) < max(width, height):
        origin = origin.model_copy(update={"dpi": round(origin.dpi * max(planes[0].shape) / max(width, height))})
    if origin.dpi and max(planes[0].shape[:2]) / origin.dpi * MM_PER_INCH > LONGEST_MM:
        raise InputError(f"{path}: at {origin.dpi} dpi the note is over {LONGEST_MM} mm long")
    if planes[0].shape[0] > planes[0].shape[1]:
        planes = [np.ascontiguousarray(np.rot90(plane)) for plane in planes]
    return NoteFile(planes[0], np.stack(planes[1:]), origin)


def write_capture(stem: Path, planes: Array, origin: Origin) -> Path:
    """Returns the file that names the note. That one is written last, so a capture is never seen half done."""
    description = PngInfo()
    description.add_text(ORIGIN_KEY, origin.model_dump_json())
    names = [f".{channel}.png" for channel in CHANNELS] if len(planes) == 3 else [".png"]
    for name, plane in reversed(list(zip(names, planes, strict=True))):
        Image.fromarray(plane).save(f"{stem}{name}", pnginfo=description, compress_level=1)
    return Path(f"{stem}{names[0]}")


def find_notes(paths: Iterable[Path], also: Iterable[str] = ()) -> Iterator[Path | InputError]:
    """Each note once, however often and by whichever of its files it is named. `also` adds suffixes to look for."""
    suffixes = PICTURE_SUFFIXES | set(also)
    seen: set[str] = set()
    for given in paths:
        found = list(_walk(given, suffixes, set())) if given.is_dir() else [given]
        if not found:
            yield InputError(f"{given}: the folder holds no pictures")
        for path in found:
            if isinstance(path, InputError):
                yield path
                continue
            note = sibling(path, "vis") if capture_part(path) else path
            if (identity := os.path.realpath(note)) not in seen:
                seen.add(identity)
                yield note


def _walk(folder: Path, suffixes: set[str], visited: set[Path]) -> Iterator[Path | InputError]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        yield InputError(f"{folder}: {error.strerror}")
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _walk(entry, suffixes, visited)
        elif entry.suffix.lower() in suffixes:
            yield entry
