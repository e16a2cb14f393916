"""Shading correction: (raw - dark) / (white - dark) for each pixel and light."""

import numpy as np

from counterd import _kernels
from counterd.arrays import Array
from counterd.imaging.lines import Calibration

DEAD_BELOW = 0.3  # of the light's median response


def dead_pixels(calibration: Calibration) -> Array:
    response = calibration.white - calibration.dark
    return response <= DEAD_BELOW * np.median(response, axis=1, keepdims=True).clip(min=1)


class Shading:
    """Corrects lines and averages them over squares of `binning` pixels.

    Both steps are linear, so it averages first and corrects a fraction of the pixels. A dead pixel then mends itself:
    it adds as little to the white reference of its bin as to the note.
    """

    def __init__(self, calibration: Calibration, binning: int) -> None:
        self._binning = binning
        self.width = calibration.dark.shape[1] // binning
        dark, white = (
            levels[:, : self.width * binning].reshape(len(levels), self.width, binning).mean(axis=2)
            for levels in (calibration.dark, calibration.white)
        )
        dead = dead_pixels(Calibration(dark, white))
        lights, self._dead = np.nonzero(dead)
        self._dead_lights = lights
        self._neighbours = np.array(
            [_nearest(~dead[light], int(pixel)) for light, pixel in zip(lights, self._dead, strict=True)], np.intp
        )
        gain = np.where(dead, 1, 255 / (white - dark).clip(min=1))
        # In 255 steps: packs were taught on levels corrected so.
        step = float(gain.max()) / 255
        self._dark, self._gain = dark.round().astype(np.uint8), ((gain / step).round() * step).astype(np.float32)

    def correct(self, pixels: Array) -> Array:
        """uint8 [row, light, pixel] in and out; the rows must be a multiple of the binning."""
        rows, lights, width = pixels.shape
        lines = _kernels.correct_lines(
            np.ascontiguousarray(pixels), lights, width, self._binning, self._dark, self._gain
        )
        corrected = np.ndarray((rows // self._binning, lights, self.width), np.uint8, lines)
        if len(self._dead):
            corrected[:, self._dead_lights, self._dead] = corrected[:, self._dead_lights, self._neighbours]
        return corrected


def _nearest(alive: Array, pixel: int) -> int:
    candidates = np.flatnonzero(alive)
    return int(candidates[np.abs(candidates - pixel).argmin()]) if len(candidates) else pixel


class VisibleShading:
    """Corrects some columns of the visible light alone, pixel by pixel."""

    def __init__(self, calibration: Calibration) -> None:
        dead = dead_pixels(calibration)[0]
        self._sources = np.arange(len(dead))
        self._sources[dead] = [_nearest(~dead, int(pixel)) for pixel in np.flatnonzero(dead)]
        self._dark = calibration.dark[0, self._sources]
        self._gain = 255 / (calibration.white[0, self._sources] - self._dark).clip(min=1)

    def correct(self, lines: Array, columns: slice) -> Array:
        """uint8 [row, pixel] of whole lines in, float32 of those columns out."""
        return (lines.take(self._sources[columns], axis=1) - self._dark[columns]) * self._gain[columns]
