"""A header card's QR code. It holds the format's version, a CRC-32 and the reference: `CD1:1A2B3C4D:REFERENCE`."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

from counterd.arrays import Array
from counterd.errors import InputError

FORMAT = b"CD1"
MOST_MODULES = 45  # along a side; each is then almost four pixels of a 100 dpi sensor
STRONGEST_FIRST = ("H", "Q", "M")  # levels of error correction
QR = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)


@dataclass(frozen=True)
class Decoded:
    reference: str
    corners: Array  # in the picture's pixels; first the code's own top left, and then clockwise


def _content(reference: bytes) -> bytes:
    return b"%s:%08X:%s" % (FORMAT, zlib.crc32(reference), reference)


def modules_of(reference: str) -> Array:
    """True where there is ink."""
    for level in STRONGEST_FIRST:
        code = zxingcpp.create_barcode(_content(reference.encode()), zxingcpp.BarcodeFormat.QRCode, ec_level=level)
        modules = np.array(zxingcpp.write_barcode_to_image(code, add_quiet_zones=False)) == 0
        if len(modules) <= MOST_MODULES:
            return modules
    raise InputError(f"the reference {reference!r} is too long for a card's barcode; shorten it")


def decode(picture: Array) -> Decoded | None:
    """Any way up, and also in mirror image. None for a code that is not a card's."""
    # Enlarged, small modules keep their shape when each pixel is called black or white.
    for zoom in (1, 2):
        enlarged = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        for code in zxingcpp.read_barcodes(enlarged, QR, try_downscale=False, try_invert=False):
            reference = code.bytes.split(b":", 2)[-1]
            if reference and code.bytes == _content(reference):
                at = code.position
                corners = [(x.x, x.y) for x in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]
                return Decoded(reference.decode(errors="replace"), np.array(corners) / zoom)
    return None
