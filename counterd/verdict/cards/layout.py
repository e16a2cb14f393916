"""Where things lie on a header card, in millimetres from its top left corner. Its left and right mirror each other."""

from typing import NamedTuple


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def pixels(self, per_mm: float) -> tuple[slice, slice]:
        left, top, right, bottom = (round(edge * per_mm) for edge in self)
        return slice(top, bottom), slice(left, right)


LENGTH_MM, WIDTH_MM = 140, 66
BARCODE = Box(48, 6, 92, 50)
BARCODE_MM = BARCODE.right - BARCODE.left
BARCODE_ABOVE_MIDDLE_MM = (WIDTH_MM - BARCODE.top - BARCODE.bottom) / 2
# The stripes say "card" where the barcode cannot. They slant, as little on a banknote does.
STRIPES = (Box(4, 4, 34, 52), Box(106, 4, 136, 52))
STRIPE_PERIOD_MM = 8
# Nothing is printed here, even if the back is some millimetres out of register, so another sheet shows through.
LANES = (Box(38, 16, 44, 50), Box(96, 16, 102, 50))
LETTERING = Box(4, 54, 136, 63)
