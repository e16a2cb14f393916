"""Rows of text as ESC/POS: in the printer's own letters where it has them, and otherwise as pictures."""

import struct
import textwrap
import unicodedata

from escpos.printer import Dummy
from PIL import Image

from counterd.host.lettering import JOINERS, Lettering

DOTS_A_COLUMN = 12
# The first code page is the only one that has the same number on every printer.
OWN_LETTERS = frozenset(bytes(range(0x20, 0x100)).decode("cp437"))
RASTER = b"\x1dv0\x00"
# A printer obeys DLE even within a picture, and ESC, FS and GS once it has lost its place. One more dot disarms each.
DISARMED = bytes.maketrans(b"\x10\x1b\x1c\x1d", b"\x18\x1f\x1e\x1f")


class Slip:
    def __init__(self, title: str, columns: int) -> None:
        self._columns, self._lettering = columns, Lettering(columns * DOTS_A_COLUMN)
        self._printer, self._content = Dummy(), b""
        self._lacks_letters = False
        self._printer.hw("INIT")
        self._printer.charcode("CP437")
        self._printer.set(align="center", bold=True)
        self.row(title)
        self._printer.set(align="left", bold=False)

    def row(self, left: str, right: str = "", *, bold: bool = False) -> None:
        left, right = _without_controls(left), _without_controls(right)
        if not OWN_LETTERS.issuperset(left + right):
            left, right = self._drawable(left), self._drawable(right)
        if not OWN_LETTERS.issuperset(left + right):
            self._content += self._printer.output + b"".join(map(_raster, self._lettering.row(left, right)))
            self._printer.clear()
            return
        if len(left) + len(right) < self._columns:
            lines = [left + right.rjust(self._columns - len(left))]
        else:
            lines = textwrap.wrap(f"{left} {right}", self._columns)
        if bold:
            self._printer.set(bold=True)
        for line in lines:
            self._printer.textln(line.rstrip())
        if bold:
            self._printer.set(bold=False)

    def rule(self) -> None:
        self.row("-" * (self._columns - 1))

    def cut(self) -> bytes:
        if self._lacks_letters:
            self.row("[U+...] is the Unicode number of a character that no installed font can draw.")
        self._printer.cut("PART")
        return self._content + self._printer.output

    def _drawable(self, text: str) -> str:
        lacking = {char for char in set(text) - OWN_LETTERS if not self._lettering.can_draw(char)}
        if lacking:
            self._lacks_letters = True
        return "".join(f"[U+{ord(char):04X}]" if char in lacking else char for char in text)


def _without_controls(text: str) -> str:
    """Control characters in a reference or a name would be commands to the printer."""
    return "".join(
        " " if unicodedata.category(char) in ("Cc", "Cf", "Zs", "Zl", "Zp") and char not in JOINERS else char
        for char in unicodedata.normalize("NFC", text)
    )


def _raster(picture: Image.Image) -> bytes:
    size = struct.pack("<HH", (picture.width + 7) // 8, picture.height)
    return RASTER + size + picture.tobytes().translate(DISARMED)
