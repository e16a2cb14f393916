"""Made-up designs that differ only in some digits, as a 10 and a 20 of one series do in their corners."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from counterd.arrays import Array
from counterd_models.augment import SOURCE_SIZE, grey


@cache
def _digit(digit: int, weight: int) -> Array:
    page = Image.new("L", (48, 64))
    ImageDraw.Draw(page).text((24, 32), str(digit), 255, ImageFont.load_default(72), "mm", stroke_width=weight)
    return np.asarray(page, np.float32) / 255


def numeral_family(background: Array, designs: int, rng: Generator) -> list[Array]:
    paper = grey(background).astype(np.float32)
    paper = paper.mean() + (paper - paper.mean()) * rng.uniform(0.2, 0.7)
    family = [paper.copy() for _ in range(designs)]
    top = 0
    while top + (height := int(rng.integers(18, 40))) < SOURCE_SIZE[1]:
        width, weight = int(height * rng.uniform(0.5, 0.85)), int(rng.integers(0, 5))
        ink = float(paper.mean()) * (rng.uniform(0.05, 0.55) if rng.random() < 0.75 else 1.5)
        for place, left in enumerate(range(int(rng.integers(8)), SOURCE_SIZE[0] - width, width)):
            digits = rng.permutation(10)[:designs] if place % 2 else [rng.choice((0, 0, 1, 5))] * designs
            for picture, digit in zip(family, digits, strict=True):
                cover = cv2.resize(_digit(int(digit), weight), (width, height), interpolation=cv2.INTER_AREA)
                area = picture[top : top + height, left : left + width]
                area += (ink - area) * cover
        top += height + int(rng.integers(0, 8))
    return [picture.clip(0, 255).astype(np.uint8) for picture in family]
