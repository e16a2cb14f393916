"""Turns blocks of lines into notes. Each block is corrected and shrunk as it arrives, to leave little for the end."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from counterd import _kernels
from counterd.arrays import Array
from counterd.imaging.geometry import find_outline, straighten
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.imaging.observation import TRIM_MM, Observation, binning_of, smoothed
from counterd.imaging.shading import Shading, VisibleShading

LONGEST_MM = 260  # more than two of the widest notes, end to end and skewed
REFLECTS_ABOVE = 30
SHADES_BELOW = 206
ROW_PIXELS = 3  # fewer paper pixels than this leave a row empty
DROPPED_ABOVE = 1.6  # line spacings between one line and the next


@dataclass(frozen=True, slots=True)
class NoteEntered:
    lead_tick: int


@dataclass(frozen=True, slots=True)
class SensorTrouble:
    fault: Literal["sensor_blocked", "sensor_silent", "lamp"]
    detail: str = ""


@dataclass(slots=True)
class _Passing:
    first_ticks: Array
    last_tick: int = 0
    rows: int = 0
    dropped: bool = False
    last_line_ns: int = 0
    raw: list[Array] = field(default_factory=list)


Sighting = NoteEntered | Observation | SensorTrouble


class Scanner:
    def __init__(self, stream: StreamInfo, calibration: Calibration) -> None:
        self._stream, self._calibration = stream, calibration
        self._binning = binning_of(stream)
        self._visible_shading = VisibleShading(calibration)
        self._shading = Shading(calibration, self._binning)
        self._pixel_mm = stream.pixel_mm * self._binning
        self._most_ticks = int(DROPPED_ABOVE * stream.pixel_mm * stream.ticks_per_mm)
        rows = int(LONGEST_MM / self._pixel_mm)
        self._lines = np.empty((rows, stream.channels, self._shading.width), np.uint8)
        self._smooth = np.empty_like(self._lines)
        self._paper = np.empty((rows, self._shading.width), np.uint8)
        self.reset()

    def reset(self) -> None:
        """Forget the note under the sensor, as when the path has been opened."""
        self._note: _Passing | None = None
        self._blocked = False
        self._spare: LineBlock | None = None
        self._last_tick: int | None = None

    def push(self, block: LineBlock) -> list[Sighting]:
        pixels, ticks = self._whole_bins(block)
        if not len(pixels):
            return []
        lines = self._shading.correct(pixels)
        rows, lights, width = lines.shape
        paper = np.empty((rows, width), np.uint8)
        covered = _kernels.find_paper(lines, lights, width, (REFLECTS_ABOVE, SHADES_BELOW, ROW_PIXELS), paper)
        jumps = self._jumps(ticks)

        sightings: list[Sighting] = []
        row = 0
        while row < len(covered):
            if self._note is None and not self._blocked:
                row = covered.find(1, row)
                if row < 0:
                    break
                self._note = _Passing(ticks[row * self._binning])
                sightings.append(NoteEntered(int(self._note.first_ticks[0])))
            gap = covered.find(0, row)
            end = len(covered) if gap < 0 else gap
            note = self._note
            if note and note.rows + end - row > len(self._lines):
                self._note, self._blocked = None, True
                sightings.append(SensorTrouble("sensor_blocked"))
            elif note:
                first, last = row * self._binning, end * self._binning
                note.dropped |= 1 in jumps[first : last + self._binning + 1]
                if end > row:
                    place = slice(note.rows, note.rows + end - row)
                    self._keep(place, lines[row:end], paper[row:end])
                    note.raw.append(pixels[first:last])
                    note.rows, note.last_tick, note.last_line_ns = place.stop, ticks.item(last - 1, 0), block.arrived_ns
            if gap >= 0:
                if self._note and (scan := self._finish(self._note)):
                    sightings.append(scan)
                self._note, self._blocked = None, False
            row = end + 1
        return sightings

    def _keep(self, place: slice, lines: Array, paper: Array) -> None:
        self._lines[place], self._paper[place] = lines, paper
        # Smoothed now, against aliasing when the note is shrunk. The row before is redone, as it now has a neighbour.
        smoothed(self._lines[: place.stop], self._smooth, max(place.start - 1, 0))

    def _whole_bins(self, block: LineBlock) -> tuple[Array, Array]:
        pixels, ticks = block.pixels, block.ticks
        if self._spare:
            pixels, ticks = np.concatenate([self._spare.pixels, pixels]), np.concatenate([self._spare.ticks, ticks])
        whole = len(pixels) - len(pixels) % self._binning
        self._spare = LineBlock(pixels[whole:], ticks[whole:]) if whole < len(pixels) else None
        return (pixels[:whole], ticks[:whole]) if self._spare else (pixels, ticks)

    def _jumps(self, ticks: Array) -> bytearray:
        """1 for each line before which some are missing, or at which the encoder went back."""
        before, self._last_tick = ticks.item(0) if self._last_tick is None else self._last_tick, ticks.item(-1, 0)
        return _kernels.find_jumps(np.ascontiguousarray(ticks, np.int64), ticks.shape[1], before, self._most_ticks)

    def _finish(self, note: _Passing) -> Observation | None:
        first_ticks, ticks_per_mm = note.first_ticks.tolist(), self._stream.ticks_per_mm
        # Lines come by the clock, so their spacing follows the belt's speed; the encoder knows the true distance.
        line_mm = (note.last_tick - first_ticks[0]) / ticks_per_mm / max(note.rows * self._binning - 1, 1)
        if note.dropped or line_mm <= 0:
            line_mm = self._stream.pixel_mm
        row_mm = line_mm * self._binning
        outline = find_outline(self._paper[: note.rows], self._pixel_mm, row_mm)
        if outline is None:
            return None
        lags_mm = [(tick - first_ticks[0]) / ticks_per_mm for tick in first_ticks]
        smooth = self._smooth[: note.rows]
        return Observation(
            planes=straighten(smooth, outline, (self._pixel_mm, row_mm), lags_mm, (WIDTH, HEIGHT), TRIM_MM),
            outline=outline,
            measured=outline,
            stream=self._stream,
            lead_tick=first_ticks[0],
            trail_tick=max(note.last_tick, first_ticks[0]),
            lines_dropped=note.dropped,
            last_line_ns=note.last_line_ns,
            calibration=self._calibration,
            raw=note.raw,
            row_mm=line_mm,
            lags_mm=lags_mm,
            binned=self._lines[: note.rows].copy(),
            visible_shading=self._visible_shading,
        )
