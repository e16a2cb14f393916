"""A banknote validator as an SSP host sees it. No I/O: frames in, frames and records out.

A credit is offered in one reply, and that reply is repeated for as long as the host repeats its request. A request
with the other sequence flag shows that the reply arrived. If anything else comes instead, nobody can know, and the
credit is in doubt.
"""

import secrets
import struct
from enum import IntEnum

from counterd.host.outbox import Outbox
from counterd.host.ssp import encryption
from counterd.host.ssp.channels import FIRMWARE, Table
from counterd.host.ssp.frames import Frame
from counterd.ledger.denomination import Denomination

VERSIONS = range(4, 8)
MOST_EVENTS = 20  # the vendor's library has room for no more
OK, UNKNOWN, WRONG_LENGTH, OUT_OF_RANGE, NOT_NOW, FAILED, NO_KEY = (bytes([x]) for x in b"\xf0\xf2\xf3\xf4\xf5\xf8\xfa")


class Ask(IntEnum):
    RESET = 0x01
    SET_INHIBITS = 0x02
    LIGHT_ON = 0x03
    LIGHT_OFF = 0x04
    SETUP = 0x05
    HOST_PROTOCOL = 0x06
    POLL = 0x07
    REJECT = 0x08
    DISABLE = 0x09
    ENABLE = 0x0A
    SERIAL_NUMBER = 0x0C
    UNIT_DATA = 0x0D
    CHANNEL_VALUES = 0x0E
    CHANNEL_SECURITY = 0x0F
    SYNC = 0x11
    LAST_REJECT = 0x17
    HOLD = 0x18
    FIRMWARE_VERSION = 0x20
    DATASET_VERSION = 0x21
    SET_GENERATOR = 0x4A
    SET_MODULUS = 0x4B
    KEY_EXCHANGE = 0x4C
    POLL_WITH_ACK = 0x56
    EVENT_ACK = 0x57
    GET_COUNTERS = 0x58
    RESET_COUNTERS = 0x59


class Event(IntEnum):
    ALL_INHIBITED = 0xB5
    PATH_OPEN = 0xE0
    STACKER_FULL = 0xE7
    DISABLED = 0xE8
    JAM = 0xE9
    STACKED = 0xEB
    REJECTED = 0xEC
    CREDIT = 0xEE
    RESET = 0xF1


ARGUMENT_BYTES = {Ask.SET_INHIBITS: (1, 2, 3), Ask.HOST_PROTOCOL: (1,)} | dict.fromkeys(
    (Ask.SET_GENERATOR, Ask.SET_MODULUS, Ask.KEY_EXCHANGE), (8,)
)
FIRST_VERSION = {Event.PATH_OPEN: 6, Event.ALL_INHIBITED: 7}


class Validator:
    """The device's end of SSP."""

    def __init__(self, outbox: Outbox, *, fixed_key: int, serial_number: int, events_per_reply: int | None) -> None:
        """With no `events_per_reply`, a reply holds one note and nothing else, as a validator's does."""
        self._outbox = outbox
        self._fixed_key, self._serial_number, self._room = fixed_key, serial_number, events_per_reply
        self.conditions: list[Event] = []  # repeated while they hold
        self._out_of_service = self._out_of_order = self._said_out_of_service = False
        self.complaint: str | None = None  # why the last request failed
        self.withheld = False  # the stored reply never went out
        self._reject_code, self._rejected = 0, False
        self._last: tuple[Frame, Frame] | None = None
        self.restart("the daemon restarted")

    def restart(self, cause: str) -> None:
        self._doubt(cause)
        self.enabled, self._announce_reset, self._version = False, True, VERSIONS[0]
        self.mask: int | None = None
        self._key: encryption.Key | None = None
        self._generator = self._modulus = 0
        self._last = None

    @property
    def inhibited(self) -> list[Denomination]:
        mask = -1 if self.mask is None else self.mask
        return [money for bit, money in enumerate(self._outbox.credits.channels) if not mask >> bit & 1]

    @property
    def accepting(self) -> bool:
        return self.enabled and self.mask is not None and len(self.inhibited) < len(self._outbox.credits.channels)

    def set_service(self, *, cannot_count: bool, lacks_a_part: bool) -> None:
        """An Enable waits for an operator to clear a fault, but is refused while a device or the disk is missing."""
        self._out_of_service, self._out_of_order = cannot_count, lacks_a_part
        if not cannot_count:
            self._said_out_of_service = False

    def note_rejected(self, reject_code: int) -> None:
        self._reject_code, self._rejected = reject_code, True

    def answer(self, request: Frame) -> Frame | None:
        self.complaint = None
        key = self._key if request.payload[0] == encryption.MARK else None
        opened = key.open(request.payload) if key else None
        data = opened[1] if opened else request.payload
        if self._last and request.flag == self._last[0].flag and data[0] != Ask.SYNC:
            if request != self._last[0]:
                self._doubt("the host gave up on a reply")
            self.withheld = False
            return self._last[1]
        if data[0] == encryption.MARK:
            self._doubt("the key was lost")
            self._key, self.complaint = None, "an encrypted request came with no key agreed, or under another fixed key"
            return request._replace(payload=NO_KEY)
        if key and opened and opened[0] != key.counter:
            self.complaint = f"an encrypted request had the count {opened[0]}, not {key.counter}"
            return None
        self._settle_last_reply(data[0])
        payload = self._execute(data[0], data[1:])
        if payload[:1] != OK:
            self.complaint = f"command {data[0]:02X} was answered with {payload[0]:02X}"
        if key:
            key.counter = (key.counter + 1) % 2**32
            payload = key.seal(payload)
        reply = request._replace(payload=payload)
        self._last = None if data[0] in (Ask.SYNC, Ask.RESET) else (request, reply)
        return reply

    def _settle_last_reply(self, command: int) -> None:
        if command == Ask.SYNC or self.withheld:
            self._doubt("the host began again without confirming")
        elif not self._awaiting_ack:
            self._outbox.confirm()
        self.withheld = False

    def _doubt(self, cause: str) -> None:
        self._awaiting_ack = b""
        self._outbox.doubt(cause)

    def _execute(self, code: int, arguments: bytes) -> bytes:
        if code not in tuple(Ask):
            return UNKNOWN
        command, number = Ask(code), int.from_bytes(arguments, "little")
        if len(arguments) not in ARGUMENT_BYTES.get(command, (0,)):
            return WRONG_LENGTH
        match command:
            case Ask.POLL | Ask.POLL_WITH_ACK:
                return self._poll(with_ack=command is Ask.POLL_WITH_ACK)
            case Ask.EVENT_ACK if self._awaiting_ack:
                self._awaiting_ack = b""
                self._outbox.confirm()
            case Ask.EVENT_ACK | Ask.REJECT | Ask.HOLD:  # there is no escrow
                return NOT_NOW
            case Ask.RESET:
                self.restart("the host reset the device")
            case Ask.ENABLE if self._out_of_order:
                return NOT_NOW
            case Ask.SET_INHIBITS | Ask.ENABLE | Ask.DISABLE:
                self._take_turns(command, number)
            case Ask.HOST_PROTOCOL:
                if number not in VERSIONS:
                    return FAILED
                self._version = number
            case Ask.SET_GENERATOR | Ask.SET_MODULUS | Ask.KEY_EXCHANGE:
                return self._agree_key(command, number)
            case Ask.RESET_COUNTERS:
                self._outbox.reset_counters()
        return OK + self._information(command)

    def _take_turns(self, command: Ask, mask: int) -> None:
        accepted = self.accepting
        if command is Ask.SET_INHIBITS:
            self.mask = mask
        else:
            self.enabled = command is Ask.ENABLE
        if self.accepting:
            self._outbox.move_on()
        elif accepted or (command is Ask.DISABLE and self._outbox.credits.turn_begun):
            self._outbox.end_turn()

    def _information(self, command: Ask) -> bytes:
        credits, table = self._outbox.credits, Table(self._outbox.credits.channels, self._version)
        answers = {
            Ask.SETUP: table.setup(),
            Ask.UNIT_DATA: table.unit_data(),
            Ask.CHANNEL_VALUES: table.values(),
            Ask.CHANNEL_SECURITY: table.count + bytes(4 if x in self.inhibited else 2 for x in credits.channels),
            Ask.SERIAL_NUMBER: struct.pack(">I", self._serial_number),
            Ask.LAST_REJECT: bytes([self._reject_code]),
            Ask.FIRMWARE_VERSION: b"COUNTERD" + FIRMWARE + b"0000",
            Ask.DATASET_VERSION: f"{credits.channels[0].currency}{len(credits.channels):05}".encode(),
            Ask.GET_COUNTERS: struct.pack(
                "<B5I", 5, credits.issued_since_reset % 2**32, 0, 0, 0, credits.rejected_since_reset % 2**32
            ),
        }
        return answers.get(command, b"")

    def _agree_key(self, command: Ask, number: int) -> bytes:
        if command is Ask.KEY_EXCHANGE:
            if not (self._generator and self._modulus):
                return FAILED
            secret = secrets.randbits(64)
            self._key = encryption.Key(self._fixed_key, pow(number, secret, self._modulus))
            return OK + struct.pack("<Q", pow(self._generator, secret, self._modulus))
        if not encryption.is_prime(number):
            return OUT_OF_RANGE
        if command is Ask.SET_GENERATOR:
            self._generator = number
        else:
            self._modulus = number
        return OK

    def _poll(self, *, with_ack: bool) -> bytes:
        if self._awaiting_ack and with_ack:
            return self._awaiting_ack
        self._doubt("the host polled on without acknowledging")
        channels, offered = self._outbox.credits.channels, self._outbox.offer(self._room_for_credits())
        events = [bytes([Event.RESET])] if self._announce_reset else []
        events += [bytes([Event.CREDIT, channels.index(denomination) + 1]) for denomination in offered]
        self._announce_reset, others = False, [Event.STACKED] if offered else []
        if self._room or not offered:
            others += self._states()
        others = others[: (self._room or MOST_EVENTS) - len(events)]
        if Event.REJECTED in others:
            self._rejected = False
        if Event.DISABLED in others and self._out_of_service and not self._said_out_of_service:
            # The host now takes the machine for disabled, so no note may move until it says otherwise.
            self.enabled, self._said_out_of_service = False, True
        reply = OK + b"".join(events) + bytes(others)
        self._awaiting_ack = reply if with_ack and offered else b""
        return reply

    def _room_for_credits(self) -> int:
        room = self._room or 1
        return room - 1 if self._announce_reset else room

    def _states(self) -> list[Event]:
        states = [Event.REJECTED, *self.conditions] if self._rejected else list(self.conditions)
        # A host takes these two for the end of the customer's credits.
        if not (self._outbox.moving or self._outbox.credits.undelivered):
            if not self.enabled or self._out_of_service:
                states.append(Event.DISABLED)
            elif not self.accepting:
                states.append(Event.ALL_INHIBITED)
        return [event for event in states if self._version >= FIRST_VERSION.get(event, 0)]
