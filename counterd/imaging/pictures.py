"""Picture files, read as people save them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from counterd.arrays import Array
from counterd.errors import InputError

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "HEIF")
MAX_BYTES = 200_000_000
MAX_PIXELS = 64_000_000
MAX_JPEG_PIXELS = 210_000_000  # the largest phone sensors; a JPEG is shrunk as it is decoded
WORKING_SIDE = 2400
PAGES_ADVICE = "count pairs of faces with --duplex, or save each note as a picture of its own"

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS


@contextmanager
def open_picture(path: Path, *, paged: bool = False) -> Iterator[Image.Image]:
    """Whatever goes wrong with the file inside this block becomes an error that names it."""
    limits = f"{MAX_PIXELS // 10**6} megapixels, or {MAX_JPEG_PIXELS // 10**6} as JPEG"
    too_large = f"{path}: the picture is too large (the limit is {limits})"
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: not a regular file")
        if size == 0:
            raise InputError(f"{path}: the file is empty")
        if size > MAX_BYTES:
            raise InputError(f"{path}: the file is too large (the limit is {MAX_BYTES // 10**6} MB)")
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > (MAX_JPEG_PIXELS if image.format in ("JPEG", "MPO") else MAX_PIXELS):
                raise InputError(too_large)
            if image.format == "TIFF" and getattr(image, "is_animated", False) and not paged:
                raise InputError(f"{path}: the file has several pages; {PAGES_ADVICE}")
            # A phone's JPEG (MPO) holds previews and depth maps of the one photo as further frames.
            if image.format not in ("TIFF", "MPO") and getattr(image, "is_animated", False):
                raise InputError(f"{path}: the file has several frames; save each as a picture of its own")
            yield image
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: not a picture in a supported format ({', '.join(FORMATS)})") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or f"the picture is truncated or damaged ({error})"
        raise InputError(f"{path}: {cause}") from None


def to_rgb(image: Image.Image, side: int = WORKING_SIDE) -> Array:
    """Upright, 8 bits a channel, at most `side` pixels a side, with transparency shown as black."""
    image.draft("RGB", (side // 2, side // 2))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image, np.float32)
        white = next((top for top in (1, 255) if levels.max() <= top), 65535)
        image = Image.fromarray((levels * (255 / white)).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.thumbnail((side, side))
    return np.asarray(image)


def read_picture(path: Path) -> Array:
    with open_picture(path) as image:
        return to_rgb(image)
