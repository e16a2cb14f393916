"""The daemon's end of the board protocol: bytes and a time in, bytes and events out."""

import secrets
from collections import Counter, deque
from collections.abc import Callable, Mapping

from counterd.machine import interfaces as hardware
from counterd.machine.transport import Capability
from counterd_drivers.board import protocol
from counterd_drivers.board.protocol import Frame, FrameParser, Kind, Session

PING_EVERY_S = 0.05
HELLO_PATIENCE_S = 1.5
GREETINGS = 5  # before a capability is called missing, as noise may spoil the frame that announces it


class HostEnd:
    def __init__(
        self,
        pockets: list[str],
        watchdog_ms: int,
        now_s: float,
        needs: Mapping[Capability, str] | None = None,
        trace: Callable[[bytes, str], None] | None = None,
    ) -> None:
        """`needs` are the capabilities that the board must have, each with what it is needed for."""
        self.outgoing = bytearray()
        self.events: list[hardware.DeviceEvent] = []
        self.parser = FrameParser(trace)
        self.lacking: str | None = None  # why this board cannot serve the configuration
        self._needs, self._capable, self._greetings = needs or {}, (0, 0), 0
        self._connected = False
        self._status_s, self._discards_then = now_s, Counter[str]()  # at the last STATUS
        self._pockets, self._watchdog_ms = pockets, watchdog_ms
        self._session: Session | None = None
        self._number = secrets.randbits(32)
        self._heard_s, self._pinged_s = now_s, -1.0
        self._round_trips: deque[float] = deque(maxlen=9)
        self._positions: deque[tuple[float, int]] = deque([(now_s, 0)], maxlen=8)
        self._sensed: tuple[bool | None, int] = (None, -1)

    @property
    def round_trip_s(self) -> float:
        """The quickest of late. The others include time that we spent judging, which is not the link's."""
        return min(self._round_trips, default=0.0)

    def tick_at(self, now_s: float) -> int:
        """Where the belt will be when a command sent now reaches the board."""
        (first_s, first_tick), (last_s, last_tick) = self._positions[0], self._positions[-1]
        speed = (last_tick - first_tick) / (last_s - first_s) if last_s - first_s > 0.01 else 0
        return last_tick + round(max(speed, 0) * (now_s - last_s + self.round_trip_s))

    def command(self, command: hardware.Command, now_s: float) -> None:
        match command:
            case hardware.Steer(note, pocket, open_tick, close_tick):
                self._send(now_s, Kind.STEER, note % 2**32, self._pockets.index(pocket), open_tick, close_tick)
            case hardware.Feed(on):
                self._send(now_s, Kind.FEED, on)
            case hardware.Pause(tick):
                self._send(now_s, Kind.PAUSE, tick)
            case hardware.Resume(picking, tick):
                self._send(now_s, Kind.RESUME, picking, protocol.NO_PAUSE if tick is None else tick)
            case hardware.TakeReference(kind, lines):
                self._send(now_s, Kind.REFERENCE, protocol.REFERENCES.index(kind), lines)

    def receive(self, data: bytes, now_s: float) -> None:
        for frame in self.parser.feed(data):
            if frame.kind is Kind.CAPABLE:
                self._capable = frame.fields[0], frame.fields[1]
            elif self._session is None:
                if frame.kind is Kind.WELCOME and frame.fields[1] == self._number:
                    self._welcome(frame, now_s)
            elif frame.kind is Kind.WAITING:
                self.lose("the board restarted, or its watchdog ran out", now_s)
            elif frame.kind is not Kind.WELCOME:
                self._heard_s = now_s
                if self._session.accept(frame):
                    self._act(frame, now_s)
                if frame.kind >= Kind.FEED:
                    self._send(now_s, Kind.ACK)

    def keep_time(self, now_s: float) -> None:
        if now_s - self._heard_s > (self._watchdog_ms / 1000 if self._session else HELLO_PATIENCE_S):
            self.lose(f"no answer{self._what_was_discarded()}", now_s)
        elif self._session and self._reports_are_dropped(now_s):
            self.lose(f"no STATUS that can be used{self._what_was_discarded()}", now_s)
        if self._session:
            self.outgoing += self._session.resend(now_s)
            if len(self._session.unacknowledged) > protocol.MOST_QUEUED:
                self.lose("the board acknowledges nothing", now_s)
        if now_s - self._pinged_s >= PING_EVERY_S:
            self._pinged_s = now_s
            if self._session:
                self._send(now_s, Kind.PING, round(now_s * 1e6) % 2**32)
            else:
                self.outgoing += Frame(Kind.HELLO, 0, 0, (protocol.VERSION, self._number, self._watchdog_ms)).encode()

    def expect_answer(self, now_s: float) -> None:
        self._heard_s = now_s

    def lose(self, cause: str, now_s: float) -> None:
        # A new number makes the board stop and forget its pending gates, even if it never noticed the loss.
        self._session, self._number, self._heard_s = None, secrets.randbits(32), now_s
        self._connected, self._greetings = False, 0
        self.events.append(hardware.Disconnected("board", cause))

    def _reports_are_dropped(self, now_s: float) -> bool:
        """Such a board still answers pings, and must not pass for a sound one."""
        overdue = now_s - self._status_s > self._watchdog_ms / 1000
        return overdue and (not self._connected or bool(self._malformed()))

    def _malformed(self) -> list[str]:
        """What was discarded since the last STATUS, and is the firmware's doing rather than the wire's."""
        recent = self.parser.discards - self._discards_then
        return [cause for cause, _ in recent.most_common() if cause not in (protocol.NOISE, protocol.WRONG_CRC)]

    def _what_was_discarded(self) -> str:
        if malformed := self._malformed():
            return f"; the board sends {' and '.join(malformed[:3])}"
        if self.parser.discarded:
            return f"; {self.parser.discarded} bytes made no sense, so check the baud rate, and then the kind of CRC"
        return ""

    def _missing(self) -> list[str]:
        bits = self._capable[1] if self._capable[0] == self._number else 0
        return [
            f"the capability {name}, which {purpose} needs"
            for name, purpose in self._needs.items()
            if not bits >> protocol.CAPABILITIES.index(name) & 1
        ]

    def _send(self, now_s: float, kind: Kind, *fields: int) -> None:
        if self._session:
            self.outgoing += self._session.send(now_s, kind, *fields)

    def _welcome(self, frame: Frame, now_s: float) -> None:
        version, _, pockets = frame.fields
        if version != protocol.VERSION:
            self.lose(f"the board speaks version {version} of the protocol, not {protocol.VERSION}", now_s)
        elif pockets != len(self._pockets):
            self.lose(f"the board has {pockets} pockets, and the configuration {len(self._pockets)}", now_s)
        elif missing := self._missing():
            self._greetings += 1
            if self._greetings >= GREETINGS:
                self.lacking = f"the board lacks {', and '.join(missing)}; see docs/board.md"
                self.lose(self.lacking, now_s)
        else:
            self._session, self._heard_s, self._sensed = Session(), now_s, (None, -1)
            self._positions = deque([(now_s, 0)], maxlen=8)
            self._status_s, self.lacking = now_s, None

    def _act(self, frame: Frame, now_s: float) -> None:
        match frame.kind, frame.fields:
            case Kind.PONG, (token,):
                self._round_trips.append((round(now_s * 1e6) - token) % 2**32 / 1e6)
            case Kind.STATUS, (tick, flags, occupied):
                self._status(tick, bool(flags & protocol.HOPPER_LOADED), occupied, now_s)
            case Kind.SEEN, (pocket, tick) if pocket < len(self._pockets):
                self.events += self._overtaken(tick)
                self.events.append(hardware.PocketSeen(self._pockets[pocket], tick))
            case Kind.REFUSED, (note, pocket) if pocket < len(self._pockets):
                self.events.append(hardware.SteerRefused(note, self._pockets[pocket]))
            case Kind.STOPPED, (tick, hopper_empty):
                self._sensed = None, self._sensed[1]
                self.events.append(hardware.BeltStopped(tick, bool(hopper_empty)))
            case Kind.PAUSED, (tick,):
                self._positions = deque([(now_s, tick)], maxlen=8)
                self.events.append(hardware.BeltPaused(tick))
            case Kind.VETO, (tick, number):
                name = protocol.DETECTORS[number] if number < len(protocol.DETECTORS) else f"no. {number}"
                self.events.append(hardware.Vetoed(tick, name))
            case Kind.HALTED, (cause,):
                self.events.append(hardware.Halted("cover_opened" if cause == 1 else "jam"))

    def _overtaken(self, tick: int) -> list[hardware.SteerRefused]:
        """Commands that the board had not yet had at this tick, and will refuse.

        After a stall, a note can reach the reject pocket before that refusal is made, which looks like a stuck gate.
        """
        unheard = self._session.unacknowledged if self._session else ()
        steers = [fields for kind, fields in unheard if kind is Kind.STEER]
        return [hardware.SteerRefused(note, self._pockets[pocket]) for note, pocket, opens, _ in steers if opens < tick]

    def _status(self, tick: int, loaded: bool, occupied: int, now_s: float) -> None:
        self._status_s, self._discards_then = now_s, self.parser.discards.copy()
        if not self._connected:
            self._connected = True
            self.events.append(hardware.Connected("board"))
        was_loaded, was_occupied = self._sensed
        if was_loaded is None or tick <= self._positions[-1][1]:
            self._positions.clear()
        self._positions.append((now_s, tick))
        self._sensed = loaded, occupied
        self.events.append(hardware.BeltAt(tick))
        # Pockets first: notes that turn up in the hopper at the same moment may have come from them.
        emptied = was_occupied & ~occupied
        self.events += [hardware.PocketEmptied(name) for bit, name in enumerate(self._pockets) if emptied >> bit & 1]
        if loaded != was_loaded:
            self.events.append(hardware.HopperSensed(loaded))
