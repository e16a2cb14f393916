"""Security features that are broad and coarse: colour, ultraviolet, magnetism and thickness.

Each is a few numbers for an upright face: some of the whole note, and some of overlapping tiles of about 25 mm. A pack
holds their mean and spread over genuine notes, so no counterfeit is needed. Tiles are large, so that a stain, a stroke
of a pen or the width of a magnetic track moves them little.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import PATH_FACES, PathFace, Planes
from counterd.imaging.normalise import HEIGHT, WIDTH

STEP = 10
Box = tuple[int, int, int, int]  # left, top, right, bottom
WHOLE = [(0, 0, WIDTH, HEIGHT)]
TILES = [
    (x, y, x + 2 * STEP, y + 2 * STEP) for y in range(0, HEIGHT - STEP, STEP) for x in range(0, WIDTH - STEP, STEP)
]


@dataclass(frozen=True)
class Statistic:
    """One measure, of the whole note or of each tile."""

    boxes: Sequence[Box]
    kind: str  # the channel that shows it
    too_low: str
    too_high: str
    least_spread: float  # however alike the taught notes are


@dataclass(frozen=True)
class Feature:
    name: str
    needs: tuple[str, ...]
    statistics: Sequence[Statistic]  # their order is part of the pack format
    measure: Callable[[Planes], Array]
    through: bool = False  # it is the same from either face

    @property
    def faces(self) -> tuple[PathFace, ...]:
        return ("upper",) if self.through else PATH_FACES

    @cached_property
    def layout(self) -> list[tuple[Statistic, Box]]:
        return [(statistic, box) for statistic in self.statistics for box in statistic.boxes]


def typical_level(plane: Array) -> int:
    sample = plane[3::6, 3::6].flatten()
    sample.sort(kind="stable")  # a radix sort, for bytes
    return int(sample[len(sample) // 2])


def _tiles(plane: Array) -> Array:
    sums = cv2.integral(plane)[::STEP, ::STEP]
    return (sums[2:, 2:] - sums[:-2, 2:] - sums[2:, :-2] + sums[:-2, :-2]).ravel() / (2 * STEP) ** 2


def _colour(view: Planes) -> Array:
    red, green, blue = np.log([_tiles(view[kind]) + 12 for kind in ("red", "green", "blue")])
    tints = np.array([red - green, blue - green])
    # Dirt tints the whole note, so each tile is taken against the rest.
    overall = tints.mean(axis=1)
    return np.concatenate([overall, *(tints - overall[:, None])])


def _glow(view: Planes) -> Array:
    return np.log(np.append(typical_level(view["uv"]), _tiles(view["uv"])) + 12)


def _magnetism(view: Planes) -> Array:
    tiles = _tiles(view["mag"]) / 255
    return np.append(np.log(tiles.mean() + 0.01), np.sqrt(tiles + 0.02))


def _thickness(view: Planes) -> Array:
    return np.log([typical_level(view["thick"]) + 1])


FEATURES = (
    Feature(
        "colour",
        ("red", "green", "blue"),
        (
            Statistic(WHOLE, "red", "it has too little red", "it has too much red", 0.025),
            Statistic(WHOLE, "blue", "it has too little blue", "it has too much blue", 0.03),
            Statistic(TILES, "red", "the print has too little red", "the print has too much red", 0.01),
            Statistic(TILES, "blue", "the print has too little blue", "the print has too much blue", 0.014),
        ),
        _colour,
    ),
    Feature(
        "ultraviolet",
        ("uv",),
        (
            Statistic(WHOLE, "uv", "the paper is too dull", "the paper glows", 0.1),
            Statistic(TILES, "uv", "a glowing mark is missing", "it glows where it should be dull", 0.1),
        ),
        _glow,
    ),
    Feature(
        "magnetism",
        ("mag",),
        (
            Statistic(WHOLE, "mag", "it has too little magnetic ink", "it has too much magnetic ink", 0.07),
            Statistic(TILES, "mag", "magnetic ink is missing", "ink is magnetic that should not be", 0.025),
        ),
        _magnetism,
        through=True,
    ),
    Feature(
        "thickness",
        ("thick",),
        (Statistic(WHOLE, "thick", "the paper is too thin", "the paper is too thick", 0.035),),
        _thickness,
        through=True,
    ),
)
FEATURE_NAMED = {feature.name: feature for feature in FEATURES}
