"""The simulated gates and pocket sensors: they alone decide where a note really lands."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from counterd.machine.interfaces import BoardEvent, Halted, PocketSeen, Steer, SteerRefused, Vetoed
from counterd.machine.transport import Transport
from counterd_drivers.simulator.sheets import Sheet, Truth

JAM_AT_MM = 150
JAMMED, REMOVED = "jammed", "removed"
MOST_KEPT = 5000  # sheets in a pile; older ones cannot be taken up again


@dataclass(frozen=True, slots=True)
class Landing:
    sheet: Sheet
    pocket: str  # or JAMMED, or REMOVED
    lead_tick: int
    lifted_from: str | None = None  # for REMOVED: this corrects the topmost landing in that pocket

    @property
    def truth(self) -> Truth:
        return self.sheet.truth


@dataclass(slots=True)
class Flight:
    lead_tick: int
    trail_tick: int
    sheets: tuple[Sheet, ...] = ()
    jams: bool = False
    gates_passed: int = 0
    pocket: str | None = None


@dataclass(slots=True)
class _Turning:
    """A note that is going through an open gate."""

    pocket: str
    open_until: float
    trail_tick: float


class PaperPath:
    def __init__(self, transport: Transport, ticks_per_mm: float) -> None:
        self.ticks_per_mm = ticks_per_mm
        self.on_landing: list[Callable[[Landing], None]] = []
        self.flights: list[Flight] = []
        self.occupied: set[str] = set()
        self.stuck: dict[str, bool] = {}  # pockets whose gate stays open (True) or shut (False)
        self._transport = transport
        self._gates = sorted((pocket.gate_mm, pocket.name) for pocket in transport.pockets if pocket.gate_mm)
        self._windows: dict[int, Steer] = {}
        self._turning: list[_Turning] = []
        self.tick = 0
        self.paused = False
        self.pause_tick: int | None = None
        self._clear_tick = 0  # when the last trailing edge is in its pocket
        self._vetoes: list[tuple[int, Vetoed]] = []  # each with the tick at which it is sent
        self._on_top: deque[Landing] = deque(maxlen=MOST_KEPT)  # of a single pocket

    @property
    def busy(self) -> bool:
        return bool(self.flights or self._vetoes) or self.tick < self._clear_tick

    def pause(self, tick: int, now_tick: int) -> None:
        if not self.paused:
            self.pause_tick = max(tick, now_tick)

    def resume(self, pause_tick: int | None = None) -> None:
        self.paused, self.pause_tick = False, pause_tick

    def veto(self, flight: Flight, detector: str, after_mm: float) -> None:
        """The board speaks once the leading edge is this far past the line sensor."""
        veto = Vetoed((flight.lead_tick + flight.trail_tick) // 2, detector)
        self._vetoes.append((flight.lead_tick + round(after_mm * self.ticks_per_mm), veto))

    def steer(self, steer: Steer, now_tick: int) -> list[BoardEvent]:
        if now_tick > steer.open_tick:
            return [SteerRefused(steer.note, steer.pocket)]
        self._windows[steer.note] = steer
        return []

    def move_to(self, tick: int) -> list[BoardEvent]:
        """Ends with Halted if a note jammed. A pause keeps `tick` short of its aim, and sets `paused`."""
        if self.paused:
            return []
        if self.pause_tick is not None and self.pause_tick <= tick:
            tick, self.paused, self.pause_tick = max(self.pause_tick, self.tick), True, None
        self.tick = tick
        events: list[BoardEvent] = [veto for due, veto in self._vetoes if due <= tick]
        self._vetoes = [(due, veto) for due, veto in self._vetoes if due > tick]
        for flight in list(self.flights):
            if not self._pass_gates(flight, tick):
                return [*events, Halted("jam")]
            if flight.pocket:
                seen_tick = flight.lead_tick + round(
                    self._transport.by_name[flight.pocket].sensor_mm * self.ticks_per_mm
                )
                if seen_tick <= tick:
                    self.flights = [other for other in self.flights if other is not flight]
                    self.occupied.add(flight.pocket)
                    self._land(flight, flight.pocket)
                    self._clear_tick = max(self._clear_tick, seen_tick + flight.trail_tick - flight.lead_tick)
                    events.append(PocketSeen(flight.pocket, seen_tick))
        if not self._gates_stay_open(tick):
            return [*events, Halted("jam")]
        self._windows = {note: steer for note, steer in self._windows.items() if steer.close_tick >= tick}
        return events

    def drop(self, sheet: Sheet, pocket: str, tick: int) -> PocketSeen:
        """By hand, past the pocket's sensor."""
        self.occupied.add(pocket)
        self._land(Flight(tick, tick, (sheet,)), pocket)
        return PocketSeen(pocket, tick)

    def lift(self, sheets: int | None) -> bool:
        """Off a single pocket; None takes all. Returns whether it is then empty."""
        pocket = self._transport.resting
        for _ in range(len(self._on_top) if sheets is None else min(sheets, len(self._on_top))):
            top = self._on_top.pop()
            for listener in self.on_landing:
                listener(Landing(top.sheet, REMOVED, top.lead_tick, lifted_from=pocket))
        if not self._on_top:
            self.occupied.discard(pocket)
        return not self._on_top

    def empty(self, pocket: str) -> None:
        self.occupied.discard(pocket)
        if pocket == self._transport.resting:
            self._on_top.clear()

    def clear_by_hand(self) -> None:
        self.resume()
        self._turning, self._vetoes, self._clear_tick = [], [], 0
        flights, self.flights, self._windows = self.flights, [], {}
        for flight in flights:
            self._land(flight, JAMMED)

    def _pass_gates(self, flight: Flight, tick: int) -> bool:
        """False for a jam, which is also what a gate does that moves under a note."""
        if flight.jams and tick > flight.lead_tick + JAM_AT_MM * self.ticks_per_mm:
            return False
        while flight.pocket is None:
            if flight.gates_passed == len(self._gates):
                flight.pocket = self._transport.resting
                break
            gate_mm, pocket = self._gates[flight.gates_passed]
            lead, trail = (edge + gate_mm * self.ticks_per_mm for edge in (flight.lead_tick, flight.trail_tick))
            if lead > tick:
                break
            open_until = self._open_until(pocket, lead)
            is_open = self.stuck.get(pocket, open_until > lead)
            if pocket not in self.stuck:
                if is_open:
                    self._turning.append(_Turning(pocket, open_until, trail))
                elif any(x.pocket == pocket and lead < x.open_tick < trail for x in self._windows.values()):
                    return False
            flight.gates_passed += 1
            flight.pocket = pocket if is_open else None
        return True

    def _open_until(self, pocket: str, tick: float) -> float:
        """Commands that touch or overlap hold a gate open as one."""
        for steer in sorted(self._windows.values(), key=lambda steer: steer.open_tick):
            if steer.pocket == pocket and steer.open_tick <= tick < steer.close_tick:
                tick = steer.close_tick
        return tick

    def _gates_stay_open(self, tick: int) -> bool:
        for note in self._turning:
            note.open_until = self._open_until(note.pocket, note.open_until)
        self._turning = [note for note in self._turning if note.open_until < note.trail_tick]
        return all(note.open_until >= tick for note in self._turning)

    def _land(self, flight: Flight, pocket: str) -> None:
        for sheet in flight.sheets:
            landing = Landing(sheet, pocket, flight.lead_tick)
            if self._transport.single_pocket and pocket != JAMMED:
                self._on_top.append(landing)
            for listener in self.on_landing:
                listener(landing)
