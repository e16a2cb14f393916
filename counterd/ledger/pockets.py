"""What lies in a pocket."""

from dataclasses import dataclass, field

from counterd.ledger.denomination import Denomination
from counterd.ledger.records import Note
from counterd.ledger.tally import Tally

# A pocket's sensor sees one leading edge for these, however many sheets came.
_OF_UNKNOWN_THICKNESS = ("double", "chained", "dropped_lines", "unseen", "lamp", "error", "skewed")


def of_unknown_thickness(reason: str | None, detail: str | None) -> bool:
    return reason in _OF_UNKNOWN_THICKNESS or "the board's thickness detector" in (detail or "")


@dataclass(frozen=True)
class Uncounted:
    """A piece that has to come off a single pocket."""

    record: int
    pocket: str
    reason: str
    of_unknown_thickness: bool


@dataclass(frozen=True)
class Look:
    """What the sorting modes tell notes apart by."""

    denomination: Denomination | None
    direction: str | None
    series: str | None


@dataclass
class Load:
    """What has landed in a pocket since it was last emptied."""

    since: int = 0  # the record that emptied it
    pieces: int = 0
    rejected: int = 0
    earlier: int = 0  # how many of them are no part of the count that is now going on
    stale: bool = False  # whether there are such, perhaps unseen
    strap: Tally = field(default_factory=Tally)  # the good notes among the rest
    top: Look | None = None
    exact: bool = True  # whether `pieces` is the number of sheets
    lifted: int = 0  # the record at which notes last came off its top

    def add(self, note: Note) -> None:
        self.pieces += 1
        if not note.batch:
            self.earlier, self.stale = self.earlier + 1, True
        if of_unknown_thickness(note.reason, note.detail):
            self.exact = False
        if note.rejected:
            self.rejected += 1
        else:
            self.strap.count(note)
            self.top = Look(note.denomination, note.direction, note.series)

    def lift(self, seq: int, pieces: int) -> None:
        self.pieces, self.rejected, self.lifted = self.pieces - pieces, self.rejected - pieces, seq
        self.earlier = min(self.earlier, self.pieces)

    def leave_behind(self) -> None:
        self.earlier, self.strap = self.pieces, Tally()
        self.stale = bool(self.pieces) or not self.exact


def place_text(note: Note) -> str:
    if note.pocket is None:
        return "in no pocket"
    if note.to_lift:
        return f"{note.pocket}, to be lifted off"
    if note.place:
        return f"{note.pocket}, no. {note.place} from the bottom"
    return f"{note.pocket}, place uncertain: no. {note.lowest_place} from the bottom or higher; go by the picture"
