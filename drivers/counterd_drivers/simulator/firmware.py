"""The board's end of its protocol, driving the simulated mechanism. It doubles as a model for real firmware. No I/O."""

from collections.abc import Callable

from counterd.machine import interfaces as hardware
from counterd_drivers.board import protocol
from counterd_drivers.board.protocol import Frame, FrameParser, Kind, Session
from counterd_drivers.simulator.mechanism import Mechanism

STATUS_EVERY_S = {True: 0.008, False: 0.05}  # with the belt running, and still
ALL_CAPABILITIES = 2 ** len(protocol.CAPABILITIES) - 1


class Firmware:
    def __init__(
        self, mechanism: Mechanism, obey: Callable[[hardware.Command], None], capabilities: int = ALL_CAPABILITIES
    ) -> None:
        self._capabilities = capabilities
        self.outgoing = bytearray()
        self._mechanism, self._obey = mechanism, obey
        self._pockets = list(mechanism.transport.by_name)
        self._parser = FrameParser()
        self._session: Session | None = None
        self._number: int | None = None
        self._watchdog_s = self._heard_s = self._status_s = 0.0
        self._belt_tick = 0

    def receive(self, data: bytes, now_s: float) -> None:
        for frame in self._parser.feed(data):
            if frame.kind is Kind.HELLO:
                _, number, watchdog_ms = frame.fields
                if number != self._number or self._session is None:
                    self._mechanism.halt()
                    self._session, self._number, self._watchdog_s = Session(), number, watchdog_ms / 1000
                self._heard_s = now_s
                if self._capabilities:
                    self.outgoing += Frame(Kind.CAPABLE, 0, 0, (number, self._capabilities)).encode()
                self.outgoing += Frame(Kind.WELCOME, 0, 0, (protocol.VERSION, number, len(self._pockets))).encode()
            elif self._session:
                self._heard_s = now_s
                if self._session.accept(frame):
                    self._act(frame, now_s)
                if frame.kind >= Kind.FEED:
                    self._send(now_s, Kind.ACK)

    def report(self, event: hardware.Event, now_s: float) -> None:
        match event:
            case hardware.PocketSeen(pocket, tick):
                self._send(now_s, Kind.SEEN, self._pockets.index(pocket), tick)
            case hardware.SteerRefused(note, pocket):
                self._send(now_s, Kind.REFUSED, note, self._pockets.index(pocket))
            case hardware.BeltStopped(tick, hopper_empty):
                self._send(now_s, Kind.STOPPED, tick, hopper_empty)
            case hardware.BeltPaused(tick):
                self._status_s = 0
                self._status(now_s)
                self._send(now_s, Kind.PAUSED, tick)
            case hardware.Vetoed(tick, detector):
                self._send(now_s, Kind.VETO, tick, protocol.DETECTORS.index(detector))
            case hardware.Halted(cause):
                self._send(now_s, Kind.HALTED, protocol.HALT_CAUSES.index(cause))
            case hardware.BeltAt(tick):
                self._belt_tick = tick
                self._status(now_s)
            case hardware.PocketEmptied() | hardware.HopperSensed():
                self._status_s = 0
                self._status(now_s)

    def keep_time(self, now_s: float) -> None:
        if self._session and now_s - self._heard_s > self._watchdog_s:
            self._session = None
            self._mechanism.halt()
        if self._session:
            self.outgoing += self._session.resend(now_s)
        if not self._mechanism.running or now_s - self._status_s > STATUS_EVERY_S[False]:
            self._status(now_s)

    def _status(self, now_s: float) -> None:
        mechanism = self._mechanism
        if now_s - self._status_s < STATUS_EVERY_S[mechanism.running]:
            return
        self._status_s = now_s
        occupied = sum(1 << self._pockets.index(pocket) for pocket in mechanism.path.occupied)
        if self._session:
            self._send(
                now_s, Kind.STATUS, self._belt_tick, protocol.HOPPER_LOADED * (not mechanism.hopper_empty), occupied
            )
        else:
            self.outgoing += Frame(Kind.WAITING, 0, 0, ()).encode()

    def _act(self, frame: Frame, now_s: float) -> None:
        match frame.kind, frame.fields:
            case Kind.PING, (token,):
                self._send(now_s, Kind.PONG, token)
            case Kind.FEED, (on,):
                self._obey(hardware.Feed(bool(on)))
            case Kind.STEER, (note, pocket, open_tick, close_tick) if pocket < len(self._pockets):
                self._obey(hardware.Steer(note, self._pockets[pocket], open_tick, close_tick))
            case Kind.PAUSE, (tick,):
                self._obey(hardware.Pause(tick))
            case Kind.RESUME, (picking, tick):
                self._obey(hardware.Resume(bool(picking), None if tick == protocol.NO_PAUSE else tick))
            case Kind.REFERENCE, (kind, lines) if kind < len(protocol.REFERENCES):
                self._obey(hardware.TakeReference(protocol.REFERENCES[kind], lines))

    def _send(self, now_s: float, kind: Kind, *fields: int) -> None:
        if self._session:
            self.outgoing += self._session.send(now_s, kind, *fields)
