"""The line format in a file."""

import asyncio
import math
import queue
import threading
from collections.abc import Iterator
from pathlib import Path

import structlog

from counterd.errors import InputError
from counterd.imaging.lines import LineBlock
from counterd.machine.interfaces import Deliver, StreamStarted
from counterd_drivers.stream.format import MAGIC, Decoder, encode

SUFFIX = ".lines"
MOST_UNWRITTEN = 500  # blocks: two seconds at full speed
log = structlog.get_logger()


def is_recording(path: Path) -> bool:
    if path.suffix.lower() == SUFFIX:
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


class Recorder:
    """Writes on a thread. If the disk cannot keep up, the recording ends there; counting goes on."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb")
        self._events: queue.SimpleQueue[StreamStarted | LineBlock | None] = queue.SimpleQueue()
        self._ended = False
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def add(self, event: StreamStarted | LineBlock) -> None:
        if self._events.qsize() > MOST_UNWRITTEN and not self._ended:
            self._ended = True
            log.error("recording ended early", cause="the disk is too slow")
        if not self._ended:
            self._events.put(event)

    def close(self) -> None:
        self._events.put(None)
        self._writer.join()

    def _write(self) -> None:
        try:
            with self._file:
                for event in iter(self._events.get, None):
                    self._file.write(encode(event))
        except OSError as error:
            self._ended = True
            log.error("recording ended early", cause=error.strerror)


def read_recording(path: Path) -> Iterator[StreamStarted | LineBlock]:
    """Raises InputError for a damaged one, once all that can be read of it has been given."""
    decoder, blocks = Decoder(), 0
    try:
        with path.open("rb", buffering=0) as file:
            while (chunk := file.read(decoder.best_read)) and (decoder.frames or decoder.discarded <= 1 << 24):
                for event in decoder.feed(chunk):
                    if isinstance(event, StreamStarted) and event.calibration is None:
                        raise ValueError("the recording carries no calibration")
                    blocks += isinstance(event, LineBlock)
                    yield event
        if not blocks:
            empty = "it has lines, but no description" if decoder.undescribed else "not a recording, or an empty one"
            raise ValueError(decoder.complaint or empty)
        if lost := decoder.discarded + decoder.pending:
            causes = "".join(f"; {count} {cause}" for cause, count in decoder.discards.most_common(2))
            raise ValueError(f"{lost} bytes are damaged or cut off, so notes may be missing{causes}")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None


class Onwards:
    """Shifts blocks' ticks so that they never go back, as they do when an encoder is reset or a recording repeats."""

    def __init__(self, gap_ticks: int, longest_gap_ticks: float = math.inf) -> None:
        self._gap, self._longest_gap, self._offset = gap_ticks, longest_gap_ticks, 0
        self._reached: dict[int, int] = {}  # by bank
        self.tick = 0

    def shifted(self, block: LineBlock) -> LineBlock:
        first = block.ticks.item(0) + self._offset
        if first < self._reached.get(block.bank, first) or first - self.tick > self._longest_gap:
            self._offset += self.tick + self._gap - first
            self._reached.clear()
        self._reached[block.bank] = block.ticks.item(-1, 0) + self._offset
        self.tick = max(self.tick, block.ticks.item(-1) + self._offset)
        return LineBlock(block.pixels, block.ticks + self._offset, bank=block.bank)


class Recording:
    """A sensor that plays a file once, as fast as it is taken."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.problem: InputError | None = None

    async def run(self, deliver: Deliver) -> None:
        onwards = Onwards(gap_ticks=10**7)
        try:
            for event in read_recording(self._path):
                deliver(onwards.shifted(event) if isinstance(event, LineBlock) else event)
                await asyncio.sleep(0)
        except InputError as error:
            self.problem = error
