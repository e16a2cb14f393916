"""What an office scanner saves: a file for each page, or a TIFF or PDF of them all."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from counterd.errors import InputError
from counterd.imaging.note_files import NoteFile, note_in
from counterd.imaging.pictures import MAX_BYTES, MAX_PIXELS, WORKING_SIDE, open_picture, to_rgb

MOST_PAGES = 10_000
POINTS_AN_INCH = 72
RENDERED_DPI = 200
LONGEST_SIDE = math.isqrt(MAX_PIXELS) - 1


@dataclass(frozen=True)
class Page:
    path: Path
    number: int = 0  # from 1, in a file of several

    @property
    def source(self) -> str:
        return f"{self.path}#{self.number}" if self.number else str(self.path)

    def note(self, dpi: int | None) -> NoteFile:
        if is_pdf(self.path):
            rendered, shrunk_to = self._rendered(dpi, WORKING_SIDE)
            return note_in(rendered, self.source, dpi, shrunk_to)
        with open_picture(self.path, paged=True) as image:
            if self.number:
                image.seek(self.number - 1)
            return note_in(image, self.source, dpi)

    def save(self, dpi: int | None, png: Path) -> int | None:
        """As a file of its own, whole and as sharp as it was scanned. Returns the resolution that it then has."""
        if is_pdf(self.path):
            rendered, shrunk_to = self._rendered(dpi, LONGEST_SIDE)
            rendered.save(png, compress_level=1)
            return dpi and round(dpi * shrunk_to)
        with open_picture(self.path, paged=True) as image:
            image.seek(self.number - 1)
            picture = to_rgb(image, max(image.size))
        Image.fromarray(picture).save(png, compress_level=1)
        return dpi

    def _rendered(self, dpi: int | None, longest: int) -> tuple[Image.Image, float]:
        """And the share of its own size that it has. That is the scan's, since a page's own size is often made up."""
        with _opened_pdf(self.path) as document, closing(document[max(self.number - 1, 0)]) as page:
            own_scale = _pixels_a_point(page) or (dpi or RENDERED_DPI) / POINTS_AN_INCH
            scale = min(own_scale, longest / max(*page.get_size(), 1))
            return page.render(scale=scale).to_pil().copy(), scale / own_scale


def pages_of(path: Path) -> list[Page]:
    if is_pdf(path):
        with _opened_pdf(path) as document:
            count = len(document)
    else:
        with open_picture(path, paged=True) as image:
            count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    if count > MOST_PAGES:
        raise InputError(f"{path}: too many pages (the limit is {MOST_PAGES:,})")
    return [Page(path)] if count == 1 else [Page(path, number) for number in range(1, count + 1)]


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def _pixels_a_point(page: Any) -> float:
    """Of the sharpest picture on it; 0 if there is none."""
    import pypdfium2

    pictures = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    return max((picture.get_metadata().horizontal_dpi / POINTS_AN_INCH for picture in pictures), default=0)


@contextmanager
def _opened_pdf(path: Path) -> Iterator[Any]:
    import pypdfium2  # only those who count a PDF wait for it

    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: not a file of at most {MAX_BYTES // 10**6} MB")
        with closing(pypdfium2.PdfDocument(path)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path}: the PDF cannot be read. {error}") from None
