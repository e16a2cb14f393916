"""What lies in a pocket."""

from dataclasses import dataclass, field

from counterd.ledger.denomination import Denomination
from counterd.ledger.records import Note
from counterd.ledger.tally import Tally

# A pocket's sensor sees one leading edge for these, however many sheets came.
_OF_UNKNOWN_THICKNESS = ("double", "chained", "dropped_lines", "unseen", "lamp", "error", "skewed")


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

    def add(self, note: Note) -> None:
        self.pieces += 1
        if not note.batch:
            self.earlier, self.stale = self.earlier + 1, True
        if note.reason in _OF_UNKNOWN_THICKNESS:
            self.exact = False
        if note.rejected:
            self.rejected += 1
        else:
            self.strap.count(note)
            self.top = Look(note.denomination, note.direction, note.series)

    def leave_behind(self) -> None:
        self.earlier, self.strap = self.pieces, Tally()
        self.stale = bool(self.pieces) or not self.exact


def place_text(note: Note) -> str:
    if note.pocket is None:
        return "in no pocket"
    if note.place:
        return f"{note.pocket}, no. {note.place} from the bottom"
    return f"{note.pocket}, place uncertain: no. {note.lowest_place} from the bottom or higher; go by the picture"
