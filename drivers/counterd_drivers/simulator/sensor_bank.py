"""One bank of a simulated sensor: what its imperfect pixels make of a scene."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.calibration import TRACK_SPAN
from counterd.imaging.channels import EMPTY_LEVELS, PAPER_LIGHTS, REFLECTED
from counterd.imaging.lines import Bank
from counterd_drivers.simulator.projection import Placed, scene_of
from counterd_drivers.simulator.sensor_build import SensorBuild

NOISE_ROWS = 512
CARD_LEVELS = dict.fromkeys(EMPTY_LEVELS, 255) | {"irt": 40, "mag": 0}
STRIP_LEVELS = dict.fromkeys(REFLECTED, 250) | {"irt": 0}


class SensorBank:
    def __init__(self, bank: Bank, build: SensorBuild, rng: Generator) -> None:
        self.bank, self._strip = bank, round(build.reference_strip_mm / bank.pixel_mm)
        self._empty_levels = EMPTY_LEVELS | dict.fromkeys(REFLECTED, round(255 * build.backing))
        # As many as for the usual three lights, so that a picture meets the same pixels as a capture.
        channels, width = len(bank.kinds), bank.pixels
        shape = (max(channels, len(PAPER_LIGHTS)), width)
        dark = rng.uniform(5, 15, shape).round()
        span = (rng.normal(205, 7, shape) * (1 - 0.18 * np.linspace(-1, 1, width) ** 2)).round()
        span[:, rng.integers(width // 4, max(3 * width // 4, 1))] = 0  # the dead pixel
        if bank.tracks_only:
            span[:] = TRACK_SPAN
        noise = rng.standard_normal((NOISE_ROWS, *shape), np.float32) * 1.8
        self.dark, self.white = dark[:channels].astype(np.float32), (dark + span)[:channels].astype(np.float32)
        self._floor = (dark + noise)[:, :channels].round().clip(0, 255).astype(np.uint8, order="C")
        self._gain = np.tile(span[:channels].clip(0, 255).astype(np.uint8), (NOISE_ROWS, 1, 1))
        self._bare = self._expose(self._with_strip(self._plain(self._empty_levels, NOISE_ROWS)), rng)

    def scan(self, papers: list[Placed], line_mm: float, rng: Generator) -> Array:
        return self._expose(self._with_strip(scene_of(papers, self.bank, line_mm, self._empty_levels)), rng)

    def bare_lines(self, rows: int) -> Array:
        return self._bare[:rows] if rows <= NOISE_ROWS else self._bare.take(range(rows), axis=0, mode="wrap")

    def reference_lines(self, kind: str, rows: int) -> Array:
        if kind == "dark":
            scene = self._plain(dict.fromkeys(EMPTY_LEVELS, 0), rows)
        else:
            scene = self._with_strip(self._plain(self._empty_levels if kind == "open" else CARD_LEVELS, rows))
        return self._expose(scene, np.random.default_rng(rows))

    def _plain(self, levels: dict[str, int], rows: int) -> Array:
        line = np.array([levels[kind] for kind in self.bank.kinds], np.uint8)[:, None]
        return np.tile(line, (rows, 1, self.bank.pixels))

    def _with_strip(self, scene: Array) -> Array:
        for channel, kind in enumerate(self.bank.kinds):
            if kind in STRIP_LEVELS:
                scene[:, channel, : self._strip] = STRIP_LEVELS[kind]
        return scene

    def _expose(self, scene: Array, rng: Generator) -> Array:
        """Raw lines for a scene, both uint8 [row, channel, pixel]."""
        raw, step = np.empty_like(scene), NOISE_ROWS // 2
        for start in range(0, len(scene), step):
            part = scene[start : start + step]
            rows, noise_row = len(part), rng.integers(step)
            gain, floor = self._gain[:rows], self._floor[noise_row : noise_row + rows]
            lit = cv2.multiply(part.reshape(rows, -1), gain.reshape(rows, -1), scale=1 / 255)
            raw[start : start + step] = cv2.add(lit, floor.reshape(rows, -1)).reshape(part.shape)
        return raw
