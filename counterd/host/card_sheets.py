"""Lays header cards out on sheets of paper, as a PDF."""

import io
from collections.abc import Sequence
from enum import StrEnum

import pypdfium2
from PIL import Image, ImageDraw, ImageFont

from counterd.errors import InputError
from counterd.host.card_artwork import PER_MM, card_face
from counterd.host.deposit_table import checked_reference
from counterd.imaging.lines import MM_PER_INCH
from counterd.verdict.cards.barcode import modules_of
from counterd.verdict.cards.layout import LENGTH_MM, WIDTH_MM, Box

MOST_CARDS = 5000
ON_A_SHEET = 3
ASIDE_MM = 15
MARK_MM, MARK_GAP_MM = 6, 2


class Paper(StrEnum):
    A4 = "a4"
    LETTER = "letter"


SIZES_MM = {Paper.A4: (210, 297), Paper.LETTER: (215.9, 279.4)}


def places(paper: Paper, *, both_sides: bool = True) -> list[Box]:
    """In the middle from left to right, so that a page is its own back.

    They lie a quarter of a card too high. So a back that a printer turns over the wrong edge is half a card out, and
    has its barcodes cut through. It would otherwise put one customer's barcode behind another's. For the same reason,
    cards without backs lie to one side: a printer may put the next page behind them.
    """
    width, height = SIZES_MM[paper]
    left, first = (width - LENGTH_MM) / 2, (height - (ON_A_SHEET + 0.5) * WIDTH_MM) / 2
    left -= 0 if both_sides else ASIDE_MM
    return [Box(left, first + n * WIDTH_MM, left + LENGTH_MM, first + (n + 1) * WIDTH_MM) for n in range(ON_A_SHEET)]


def printing_advice(*, both_sides: bool) -> str:
    how = "on both sides, turning on the long edge" if both_sides else "with a laser printer"
    return f"Print at actual size, {how}, and cut at the marks."


def cards_pdf(references: Sequence[str], paper: Paper = Paper.A4, *, both_sides: bool = True) -> bytes:
    if not 0 < len(references) <= MOST_CARDS:
        raise InputError(f"give from 1 to {MOST_CARDS:,} references, not {len(references):,}")
    references = list(map(checked_reference, references))
    for reference in references:
        modules_of(reference)  # one that is too long is refused before the slow part
    with pypdfium2.PdfDocument.new() as document:
        for first in range(0, len(references), ON_A_SHEET):
            page = io.BytesIO()
            sheet = _sheet(references[first : first + ON_A_SHEET], paper, both_sides=both_sides)
            sheet.save(page, "PDF", resolution=PER_MM * MM_PER_INCH)
            with pypdfium2.PdfDocument(page.getvalue()) as single:
                document.import_pages(single, [0, 0] if both_sides else [0])
        document.save(whole := io.BytesIO())
    return whole.getvalue()


def _sheet(references: Sequence[str], paper: Paper, *, both_sides: bool) -> Image.Image:
    width, height = (round(side * PER_MM) for side in SIZES_MM[paper])
    sheet = Image.new("1", (width, height), 1)
    draw, near, far = ImageDraw.Draw(sheet), MARK_GAP_MM * PER_MM, (MARK_GAP_MM + MARK_MM) * PER_MM
    used = places(paper, both_sides=both_sides)[: len(references)]
    boxes = [[round(edge * PER_MM) for edge in place] for place in used]
    for reference, (left, top, right, bottom) in zip(references, boxes, strict=True):
        sheet.paste(Image.fromarray(card_face(reference) > 0), (left, top))
        for y in (top, bottom):
            draw.line((left - far, y, left - near, y), 0, 2)
            draw.line((right + near, y, right + far, y), 0, 2)
    left, top, right, bottom = *boxes[0][:3], boxes[-1][3]
    for x in (left, right):
        draw.line((x, top - far, x, top - near), 0, 2)
        draw.line((x, bottom + near, x, bottom + far), 0, 2)
    advice = f"counterd header cards. {printing_advice(both_sides=both_sides)}"
    draw.text((width / 2, height - 14 * PER_MM), advice, 0, ImageFont.load_default(3 * PER_MM), "ms")
    return sheet
