"""SSP's framing: a start byte, byte stuffing and CRC-16/CMS."""

from collections.abc import Iterator
from typing import NamedTuple

from crc import Calculator, Configuration

START = 0x7F
SILENCE_S = 0.1
_CRC = Calculator(Configuration(width=16, polynomial=0x8005, init_value=0xFFFF), optimized=True)


def crc(data: bytes) -> bytes:
    return _CRC.checksum(data).to_bytes(2, "little")


class Frame(NamedTuple):
    flag: int
    address: int
    payload: bytes

    def encode(self) -> bytes:
        body = bytes([self.flag << 7 | self.address, len(self.payload)]) + self.payload
        return bytes([START]) + (body + crc(body)).replace(b"\x7f", b"\x7f\x7f")


class FrameParser:
    def __init__(self) -> None:
        self.discarded = 0
        self.body: bytearray | None = None
        self._after_start = False
        self._heard_s = 0.0

    def feed(self, data: bytes, now_s: float) -> Iterator[Frame]:
        # A frame cut short would otherwise swallow the start of its own repetition.
        if now_s - self._heard_s > SILENCE_S:
            self._drop()
            self._after_start = False
        self._heard_s = now_s
        for byte in data:
            if byte == START and (self.body is None or not self._after_start):
                self._after_start = True
                continue
            if self._after_start and byte != START:
                self._drop()
                self.body = bytearray()
            self._after_start = False
            if self.body is None:
                self.discarded += 1
                continue
            self.body.append(byte)
            if len(self.body) >= 2 and len(self.body) == self.body[1] + 4:
                body = bytes(self.body)
                if body[1] and crc(body[:-2]) == body[-2:]:
                    self.body = None
                    yield Frame(body[0] >> 7, body[0] & 0x7F, body[2:-2])
                self._drop()

    def _drop(self) -> None:
        self.discarded += len(self.body or b"")
        self.body = None
