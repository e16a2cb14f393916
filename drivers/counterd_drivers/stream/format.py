"""The line format's frames, versions 1 and 2. docs/sensor.md describes them for the other end."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from zlib_ng.zlib_ng import crc32  # zlib's own would take a tenth of a core at 200 dpi

from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.machine.interfaces import StreamStarted
from counterd_drivers.stream.description import decode_description, encode_description

MAGIC = b"CDLS"
VERSIONS = (1, 2)
DESCRIPTION, LINES = 1, 2
MAX_PAYLOAD = 1 << 22
MOST_CAUSES = 20
_NAMES = {DESCRIPTION: "descriptions", LINES: "frames of lines"}
_HEADER = struct.Struct("<4sBBBxI")
_CRC = struct.Struct("<I")
_HEADER_SIZE = _HEADER.size + _CRC.size


def _frame(version: int, kind: int, bank: int, payload: bytes) -> bytes:
    header = _HEADER.pack(MAGIC, version, kind, bank, len(payload))
    return b"".join([header, _CRC.pack(crc32(header)), payload, _CRC.pack(crc32(payload))])


def encode(event: StreamStarted | LineBlock) -> bytes:
    if isinstance(event, LineBlock):
        payload = event.ticks.astype("<i8").tobytes() + event.pixels.tobytes()
        return _frame(2 if event.bank else 1, LINES, event.bank, payload)
    version, payload = encode_description(event)
    return _frame(version, DESCRIPTION, 0, payload)


class Decoder:
    """Bytes in any chunks to events. After garbage it picks up at the next good header."""

    def __init__(self, discards: Counter[str] | None = None, trace: Callable[[str], None] | None = None) -> None:
        self.discards, self._trace = Counter[str]() if discards is None else discards, trace  # of frames, by cause
        self.frames = self.discarded = self.pending = self.undescribed = 0
        self.complaint: str | None = None  # why a well-formed frame could not be used
        # Frames are not copied out of the bytes that they came in, and those are joined only once a frame is whole.
        self._buffer, self._start = b"", 0
        self._unjoined: list[bytes] = []
        self._needed = self._last_size = _HEADER_SIZE
        self._suspect_bytes = 0  # from the start, claimed by a frame that failed its check
        self._description = b""
        self._stream: StreamInfo | None = None

    @property
    def best_read(self) -> int:
        """The bytes that will probably end a frame."""
        return max(self._needed - self.pending if self.pending else self._last_size, 1024)

    def feed(self, data: bytes) -> Iterator[StreamStarted | LineBlock]:
        self._unjoined.append(data)
        self.pending += len(data)
        if self.pending < self._needed:
            return
        self._buffer = b"".join(filter(None, [self._buffer[self._start :], *self._unjoined]))
        self._start, self._unjoined = 0, []
        while frame := self._next_frame():
            version, kind, bank, payload = frame
            if self._trace:
                self._trace(f"version {version}, type {kind}, bank {bank}, {len(payload)} bytes")
            try:
                if version not in VERSIONS:
                    raise ValueError(f"line format {version} is not known; upgrade counterd")
                event: StreamStarted | LineBlock | None = None
                if kind == LINES:
                    event = self._lines(bank if version > 1 else 0, payload)
                elif kind == DESCRIPTION:
                    event = self._describe(version, bytes(payload))
            except ValueError as error:
                self.complaint = str(error)
                self.discarded += len(payload)
                self._count(f"frames refused because {error}")
                continue
            self.frames += 1
            if event:
                yield event

    def _next_frame(self) -> tuple[int, int, int, memoryview] | None:
        self._needed = _HEADER_SIZE
        while self.pending:
            found = self._buffer.find(MAGIC, self._start)
            if found != self._start:
                self._discard(found - self._start if found >= 0 else max(self.pending - len(MAGIC) + 1, 0))
            frame, self._needed = memoryview(self._buffer)[self._start :], _HEADER_SIZE
            if len(frame) < _HEADER_SIZE:
                return None
            _, version, kind, bank, length = _HEADER.unpack_from(frame)
            if _CRC.unpack_from(frame, _HEADER.size)[0] != crc32(frame[: _HEADER.size]) or length > MAX_PAYLOAD:
                self._count(
                    "headers with a wrong CRC" if length <= MAX_PAYLOAD else "headers with a length of over 4 MiB"
                )
                self._discard(1)
                continue
            end = self._needed = _HEADER_SIZE + length + _CRC.size
            if len(frame) < end:
                return None
            payload = frame[_HEADER_SIZE : end - _CRC.size]
            if _CRC.unpack_from(frame, end - _CRC.size)[0] == crc32(payload):
                self._start, self.pending = self._start + end, self.pending - end
                self._last_size, self._suspect_bytes = end, 0
                return version, kind, bank, payload
            self._count(f"{_NAMES.get(kind, 'frames')} whose payload has a wrong CRC")
            # A frame cut short hides the next one, so look inside it; but only one level deep, to stay linear.
            skipped = self._suspect_bytes or 1
            self._suspect_bytes = max(end, skipped)
            self._discard(skipped)
        return None

    def _discard(self, count: int) -> None:
        self._start, self.pending, self.discarded = self._start + count, self.pending - count, self.discarded + count
        self._suspect_bytes = max(self._suspect_bytes - count, 0)

    def _count(self, cause: str) -> None:
        if self._trace:
            self._trace(f"discarded: {cause}")
        self.discards[cause if cause in self.discards or len(self.discards) < MOST_CAUSES else "other frames"] += 1

    def _describe(self, version: int, payload: bytes) -> StreamStarted | None:
        if payload == self._description:
            return None
        self._stream, self._description = None, b""
        started = decode_description(version, payload)
        self._stream, self._description, self.complaint = started.stream, payload, None
        return started

    def _lines(self, number: int, payload: memoryview) -> LineBlock | None:
        if self._stream is None:  # as is usual when joining a bridge that is already sending
            self.undescribed += 1
            return None
        if number >= len(self._stream.banks):
            raise ValueError(f"the description has no bank {number}")
        channels, width = len(self._stream.banks[number].kinds), self._stream.banks[number].pixels
        rows, spare = divmod(len(payload), channels * (8 + width))
        if spare or not rows:
            raise ValueError(f"lines of bank {number} must come in whole rows of {channels * (8 + width)} bytes")
        ticks = np.ndarray((rows, channels), "<i8", payload)
        if ticks.view("<u8").max() >= 2**53:
            raise ValueError("a tick is out of range")
        return LineBlock(np.ndarray((rows, channels, width), np.uint8, payload, ticks.nbytes), ticks, bank=number)
