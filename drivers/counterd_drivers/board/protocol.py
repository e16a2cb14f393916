"""The transport board's protocol, version 1, for both ends. docs/board.md describes it for firmware. No I/O."""

import binascii
import struct
from collections import Counter, deque
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Final, NamedTuple

VERSION = 1
END, ESCAPE = b"\xc0", b"\xdb"
LONGEST_FRAME = 64
RESEND_S = 0.015
WINDOW = 64
MOST_QUEUED = 1000
HOPPER_LOADED = 1
HALT_CAUSES = ("jam", "cover_opened")
REFERENCES: Final = ("dark", "open", "card")
CAPABILITIES: Final = ("pause", "veto")  # by bit
DETECTORS = ("other", "thickness", "magnetic", "ultraviolet", "infrared", "size")
NO_PAUSE = 2**64 - 1
MOST_CAUSES = 32
NOISE, WRONG_CRC = "scraps too short to be frames", "frames with a wrong CRC"


class Kind(IntEnum):
    """From 0x40 up, a message is numbered and sent until it is acknowledged."""

    HELLO = 0x01
    PING = 0x02
    ACK = 0x03
    WELCOME = 0x11
    PONG = 0x12
    STATUS = 0x13
    WAITING = 0x14
    CAPABLE = 0x15
    FEED = 0x41
    STEER = 0x42
    REFERENCE = 0x43
    PAUSE = 0x44
    RESUME = 0x45
    SEEN = 0x51
    REFUSED = 0x52
    STOPPED = 0x53
    HALTED = 0x54
    PAUSED = 0x55
    VETO = 0x56


LAYOUTS = {
    Kind.HELLO: "<BIH",  # version, session, watchdog in ms
    Kind.PING: "<I",  # token
    Kind.ACK: "",
    Kind.WELCOME: "<BIB",  # version, session, pockets
    Kind.PONG: "<I",
    Kind.STATUS: "<QBI",  # tick, flags, a bit for each pocket that holds notes
    Kind.WAITING: "",
    Kind.CAPABLE: "<II",  # session, a bit for each capability
    Kind.FEED: "<B",
    Kind.STEER: "<IBQQ",  # note, pocket, opening tick, closing tick
    Kind.REFERENCE: "<BH",  # which, lines
    Kind.PAUSE: "<Q",  # tick
    Kind.RESUME: "<BQ",  # picker on, the tick of the next pause
    Kind.SEEN: "<BQ",  # pocket, tick
    Kind.REFUSED: "<IB",  # note, pocket
    Kind.STOPPED: "<QB",  # tick, hopper empty
    Kind.HALTED: "<B",
    Kind.PAUSED: "<Q",  # tick
    Kind.VETO: "<QB",  # tick, detector
}


class Frame(NamedTuple):
    kind: Kind
    seq: int
    ack: int
    fields: tuple[int, ...]

    def encode(self) -> bytes:
        body = bytes([self.kind, self.seq, self.ack]) + struct.pack(LAYOUTS[self.kind], *self.fields)
        body += struct.pack("<H", binascii.crc_hqx(body, 0xFFFF))
        return END + body.replace(ESCAPE, ESCAPE + b"\xdd").replace(END, ESCAPE + b"\xdc") + END


def _flaw(body: bytes) -> str | None:
    """Why this is no frame, in words that fit any number of them."""
    if len(body) < 5:
        return NOISE
    crc = binascii.crc_hqx(body[:-2], 0xFFFF)
    if crc != int.from_bytes(body[-2:], "little"):
        return "frames whose CRC has its two bytes swapped" if crc == int.from_bytes(body[-2:], "big") else WRONG_CRC
    if body[0] not in LAYOUTS:
        return f"frames of the unknown kind {body[0]:02X}"
    kind = Kind(body[0])
    length = 5 + struct.calcsize(LAYOUTS[kind])
    return None if len(body) == length else f"{kind.name} frames of {len(body)} bytes, not {length}"


class FrameParser:
    def __init__(self, trace: Callable[[bytes, str], None] | None = None) -> None:
        """`trace` is given each frame as it was on the wire, with its name or its flaw."""
        self.partial = b""
        self.discarded = 0  # bytes
        self.discards = Counter[str]()  # frames, by cause
        self._trace = trace

    def feed(self, data: bytes) -> Iterator[Frame]:
        *complete, rest = (self.partial + data).split(END)
        self.partial = rest[: LONGEST_FRAME + 1]
        for stuffed in filter(None, complete):
            body = stuffed.replace(ESCAPE + b"\xdc", END).replace(ESCAPE + b"\xdd", ESCAPE)
            flaw = _flaw(body)
            if self._trace:
                self._trace(END + stuffed + END, f"discarded: {flaw}" if flaw else Kind(body[0]).name)
            if flaw is None:
                yield Frame(Kind(body[0]), body[1], body[2], struct.unpack(LAYOUTS[Kind(body[0])], body[3:-2]))
            else:
                self.discarded += len(stuffed)
                self.discards[flaw if flaw in self.discards or len(self.discards) < MOST_CAUSES else "others"] += 1


class Session:
    """Delivers numbered messages once and in order, by sending again all that is not yet acknowledged."""

    def __init__(self) -> None:
        self.unacknowledged: deque[tuple[Kind, tuple[int, ...]]] = deque()
        self._oldest = self._expected = 0
        self._sent_s = 0.0

    def send(self, now_s: float, kind: Kind, *fields: int) -> bytes:
        waiting = len(self.unacknowledged)
        if kind >= Kind.FEED:
            self.unacknowledged.append((kind, fields))
            self._sent_s = self._sent_s if waiting else now_s
            if waiting >= WINDOW:
                return b""
        return Frame(kind, (self._oldest + waiting) % 256, self._expected, fields).encode()

    def accept(self, frame: Frame) -> bool:
        """Whether to act on it. An unnumbered frame counts only once all that was sent before it has come."""
        acknowledged = (frame.ack - self._oldest) % 256
        if acknowledged <= min(len(self.unacknowledged), WINDOW):
            for _ in range(acknowledged):
                self.unacknowledged.popleft()
            self._oldest = frame.ack
        in_order = frame.seq == self._expected
        if in_order and frame.kind >= Kind.FEED:
            self._expected = (self._expected + 1) % 256
        return in_order

    def resend(self, now_s: float) -> bytes:
        if not self.unacknowledged or now_s - self._sent_s < RESEND_S:
            return b""
        self._sent_s = now_s
        numbered = zip(range(self._oldest, self._oldest + WINDOW), self.unacknowledged, strict=False)
        return b"".join(Frame(kind, seq % 256, self._expected, fields).encode() for seq, (kind, fields) in numbered)
