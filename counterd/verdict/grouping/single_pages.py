"""Saves a page of a TIFF or PDF as a file of its own, whole and as sharp as it was scanned."""

import math
from contextlib import closing
from pathlib import Path

from PIL import Image

from counterd.imaging.pages import POINTS_AN_INCH, RENDERED_DPI, Page, _opened_pdf, _pixels_a_point, is_pdf
from counterd.imaging.pictures import MAX_PIXELS, open_picture, to_rgb

LONGEST_SIDE = math.isqrt(MAX_PIXELS) - 1


def save_page(page: Page, dpi: int | None, png: Path) -> int | None:
    """Returns the resolution of the saved picture."""
    if is_pdf(page.path):
        with _opened_pdf(page.path) as document, closing(document[max(page.number - 1, 0)]) as sheet:
            own_scale = _pixels_a_point(sheet) or (dpi or RENDERED_DPI) / POINTS_AN_INCH
            scale = min(own_scale, LONGEST_SIDE / max(*sheet.get_size(), 1))
            sheet.render(scale=scale).to_pil().save(png, compress_level=1)
        return dpi and round(dpi * scale / own_scale)
    with open_picture(page.path, paged=True) as image:
        image.seek(page.number - 1)
        picture = to_rgb(image, max(image.size))
    Image.fromarray(picture).save(png, compress_level=1)
    return dpi
