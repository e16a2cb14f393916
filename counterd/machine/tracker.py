"""Follows each note from the sensor to a pocket. No I/O and no clock: the encoder is its only time.

The sensor and the board report over separate links, so either may be ahead. A pocket sighting therefore waits until
the sensor's lines have caught up with it before it is called a stray, and a veto waits for its note's verdict.
"""

from collections.abc import Iterable

from counterd.machine.interfaces import PocketSeen, Steer, Vetoed
from counterd.machine.passage import SLIP_MM, Passage
from counterd.machine.steering import steering_for
from counterd.machine.transport import Transport
from counterd.machine.vetoes import LateVeto, Vetoes
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict


class Tracker:
    """The notes in the path during one run of the belt, pauses included."""

    def __init__(self, transport: Transport, ticks_per_mm: float, tick: int = 0) -> None:
        self._transport = transport
        self.ticks_per_mm = ticks_per_mm
        self._furthest_mm = max(pocket.sensor_mm for pocket in transport.pockets)
        self._steering = steering_for(transport, ticks_per_mm)
        self._vetoes = Vetoes(ticks_per_mm, single_pocket=transport.single_pocket)
        self.in_flight: list[Passage] = []
        self.last_landed: Passage | None = None
        self._sightings: list[PocketSeen] = []
        self.belt_tick = self.sensor_tick = tick
        self.blind = False  # no more lines will come

    @property
    def awaits_a_verdict(self) -> bool:
        """For something that has already landed."""
        return bool(self._sightings)

    def entered(self, lead_tick: int, now_tick: int) -> list[Steer]:
        return self._steering.entered(lead_tick, now_tick)

    def screen(self, passage: Passage) -> None:
        """Applies the vetoes that came before this verdict."""
        self._vetoes.apply_to(passage)

    def judged(self, passage: Passage, pocket: str, now_tick: int) -> list[Steer]:
        now_tick = max([now_tick, *(sighting.tick for sighting in self._sightings)])  # the note may even have landed
        self.in_flight.append(passage)
        return self._steering.judged(passage, pocket, now_tick)

    def vetoed(self, veto: Vetoed, now_tick: int) -> list[Steer]:
        steers = []
        for passage in self._vetoes.add(veto, self.in_flight):
            if passage.sent_to in self._transport.stackers:
                steers += self._steering.turn_away(passage, now_tick)
        return steers

    def late_vetoes(self, *, last_call: bool = False) -> list[LateVeto]:
        return self._vetoes.take_late(last_call=last_call)

    def refused(self, number: int, pocket: str) -> None:
        passage = next((passage for passage in self.in_flight if passage.number == number), None)
        self._steering.refused(number, pocket, passage)

    def seen(self, sighting: PocketSeen) -> None:
        self._sightings.append(sighting)

    def arrivals(self) -> list[Passage]:
        """The notes whose way has ended since the last call: in a pocket, or overdue."""
        ended = self._match_sightings(give_up=self.blind) if self._sightings else []
        overdue_tick = self.belt_tick - (self._furthest_mm + SLIP_MM) * self.ticks_per_mm
        while self.in_flight and self.in_flight[0].trail_tick < overdue_tick:
            ended.append(passage := self.in_flight.pop(0))
            if sighting := next((x for x in self._sightings if self._seen_off(x, [passage])), None):
                self._sightings.remove(sighting)
        self._vetoes.remember(ended)
        return ended

    def abandon(self, *, belt_ran_on: bool) -> list[Passage]:
        """Everything still in the path, when the belt has stopped dead or can no longer be followed."""
        ended = self._match_sightings(give_up=True) + self.in_flight
        self.in_flight = []
        self._steering.forget()
        self._vetoes.remember(ended)
        if not belt_ran_on:
            self._vetoes.forget_waiting()
        return ended

    def _match_sightings(self, *, give_up: bool) -> list[Passage]:
        ended, waiting = [], []
        for sighting in self._sightings:
            lead = self._lead_of(sighting)
            if passage := self._nearest(lead):
                passage.landed, self.last_landed = sighting.pocket, passage
            elif not give_up and self.sensor_tick <= lead + self._transport.longest_scan_mm * self.ticks_per_mm:
                waiting.append(sighting)
                continue
            elif (passage := self._seen_off(sighting, self.in_flight)) is None:
                passage = Passage(lead, lead, Verdict(Reason.UNSEEN), landed=sighting.pocket)
                passage.sent_to = self._unsteered(sighting.pocket)
            self.in_flight = [other for other in self.in_flight if other is not passage]
            ended.append(passage)
        self._sightings = waiting
        return ended

    def _lead_of(self, sighting: PocketSeen) -> int:
        return round(sighting.tick - self._transport.by_name[sighting.pocket].sensor_mm * self.ticks_per_mm)

    def _nearest(self, lead: int) -> Passage | None:
        near = [passage for passage in self.in_flight if abs(passage.lead_tick - lead) <= SLIP_MM * self.ticks_per_mm]
        # Lost lines may have taken a note's leading edge with them.
        reach = max(self._transport.pitch_mm, self._transport.longest_note_mm) * self.ticks_per_mm
        near = near or [
            passage
            for passage in self.in_flight
            if passage.verdict.reason is Reason.DROPPED_LINES and passage.trail_tick - reach < lead < passage.trail_tick
        ]
        return min(near, key=lambda passage: abs(passage.lead_tick - lead), default=None)

    def _seen_off(self, sighting: PocketSeen, passages: Iterable[Passage]) -> Passage | None:
        """The note that this sighting missed by less than half a pitch. It stays lost, and keeps the distance."""
        for passage in passages:
            off_mm = (self._lead_of(sighting) - passage.lead_tick) / self.ticks_per_mm
            if passage.sent_to == sighting.pocket and abs(off_mm) < self._transport.pitch_mm / 2:
                passage.seen_off_mm = off_mm
                return passage
        return None

    def _unsteered(self, landed: str) -> str:
        """Where a piece without a verdict belongs: a resting stacker's guard may have caught it."""
        return landed if landed == self._transport.fallback else self._transport.resting
