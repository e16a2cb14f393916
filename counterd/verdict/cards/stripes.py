"""Finds a card's slanting stripes in a picture of a whole card, a scrap of one, or a clump that holds one."""

import math
from functools import lru_cache

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.verdict.cards.layout import STRIPE_PERIOD_MM

PIXEL_MM = 1.5
WINDOW = (17, 17)  # a little less than a block of stripes is wide
DENSITIES = np.log(np.arange(256, dtype=np.float32) + 6)  # in which sheets and inks that lie on each other add up
SCALES = (1.0, 0.87)  # each also finds stripes that were printed a tenth larger or smaller
FAINTEST = 0.05  # of density; a weaker wave counts for less


@lru_cache(4)
def _waves(side: int, scale: float) -> Array:
    """The cosine and sine of both slants. A quarter turn or a mirror only swaps the two."""
    per_pixel = np.float32(math.pi * 2**0.5 * PIXEL_MM / (scale * STRIPE_PERIOD_MM))
    down, across = np.indices((side, side), np.float32) * per_pixel
    return np.dstack([wave(across + slant * down) for slant in (1, -1) for wave in (np.cos, np.sin)])


def stripe_share(picture: Array) -> float:
    """In the window where it is greatest: how much of the contrast, from 0 to 1, is a card's stripes."""
    rows, columns = picture.shape
    if min(rows, columns) < WINDOW[0]:
        return 0
    density: Array = cv2.LUT(picture, DENSITIES)
    # What is much wider than a stripe, such as a note's portrait or the edge of an overlap, is taken out.
    density -= cv2.blur(density, (7, 7))
    inside = np.s_[WINDOW[0] // 2 : rows - WINDOW[0] // 2, WINDOW[0] // 2 : columns - WINDOW[0] // 2]
    in_all = cv2.blur(density * density, WINDOW)[inside] + FAINTEST**2
    shares = []
    for scale in SCALES:
        waves = _waves(256 * math.ceil(max(rows, columns) / 256), scale)[:rows, :columns]
        strengths = cv2.blur(cv2.merge([density] * 4) * waves, WINDOW)[inside]
        in_stripes = cv2.transform(strengths * strengths, np.full((1, 4), 2, np.float32))
        shares.append(float((in_stripes / in_all).max()))
    return max(shares)
