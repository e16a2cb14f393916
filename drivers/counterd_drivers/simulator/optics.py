"""The simulated line sensor: where the paper lies under it, and what its imperfect pixels make of that."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.lines import BACKGROUND, Calibration, StreamInfo
from counterd_drivers.simulator.sheets import Sheet

MODEL = "counterd-simulator"
TICKS_PER_MM = 100
PIXELS_AT_100_DPI = 792
NOISE_ROWS = 512


def line_ticks(start_mm: float, rows: int, lights: int, line_mm: float) -> Array:
    steps = np.arange(rows * lights).reshape(rows, lights) / lights
    return ((start_mm + steps * line_mm) * TICKS_PER_MM).astype(np.int64)


@dataclass(frozen=True)
class Placed:
    sheet: Sheet
    skew_degrees: float
    sideways_mm: float = 0
    lead_mm: float = 0  # behind the start of the strip

    @property
    def extent_mm(self) -> float:
        """From leading to trailing corner."""
        turn = math.radians(self.skew_degrees)
        _, rows, columns = self.sheet.planes.shape
        return (rows * math.cos(turn) + columns * abs(math.sin(turn))) * self.sheet.pixel_mm

    @property
    def trail_mm(self) -> float:
        return self.lead_mm + self.extent_mm


class Optics:
    def __init__(self, dpi: int = 100, seed: int = 0) -> None:
        rng = np.random.default_rng([seed, 1])
        self.dpi, self.width = dpi, PIXELS_AT_100_DPI * dpi // 100
        self.pixel_mm = 25.4 / dpi
        shape = (3, self.width)
        fall_off = 1 - 0.18 * np.linspace(-1, 1, self.width) ** 2
        self._dark = rng.uniform(5, 15, shape).round()
        self._span = (rng.normal(205, 7, shape) * fall_off).round()
        self._span[:, rng.integers(self.width // 4, 3 * self.width // 4)] = 0  # the dead pixel
        noise = rng.standard_normal((NOISE_ROWS, *shape), np.float32) * 1.8
        self._floor = (self._dark + noise).round().clip(0, 255).astype(np.uint8)
        self._gain = np.tile(self._span.clip(0, 255).astype(np.uint8), (NOISE_ROWS, 1, 1))
        bare = np.tile(np.array(BACKGROUND, np.uint8)[:, None], (NOISE_ROWS, 1, self.width))
        self._bare = self.expose(bare, rng)

    def stream(self, sheet: Sheet | None = None) -> StreamInfo:
        """The stream that shows this sheet: files bring their own sensor model, and may lack infrared or a scale."""
        return StreamInfo(
            sensor=sheet.origin.sensor if sheet else MODEL,
            channels=1 if sheet and len(sheet.planes) == 1 else 3,
            dpi=self.dpi,
            width=self.width,
            ticks_per_mm=TICKS_PER_MM,
            simulated=sheet.origin.simulated if sheet else True,
            to_scale=sheet is None or sheet.origin.dpi is not None,
        )

    def calibration(self, channels: int) -> Calibration:
        dark, span = (levels[:channels].astype(np.float32) for levels in (self._dark, self._span))
        return Calibration(dark, dark + span)

    def bare_lines(self, rows: int, channels: int) -> list[Array]:
        return [self._bare[: rows - start, :channels] for start in range(0, rows, NOISE_ROWS)]

    def reference_lines(self, kind: str, rows: int) -> Array:
        levels = {"dark": (0, 0, 0), "open": BACKGROUND, "card": (255, 255, 40)}[kind]
        scene = np.tile(np.array(levels, np.uint8)[:, None], (rows, 1, self.width))
        return self.expose(scene, np.random.default_rng(rows))

    def expose(self, scene: Array, rng: Generator) -> Array:
        """Raw lines for a scene, both uint8 [row, light, pixel]."""
        raw = np.empty_like(scene)
        lights, step = scene.shape[1], NOISE_ROWS // 2
        for start in range(0, len(scene), step):
            part = scene[start : start + step]
            rows, noise_row = len(part), rng.integers(step)
            gain, floor = self._gain[:rows, :lights], self._floor[noise_row : noise_row + rows, :lights]
            lit = cv2.multiply(part.reshape(rows, -1), gain.reshape(rows, -1), scale=1 / 255)
            raw[start : start + step] = cv2.add(lit, floor.reshape(rows, -1)).reshape(part.shape)
        return raw

    def scan(self, papers: list[Placed], line_mm: float, rng: Generator) -> Array:
        """Raw lines of sheets that lie together, the first on top, with the belt moving `line_mm` a line."""
        rows = math.ceil(max(paper.trail_mm for paper in papers) / line_mm) + 2
        scene = self._project(papers[0], rows, line_mm)
        for paper in papers[1:]:
            beneath = self._project(paper, rows, line_mm)
            if scene.shape[1] == 1:
                scene = np.where(scene > 2 * BACKGROUND[0], scene, beneath)
                continue
            scene[:, :2] = np.where(scene[:, 2:] < 250, scene[:, :2], beneath[:, :2])
            scene[:, 2] = cv2.multiply(scene[:, 2], beneath[:, 2], scale=1 / 255)
        return self.expose(scene, rng)

    def _project(self, paper: Placed, rows: int, line_mm: float) -> Array:
        planes, source_mm = list(paper.sheet.planes), paper.sheet.pixel_mm
        size = np.array(planes[0].shape[::-1])
        if not 0.8 < source_mm / self.pixel_mm < 1.25:
            wanted = (size * source_mm / self.pixel_mm).round().astype(int).clip(min=1)
            method = cv2.INTER_AREA if source_mm < self.pixel_mm else cv2.INTER_CUBIC
            planes = [cv2.resize(plane, wanted.tolist(), interpolation=method) for plane in planes]
            source_mm, size = source_mm * size[0] / wanted[0], wanted
        turn = math.radians(paper.skew_degrees)
        rotation = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
        linear = rotation * source_mm / np.array([[self.pixel_mm], [line_mm]])
        scene = np.empty((rows, len(planes), self.width), np.uint8)
        for light, plane in enumerate(planes):
            # The lights take turns, so each sees the paper a little further on.
            row = (paper.lead_mm + paper.extent_mm / 2) / line_mm - light / len(planes)
            centre = np.array([self.width / 2 + paper.sideways_mm / self.pixel_mm, row])
            warp = np.column_stack([linear, centre - linear @ (size - 1) / 2])
            scene[:, light] = cv2.warpAffine(plane, warp, (self.width, rows), borderValue=(BACKGROUND[light],))
        return scene
