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
        self.frames = self.discarded = 0
        self.complaint: str | None = None  # why a well-formed frame could not be used
        self._buffer = bytearray()
        self._suspect_bytes = 0  # of the buffer's start, claimed by a frame that failed its check
        self._description = b""
        self._stream: StreamInfo | None = None

    @property
    def pending(self) -> int:
        return len(self._buffer)

    def feed(self, data: bytes) -> Iterator[StreamStarted | LineBlock]:
        self._buffer += data
        while frame := self._next_frame():
            version, kind, payload = frame
            try:
                if version != VERSION:
                    raise ValueError(f"line format {version} is not known; upgrade counterd")
                event = (
                    self._lines(payload) if kind == LINES else self._describe(payload) if kind == DESCRIPTION else None
                )
            except (ValueError, struct.error) as error:
                self.complaint = " ".join(str(error).split())[:200]
                self.discarded += len(payload)
                continue
            self.frames += 1
            if event:
                yield event

    def _next_frame(self) -> tuple[int, int, bytes] | None:
        buffer = self._buffer
        while True:
            start = buffer.find(MAGIC)
            self._discard(start if start >= 0 else max(len(buffer) - len(MAGIC) + 1, 0))
            if len(buffer) < _HEADER_SIZE:
                return None
            _, version, kind, length = _HEADER.unpack_from(buffer)
            if _CRC.unpack_from(buffer, _HEADER.size)[0] != crc32(buffer[: _HEADER.size]) or length > MAX_PAYLOAD:
                self._discard(1)
                continue
            end = _HEADER_SIZE + length + _CRC.size
            if len(buffer) < end:
                return None
            payload = bytes(memoryview(buffer)[_HEADER_SIZE : end - _CRC.size])
            if _CRC.unpack_from(buffer, end - _CRC.size)[0] == crc32(payload):
                del buffer[:end]
                self._suspect_bytes = 0
                return version, kind, payload
            # A frame cut short hides the next one, so look inside it; but only one level deep, to stay linear.
            skipped = self._suspect_bytes or 1
            self._suspect_bytes = max(end, skipped)
            self._discard(skipped)

    def _discard(self, count: int) -> None:
        del self._buffer[:count]
        self.discarded += count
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

    def _lines(self, payload: bytes) -> LineBlock | None:
        if self._stream is None:
            return None
        channels, width = self._stream.channels, self._stream.width
        rows, spare = divmod(len(payload), channels * (8 + width))
        if spare or not rows:
            raise ValueError("a frame of lines does not fit the description")
        ticks = np.frombuffer(payload, "<i8", rows * channels).reshape(rows, channels)
        if ticks.min() < 0 or ticks.max() >= 2**53:
            raise ValueError("a tick is out of range")
        return LineBlock(np.frombuffer(payload, np.uint8, offset=ticks.nbytes).reshape(rows, channels, width), ticks)
