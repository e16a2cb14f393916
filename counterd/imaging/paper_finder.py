"""Finds each note in the main bank's lines. Each block is corrected, shrunk and smoothed as it arrives."""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.empty_path import EmptyPath
from counterd.imaging.geometry import WIDEST_WINDOW_MM, LeadingEdge, Outline, find_outline
from counterd.imaging.lines import LineBlock
from counterd.imaging.sweep import CalibratedBank, Sweep, smoothed

LONGEST_MM = {"long": 260, "short": 420}  # more than two of the largest notes, end to end and skewed
ROW_PIXELS = 3  # fewer paper pixels than this leave a row empty


@dataclass(frozen=True, slots=True)
class NoteEntered:
    lead_tick: int


@dataclass(frozen=True, slots=True)
class SensorTrouble:
    fault: Literal["sensor_blocked", "sensor_silent"]
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Paper:
    """A note that has passed the main bank."""

    sweep: Sweep
    outline: Outline
    lead_tick: int
    trail_tick: int
    line_mm: float
    lines_dropped: bool
    last_line_ns: int
    black_backing: bool


@dataclass(slots=True)
class _Passing:
    first_ticks: list[int]
    lines: Array  # these two have room for the longest note, and go to its sweep uncopied
    smooth: Array
    last_tick: int = 0
    rows: int = 0
    paper_rows: int = 0  # the rest are empty, and may be a window
    dropped: bool = False
    last_line_ns: int = 0
    raw: list[Array] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Rows:
    """One block, in whole bins."""

    block: LineBlock
    lines: Array
    paper: Array
    jumps: bytes


Found = NoteEntered | Paper | SensorTrouble


class PaperFinder:
    def __init__(self, source: CalibratedBank, ticks_per_mm: float, leading_edge: LeadingEdge) -> None:
        bank, (across, self._along) = source.bank, source.bin
        assert source.visible is not None
        self._source, self._ticks_per_mm, self._leading_edge = source, ticks_per_mm, leading_edge
        self._visible, self._through = source.visible, bank.kinds.index("irt") if "irt" in bank.kinds else None
        self._pixel_mm, row_mm = source.pixel_mm * across, bank.line_mm * self._along
        self._window_rows = int(WIDEST_WINDOW_MM / row_mm) if leading_edge == "short" else 0
        self._most_rows = int(LONGEST_MM[leading_edge] / row_mm)
        self._paper = np.empty((self._most_rows, source.shading.width), np.uint8)
        self.empty_path: EmptyPath | None = None
        self.reset()

    @property
    def lead_tick(self) -> int | None:
        """Of the note under the sensor."""
        return self._note.first_ticks[0] - self._source.place_ticks if self._note else None

    def reset(self) -> None:
        """Forget the note under the sensor, as when the path has been opened."""
        self._note: _Passing | None = None
        self._blocked, self._looked, self._unknown_rows = False, False, 0
        self._spare: LineBlock | None = None
        self._last_tick: int | None = None

    def push(self, block: LineBlock) -> list[Found]:
        block = self._whole_bins(block)
        if not len(block.pixels):
            return []
        lines, jumps = self._source.shading.correct(block.pixels), self._jumps(block.ticks)
        if not self._looked or self.empty_path is None:
            self._look_at_the_path(lines)
        if self.empty_path is None:
            before, self._unknown_rows = self._unknown_rows, self._unknown_rows + len(lines)
            return [SensorTrouble("sensor_blocked")] if before <= self._most_rows < self._unknown_rows else []
        paper = self.empty_path.paper(*self._lights(lines))
        covered = cv2.reduce(paper, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) >= ROW_PIXELS
        return self._follow(_Rows(block, lines, paper, jumps), covered.tobytes())

    def _look_at_the_path(self, lines: Array) -> None:
        """A run begins with the path empty. Only while none is known does it wait for a gap between notes."""
        self._looked = True
        for line in lines[:1] if self.empty_path else lines[::4]:
            if seen := EmptyPath.seen_in(*self._lights(line), abs(self._pixel_mm)):
                # Noise must not move it, or a note's scores would depend on where a run began, and a replay's differ.
                if self.empty_path is None or not self.empty_path.resembles(seen):
                    self.empty_path = seen
                return

    def _lights(self, lines: Array) -> tuple[Array, Array | None]:
        return lines[..., self._visible, :], None if self._through is None else lines[..., self._through, :]

    def _follow(self, rows: _Rows, covered: bytes) -> list[Found]:
        found: list[Found] = []
        row = 0
        while row < len(covered):
            has_paper = bool(covered[row])
            end = change if (change := covered.find(not has_paper, row)) >= 0 else len(covered)
            if has_paper and self._note is None and not self._blocked:
                lines, smooth = np.empty((2, self._most_rows, *rows.lines.shape[1:]), np.uint8)
                self._note = _Passing(rows.block.ticks[row * self._along].tolist(), lines, smooth)
                found.append(NoteEntered(self._note.first_ticks[0] - self._source.place_ticks))
            note = self._note
            if note is None:
                self._blocked &= has_paper
            elif not has_paper and note.rows - note.paper_rows + end - row > self._window_rows:
                note.dropped |= 1 in rows.jumps[row * self._along : (row + 1) * self._along + 1]
                self._note = None
                if finished := self._finish(note):
                    found.append(finished)
            elif note.rows + end - row > self._most_rows:
                self._note, self._blocked = None, True
                found.append(SensorTrouble("sensor_blocked"))
            else:
                self._keep(note, rows, slice(row, end), has_paper=has_paper)
            row = end
        return found

    def _keep(self, note: _Passing, rows: _Rows, part: slice, *, has_paper: bool) -> None:
        first, last = part.start * self._along, part.stop * self._along
        place = slice(note.rows, note.rows + part.stop - part.start)
        note.lines[place], self._paper[place] = rows.lines[part], rows.paper[part]
        note.raw.append(rows.block.pixels[first:last])
        note.dropped |= 1 in rows.jumps[first:last]
        note.rows, note.last_line_ns = place.stop, rows.block.arrived_ns
        if has_paper:
            # What was the last row now has one after it, and is smoothed again.
            stale = max(note.paper_rows - 1, 0)
            before = min(stale, 1)
            note.smooth[stale : place.stop] = smoothed(note.lines[stale - before : place.stop])[before:]
            note.paper_rows, note.last_tick = place.stop, rows.block.ticks.item(last - 1, 0)

    def _whole_bins(self, block: LineBlock) -> LineBlock:
        pixels, ticks = block.pixels, block.ticks
        if self._spare is None and len(pixels) % self._along == 0:
            return block
        if self._spare:
            pixels, ticks = np.concatenate([self._spare.pixels, pixels]), np.concatenate([self._spare.ticks, ticks])
        whole = len(pixels) - len(pixels) % self._along
        self._spare = LineBlock(pixels[whole:], ticks[whole:]) if whole < len(pixels) else None
        return LineBlock(pixels[:whole], ticks[:whole], block.arrived_ns)

    def _jumps(self, ticks: Array) -> bytes:
        """1 for each line before which some are missing."""
        steps = ticks[:, 0].astype(np.int64)
        steps[1:] -= ticks[:-1, 0]
        steps[0] = 0 if self._last_tick is None else ticks.item(0) - self._last_tick
        self._last_tick = ticks.item(-1, 0)
        return self._source.jumps(steps).tobytes()

    def _finish(self, note: _Passing) -> Paper | None:
        source, first_tick, rows = self._source, note.first_ticks[0], note.paper_rows
        assert self.empty_path
        # Lines come by the clock, so their spacing follows the belt's speed; the encoder knows the true distance.
        line_mm = (note.last_tick - first_tick) / self._ticks_per_mm / max(rows * self._along - 1, 1)
        if note.dropped or line_mm <= 0:
            line_mm = source.bank.line_mm
        pitch_mm, usable = (self._pixel_mm, line_mm * self._along), self.empty_path.usable
        outline = find_outline(self._paper[:rows], source.first_mm, *pitch_mm, usable, self._leading_edge)
        if outline is None:
            return None
        starts_mm = [(tick - first_tick) / self._ticks_per_mm for tick in note.first_ticks]
        return Paper(
            sweep=Sweep(source, note.raw, line_mm, starts_mm, note.lines[:rows], note.smooth[:rows]),
            outline=outline,
            lead_tick=first_tick - source.place_ticks,
            trail_tick=max(note.last_tick, first_tick) - source.place_ticks,
            line_mm=line_mm,
            lines_dropped=note.dropped,
            last_line_ns=note.last_line_ns,
            black_backing=self.empty_path.black,
        )
