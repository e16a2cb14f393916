"""One bank's lines of one note, and the pictures that can be cut from them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import EMPTY_LEVELS, TRACKS, Planes, visible_name
from counterd.imaging.geometry import FROM_BELOW, Outline, warped
from counterd.imaging.lines import MM_PER_INCH, Bank, Calibration
from counterd.imaging.shading import PixelShading, Shading

WORKING_DPI = 50
TRACKS_DPI = 25  # of their pictures at full size
DROPPED_ABOVE = 1.6  # line spacings between one line and the next


def smoothed(lines: Array) -> Array:
    """It keeps fine print from aliasing in a small picture. Each row takes from the one before and the one after."""
    return cv2.blur(lines.reshape(len(lines), -1), (3, 3)).reshape(lines.shape)


class CalibratedBank:
    def __init__(self, bank: Bank, calibration: Calibration, ticks_per_mm: float) -> None:
        self.bank, self._calibration = bank, calibration
        self.bin = max(1, int(bank.dpi_across // WORKING_DPI)), max(1, int(bank.dpi_along // WORKING_DPI))
        self.shading = Shading(calibration, *self.bin)
        self.place_ticks = round(bank.place_mm * ticks_per_mm)
        self.longest_step = int(DROPPED_ABOVE * bank.line_mm * ticks_per_mm)
        self.pixel_mm = -bank.pixel_mm if bank.runs_leftwards else bank.pixel_mm
        self.first_mm = bank.offset_mm - bank.pixels * self.pixel_mm / 2
        visible = visible_name(bank.names, bank.face)
        self.visible = bank.names.index(visible) if visible else None

    @cached_property
    def unbinned_shading(self) -> Shading:
        return Shading(self._calibration)

    @cached_property
    def unbinned_shadings(self) -> list[Shading]:
        """Of each channel alone."""
        dark, white = self._calibration.dark, self._calibration.white
        return [Shading(Calibration(dark[n : n + 1], white[n : n + 1])) for n in range(len(self.bank.names))]

    @cached_property
    def visible_shading(self) -> PixelShading:
        assert self.visible is not None
        return PixelShading(self._calibration.dark[self.visible], self._calibration.white[self.visible])

    def jumps(self, steps: Array) -> Array:
        """Of the ticks between lines: where some are missing, or the encoder went back."""
        return steps.view(np.uint64) > self.longest_step


class Sweep:
    def __init__(
        self,
        source: CalibratedBank,
        raw: Sequence[Array],
        line_mm: float,
        starts_mm: Sequence[float],
        binned: Array | None = None,
        smooth: Array | None = None,
    ) -> None:
        """`starts_mm` is where each channel's first line begins.

        `binned` are the corrected lines, and `smooth` the same after smoothing, if they are ready.
        """
        self.source, self.raw, self._line_mm, self._starts_mm = source, raw, line_mm, starts_mm
        self.binned = source.shading.correct(np.concatenate(raw)) if binned is None else binned
        self._smooth = smooth

    def cut(self, outline: Outline, size: tuple[int, int], trim_mm: float, *, smooth: bool) -> Planes:
        """From the binned lines."""
        lines = self.binned
        if smooth and not self.source.bank.tracks_only:
            lines = smoothed(lines) if self._smooth is None else self._smooth
        return self._straightened(lines, self.source.bin, outline, size, trim_mm)

    def full_size(self, outline: Outline) -> Planes:
        """At the bank's own resolution. Slow: not for the gate path."""
        return self._straightened(self.corrected(), (1, 1), outline, self._full_size(outline), 0)

    def sharp_picture(self, outline: Outline, name: str) -> Array:
        """One channel of `full_size`, which is quicker alone."""
        channel, size = self.source.bank.names.index(name), self._full_size(outline)
        raw = np.concatenate([block[:, channel : channel + 1] for block in self.raw])
        lines = self.source.unbinned_shadings[channel].correct(raw)
        return self._straightened(lines, (1, 1), outline, size, 0, channel)[name]

    def _full_size(self, outline: Outline) -> tuple[int, int]:
        bank = self.source.bank
        pixel_mm = MM_PER_INCH / max(bank.dpi_across, bank.dpi_along, TRACKS_DPI)
        return max(round(outline.length_mm / pixel_mm), 1), max(round(outline.width_mm / pixel_mm), 1)

    def corrected(self) -> Array:
        return self.source.unbinned_shading.correct(np.concatenate(self.raw))

    def close_up(self, outline: Outline, to_note: Array, size: tuple[int, int]) -> Array:
        """A window in visible light, from the sensor's own pixels. `to_note` maps its pixels to shares of the note."""
        channel = self.source.visible
        assert channel is not None
        to_lines = self._to_lines(outline, (1, 1)) @ np.vstack([to_note, (0, 0, 1)])
        to_lines[1, 2] -= self._starts_mm[channel] / self._line_mm
        corners = to_lines @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]]
        extent = np.array([self.source.bank.pixels, sum(map(len, self.raw))])
        start = (corners.min(1).astype(int) - 2).clip(0, extent - 1)
        stop = (corners.max(1).astype(int) + 3).clip(start + 1, extent)
        firsts = accumulate(map(len, self.raw), initial=0)
        rows = [
            block[max(start[1] - first, 0) : max(stop[1] - first, 0), channel]
            for block, first in zip(self.raw, firsts, strict=False)
        ]
        to_lines[:, 2] -= start
        corrected = self.source.visible_shading.correct(np.concatenate(rows), slice(start[0], stop[0]))
        return warped(corrected, to_lines, size).clip(0, 255).astype(np.uint8)

    def _to_lines(self, outline: Outline, binning: tuple[int, int]) -> Array:
        """The affine map from shares of the note, as this bank sees it, to pixels and rows that begin at 0 mm."""
        source = self.source
        pixel_mm, row_mm = source.pixel_mm * binning[0], self._line_mm * binning[1]
        from_path = np.array([[1 / pixel_mm, 0, -source.first_mm / pixel_mm - 0.5], [0, 1 / row_mm, -0.5]])
        to_lines = from_path @ outline.on_path()
        return to_lines @ FROM_BELOW if source.bank.face == "lower" else to_lines

    def _straightened(
        self,
        lines: Array,
        binning: tuple[int, int],
        outline: Outline,
        size: tuple[int, int],
        trim_mm: float,
        first: int = 0,
    ) -> Planes:
        """`lines` hold the channels from `first` on."""
        bank, planes = self.source.bank, {}
        warp = self._to_lines(outline, binning) @ outline.grid(size, trim_mm)
        top, flags = warp[1, 2], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for channel in range(first, first + lines.shape[1]):
            name, kind = bank.names[channel], bank.kinds[channel]
            warp[1, 2] = top - self._starts_mm[channel] / (self._line_mm * binning[1])
            # The outermost tracks are wide, and reach beyond their middles.
            border = cv2.BORDER_REPLICATE if kind in TRACKS else cv2.BORDER_CONSTANT
            planes[name] = cv2.warpAffine(
                lines[:, channel - first], warp, size, None, flags, border, (EMPTY_LEVELS[kind],)
            )
        return planes
