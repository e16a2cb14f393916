"""What lies in a pocket."""

from dataclasses import dataclass, field

from counterd.ledger.denomination import Denomination
from counterd.ledger.records import Card, Note
from counterd.ledger.tally import Tally

# A pocket's sensor sees one leading edge for these, however many sheets came.
_OF_UNKNOWN_THICKNESS = ("double", "chained", "dropped_lines", "unseen", "lamp", "error", "skewed", "unreadable_card")
_TO_REVIEW = ("suspect", "counterfeit", "composed", "inked", "watched", "duplicate")
MOST_PARTS = 200


def is_to_review(reason: str | None) -> bool:
    return reason in _TO_REVIEW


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
class Part:
    """Pieces of one deposit that lie together."""

    batch: int
    reference: str | None
    card: bool = False  # they lie on a header card
    pieces: int = 0  # without it
    to_feed_again: int = 0


@dataclass
class Load:
    """What has landed in a pocket since it was last emptied."""

    since: int = 0  # the record that emptied it
    pieces: int = 0
    rejected: int = 0
    cards: int = 0
    good: Tally = field(default_factory=Tally)
    parts: list[Part] = field(default_factory=list)  # the lowest first
    earlier: int = 0  # how many of them are no part of the count that is now going on
    stale: bool = False  # whether there are such, perhaps unseen
    strap: Tally = field(default_factory=Tally)  # the good notes that count towards a batch stop
    top: Look | None = None
    exact: bool = True  # whether `pieces` is the number of sheets
    unseen: bool = False  # pieces may have landed in it without a record
    lifted: int = 0  # the record at which notes last came off its top

    def to_feed_again(self, batch: int) -> int:
        return sum(part.to_feed_again for part in self.parts if part.batch == batch)

    def add(self, note: Note, reference: str | None) -> None:
        if not self.parts or self.parts[-1].batch != note.batch:
            self._begin(Part(note.batch, reference))
        part = self.parts[-1]
        self.pieces, part.pieces, part.reference = self.pieces + 1, part.pieces + 1, reference
        if not note.batch and not note.put_back:
            self.earlier, self.stale = self.earlier + 1, True
        if of_unknown_thickness(note.reason, note.detail):
            self.exact = False
        if note.rejected:
            self.rejected += 1
            if not is_to_review(note.reason):
                part.to_feed_again += 1
        else:
            self.good.count(note)
            self.strap.count(note)
            self.top = Look(note.denomination, note.direction, note.series)

    def add_card(self, card: Card) -> None:
        self.pieces, self.cards = self.pieces + 1, self.cards + 1
        self.exact = self.exact and card.reference is not None
        self._begin(Part(card.batch, card.reference, card=True))

    def lift(self, seq: int, pieces: int) -> None:
        """They are rejects and cards."""
        for _ in range(min(pieces, self.pieces)):
            self._take_top()
        self.earlier, self.lifted = min(self.earlier, self.pieces), seq

    def _begin(self, part: Part) -> None:
        self.parts.append(part)
        del self.parts[:-MOST_PARTS]

    def _take_top(self) -> None:
        part = self.parts.pop() if self.parts else Part(0, None, pieces=1)
        self.pieces -= 1
        if not part.pieces:
            self.cards -= 1
            return
        self.rejected, part.pieces = self.rejected - 1, part.pieces - 1
        part.to_feed_again = max(part.to_feed_again - 1, 0)
        if part.pieces or part.card:
            self.parts.append(part)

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
