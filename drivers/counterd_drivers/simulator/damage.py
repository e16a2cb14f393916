"""Puts one defect of a chosen size on a sheet, drawn or photographed. Sizes are in the units of the fitness limits."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.channels import REFLECTED
from counterd_drivers.simulator.marking import cropped, cut_away, darken, in_light, laid_on
from counterd_drivers.simulator.sheets import Sheet
from counterd_drivers.simulator.wear import DIRT, PEN

TAPE = in_light(0.2, 0.0, 1.0) | {"thick": -4.5}  # half as thick as the paper
TAPE_SHADE = 0.11  # about what two more surfaces reflect away
TEAR_LENGTH_MM = {"vertical": 8, "horizontal": 15, "diagonal": 18}  # at which a tear is 4 mm wide


class _Paper:
    def __init__(self, sheet: Sheet, rng: Generator) -> None:
        sheet = sheet.copy()
        self.planes, self.visible, self.rng, self.pixel_mm = sheet.planes, sheet.visible, rng, sheet.pixel_mm
        self.size_mm = np.array(sheet.size_mm)

    def mask(self, corners_mm: Array) -> Array:
        # Drawn larger and shrunk, as OpenCV fills half a pixel beyond each edge.
        rows, columns = self.visible.shape
        fine = np.zeros((2 * rows, 2 * columns), np.uint8)
        cv2.fillPoly(fine, [np.round((2 * corners_mm / self.pixel_mm - 0.5) * 16).astype(np.int32)], (255,), shift=4)
        return cv2.resize(fine, (columns, rows), interpolation=cv2.INTER_AREA)

    def cut_away(self, corners_mm: Array) -> None:
        cut_away(self.planes, self.mask(corners_mm))

    def somewhere(self, shape_mm: Array, margin_mm: float = 2) -> Array:
        low, high = margin_mm - shape_mm.min(0), self.size_mm - margin_mm - shape_mm.max(0)
        return shape_mm + low + self.rng.random(2) * (high - low)

    def blot(self, area_mm2: float) -> Array:
        turn = np.linspace(0, 2 * np.pi, 40, endpoint=False)
        reach = 1 + sum(self.rng.uniform(0, 0.16) * np.cos(n * turn + self.rng.uniform(0, 7)) for n in (2, 3))
        shape = np.column_stack([np.cos(turn), np.sin(turn)]) * np.asarray(reach)[:, None]
        return shape * math.sqrt(area_mm2 / cv2.contourArea(shape.astype(np.float32)))

    def oblong(self, area_mm2: float, aspect: float, angle: float) -> Array:
        half = np.array([math.sqrt(area_mm2 * aspect), math.sqrt(area_mm2 / aspect)]) / 2
        turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        return (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * half) @ turn

    def mirrored(self, points_mm: Array) -> Array:
        """To any of the four corners."""
        return np.where(self.rng.random(2) < 0.5, points_mm, self.size_mm - points_mm)


def _hole(paper: _Paper, area_mm2: float) -> None:
    paper.cut_away(paper.somewhere(paper.blot(area_mm2)))


def _tear(way: str, paper: _Paper, length_mm: float) -> None:
    slant = paper.rng.normal(0, 0.06) + (way == "diagonal") * np.pi / 4
    half_mouth = 2 * length_mm / TEAR_LENGTH_MM[way] / math.cos(slant)
    along = paper.size_mm[int(way == "horizontal")] * paper.rng.uniform(0.2, 0.6)
    tip = (along + length_mm * math.sin(slant), length_mm * math.cos(slant))
    wedge = np.array([(along - half_mouth, -0.01), tip, (along + half_mouth, -0.01)])
    paper.cut_away(paper.mirrored(wedge[:, ::-1] if way == "horizontal" else wedge))


def _corner(paper: _Paper, area_mm2: float, *, folded: bool) -> None:
    ratio = math.sqrt(paper.rng.uniform(0.7, 1.4))
    legs = math.sqrt(2 * area_mm2) * np.array([ratio, 1 / ratio])
    tip = 2 / legs / (legs**-2).sum()  # the corner, mirrored in the fold
    corner, across, down, tip = paper.mirrored(np.array([(0, 0), (legs[0], 0), (0, legs[1]), tip]))
    if folded:
        for kind, plane, mark in laid_on(paper.planes, paper.mask(np.array([across, down, tip]))):
            flap, blank = mark > 127, np.percentile(plane[::4, ::4], 85)
            if kind == "irt":
                plane[flap] = plane[flap] * (blank / 255)
            elif kind == "thick":
                plane[flap] = min(2 * blank, 255)
            elif kind in REFLECTED:
                plane[flap] = blank * 0.93
    paper.cut_away(np.array([corner, across, down]))


def _shorten(axis: int, paper: _Paper, by_mm: float) -> None:
    lost = min(by_mm / paper.size_mm[axis], 0.95)
    start, kept = lost * int(paper.rng.integers(2)), [(0.0, 1.0), (0.0, 1.0)]
    kept[axis] = start, start + 1 - lost
    paper.planes = cropped(paper.planes, *kept)


def _tape(paper: _Paper, area_mm2: float) -> None:
    strip = paper.oblong(area_mm2, 4, paper.rng.integers(2) * np.pi / 2 + paper.rng.normal(0, 0.15))
    darken(paper.planes, cv2.convertScaleAbs(paper.mask(paper.somewhere(strip)), alpha=TAPE_SHADE), TAPE)


def _stain(paper: _Paper, area_mm2: float, *, on_print: bool) -> None:
    tries = [paper.somewhere(paper.blot(area_mm2)) for _ in range(12)]
    spots = [
        ((each + each.mean(0)) / 2 / paper.pixel_mm).astype(int).clip(0, np.array(paper.visible.shape[::-1]) - 1)
        for each in tries
    ]
    brightness = [paper.visible[spot[:, 1], spot[:, 0]].mean() for spot in spots]
    blot = paper.mask(tries[int(np.argmin(brightness) if on_print else np.argmax(brightness))])
    darken(paper.planes, cv2.convertScaleAbs(blot, alpha=paper.rng.uniform(0.2, 0.4)), DIRT)


def _writing(paper: _Paper, area_mm2: float) -> None:
    """Lines of looping ballpoint script that fill an oblong of this area."""
    rng, per_mm = paper.rng, 1 / paper.pixel_mm
    origin, end, _, below = paper.somewhere(paper.oblong(area_mm2, rng.uniform(1.5, 3), rng.normal(0, 0.2)))
    lines, letters = max(1, round(math.dist(origin, below) / 6)), max(2, round(math.dist(origin, end) / 3))
    ink, time = np.zeros_like(paper.visible), np.linspace(0, 1, 12 * letters)
    for line in range(lines):
        swing, height = 2 * np.pi * letters * time + rng.uniform(0, 7), rng.uniform(0.6, 1, letters).repeat(12)
        along = (time + 0.45 / letters * np.cos(swing)).clip(0, 1)
        down = (line + 0.5 + 0.5 * height * np.sin(swing)) / lines
        stroke = (origin + along[:, None] * (end - origin) + down[:, None] * (below - origin)) * per_mm
        cv2.polylines(
            ink, [stroke.round().astype(np.int32)], False, (rng.uniform(110, 170),), max(1, round(0.35 * per_mm))
        )
    darken(paper.planes, ink, PEN)


def _soil(paper: _Paper, density: float) -> None:
    darken(paper.planes, np.full_like(paper.visible, round(255 * (1 - 10**-density))), DIRT)


DEFECTS: dict[str, Callable[[_Paper, float], None]] = {
    "hole": _hole,
    **{f"tear_{way}": partial(_tear, way) for way in TEAR_LENGTH_MM},
    "missing_corner": partial(_corner, folded=False),
    "folded_corner": partial(_corner, folded=True),
    "shorter": partial(_shorten, 0),
    "narrower": partial(_shorten, 1),
    "tape": _tape,
    "stain_on_paper": partial(_stain, on_print=False),
    "stain_on_print": partial(_stain, on_print=True),
    "writing": _writing,
    "soil": _soil,
}


def damaged(sheet: Sheet, kind: str, size: float, rng: Generator) -> Sheet:
    DEFECTS[kind](paper := _Paper(sheet, rng), size)
    return replace(sheet, planes=paper.planes)
