"""The lightness, colour and boldness of a face, in cells 5 mm wide."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.regions import CELL

GRID = (HEIGHT // CELL, WIDTH // CELL)
TONES = 4  # lightness, redness, blueness, and the boldness of the print
TONES_SHAPE = (2, TONES, *GRID)  # their mean over genuine notes, and their spread
BLACK_LEVEL = 10  # keeps the noise in dark print from passing for colour
BROAD = (10, 5)
UNEVEN_BY, DARKER_BY = 0.18, 0.35


def has_colour(view: Planes) -> bool:
    return "red" in view and "blue" in view


def tones_of(view: Planes) -> Array:
    """[TONES, *GRID], as logarithms. A face that was seen without colour has none."""
    visible, size = view["vis"], GRID[::-1]
    detail = cv2.absdiff(visible, cv2.blur(visible, (5, 5))).astype(np.float32)
    planes = [visible, *((view["red"], view["blue"]) if has_colour(view) else (visible, visible))]
    levels = np.array([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (*planes, detail)])
    tones = np.log(levels + np.array([BLACK_LEVEL, BLACK_LEVEL, BLACK_LEVEL, 1], np.float32)[:, None, None])
    tones[1:] -= tones[0]
    return tones


def broad_tones(tones: Array) -> Array:
    """For `off_tone`, of [template, *TONES_SHAPE]: the visible, red and blue levels of areas 15 mm wide."""
    levels = np.exp(tones[:, 0, :1] + tones[:, 0, :3] * np.array([0, 1, 1], np.float32)[:, None, None])
    return np.log(levels.reshape(-1, 3, BROAD[1], 3, BROAD[0], 3).mean(axis=(3, 5)))


def off_tone(view: Planes, usual: Array) -> bool:
    """A quick look for dye, which holds only under a sensor's own even light."""
    for kind, own in zip(("vis", "red", "blue") if has_colour(view) else ("vis",), usual, strict=False):
        seen = cv2.resize(view[kind], BROAD, interpolation=cv2.INTER_AREA) + np.float32(BLACK_LEVEL)
        darkest, lightest, _, _ = cv2.minMaxLoc(cv2.log(seen) - own)
        if lightest - darkest > UNEVEN_BY or darkest < -DARKER_BY:
            return True
    return False


def unexplained(seen: Array, usual: Array) -> tuple[Array, float]:
    """What is left of [tone, *GRID] once exposure, the light's colour and the camera's contrast are allowed for.

    Also returns that contrast.
    """
    seen, usual = seen - median(seen), usual - median(usual)
    contrast = 1.0
    for _ in range(2):
        weighted = usual / (1 + 100 * ((seen - contrast * usual) ** 2).sum(axis=0))
        contrast = min(max((float(np.vdot(weighted, seen)) + 0.1) / (float(np.vdot(weighted, usual)) + 0.1), 0), 2)
    left = seen - contrast * usual
    return left - median(left), contrast


def median(planes: Array) -> Array:
    """Of each."""
    flat = np.sort(planes.reshape(*planes.shape[:-2], -1))
    return flat[..., flat.shape[-1] // 2, None, None]
