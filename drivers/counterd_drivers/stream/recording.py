"""The line format in a file."""

import asyncio
import queue
import threading
from collections.abc import Iterator
from dataclasses import replace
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
            raise ValueError(decoder.complaint or "not a recording, or an empty one")
        if lost := decoder.discarded + decoder.pending:
            raise ValueError(f"{lost} bytes are damaged or cut off, so notes may be missing")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None


class Recording:
    """A sensor that plays a file once, as fast as it is taken."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.problem: InputError | None = None

    async def run(self, deliver: Deliver) -> None:
        offset = last_tick = 0
        try:
            for event in read_recording(self._path):
                if isinstance(event, LineBlock):
                    # After an encoder reset, go on from well past the last line.
                    if event.ticks[0, 0] + offset < last_tick:
                        offset = last_tick - int(event.ticks[0, 0]) + 10**7
                    event = replace(event, ticks=event.ticks + offset)
                    last_tick = int(event.ticks[-1, 0])
                deliver(event)
                await asyncio.sleep(0)
        except InputError as error:
            self.problem = error
