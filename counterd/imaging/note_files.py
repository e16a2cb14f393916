"""A note on disk: one picture, or a capture with a PNG for each channel."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pydantic import BaseModel, Field, ValidationError, field_validator

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.imaging.channels import PAPER_LIGHTS, PARTS, Planes, visible_name
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.margin import cut_out
from counterd.imaging.pictures import MAX_PIXELS, open_picture, read_picture, to_rgb

ORIGIN_KEY = "counterd"
# Formats that we cannot read are listed too: a folder's total must not leave out a note in silence.
PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pbm", ".pgm", ".ppm"),
    *(".heic", ".heif", ".avif", ".jp2", ".jxl", ".dng", ".pdf"),
}
LONGEST_MM = 185
UNSCALED_LENGTH_MM = 150  # of a picture that has no scale
LEAST_DPI, MOST_DPI = 25, 2400


class Origin(BaseModel, frozen=True):
    sensor: str | None = Field(None, max_length=128)
    dpi: int | None = Field(None, ge=LEAST_DPI, le=MOST_DPI)  # of the visible picture
    simulated: bool = False


class _Description(Origin, frozen=True):
    """Kept as JSON in a text chunk of a capture's visible PNG. Version 1 is that of the paper's three lights."""

    version: Literal[1, 2] = 1
    channels: list[str] = list(PAPER_LIGHTS)  # the first is the one in that PNG

    @field_validator("channels")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        if not names or not set(names) <= set(PARTS) or names[0] != visible_name(names):
            raise ValueError("it must list known channels, the visible one first")
        return names


@dataclass(frozen=True)
class NoteFile:
    visible: Array  # uint8 [y, x, RGB], of the upper face
    planes: Planes  # of a capture; a picture has none
    origin: Origin
    whole: Array | None = None  # the picture that it was cut from


def capture_part(path: Path) -> str | None:
    """Which channel of a capture the file is, going by its name."""
    channel = path.with_suffix("").suffix[1:].lower() if path.suffix.lower() == ".png" else ""
    # A picture may well be called note.red.png, so such a name needs its capture beside it.
    if channel in PAPER_LIGHTS or (channel in PARTS and sibling(path, "vis").exists()):
        return channel
    return None


def sibling(path: Path, channel: str) -> Path:
    stem, old, suffix = path.name.rsplit(".", 2)
    return path.with_name(f"{stem}.{channel.upper() if old.isupper() else channel}.{suffix}")


def read_note(path: Path, dpi: int | None = None) -> NoteFile:
    """`dpi` is the resolution of a file that does not say."""
    if capture_part(path):
        return _read_capture(path, dpi)
    with open_picture(path) as image:
        return note_in(image, str(path), dpi)


def note_in(image: Image.Image, source: str, dpi: int | None, shrunk_to: float = 1) -> NoteFile:
    """`image` may already be that share of the size at which it had `dpi`."""
    if image.width * image.height > MAX_PIXELS and image.format == "TIFF":  # a later page may be larger than the first
        raise InputError(f"{source}: the page is too large (the limit is {MAX_PIXELS // 10**6} megapixels)")
    longest = max(image.size)
    picture = to_rgb(image)
    note = cut_out(picture)
    return NoteFile(
        note, {}, _scaled(Origin(), dpi, shrunk_to * max(picture.shape[:2]) / longest, note, source), picture
    )


def _scaled(origin: Origin, dpi: int | None, shrunk_to: float, note: Array, source: str) -> Origin:
    if dpi is None:
        return origin
    length_mm, width_mm = (side / (dpi * shrunk_to) * MM_PER_INCH for side in sorted(note.shape[:2], reverse=True))
    if length_mm > LONGEST_MM:
        size = f"at {dpi} dpi it measures {length_mm:.0f} x {width_mm:.0f} mm, and no note is over {LONGEST_MM} mm long"
        raise InputError(f"{source}: {size}. Check the dpi, and that one note lies on a plain backing of another tone")
    return origin.model_copy(update={"dpi": round(dpi * shrunk_to)})


def _read_capture(path: Path, dpi: int | None) -> NoteFile:
    first, declared = sibling(path, "vis"), "{}"
    if first.exists():
        with open_picture(first) as image:
            longest = max(image.size)
            visible, declared = to_rgb(image), image.info.get(ORIGIN_KEY, declared)
    try:
        description = _Description.model_validate_json(declared)
    except ValidationError as error:
        raise InputError(f"{path}: the capture's description cannot be read ({first_problem(error)})") from None
    main, *others = description.channels
    parts = {name: sibling(path, name) for name in others}
    if missing := [part.name for part in (first, *parts.values()) if not part.exists()]:
        raise InputError(f"{path}: the capture lacks {' and '.join(missing)}")
    pictures = {main: visible} | {name: read_picture(part) for name, part in parts.items()}
    if description.version == 1 and len({picture.shape for picture in pictures.values()}) > 1:
        raise InputError(f"{path}: the capture's three pictures differ in size")
    origin = Origin(sensor=description.sensor, simulated=description.simulated)
    origin = _scaled(origin, description.dpi or dpi, max(visible.shape[:2]) / longest, visible, str(path))
    if visible.shape[0] > visible.shape[1]:
        pictures = {name: np.ascontiguousarray(np.rot90(picture)) for name, picture in pictures.items()}
    planes = {name: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for name, picture in pictures.items()}
    return NoteFile(pictures[main], planes, origin)


def write_capture(stem: Path, planes: Planes, origin: Origin) -> Path:
    """Returns the file that names the note. That one is written last, so a capture is never seen half done."""
    main = visible_name(planes)
    assert main
    others, chunk = [name for name in planes if name != main], PngInfo()
    if (main, *others) == PAPER_LIGHTS:
        chunk.add_text(ORIGIN_KEY, _Description(**origin.model_dump()).model_dump_json(exclude={"channels"}))
    else:
        description = _Description(**origin.model_dump(), version=2, channels=[main, *others])
        chunk.add_text(ORIGIN_KEY, description.model_dump_json())
    for name in others:
        Image.fromarray(planes[name]).save(f"{stem}.{name}.png", compress_level=1)
    Image.fromarray(planes[main]).save(f"{stem}.vis.png", pnginfo=chunk, compress_level=1)
    return Path(f"{stem}.vis.png")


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
