"""The simulated gates and pocket sensors: they alone decide where a note really lands."""

from collections.abc import Callable
from dataclasses import dataclass

from counterd.machine.interfaces import BoardEvent, Halted, PocketSeen, Steer, SteerRefused
from counterd.machine.transport import Transport
from counterd_drivers.simulator.sheets import Sheet, Truth

JAM_AT_MM = 150
JAMMED = "jammed"


@dataclass(frozen=True, slots=True)
class Landing:
    sheet: Sheet
    pocket: str  # or JAMMED
    lead_tick: int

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

    def steer(self, steer: Steer, now_tick: int) -> list[BoardEvent]:
        if now_tick > steer.open_tick:
            return [SteerRefused(steer.note, steer.pocket)]
        self._windows[steer.note] = steer
        return []

    def move_to(self, tick: int) -> list[BoardEvent]:
        """Ends with Halted if a note jammed."""
        events: list[BoardEvent] = []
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
                    events.append(PocketSeen(flight.pocket, seen_tick))
        self._windows = {note: steer for note, steer in self._windows.items() if steer.close_tick >= tick}
        return events

    def drop(self, sheet: Sheet, pocket: str, tick: int) -> PocketSeen:
        """By hand, past the pocket's sensor."""
        self.occupied.add(pocket)
        self._land(Flight(tick, tick, (sheet,)), pocket)
        return PocketSeen(pocket, tick)

    def clear_by_hand(self) -> None:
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
            windows = [steer for steer in self._windows.values() if steer.pocket == pocket]
            whole = any(steer.open_tick <= lead and trail <= steer.close_tick for steer in windows)
            partly = any(steer.open_tick < trail and lead < steer.close_tick for steer in windows)
            if pocket not in self.stuck and partly and not whole:
                return False
            flight.gates_passed += 1
            flight.pocket = pocket if self.stuck.get(pocket, whole) else None
        return True

    def _land(self, flight: Flight, pocket: str) -> None:
        for sheet in flight.sheets:
            for listener in self.on_landing:
                listener(Landing(sheet, pocket, flight.lead_tick))
