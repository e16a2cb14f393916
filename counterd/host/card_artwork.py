"""Draws one face of a header card."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from counterd.arrays import Array
from counterd.host.lettering import Lettering
from counterd.verdict.cards import layout
from counterd.verdict.cards.barcode import modules_of

PER_MM = 12  # pixels
LETTERS_MM = 8
ROOM_FOR_ANY_TEXT = 8000  # pixels


def card_face(reference: str) -> Array:
    """uint8: 0 for ink, and 255 for bare paper."""
    face = _striped().copy()
    code = face[layout.BARCODE.pixels(PER_MM)]
    inked = np.where(modules_of(reference), np.uint8(0), np.uint8(255))
    code[:] = cv2.resize(inked, code.shape, interpolation=cv2.INTER_NEAREST_EXACT)
    _fit(_written(reference), face[layout.LETTERING.pixels(PER_MM)])
    return face


@cache
def _striped() -> Array:
    face = np.full((layout.WIDTH_MM * PER_MM, layout.LENGTH_MM * PER_MM), 255, np.uint8)
    down, across = np.indices(face.shape) / PER_MM
    in_stripe = (down + across) / 2**0.5 % layout.STRIPE_PERIOD_MM < layout.STRIPE_PERIOD_MM / 2
    for block in layout.STRIPES:
        area = block.pixels(PER_MM)
        face[area][in_stripe[area]] = 0
    return face


@cache
def _any_script() -> Lettering:
    return Lettering(ROOM_FOR_ANY_TEXT)


def _written(text: str) -> Image.Image:
    """Set pixels are ink."""
    if text.isascii():
        font = ImageFont.load_default(LETTERS_MM * PER_MM)
        line = Image.new("L", (round(font.getlength(text)) + 2 * PER_MM, (LETTERS_MM + 2) * PER_MM))
        ImageDraw.Draw(line).text((PER_MM, 0), text, 255, font, stroke_width=1)
        return line
    drawable = "".join(char if _any_script().can_draw(char) else "?" for char in text)
    if drawable.isascii() or not _any_script().can_draw("?"):
        return _written(drawable.encode("ascii", "replace").decode())
    line = _any_script().row(drawable, "")[0].convert("L")
    left, _, right, _ = line.getbbox() or (0, 0, 1, 0)
    return line.crop((left, 0, right, line.height))


def _fit(line: Image.Image, area: Array) -> None:
    """As large as it can be, in the middle."""
    rows, columns = area.shape
    zoom = min(rows / line.height, columns / line.width)
    ink = np.array(line.resize((max(int(line.width * zoom), 1), max(int(line.height * zoom), 1)))) > 127
    top, left = (rows - ink.shape[0]) // 2, (columns - ink.shape[1]) // 2
    area[top : top + ink.shape[0], left : left + ink.shape[1]][ink] = 0
