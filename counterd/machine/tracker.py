"""Follows each note from the sensor to a pocket. No I/O and no clock: the encoder is its only time.

The sensor and the board report over separate links, so either may be ahead. A pocket sighting therefore waits until
the sensor's lines have caught up with it before it is called a stray.
"""

from dataclasses import dataclass, replace

from counterd.imaging.observation import Observation
from counterd.machine.interfaces import PocketSeen, Steer
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

SLIP_MM = 15  # how far from its expected place a pocket sensor may see a note
LONGEST_SCAN_MM = 280


@dataclass(slots=True)
class Passage:
    """One note on its way from the sensor to a pocket."""

    lead_tick: int
    trail_tick: int
    verdict: Verdict
    scan: Observation | None = None
    latency_ms: float | None = None
    number: int = 0
    sent_to: str = ""
    landed: str | None = None  # None once it is given up for lost
    taken_back: tuple[str, Verdict] | None = None

    @property
    def destinations(self) -> set[str]:
        """Taking a command back may itself come too late."""
        return {self.sent_to, self.taken_back[0]} if self.taken_back else {self.sent_to}

    def reject(self, reason: Reason, detail: str | None = None) -> None:
        """An earlier reason, such as a suspicion, is never overwritten by a lesser one."""
        if self.verdict.reason is None:
            self.verdict = replace(self.verdict, reason=reason, detail=detail or self.verdict.detail)


class Tracker:
    """The notes in the path during one run of the belt."""

    def __init__(self, transport: Transport, ticks_per_mm: float, tick: int = 0) -> None:
        self._transport = transport
        self._per_mm = ticks_per_mm
        self._furthest_mm = max(pocket.sensor_mm for pocket in transport.pockets)
        self.in_flight: list[Passage] = []
        self._sightings: list[PocketSeen] = []
        self._numbered = 0
        self._last: Passage | None = None
        self.belt_tick = self.sensor_tick = tick
        self.blind = False  # no more lines will come

    def entered(self, lead_tick: int, now_tick: int) -> Steer | None:
        """A leading edge. If it crowds the note before, that note's gate must not move after all."""
        last, resting = self._last, self._transport.resting
        if (
            last is None
            or not self._crowds(lead_tick)
            or last.sent_to == resting
            or self._overrun_mm(last, now_tick) > 0
        ):
            return None
        steer = replace(self._steer(last), pocket=resting)
        last.taken_back, last.sent_to = (last.sent_to, last.verdict), resting
        last.reject(Reason.TOO_CLOSE)
        return steer

    def judged(self, passage: Passage, pocket: str, now_tick: int) -> Steer | None:
        resting = self._transport.resting
        now_tick = max([now_tick, *(sighting.tick for sighting in self._sightings)])  # the note may even have landed
        self._numbered += 1
        passage.number, passage.sent_to = self._numbered, pocket
        if self._crowds(passage.lead_tick):
            passage.sent_to = resting
            passage.reject(Reason.TOO_CLOSE)
        elif pocket != resting and (overrun_mm := self._overrun_mm(passage, now_tick)) > 0:
            passage.sent_to = resting
            # Its latency may look harmless: that leaves out the time for which its lines waited to be read.
            passage.reject(Reason.LATE, f"the belt was {overrun_mm:.0f} mm past the deadline")
        self.in_flight.append(passage)
        self._last = passage
        return None if passage.sent_to == resting else self._steer(passage)

    def refused(self, number: int, pocket: str) -> None:
        passage = next((passage for passage in self.in_flight if passage.number == number), None)
        if passage is None:
            return
        if pocket != self._transport.resting:
            passage.sent_to, passage.taken_back = self._transport.resting, None
            passage.reject(Reason.LATE, "the command reached the board too late")
        elif passage.taken_back:
            passage.sent_to, passage.verdict = passage.taken_back

    def seen(self, sighting: PocketSeen) -> None:
        self._sightings.append(sighting)

    def arrivals(self) -> list[Passage]:
        """The notes whose way has ended since the last call: in a pocket, or overdue."""
        ended = self._match_sightings(give_up=self.blind) if self._sightings else []
        overdue_tick = self.belt_tick - (self._furthest_mm + SLIP_MM) * self._per_mm
        while self.in_flight and self.in_flight[0].trail_tick < overdue_tick:
            ended.append(self.in_flight.pop(0))
        return ended

    def abandon(self) -> list[Passage]:
        """Everything still in the path, when the belt has stopped dead or can no longer be followed."""
        ended = self._match_sightings(give_up=True) + self.in_flight
        self.in_flight, self._last = [], None
        return ended

    def _match_sightings(self, *, give_up: bool) -> list[Passage]:
        ended, waiting = [], []
        slip = SLIP_MM * self._per_mm
        for sighting in self._sightings:
            lead = round(sighting.tick - self._transport.by_name[sighting.pocket].sensor_mm * self._per_mm)
            near = [passage for passage in self.in_flight if abs(passage.lead_tick - lead) <= slip]
            # Lost lines may have taken a note's leading edge with them.
            near = near or [
                passage
                for passage in self.in_flight
                if passage.verdict.reason is Reason.DROPPED_LINES
                and passage.trail_tick - self._transport.pitch_mm * self._per_mm < lead < passage.trail_tick
            ]
            if near:
                passage = min(near, key=lambda passage: abs(passage.lead_tick - lead))
                self.in_flight = [other for other in self.in_flight if other is not passage]
            elif give_up or self.sensor_tick > lead + LONGEST_SCAN_MM * self._per_mm:
                passage = Passage(lead, lead, Verdict(Reason.UNSEEN), sent_to=self._transport.resting)
            else:
                waiting.append(sighting)
                continue
            passage.landed = sighting.pocket
            ended.append(passage)
        self._sightings = waiting
        return ended

    def _crowds(self, lead_tick: int) -> bool:
        return self._last is not None and lead_tick - self._last.trail_tick < self._transport.min_gap_mm * self._per_mm

    def _gate_mm(self, passage: Passage) -> float:
        return self._transport.by_name[passage.sent_to].gate_mm or 0

    def _overrun_mm(self, passage: Passage, now_tick: int) -> float:
        return (now_tick - passage.lead_tick) / self._per_mm - self._transport.deadline_mm(self._gate_mm(passage))

    def _steer(self, passage: Passage) -> Steer:
        gate_mm, clearance_mm = self._gate_mm(passage), self._transport.clearance_mm
        open_tick = passage.lead_tick + round((gate_mm - clearance_mm) * self._per_mm)
        close_tick = passage.trail_tick + round((gate_mm + clearance_mm) * self._per_mm)
        return Steer(passage.number, passage.sent_to, open_tick, close_tick)
