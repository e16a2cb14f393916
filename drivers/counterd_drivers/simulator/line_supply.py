"""The lines that the simulated sensors will send as the belt moves on."""

from collections import deque

import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.machine.interfaces import Event, StreamStarted
from counterd_drivers.simulator.feeder import Strip
from counterd_drivers.simulator.optics import TICKS_PER_MM, Optics, line_ticks

BLOCK_LINES = 64


class LineSupply:
    def __init__(self, optics: Optics) -> None:
        self._optics = optics
        self.stream: StreamInfo | None = None
        self.laid_mm = 0.0  # where the lines not yet delivered end
        self._lines: deque[tuple[Array, Array]] = deque()

    @property
    def empty(self) -> bool:
        return not self._lines

    @property
    def has_block(self) -> bool:
        return sum(len(ticks) for _, ticks in self._lines) >= BLOCK_LINES

    def switch_stream(self, stream: StreamInfo) -> StreamStarted:
        self.stream = stream
        return StreamStarted(stream, self._optics.calibration(stream.channels))

    def references(self, kind: str, rows: int, tick: int) -> list[Event]:
        lines = self._optics.reference_lines(kind, min(rows, 1024))
        return [self.switch_stream(self._optics.stream()), LineBlock(lines, np.full(lines.shape[:2], tick))]

    def clear(self, tick: int) -> None:
        self._lines.clear()
        self.laid_mm = tick / TICKS_PER_MM + self._optics.pixel_mm

    def lay(self, strip: Strip, pitch_mm: float, gap_mm: float) -> None:
        rows = len(strip.lines)
        ticks = self._advance(rows, strip.line_mm)
        for part in (slice(strip.lost.start), slice(strip.lost.stop, None)) if strip.lost else (slice(None),):
            self._lines.append((strip.lines[part], ticks[part]))
        pitch_rows = round(pitch_mm / self._optics.pixel_mm)
        self._lay_bare(max(pitch_rows - rows, round(gap_mm / strip.line_mm)), strip.line_mm)

    def lay_empty_path(self) -> None:
        self._lay_bare(BLOCK_LINES, self._optics.pixel_mm)

    def take(self) -> tuple[list[LineBlock], int]:
        """The next blocks, and the tick that the belt has then reached."""
        parts, room = [], BLOCK_LINES
        while room and self._lines:
            lines, ticks = self._lines.popleft()
            if len(ticks) > room:
                self._lines.appendleft((lines[room:], ticks[room:]))
            parts.append((lines[:room], ticks[:room]))
            room -= len(parts[-1][1])
        block = LineBlock(np.concatenate([lines for lines, _ in parts]), np.concatenate([ticks for _, ticks in parts]))
        return [block], int(block.ticks[-1, -1])

    def _lay_bare(self, rows: int, line_mm: float) -> None:
        assert self.stream is not None
        for lines in self._optics.bare_lines(rows, self.stream.channels):
            self._lines.append((lines, self._advance(len(lines), line_mm)))

    def _advance(self, rows: int, line_mm: float) -> Array:
        assert self.stream is not None
        ticks = line_ticks(self.laid_mm, rows, self.stream.channels, line_mm)
        self.laid_mm += rows * line_mm
        return ticks
