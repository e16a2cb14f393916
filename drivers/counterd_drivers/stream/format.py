"""The line format, version 1. docs/sensor.md describes it for the other end."""

import struct
from collections.abc import Iterator

import numpy as np
from zlib_ng.zlib_ng import crc32  # zlib's own would take a tenth of a core at 200 dpi

from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.machine.interfaces import StreamStarted

MAGIC = b"CDLS"
VERSION = 1
DESCRIPTION, LINES = 1, 2
MAX_PAYLOAD = 1 << 22
SIMULATED, UNSCALED = 1, 2
_HEADER = struct.Struct("<4sBBxxI")
_CRC = struct.Struct("<I")
_HEADER_SIZE = _HEADER.size + _CRC.size
_DESCRIPTION = struct.Struct("<BBHHxxI32s")


def _frame(kind: int, *parts: bytes) -> bytes:
    payload = b"".join(parts)
    header = _HEADER.pack(MAGIC, VERSION, kind, len(payload))
    return b"".join([header, _CRC.pack(crc32(header)), payload, _CRC.pack(crc32(payload))])


def encode(event: StreamStarted | LineBlock) -> bytes:
    if isinstance(event, LineBlock):
        return _frame(LINES, event.ticks.astype("<i8").tobytes(), event.pixels.tobytes())
    stream, references = event.stream, event.calibration
    flags = SIMULATED * stream.simulated + UNSCALED * (not stream.to_scale)
    fields = (stream.channels, flags, stream.dpi, stream.width, round(stream.ticks_per_mm * 1000))
    levels = (references.dark, references.white) if references else ()
    description = _DESCRIPTION.pack(*fields, (stream.sensor or "").encode())
    return _frame(DESCRIPTION, description, *((level * 256).round().astype("<u2").tobytes() for level in levels))


class Decoder:
    """Bytes in any chunks to events. After garbage it picks up at the next good header."""

    def __init__(self) -> None:
        self.frames = self.discarded = self.pending = 0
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
            version, kind, payload = frame
            try:
                if version != VERSION:
                    raise ValueError(f"line format {version} is not known; upgrade counterd")
                event: StreamStarted | LineBlock | None = None
                if kind == LINES:
                    event = self._lines(payload)
                elif kind == DESCRIPTION:
                    event = self._describe(bytes(payload))
            except (ValueError, struct.error) as error:
                self.complaint = " ".join(str(error).split())[:200]
                self.discarded += len(payload)
                continue
            self.frames += 1
            if event:
                yield event

    def _next_frame(self) -> tuple[int, int, memoryview] | None:
        self._needed = _HEADER_SIZE
        while self.pending:
            found = self._buffer.find(MAGIC, self._start)
            if found != self._start:
                self._discard(found - self._start if found >= 0 else max(self.pending - len(MAGIC) + 1, 0))
            frame, self._needed = memoryview(self._buffer)[self._start :], _HEADER_SIZE
            if len(frame) < _HEADER_SIZE:
                return None
            _, version, kind, length = _HEADER.unpack_from(frame)
            if _CRC.unpack_from(frame, _HEADER.size)[0] != crc32(frame[: _HEADER.size]) or length > MAX_PAYLOAD:
                self._discard(1)
                continue
            end = self._needed = _HEADER_SIZE + length + _CRC.size
            if len(frame) < end:
                return None
            payload = frame[_HEADER_SIZE : end - _CRC.size]
            if _CRC.unpack_from(frame, end - _CRC.size)[0] == crc32(payload):
                self._start, self.pending = self._start + end, self.pending - end
                self._last_size, self._suspect_bytes = end, 0
                return version, kind, payload
            # A frame cut short hides the next one, so look inside it; but only one level deep, to stay linear.
            skipped = self._suspect_bytes or 1
            self._suspect_bytes = max(end, skipped)
            self._discard(skipped)
        return None

    def _discard(self, count: int) -> None:
        self._start, self.pending, self.discarded = self._start + count, self.pending - count, self.discarded + count
        self._suspect_bytes = max(self._suspect_bytes - count, 0)

    def _describe(self, payload: bytes) -> StreamStarted | None:
        if payload == self._description:
            return None
        self._stream, self._description = None, b""
        channels, flags, dpi, width, ticks_per_metre, sensor = _DESCRIPTION.unpack_from(payload)
        stream = StreamInfo(
            sensor=sensor.rstrip(b"\0").decode() or None,
            channels=channels,
            dpi=dpi,
            width=width,
            ticks_per_mm=ticks_per_metre / 1000,
            simulated=bool(flags & SIMULATED),
            to_scale=not flags & UNSCALED,
        )
        levels = np.frombuffer(payload, "<u2", offset=_DESCRIPTION.size).astype(np.float32) / 256
        calibration = Calibration(*levels.reshape(2, channels, width)) if len(levels) else None
        self._stream, self._description, self.complaint = stream, payload, None
        return StreamStarted(stream, calibration)

    def _lines(self, payload: memoryview) -> LineBlock | None:
        if self._stream is None:
            return None
        channels, width = self._stream.channels, self._stream.width
        rows, spare = divmod(len(payload), channels * (8 + width))
        if spare or not rows:
            raise ValueError("a frame of lines does not fit the description")
        ticks = np.ndarray((rows, channels), "<i8", payload)
        if ticks.view("<u8").max() >= 2**53:
            raise ValueError("a tick is out of range")
        return LineBlock(np.ndarray((rows, channels, width), np.uint8, payload, ticks.nbytes), ticks)
