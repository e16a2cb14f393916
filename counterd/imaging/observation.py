"""One note as the sensor saw it, and the pictures that can be cut from its lines."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from counterd import _kernels
from counterd.arrays import Array
from counterd.imaging.geometry import Outline, note_on_lines, straighten, warped
from counterd.imaging.lines import Calibration, StreamInfo
from counterd.imaging.note_files import Origin
from counterd.imaging.shading import Shading, VisibleShading

WORKING_DPI = 50
TRIM_MM = 0.4  # keeps the background from bleeding into the outermost pixels


@dataclass(frozen=True, slots=True)
class Observation:
    planes: Array  # uint8 [light, 60, 120]
    outline: Outline  # of the planes
    measured: Outline  # of the paper itself, which is smaller if the note has lost a strip
    stream: StreamInfo
    lead_tick: int
    trail_tick: int
    lines_dropped: bool
    last_line_ns: int
    calibration: Calibration
    raw: list[Array]
    row_mm: float  # between raw lines
    lags_mm: list[float]
    binned: Array  # corrected lines [row, light, pixel], at about WORKING_DPI
    visible_shading: VisibleShading

    @property
    def origin(self) -> Origin:
        stream = self.stream
        return Origin(sensor=stream.sensor, dpi=stream.dpi if stream.to_scale else None, simulated=stream.simulated)

    def full_size(self) -> Array:
        """The planes at the sensor's own resolution. Slow: not for the gate path."""
        lines = Shading(self.calibration, 1).correct(np.concatenate(self.raw))
        pixel_mm = self.stream.pixel_mm
        size = (round(self.outline.length_mm / pixel_mm), round(self.outline.width_mm / pixel_mm))
        return straighten(lines, self.outline, (pixel_mm, self.row_mm), self.lags_mm, size)

    def cut(self, outline: Outline, size: tuple[int, int], trim_mm: float = TRIM_MM, *, smooth: bool = False) -> Array:
        """Planes of any rectangle and size, from the binned lines."""
        binning, lines = binning_of(self.stream), self.binned
        lines = smoothed(lines, np.empty_like(lines)) if smooth else lines
        return straighten(
            lines, outline, (self.stream.pixel_mm * binning, self.row_mm * binning), self.lags_mm, size, trim_mm
        )

    def close_up(self, to_note: Array, size: tuple[int, int]) -> Array:
        """A window in visible light, from the sensor's own pixels. `to_note` maps its pixels to shares of the note."""
        to_lines = note_on_lines(self.outline, (self.stream.pixel_mm, self.row_mm)) @ np.vstack([to_note, (0, 0, 1)])
        corners = to_lines @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]]
        extent = np.array([self.stream.width, sum(map(len, self.raw))])
        start = (corners.min(1).astype(int) - 2).clip(0, extent - 1)
        stop = (corners.max(1).astype(int) + 3).clip(start + 1, extent)
        firsts = accumulate(map(len, self.raw), initial=0)
        rows = [
            block[max(start[1] - first, 0) : max(stop[1] - first, 0), 0]
            for block, first in zip(self.raw, firsts, strict=False)
        ]
        to_lines[:, 2] -= start
        corrected = self.visible_shading.correct(np.concatenate(rows), slice(start[0], stop[0]))
        return warped(corrected, to_lines, size).clip(0, 255).astype(np.uint8)


def smoothed(lines: Array, smooth: Array, first_row: int = 0) -> Array:
    _kernels.smooth_lines(lines, lines.shape[1], lines.shape[2], first_row, smooth)
    return smooth


def binning_of(stream: StreamInfo) -> int:
    return max(1, stream.dpi // WORKING_DPI)
