"""Where paper lies on the simulated path, and what a perfect bank would see of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import EMPTY_LEVELS, REFLECTED, TRACKS, view_of
from counterd.imaging.lines import Bank
from counterd_drivers.simulator.marking import resized
from counterd_drivers.simulator.sheets import Sheet

CLEAR_FROM, CLEAR_TO = 170, 225  # transmission


@dataclass(frozen=True)
class Placed:
    sheet: Sheet
    angle_degrees: float  # 0 is long edge first
    sideways_mm: float = 0
    lead_mm: float = 0  # behind the start of the strip

    @property
    def extent_mm(self) -> float:
        """From leading to trailing corner."""
        turn, (length, width) = math.radians(self.angle_degrees), self.sheet.size_mm
        return width * abs(math.cos(turn)) + length * abs(math.sin(turn))

    @property
    def trail_mm(self) -> float:
        return self.lead_mm + self.extent_mm


def scene_of(papers: list[Placed], bank: Bank, line_mm: float, empty_levels: Mapping[str, int]) -> Array:
    """uint8 [row, channel, pixel] of sheets that lie together, the first on top."""
    rows = math.ceil(max(paper.trail_mm for paper in papers) / line_mm) + 2
    # A track is far wider than what it senses, so it is drawn in pixels of about a millimetre.
    fine = round(bank.pixel_mm) if bank.tracks_only and bank.pixel_mm > 2 else 1
    pixel_mm = bank.pixel_mm / fine * (-1 if bank.runs_leftwards else 1)
    scene = np.empty((rows, len(bank.kinds), bank.pixels), np.uint8)
    nearest_last = papers[::-1] if bank.face == "upper" else papers
    for channel, (name, kind) in enumerate(zip(bank.names, bank.kinds, strict=True)):
        # The channels take turns, so each sees the paper a little further on.
        frame = _Frame(bank, pixel_mm, line_mm, (bank.pixels * fine, rows), channel / len(bank.kinds))
        level, seen = empty_levels[kind], None
        for paper in nearest_last:
            own = frame.projected(paper, _before_backing(paper.sheet, name, bank, kind, level), level)
            if seen is None:
                seen = own
            elif kind == "irt":
                seen = cv2.multiply(seen, own, scale=1 / 255)
            elif kind in TRACKS:
                seen = cv2.add(seen, own)
            else:
                seen = np.where(frame.projected(paper, np.ones_like(paper.sheet.planes[name]), 0), own, seen)
        assert seen is not None
        if fine > 1:  # a roller is lifted by the thickest paper under it, and a magnetic head averages
            tracks = seen.reshape(rows, bank.pixels, fine)
            seen = tracks.max(axis=2) if kind == "thick" else tracks.mean(axis=2).round()
        scene[:, channel] = seen
    return scene


def _before_backing(sheet: Sheet, name: str, bank: Bank, kind: str, backing: int) -> Array:
    """A sheet is drawn on black. Another backing shows through its holes and windows."""
    plane = sheet.planes[name]
    if kind not in REFLECTED or backing == EMPTY_LEVELS[kind]:
        return plane
    through = view_of(sheet.planes, bank.face).get("irt")
    if through is None:
        return np.where(plane <= EMPTY_LEVELS[kind], np.uint8(backing), plane)
    clear = cv2.subtract(resized(through, plane.shape[::-1]), np.full_like(plane, CLEAR_FROM)).clip(
        0, CLEAR_TO - CLEAR_FROM
    )
    return cv2.addWeighted(plane, 1, clear, (backing - EMPTY_LEVELS[kind]) / (CLEAR_TO - CLEAR_FROM), 0)


@dataclass(frozen=True)
class _Frame:
    bank: Bank
    pixel_mm: float  # negative if the pixels run leftwards
    line_mm: float
    size: tuple[int, int]
    lag_rows: float

    def projected(self, paper: Placed, plane: Array, level: int) -> Array:
        size, size_mm = np.array(plane.shape[::-1]), np.array(paper.sheet.size_mm)
        wanted = (size_mm / min(abs(self.pixel_mm), self.line_mm)).round().astype(int).clip(min=1)
        if not 0.8 < wanted[0] / size[0] < 1.25:
            method = cv2.INTER_AREA if wanted[0] < size[0] else cv2.INTER_CUBIC
            plane, size = cv2.resize(plane, wanted.tolist(), interpolation=method), wanted
        if self.line_mm > 1.5 * abs(self.pixel_mm):  # a line is lit for the whole of its turn
            along = round(self.line_mm / abs(self.pixel_mm)) | 1
            plane = cv2.blur(plane, (along, 1) if abs(paper.angle_degrees) > 45 else (1, along))
        turn = math.radians(paper.angle_degrees)
        rotation = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
        source_mm = size_mm / size * (-1 if self.bank.face == "lower" else 1, 1)
        linear = rotation * source_mm / np.array([[self.pixel_mm], [self.line_mm]])
        row = (paper.lead_mm + paper.extent_mm / 2) / self.line_mm - self.lag_rows
        centre = np.array([(self.size[0] - 1) / 2 + paper.sideways_mm / self.pixel_mm, row])
        warp = np.column_stack([linear, centre - linear @ (size - 1) / 2])
        return cv2.warpAffine(plane, warp, self.size, borderValue=(level,))
