"""Where the belt of a single pocket must stop, for a note that is not to be counted.

The belt stops just behind such a note, which then lies on top. Nobody knows how many sheets a double or a chain holds,
so "lift two" could leave one behind or take a counted one. The belt therefore stops before such a piece as well: the
operator empties the pocket, and it lands alone.

This only plans. What has to come off follows from what the pocket's sensor really saw; see accounts.py.
"""

from collections.abc import Iterator

from counterd.ledger.ledger import Ledger
from counterd.machine.passage import SLIP_MM, Passage
from counterd.machine.tracker import Tracker
from counterd.machine.transport import Transport


class Brake:
    """A view of the path at one moment."""

    def __init__(self, transport: Transport, tracker: Tracker, ledger: Ledger) -> None:
        self._transport, self._tracker, self._ledger = transport, tracker, ledger
        self._pocket = transport.resting

    def stop_tick(self) -> int | None:
        tracker, ahead = self._tracker, self._tracker.last_landed
        if tracker.awaits_a_verdict:
            return None
        if self._ledger.to_lift and ahead:
            following = next(self._clusters(), None)
            return self._behind(following[-1] if following and self._crowds(ahead, following[0]) else ahead)
        holds_notes = self._ledger.may_hold_notes(self._pocket)
        for cluster in self._clusters():
            if holds_notes and _lands_alone(cluster):
                return self._before(cluster[0], ahead)
            if any(passage.verdict.reason for passage in cluster):
                return self._behind(cluster[-1])
            holds_notes, ahead = True, cluster[-1]
        return None

    @property
    def needs_room(self) -> bool:
        """Whether the pocket must be emptied before the next piece lands."""
        return self._ledger.may_hold_notes(self._pocket) and _lands_alone(next(self._clusters(), []))

    def is_between_notes(self, tick: int) -> bool:
        """Nothing is half way into the pocket."""
        last = self._tracker.last_landed
        return not self._tracker.awaits_a_verdict and (last is None or tick >= self._at_pocket(last.trail_tick, 0))

    def _clusters(self) -> Iterator[list[Passage]]:
        """Notes that are too close for the belt to stop between them."""
        cluster: list[Passage] = []
        for passage in self._tracker.in_flight:
            if cluster and not self._crowds(cluster[-1], passage):
                yield cluster
                cluster = []
            cluster.append(passage)
        if cluster:
            yield cluster

    def _crowds(self, ahead: Passage, passage: Passage) -> bool:
        return passage.lead_tick - ahead.trail_tick < self._transport.min_gap_mm * self._tracker.ticks_per_mm

    def _behind(self, passage: Passage) -> int:
        return self._at_pocket(passage.trail_tick, self._transport.clearance_mm)

    def _before(self, passage: Passage, ahead: Passage | None) -> int:
        early = self._at_pocket(passage.lead_tick, -SLIP_MM - self._transport.clearance_mm)
        return max(early, self._behind(ahead)) if ahead else early

    def _at_pocket(self, tick: int, further_mm: float) -> int:
        return tick + round((self._transport.by_name[self._pocket].sensor_mm + further_mm) * self._tracker.ticks_per_mm)


def _lands_alone(cluster: list[Passage]) -> bool:
    return any(passage.of_unknown_thickness or passage.begins_a_strap for passage in cluster)
