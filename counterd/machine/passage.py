"""One note on its way from the sensor to a pocket."""

from dataclasses import dataclass, replace

from counterd.imaging.observation import Observation
from counterd.ledger.pockets import of_unknown_thickness
from counterd.verdict.reasons import TO_REVIEW, Reason
from counterd.verdict.verdict import Verdict

SLIP_MM = 15  # how far from its expected place a board may see a note
CARDS = (Reason.CARD, Reason.UNREADABLE_CARD)


@dataclass(slots=True)
class Passage:
    lead_tick: int
    trail_tick: int
    verdict: Verdict
    scan: Observation | None = None
    latency_ms: float | None = None
    number: int = 0
    sent_to: str = ""
    landed: str | None = None  # None once it is given up for lost
    taken_back: tuple[str, Verdict] | None = None
    unguarded: bool = False  # the gate that keeps it out of a resting stacker may not open
    begins_a_strap: bool = False  # it comes after a batch stop, and a single pocket keeps it back
    seen_off_mm: float | None = None  # where its pocket saw something, too far from where it was due
    batch: int | None = None  # whose it is; 0 for nobody's, and None for a piece that the sensor missed
    put_back: bool = False  # it has to be fed again before anything else

    @property
    def is_card(self) -> bool:
        return self.verdict.reason in CARDS

    @property
    def may_hide_a_card(self) -> bool:
        return not self.is_card and (self.of_unknown_thickness or self.verdict.reason is Reason.HALF)

    @property
    def destinations(self) -> set[str]:
        """Taking a command back may itself come too late."""
        return {self.sent_to, self.taken_back[0]} if self.taken_back else {self.sent_to}

    @property
    def of_unknown_thickness(self) -> bool:
        return of_unknown_thickness(self.verdict.reason, self.verdict.detail)

    def reject(self, reason: Reason, detail: str | None = None) -> None:
        """An earlier reason, such as a suspicion, is never overwritten by a lesser one."""
        if self.verdict.reason is None:
            self.verdict = replace(self.verdict, reason=reason, detail=detail or self.verdict.detail)

    def veto(self, detector: str) -> None:
        """It stands even if the note can no longer be turned away."""
        self.verdict, self.begins_a_strap = _vetoed(self.verdict, detector), False
        if self.taken_back:
            self.taken_back = self.taken_back[0], _vetoed(self.taken_back[1], detector)


def _vetoed(verdict: Verdict, detector: str) -> Verdict:
    if verdict.reason in CARDS:  # any detector would refuse one
        return verdict
    detail = f"the board's {detector} detector"
    if verdict.reason in TO_REVIEW or of_unknown_thickness(verdict.reason, verdict.detail):
        return replace(verdict, detail=f"{verdict.detail}; {detail}" if verdict.detail else detail)
    return replace(verdict, reason=Reason.VETOED, detail=detail, authenticity="unchecked")
