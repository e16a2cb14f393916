"""The printing plates and paper of XTS. Measures are in millimetres; nothing here is random."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from counterd.arrays import Array


@dataclass(frozen=True)
class Denomination:
    word: str
    size_mm: tuple[int, int]
    thread: float  # this and the next as shares of the front's length
    portrait: float
    lobes: int  # of the rosettes; also the number of arches on the back
    bands: tuple[float, ...]  # where the back's print vanishes under infrared
    hue: float  # of the ink, in turns of the colour wheel
    window: tuple[float, float] | None = None  # of clear polymer from edge to edge, as shares of the front's length


# Several values share a size, so that one can be bleached and reprinted as another.
DENOMINATIONS = {
    "1": Denomination("ONE", (140, 66), 0.30, 0.66, 3, (0.50,), 0.0),
    "2": Denomination("TWO", (140, 66), 0.38, 0.70, 4, (0.30,), 0.375),
    "5": Denomination("FIVE", (140, 66), 0.46, 0.63, 5, (0.26, 0.66), 0.75),
    "10": Denomination("TEN", (152, 72), 0.27, 0.68, 6, (0.42,), 0.125),
    "20": Denomination("TWENTY", (152, 72), 0.35, 0.64, 7, (0.62,), 0.5),
    "50": Denomination("FIFTY", (152, 72), 0.43, 0.71, 8, (0.34, 0.54), 0.875),
    "100": Denomination("ONE HUNDRED", (152, 72), 0.51, 0.67, 9, (0.22, 0.46, 0.70), 0.25),
    "200": Denomination("TWO HUNDRED", (158, 76), 0.31, 0.70, 10, (0.28, 0.68), 0.625, window=(0.48, 0.55)),
}
WATERMARK = 0.14
DRAWN_PER_MM = 8


@dataclass(frozen=True)
class Plates:
    """Ink coverage from 0 to 1."""

    visible: Array
    infrared: Array  # the part of the print whose ink also absorbs infrared


class _Plate:
    def __init__(self, size_mm: tuple[int, int]) -> None:
        self.length, self.width = size_mm
        self.ink = np.zeros((self.width * DRAWN_PER_MM, self.length * DRAWN_PER_MM), np.float32)
        self.y, self.x = (axis.astype(np.float32) / DRAWN_PER_MM for axis in np.indices(self.ink.shape, sparse=True))

    def oval(self, x: float, y: float, across: float, down: float) -> Array:
        """Below 1 inside the oval."""
        return np.sqrt(((self.x - x) / across) ** 2 + ((self.y - y) / down) ** 2)

    def box(self, left: float, top: float, right: float, bottom: float) -> Array:
        return ((self.x >= left) & (self.x < right)) & ((self.y >= top) & (self.y < bottom))

    def engrave(self, area: Array, tone: Array | float, slope: float = 0.3) -> None:
        """Tone as the thickness of wavy lines."""
        x, y, tones = (np.broadcast_to(each, area.shape)[area] for each in (self.x, self.y, tone))
        wave = 0.5 + 0.5 * np.sin(7 * (y + slope * x + 0.25 * np.sin(x)))
        self.ink[area] = 0.9 * ((tones - wave) * 3 + 0.5).clip(0, 1)

    def rosette(self, x: float, y: float, radius: float, lobes: int, tone: float) -> None:
        turn = np.linspace(0, 2 * np.pi, 400)
        for ring in np.linspace(0.35, 1, 6):
            for phase in (0, np.pi):
                reach = radius * ring * (0.82 + 0.18 * np.cos(lobes * turn + phase))
                points = np.column_stack([x + reach * np.cos(turn), y + reach * np.sin(turn)]) * DRAWN_PER_MM
                cv2.polylines(self.ink, [points.astype(np.int32)], True, (tone,), 2)

    def text(self, words: str, x: float, y: float, height: float, anchor: str = "mm") -> None:
        page = Image.new("L", self.ink.shape[::-1])
        size = height * DRAWN_PER_MM
        place, font = (x * DRAWN_PER_MM, y * DRAWN_PER_MM), ImageFont.load_default(size)
        ImageDraw.Draw(page).text(place, words, 255, font, anchor, stroke_width=round(size / 28))
        letters = np.asarray(page)
        self.ink[cv2.dilate(letters, np.ones((7, 7), np.uint8)) > 0] *= 0.25
        self.ink = np.maximum(self.ink, letters * np.float32(0.92 / 255))

    def frame(self, value: str, lobes: int) -> None:
        self.ink += 0.07 + 0.06 * np.sin(self.x * 0.11 * lobes + 3 * np.sin(self.y * 0.2)) * np.sin(self.y * 5)
        self.ink[~self.box(3, 3, self.length - 3, self.width - 3)] = 0
        border = self.box(3, 3, self.length - 3, self.width - 3) & ~self.box(7, 7, self.length - 7, self.width - 7)
        self.engrave(border, 0.55 + 0.3 * np.sin((self.x + self.y) * 0.16 * lobes) * np.cos(self.x - self.y))
        for x, anchor in ((6, "lm"), (self.length - 6, "rm")):
            for y in (11.5, self.width - 11.5):
                self.text(value, x, y, 13, anchor)

    def bust(self, x: float, y: float, lobes: int) -> None:
        self.engrave(self.oval(x, y, 18, 23) < 1, 0.12 + 0.4 * self.oval(x, y, 18, 23) ** 3, slope=-0.6)
        inside = self.oval(x, y, 17, 22) < 1
        self.engrave(inside & (self.oval(x, y + 23, 17, 13) < 1), 0.75 + 0.2 * np.sin(self.x * lobes / 8))
        self.engrave(inside & self.box(x - 3, y + 4, x + 3, y + 13), 0.3)
        self.engrave(inside & (self.oval(x + lobes % 3 - 1, y - 5, 9 + lobes % 4, 10 + lobes % 3 * 2) < 1), 0.9)
        face = self.oval(x, y - 1.5, 7.2, 9.5) < 1
        self.engrave(face, 0.05 + 0.3 * self.oval(x + 2 * (-1) ** lobes, y - 3, 9, 12) ** 2)
        if lobes % 2:
            self.engrave(face & (self.y > y + 5.5), 0.8)
        if lobes % 3 == 0:
            self.engrave(self.box(x - 12, y - 11, x + 12, y - 8.5) | self.box(x - 7, y - 19, x + 7, y - 10), 1.0)
        for dx, dy, across, down in ((-3, -3, 1.5, 0.8), (3, -3, 1.5, 0.8), (0, 1, 1.2, 0.5), (0, 3.8, 2.6, 0.5)):
            self.ink[self.oval(x + dx, y + dy, across, down) < 1] = 0.85

    def viaduct(self, arches: int) -> None:
        left, right, ground = 26, self.length - 36, self.width - 20
        scene = self.box(left, 19, right, ground + 3)
        hills = 27 + 5 * np.sin(self.x * 0.02 * arches + arches) + 2 * np.sin(self.x * 0.31)
        self.engrave(scene & (self.y > hills), 0.28, slope=1.0)
        span = (right - left) / arches
        deck = ground - 12 - arches % 3 * 3
        from_pier = ((self.x - left) % span - span / 2) / (0.38 * span)
        opening = from_pier**2 + ((self.y - ground).clip(max=0) / (ground - deck - 4)) ** 2 < 1
        self.engrave(scene & (self.y > deck) & ~opening, 0.85)
        tower = left + (right - left) * (arches * 0.37 % 1)
        self.engrave(np.abs(self.x - tower) < (self.y - 15).clip(0, 12) * 0.35 * (self.y < deck), 0.95)


def _shrunk(layer: Array, pixel_mm: float) -> Array:
    size = [round(side / DRAWN_PER_MM / pixel_mm) for side in layer.shape[::-1]]
    return cv2.resize(layer.astype(np.float32), size, interpolation=cv2.INTER_AREA)


@cache
def plates(value: str, front: bool, pixel_mm: float) -> Plates:
    design = DENOMINATIONS[value]
    plate = _Plate(design.size_mm)
    length, width = design.size_mm
    plate.frame(value, design.lobes)
    if front:
        portrait = design.portrait * length
        plate.rosette(0.37 * length, width / 2, 16, design.lobes, 0.45)
        plate.text(value, 0.37 * length, width / 2, 17)
        plate.bust(portrait, width / 2, design.lobes)
        plate.rosette(length - 14, width / 2, 8, design.lobes + 3, 0.8)
        plate.text("BANK OF NOWHERE", 0.41 * length, 11.5, 5)
        plate.text(design.word, 0.40 * length, width - 11.5, 6)
        # The split runs through the portrait, as on real notes.
        absorbing = plate.box(portrait, 8, length - 22, width - 8) | (plate.oval(0.37 * length, width / 2, 17, 9) < 1)
    else:
        plate.viaduct(design.lobes)
        plate.text("TEST CURRENCY - NOT MONEY", length / 2, 11.5, 5)
        plate.text(f"{design.word} XTS", length / 2, width - 11.5, 6)
        plate.rosette(14, width / 2, 9, design.lobes, 0.7)
        absorbing = np.all([np.abs(plate.x - band * length) > 7 for band in design.bands], axis=0)
    return Plates(_shrunk(plate.ink, pixel_mm), _shrunk(plate.ink * absorbing, pixel_mm))


@cache
def watermark(value: str, pixel_mm: float) -> Array:
    """The paper's thickness seen from the front, as a factor on the light that passes."""
    design = DENOMINATIONS[value]
    plate = _Plate(design.size_mm)
    x, y = WATERMARK * plate.length, plate.width / 2
    plate.bust(x, y, design.lobes)
    relief = cv2.GaussianBlur(plate.ink, (0, 0), 0.7 * DRAWN_PER_MM)
    window = (3 - 3 * plate.oval(x, y, 14, 19)).clip(0, 1)
    return _shrunk(1 + 0.55 * (0.45 - relief) * window, pixel_mm)


@cache
def glowing_marks(value: str, front: bool, pixel_mm: float) -> Array:
    """Ink that shows only under ultraviolet, from 0 to 1."""
    design = DENOMINATIONS[value]
    plate = _Plate(design.size_mm)
    plate.text(value, (0.22 if front else 0.76) * plate.length, plate.width / 2, 24)
    band = (0.6 + 0.025 * design.lobes if front else 0.1 + 0.03 * design.lobes) * plate.length
    plate.ink[plate.box(band - 4, 12, band + 4, plate.width - 12)] = 0.8
    return _shrunk(plate.ink, pixel_mm)


@cache
def glyph(character: str, pixel_mm: float) -> Array:
    """One character of a serial number, in a cell of 2.8 by 4.5 mm."""
    page = Image.new("L", (56, 90))
    ImageDraw.Draw(page).text((28, 45), character, 255, ImageFont.load_default(80), "mm", stroke_width=2)
    size = (round(2.8 / pixel_mm), round(4.5 / pixel_mm))
    return cv2.resize(np.asarray(page, np.float32) * (0.85 / 255), size, interpolation=cv2.INTER_AREA)
