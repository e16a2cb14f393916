"""Turns the choice of a pocket into gate commands, in each of the three kinds of paper path."""

from dataclasses import replace
from itertools import count

from counterd.machine.interfaces import Steer
from counterd.machine.passage import SLIP_MM, Passage
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason

REFUSED = "the command reached the board too late"


class Steering:
    """Without a gate, every note goes to the one pocket."""

    def __init__(self, transport: Transport, ticks_per_mm: float) -> None:
        self._transport, self._per_mm = transport, ticks_per_mm
        self._numbers = count(1)
        self._last: Passage | None = None

    def entered(self, lead_tick: int, now_tick: int) -> list[Steer]:
        """A leading edge. If it crowds the note before, that note is rejected after all."""
        if self._last and self._crowds(lead_tick):
            self._last.reject(Reason.TOO_CLOSE)
        return []

    def judged(self, passage: Passage, pocket: str, now_tick: int) -> list[Steer]:
        passage.number, passage.sent_to = next(self._numbers), self._transport.resting
        if self._crowds(passage.lead_tick):
            passage.reject(Reason.TOO_CLOSE)
        self._last = passage
        return []

    def turn_away(self, passage: Passage, now_tick: int) -> list[Steer]:
        """Sends a note that was already steered to the reject pocket, if there is still time."""
        return []

    def refused(self, number: int, pocket: str, passage: Passage | None) -> None:
        pass

    def forget(self) -> None:
        self._last = None

    def _crowds(self, lead_tick: int) -> bool:
        return self._last is not None and lead_tick - self._last.trail_tick < self._transport.min_gap_mm * self._per_mm

    def _gate_mm(self, pocket: str) -> float:
        return self._transport.by_name[pocket].gate_mm or 0

    def _overrun_mm(self, lead_tick: int, pocket: str, now_tick: int) -> float:
        return (now_tick - lead_tick) / self._per_mm - self._transport.deadline_mm(self._gate_mm(pocket))

    def _window(self, number: int, pocket: str, lead_tick: int, trail_tick: int) -> Steer:
        gate_mm, clearance_mm = self._gate_mm(pocket), self._transport.clearance_mm
        open_tick = lead_tick + round((gate_mm - clearance_mm) * self._per_mm)
        return Steer(number, pocket, open_tick, trail_tick + round((gate_mm + clearance_mm) * self._per_mm))

    def _steer(self, passage: Passage, pocket: str) -> Steer:
        return self._window(passage.number, pocket, passage.lead_tick, passage.trail_tick)


def _reject_as_late(passage: Passage, overrun_mm: float) -> None:
    # Its latency may look harmless: that leaves out the time for which its lines waited to be read.
    passage.reject(Reason.LATE, f"the belt was {overrun_mm:.0f} mm past the deadline")


class RestingReject(Steering):
    """A note for which no gate moves is rejected."""

    def entered(self, lead_tick: int, now_tick: int) -> list[Steer]:
        if self._last and self._crowds(lead_tick) and (steers := self.turn_away(self._last, now_tick)):
            self._last.reject(Reason.TOO_CLOSE)
            return steers
        return []

    def judged(self, passage: Passage, pocket: str, now_tick: int) -> list[Steer]:
        crowds = self._crowds(passage.lead_tick)
        super().judged(passage, pocket, now_tick)
        if crowds or pocket == self._transport.resting:
            return []
        if (overrun_mm := self._overrun_mm(passage.lead_tick, pocket, now_tick)) > 0:
            _reject_as_late(passage, overrun_mm)
            return []
        passage.sent_to = pocket
        return [self._steer(passage, pocket)]

    def turn_away(self, passage: Passage, now_tick: int) -> list[Steer]:
        resting, sent_to = self._transport.resting, passage.sent_to
        if sent_to == resting or self._overrun_mm(passage.lead_tick, sent_to, now_tick) > 0:
            return []
        passage.taken_back, passage.sent_to = (sent_to, passage.verdict), resting
        return [replace(self._steer(passage, sent_to), pocket=resting)]

    def refused(self, number: int, pocket: str, passage: Passage | None) -> None:
        if passage is None:
            return
        if pocket != self._transport.resting:
            passage.sent_to, passage.taken_back = self._transport.resting, None
            passage.reject(Reason.LATE, REFUSED)
        elif passage.taken_back:
            passage.sent_to, passage.verdict = passage.taken_back


class RestingStacker(Steering):
    """A note for which no gate moves is stacked. So each leading edge gets a guard: a command to open the reject gate.

    A good verdict takes the guard back, and a late or missing one leaves it standing. A board cannot change a command
    once its gate has opened, so a guard ends before the next note is due, and a longer piece gets a second command.
    """

    def __init__(self, transport: Transport, ticks_per_mm: float) -> None:
        super().__init__(transport, ticks_per_mm)
        self._reject = transport.fallback
        self._guarded_ticks = round(
            min(transport.longest_note_mm, transport.pitch_mm - transport.min_gap_mm) * ticks_per_mm
        )
        self._guards: dict[int, Steer] = {}  # by leading edge, of the notes that are not yet judged
        self._open_until = 0  # the reject gate, for earlier notes

    def entered(self, lead_tick: int, now_tick: int) -> list[Steer]:
        steers: list[Steer] = []
        guard = self._window(next(self._numbers), self._reject, lead_tick, lead_tick + self._guarded_ticks)
        if (last := self._last) and self._crowds(lead_tick):
            if steers := self.turn_away(last, now_tick):
                last.reject(Reason.TOO_CLOSE)
            if last.sent_to != self._reject:
                return []  # the gate would open under that note
            guard = replace(guard, open_tick=min(guard.open_tick, self._open_until))
        if self._overrun_mm(lead_tick, self._reject, now_tick) > 0:
            return steers
        self._guards[lead_tick] = guard
        return [*steers, guard]

    def judged(self, passage: Passage, pocket: str, now_tick: int) -> list[Steer]:
        reject, resting, lead_tick = self._reject, self._transport.resting, passage.lead_tick
        guard, last, crowds = self._take_guard(lead_tick), self._last, self._crowds(lead_tick)
        passage.number, self._last = guard.note if guard else next(self._numbers), passage
        if crowds or self._steer(passage, reject).open_tick < self._open_until:
            passage.reject(Reason.TOO_CLOSE)
            pocket = resting if crowds and last and last.sent_to != reject else reject
        if late := (overrun_mm := self._first_overrun_mm(passage, pocket, now_tick)) > 0:
            _reject_as_late(passage, overrun_mm)
            pocket = reject if guard else resting
        passage.sent_to = pocket
        if pocket == resting:
            return [replace(guard, pocket=resting)] if guard else []
        if pocket != reject:
            return [self._steer(passage, pocket)]
        return self._hold_open(self._steer(passage, reject), guard, may_replace=not late)

    def turn_away(self, passage: Passage, now_tick: int) -> list[Steer]:
        if passage.sent_to == self._reject or self._first_overrun_mm(passage, passage.sent_to, now_tick) > 0:
            return []
        passage.taken_back, passage.sent_to = (passage.sent_to, passage.verdict), self._reject
        return self._hold_open(self._steer(passage, self._reject), None, may_replace=True)

    def refused(self, number: int, pocket: str, passage: Passage | None) -> None:
        if passage is None:
            self._guards = {lead: guard for lead, guard in self._guards.items() if guard.note != number}
        elif pocket != self._reject:  # so the guard stands
            passage.sent_to, passage.taken_back = self._reject, None
            passage.reject(Reason.LATE, REFUSED)
        elif passage.taken_back:
            passage.sent_to, passage.verdict = passage.taken_back
        else:
            passage.unguarded = True

    def _take_guard(self, lead_tick: int) -> Steer | None:
        """Guards for earlier edges never got a verdict, and stand."""
        slip, own = SLIP_MM * self._per_mm, None
        for edge in sorted((edge for edge in self._guards if edge <= lead_tick + slip), reverse=True):
            guard = self._guards.pop(edge)
            if own is None and edge >= lead_tick - slip:
                own = guard
            else:
                self._open_until = max(self._open_until, guard.close_tick)
        return own

    def _first_overrun_mm(self, passage: Passage, pocket: str, now_tick: int) -> float:
        gated = {self._reject, pocket} - {self._transport.resting}
        return max(self._overrun_mm(passage.lead_tick, name, now_tick) for name in gated)

    def _hold_open(self, needed: Steer, guard: Steer | None, *, may_replace: bool) -> list[Steer]:
        if guard is None:
            steers = [needed]
        elif needed.close_tick > guard.close_tick:
            steers = [replace(needed, note=next(self._numbers), open_tick=guard.close_tick)]
        elif may_replace:
            steers = [replace(guard, close_tick=needed.close_tick)]
        else:
            steers, needed = [], guard
        self._open_until = max(self._open_until, needed.close_tick)
        return steers


def steering_for(transport: Transport, ticks_per_mm: float) -> Steering:
    if transport.single_pocket:
        return Steering(transport, ticks_per_mm)
    return (RestingStacker if transport.rests_on_stacker else RestingReject)(transport, ticks_per_mm)
