"""Finds the note that a board's own detector refused, whether that is yet to be judged, in flight, or has landed."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from counterd.machine.interfaces import Vetoed
from counterd.machine.passage import SLIP_MM, Passage

MOST_REMEMBERED = 64


@dataclass(frozen=True)
class LateVeto:
    detector: str
    landed_in: str | None  # None if it fits no note, and so may be meant for any
    batch: int | None = None


class Vetoes:
    """A veto between two notes is taken to mean both."""

    def __init__(self, ticks_per_mm: float, *, single_pocket: bool) -> None:
        self._slip, self._single_pocket = SLIP_MM * ticks_per_mm, single_pocket
        self._waiting: dict[Vetoed, bool] = {}  # for a verdict; whether it has already fitted a note
        self._ended: deque[Passage] = deque(maxlen=MOST_REMEMBERED)
        self._late: list[LateVeto] = []
        self._judged_up_to = 0

    def add(self, veto: Vetoed, in_flight: Sequence[Passage]) -> list[Passage]:
        """Returns the notes in flight that it has refused."""
        flying = [passage for passage in in_flight if self._fits(veto, passage)]
        ended = [passage for passage in self._ended if self._fits(veto, passage)]
        self._late += [LateVeto(veto.detector, x.landed, x.batch) for x in ended if self._changes_the_count(veto, x)]
        for passage in flying:
            passage.veto(veto.detector)
        self._waiting[veto] = bool(flying or ended)
        return flying

    def apply_to(self, passage: Passage) -> None:
        self._judged_up_to = passage.trail_tick
        for veto in self._waiting:
            if self._fits(veto, passage):
                passage.veto(veto.detector)
                self._waiting[veto] = True

    def remember(self, ended: Iterable[Passage]) -> None:
        self._ended.extend(replace(passage, scan=None) for passage in ended)

    def forget_waiting(self) -> None:
        """Their notes are taken out of the path by hand."""
        self._waiting = {veto: fitted for veto, fitted in self._waiting.items() if veto.tick < self._judged_up_to}

    def take_late(self, *, last_call: bool) -> list[LateVeto]:
        """With `last_call`, no further verdict will come."""
        for veto in [veto for veto in self._waiting if last_call or veto.tick + self._slip < self._judged_up_to]:
            if not self._waiting.pop(veto):
                self._late.append(LateVeto(veto.detector, None))
        late, self._late = self._late, []
        return late

    def _changes_the_count(self, veto: Vetoed, ended: Passage) -> bool:
        """A rejected note does too, if it was to be lifted off as one sheet and may be two."""
        thicker = self._single_pocket and veto.detector == "thickness" and not ended.of_unknown_thickness
        return ended.landed is not None and not ended.is_card and (ended.verdict.reason is None or thicker)

    def _fits(self, veto: Vetoed, passage: Passage) -> bool:
        return passage.lead_tick - self._slip <= veto.tick <= passage.trail_tick + self._slip
