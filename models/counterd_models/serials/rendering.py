"""Made-up serial numbers, printed in many typefaces over pieces of real notes."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.verdict.serials.decoding import PITCH
from counterd.verdict.serials.layout import CHARACTERS
from counterd.verdict.serials.reader import HEIGHT, window_width

WIDTH = window_width(11)
CELL = (24, 32)  # a capital fills its middle 24 rows
FONT_PACKAGES = "fonts-b612 fonts-dejavu-core fonts-liberation fonts-ocr-b fonts-roboto-unhinted fonts-routed-gothic"
FONTS = (
    *("B612Mono-Regular", "B612-Regular", "DejaVuSans", "DejaVuSansMono", "DejaVuSansMono-Bold", "DejaVuSerif"),
    *("LiberationMono-Regular", "LiberationMono-Bold", "LiberationSans-Regular", "LiberationSans-Bold"),
    *("LiberationSerif-Regular", "OCRB", "OCRBS", "Roboto-Light", "RobotoCondensed-Regular", "RobotoCondensed-Bold"),
    *("routed-gothic", "routed-gothic-narrow"),
)
Typeface = dict[str, Array]


@dataclass(frozen=True)
class Sample:
    window: Array
    text: str
    centres: Array | None = None  # [character, x or y], known only where we printed it


def typefaces(folder: Path = Path("/usr/share/fonts")) -> list[Typeface]:
    files = {path.stem: path for path in folder.rglob("*.[ot]tf")}
    if missing := sorted(set(FONTS) - set(files)):
        raise InputError(f"the font {missing[0]} is missing; on Debian, install {FONT_PACKAGES}")
    return [
        typeface(font)
        for font in [ImageFont.load_default(64), *(ImageFont.truetype(files[name], 64) for name in FONTS)]
    ]


def typeface(font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> Typeface:
    _, top, _, bottom = font.getbbox("H")
    tall = int(bottom - top)
    glyphs = {}
    for character in CHARACTERS:
        page = Image.new("L", (120, 120))
        ImageDraw.Draw(page).text((20, 30 - top), character, 255, font)
        if character == "*":  # notes have a five-pointed star, on the line
            turns = np.arange(5) * 4 * np.pi / 5
            star = np.column_stack([50 + 0.36 * tall * np.sin(turns), 30 + tall * (0.5 - 0.36 * np.cos(turns))])
            page = Image.new("L", (120, 120))
            ImageDraw.Draw(page).polygon(star.ravel().tolist(), 255, 255, 5)
        ink = np.asarray(page)[30 - tall // 6 : 30 + tall + tall // 6]
        left, _, width, _ = cv2.boundingRect(ink)
        # Numbering wheels give every character the same room.
        room = round(max(width * 1.18, tall * 0.85))
        ink = np.pad(ink, ((0, 0), (room, room)))[:, left + room - (room - width) // 2 :][:, :room]
        glyphs[character] = cv2.resize(ink, CELL, interpolation=cv2.INTER_AREA)
    return glyphs


def _print(ink: Array, glyphs: Sequence[Array], gaps: Array, scale: Array, middle: Array, slope: float) -> Array:
    """Returns the centres of the characters."""
    lefts = np.concatenate([[0], (gaps + CELL[0]).cumsum()[:-1]]).astype(int)
    strip = np.zeros((CELL[1], lefts[-1] + CELL[0]), np.uint8)
    for left, glyph in zip(lefts, glyphs, strict=True):
        strip[:, left : left + CELL[0]] |= glyph
    linear = np.array([[1, 0], [slope, 1]]) * scale
    shift = middle - linear @ (np.array(strip.shape[::-1]) - 1) / 2
    np.maximum(ink, cv2.warpAffine(cv2.blur(strip, (2, 2)), np.column_stack([linear, shift]), (WIDTH, HEIGHT)), out=ink)
    return np.column_stack([lefts + CELL[0] / 2, np.full(len(lefts), CELL[1] / 2)]) @ linear.T + shift


def _made_up(rng: Generator) -> str:
    length, letters = int(rng.integers(7, 13)), rng.choice([0.1, 0.35, 0.9])
    pools = [
        string.ascii_uppercase + "**" if rng.random() < letters or n == 0 else string.digits for n in range(length)
    ]
    return "".join(pool[rng.integers(len(pool))] for pool in pools)


def rendered(faces: Sequence[Typeface], notes: Sequence[Array], rng: Generator) -> Sample:
    note = notes[int(rng.integers(len(notes)))]
    zoom = note.shape[1] / rng.uniform(450, 800)
    start = rng.random(2) * np.maximum(np.array(note.shape[::-1]) - zoom * np.array([WIDTH, HEIGHT]), 0)
    to_note = np.column_stack([np.eye(2) * zoom, start])
    paper = cv2.warpAffine(note, to_note, (WIDTH, HEIGHT), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP).astype("f4")
    bright = float(paper.max()) + 1
    ink, text, centres = np.zeros((HEIGHT, WIDTH), np.uint8), "", np.zeros((0, 2))
    fading = np.full((HEIGHT, 1), rng.uniform(0.1, 1), np.float32)
    if rng.random() > 0.04:
        text, face = _made_up(rng), faces[int(rng.integers(len(faces)))]
        gaps = np.full(len(text), rng.uniform(-2, 6)) + rng.normal(0, 0.5, len(text))
        gaps[[rng.integers(2), -2]] += rng.uniform(0, 14, 2) * (rng.random(2) < 0.5)
        scale = np.array([PITCH * np.exp(rng.normal(0, 0.08)) / (CELL[0] + gaps.mean()), rng.uniform(11, 21) / 24])
        spare = max((WIDTH - scale[0] * (CELL[0] + gaps).sum()) / 2 - 2, 0)
        middle = np.array(
            [WIDTH / 2 + rng.uniform(-spare, spare), HEIGHT / 2 + rng.uniform(-1, 1) * (26 - 12 * scale[1])]
        )
        other = faces[int(rng.integers(len(faces)))]
        glyphs = [(other if rng.random() < 0.15 else face)[character] for character in text]
        centres = _print(ink, glyphs, gaps, scale, middle, rng.normal(0, 0.012))
        for _ in range(rng.integers(3)):  # a caption or a plate number close by
            small, words = rng.random() < 0.6, _made_up(rng)
            words = words + words if small else words[: rng.integers(1, 4)]
            size = rng.uniform(0.35, 0.6) if small else 1
            across, down = rng.normal(0, 45), rng.choice([-1, 1]) * scale[1] * rng.uniform(17 + 12 * size, 50)
            beside = middle + np.array([across, down])
            _print(ink, [other[character] for character in words], np.zeros(len(words)), scale * size, beside, 0)
        # A serial is printed where the design is faint.
        near = (np.abs(np.arange(HEIGHT) - middle[1]) / (rng.uniform(20, 70) * scale[1])).clip(0, 1) ** 4
        fading[:, 0] *= near + (1 - near) * rng.uniform(0, 0.6)
    weight = np.float32(np.exp(rng.normal(0, 0.3)))
    covered = (ink.astype(np.float32) * (weight / 255)).clip(0, 1) * np.float32(rng.uniform(0.35, 0.9))
    window = (bright - (bright - paper) * fading) * (1 - covered) * np.float32(rng.uniform(110, 245) / bright)
    return Sample(spoiled(window, rng), text, centres)


def spoiled(window: Array, rng: Generator) -> Array:
    """Wear and a poor sensor. A character may be lost to them, which is how the reader learns to doubt."""
    window = window.astype(np.float32)
    if rng.random() < 0.3:
        marks = np.zeros(window.shape, np.uint8)
        for _ in range(rng.integers(1, 4)):
            stroke = rng.random(2) * (WIDTH, HEIGHT) + rng.normal(0, 14, (rng.integers(2, 8), 2)).cumsum(0)
            cv2.polylines(marks, [stroke.astype(np.int32)], False, (rng.uniform(30, 170),), int(rng.integers(1, 4)))
        window *= 1 - cv2.blur(marks, (2, 2)) / np.float32(255)
    if rng.random() < 0.1:
        level = 8 if rng.random() < 0.5 else float(np.median(window))
        cv2.circle(
            window, (int(rng.integers(WIDTH)), int(rng.integers(HEIGHT))), int(rng.integers(3, 11)), (level,), -1
        )
    if rng.random() < 0.6:
        window = cv2.GaussianBlur(window, (0, 0), 0.3 + 1.3 * rng.random() ** 2)
    noise = rng.standard_normal(window.shape, np.float32) * np.float32(rng.uniform(0, 4))
    return (window + noise).clip(0, 255).astype(np.uint8)
