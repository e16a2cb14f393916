"""The lines that the simulated sensors will send as the belt moves on."""

from collections import deque

import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.machine.interfaces import Event, StreamStarted
from counterd_drivers.simulator.feeder import Strip
from counterd_drivers.simulator.optics import TICKS_PER_MM, Optics, line_ticks
from counterd_drivers.simulator.sensor_bank import SensorBank

BLOCK_LINES = 64  # of the first bank
OTHERS_BLOCK_MM = 16
MOST_REFERENCE_LINES = 1024


class _Queue:
    """Of one bank."""

    def __init__(self, sensor: SensorBank, laid_mm: float) -> None:
        self.sensor, self.laid_mm = sensor, laid_mm
        self.parts: deque[tuple[Array, Array]] = deque()

    def lay(self, lines: Array, line_mm: float, lost: range = range(0)) -> None:
        ticks = line_ticks(self.laid_mm + self.sensor.bank.place_mm, len(lines), lines.shape[1], line_mm)
        self.laid_mm += len(lines) * line_mm
        for part in (slice(lost.start), slice(lost.stop, None)) if lost else (slice(None),):
            if len(ticks[part]):
                self.parts.append((lines[part], ticks[part]))

    def lay_bare_to(self, end_mm: float) -> None:
        rows = max(round((end_mm - self.laid_mm) / self.sensor.bank.line_mm), 1)
        self.lay(self.sensor.bare_lines(rows), (end_mm - self.laid_mm) / rows)

    def rows_up_to(self, tick: int) -> int:
        return sum(int(np.searchsorted(ticks[:, -1], tick, "right")) for _, ticks in self.parts)

    def take(self, rows: int) -> tuple[Array, Array]:
        taken = []
        while rows and self.parts:
            lines, ticks = self.parts.popleft()
            if len(ticks) > rows:
                self.parts.appendleft((lines[rows:], ticks[rows:]))
            taken.append((lines[:rows], ticks[:rows]))
            rows -= len(taken[-1][1])
        if len(taken) == 1:
            return taken[0]
        return np.concatenate([lines for lines, _ in taken]), np.concatenate([ticks for _, ticks in taken])


class LineSupply:
    """The first bank sets the pace, and the others send what they have seen by then."""

    def __init__(self, optics: Optics) -> None:
        self._optics = optics
        self.stream: StreamInfo | None = None
        self._queues = [_Queue(sensor, 0) for sensor in optics.banks(optics.stream())]

    @property
    def laid_mm(self) -> float:
        """Where the lines not yet delivered end."""
        return self._queues[0].laid_mm

    @property
    def empty(self) -> bool:
        return not self._queues[0].parts

    @property
    def has_block(self) -> bool:
        return sum(len(ticks) for _, ticks in self._queues[0].parts) >= BLOCK_LINES

    def switch_stream(self, stream: StreamInfo) -> StreamStarted:
        self.stream, self._queues = stream, [_Queue(sensor, self.laid_mm) for sensor in self._optics.banks(stream)]
        return StreamStarted(stream, self._optics.calibration(stream))

    def references(self, kind: str, rows: int, tick: int) -> list[Event]:
        events: list[Event] = [self.switch_stream(self._optics.stream())]
        for number, queue in enumerate(self._queues):
            lines = queue.sensor.reference_lines(kind, min(rows, MOST_REFERENCE_LINES))
            events += self._as_sent(number, lines, np.full(lines.shape[:2], tick))
        return events

    def clear(self, tick: int) -> None:
        start_mm = tick / TICKS_PER_MM + self._queues[0].sensor.bank.line_mm
        self._queues = [_Queue(queue.sensor, start_mm) for queue in self._queues]

    def lay(self, strip: Strip, pitch_mm: float, gap_mm: float) -> None:
        for queue, lines in zip(self._queues, strip.lines, strict=True):
            queue.lay(
                lines, queue.sensor.bank.line_mm * strip.stretch, strip.lost if queue is self._queues[0] else range(0)
            )
        line_mm = self._queues[0].sensor.bank.line_mm
        self._lay_bare(
            max(round(pitch_mm / line_mm) - len(strip.lines[0]), round(gap_mm / line_mm / strip.stretch)), strip.stretch
        )

    def lay_empty_path(self) -> None:
        self._lay_bare(BLOCK_LINES, 1)

    def take(self) -> tuple[list[LineBlock], int]:
        """The next blocks, and the tick that the belt has then reached."""
        lines, ticks = self._queues[0].take(BLOCK_LINES)
        blocks, tick = self._as_sent(0, lines, ticks), ticks.item(-1)
        for number, queue in enumerate(self._queues[1:], 1):
            rows = queue.rows_up_to(tick)
            if rows and (self.empty or rows * queue.sensor.bank.line_mm >= OTHERS_BLOCK_MM):
                blocks += self._as_sent(number, *queue.take(rows))
        return blocks, tick

    def _lay_bare(self, rows: int, stretch: float) -> None:
        first, *others = self._queues
        first.lay(first.sensor.bare_lines(rows), first.sensor.bank.line_mm * stretch)
        for queue in others:
            queue.lay_bare_to(first.laid_mm)

    def _as_sent(self, number: int, lines: Array, ticks: Array) -> list[LineBlock]:
        sensor = self._queues[number].sensor
        if not self._optics.mute.isdisjoint(sensor.bank.names):
            return []
        if dead := [channel for channel, name in enumerate(sensor.bank.names) if name in self._optics.dead]:
            lines = lines.copy()
            lines[:, dead] = sensor.reference_lines("dark", len(lines))[:, dead]
        return [LineBlock(lines, ticks, bank=number)]
