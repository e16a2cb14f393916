"""Shading correction: (raw - dark) / (white - dark) for each pixel and channel."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import Calibration

DEAD_BELOW = 0.3  # of the channel's median response


def dead_pixels(dark: Array, white: Array) -> Array:
    response = white - dark
    return response <= DEAD_BELOW * np.median(response, axis=-1, keepdims=True).clip(min=1)


class Shading:
    """Corrects one bank's lines, and averages them over bins of so many pixels and lines.

    Both steps are linear, so it averages first and corrects a fraction of the pixels. A dead pixel then mends itself:
    it adds as little to the white reference of its bin as to the note.
    """

    def __init__(self, calibration: Calibration, across: int = 1, along: int = 1) -> None:
        self._bin = across, along
        self.width = len(calibration.dark[0]) // across
        dark, white = (
            np.array(levels)[:, : self.width * across].reshape(len(levels), self.width, across).mean(axis=2)
            for levels in (calibration.dark, calibration.white)
        )
        dead = dead_pixels(dark, white)
        self._dead_channels, self._dead = np.nonzero(dead)
        self._neighbours = np.array([_nearest(~dead[channel], pixel) for channel, pixel in np.argwhere(dead)], np.intp)
        gain = np.where(dead, 1, 255 / (white - dark).clip(min=1))
        # As bytes, which OpenCV multiplies far more quickly.
        self._step = float(gain.max()) / 255
        self._levels = np.array([dark.round(), (gain / self._step).round()], np.uint8).reshape(2, 1, -1)

    def correct(self, pixels: Array) -> Array:
        """uint8 [row, channel, pixel] in and out; the rows must fill whole bins."""
        channels, (across, along) = pixels.shape[1], self._bin
        lines = _shrunk(pixels[:, :, : self.width * across].reshape(len(pixels), -1), across, along)
        if len(lines) > self._levels.shape[1]:
            self._levels = self._levels[:, :1].repeat(len(lines), axis=1)
        dark, gain = self._levels[:, : len(lines)]
        corrected = cv2.multiply(cv2.subtract(lines, dark), gain, scale=self._step).reshape(-1, channels, self.width)
        if len(self._dead):
            corrected[:, self._dead_channels, self._dead] = corrected[:, self._dead_channels, self._neighbours]
        return corrected


def _shrunk(lines: Array, across: int, along: int) -> Array:
    while across > 1 or along > 1:
        # Halving is far quicker than any other factor, so it goes first.
        x, y = (2 if factor % 2 == 0 else factor for factor in (across, along))
        method = cv2.INTER_LINEAR if max(x, y) == 2 else cv2.INTER_AREA
        lines = cv2.resize(lines, (lines.shape[1] // x, len(lines) // y), interpolation=method)
        across, along = across // x, along // y
    return lines


def _nearest(alive: Array, pixel: int) -> int:
    candidates = np.flatnonzero(alive)
    return int(candidates[np.abs(candidates - pixel).argmin()]) if len(candidates) else pixel


class PixelShading:
    """Corrects some columns of one channel, pixel by pixel."""

    def __init__(self, dark: Array, white: Array) -> None:
        dead = dead_pixels(dark, white)
        self._sources = np.arange(len(dead))
        self._sources[dead] = [_nearest(~dead, int(pixel)) for pixel in np.flatnonzero(dead)]
        self._dark = dark[self._sources]
        self._gain = 255 / (white[self._sources] - self._dark).clip(min=1)

    def correct(self, lines: Array, columns: slice) -> Array:
        """uint8 [row, pixel] of whole lines in, float32 of those columns out."""
        return (lines.take(self._sources[columns], axis=1) - self._dark[columns]) * self._gain[columns]
