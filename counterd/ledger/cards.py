"""What the machine remembers of the header cards that it has read."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from counterd.ledger import records
from counterd.ledger.day import day_of
from counterd.ledger.expectations import reference_key

MOST_IN_A_STACK = 200  # every snapshot holds them all
NIGHT = timedelta(hours=4)  # a shorter break does not end a stack, even if the date changes in it
MOST_SHEETS = 3  # that a misfeed is taken to hold


@dataclass
class Stop:
    """Nobody knows whose the next notes are, and the operator has yet to say."""

    why: records.Doubt
    batch: int
    pocket: str
    detail: str | None
    pieces: int = 0  # that have to go back in the hopper
    card: str | None = None  # the first that was read among them
    before_card: int = 0


@dataclass
class Stack:
    """The deposits that cards have begun or ended since a person last closed a batch. Each may be opened again."""

    batches: list[int] = field(default_factory=list)  # oldest first
    headed: dict[str, int] = field(default_factory=dict)  # by the key of its card's reference
    typed: list[str] = field(default_factory=list)  # those keys that a person gave, and no card has borne
    finished: bool = False  # it is remembered only because its rejects still lay in their pocket
    follows_cards: bool = False  # the batch that a person closed last was part of a stack
    last_used: str | None = None
    passed: int | None = None  # the card that came last was this deposit's, which has no rejects out
    any_number: bool = False  # the operator has said that the reopened deposit has more notes than rejects
    loose: list[int] = field(default_factory=list)  # whose rejects left the pocket with no card under them
    on_pile: int = 0  # whose card was last lifted off a single pocket
    fresh_hopper: bool = False  # it has been empty, and nothing has shown since whose notes it holds
    stop: Stop | None = None
    due: str | None = None  # a card that was put back in the hopper
    due_within: int = 0  # pieces

    def batch_of(self, reference: str) -> int | None:
        return self.headed.get(reference_key(reference))

    def slept(self, time: str) -> bool:
        if self.last_used is None or day_of(self.last_used) == day_of(time):
            return False
        return datetime.fromisoformat(time) - datetime.fromisoformat(self.last_used) > NIGHT

    def finish(self, *, rejects_wait: bool) -> None:
        self.finished, self.passed, self.any_number, self.loose, self.due = True, None, False, [], None
        if not rejects_wait:
            self.forget()

    def forget(self) -> None:
        self.batches, self.headed, self.finished, self.passed, self.loose = [], {}, False, None, []
        self.typed = []

    def apply(self, record: records.Record, *, recounting: bool) -> None:
        match record:
            case records.Note():
                self._land(record)
            case records.Card() if self.stop and record.put_back:
                if record.reference and self.stop.card is None:
                    self.stop.card, self.stop.before_card = record.reference, self.stop.pieces
                self.stop.pieces += 1
            case records.Card(to_lift=True) if not recounting:
                self.on_pile = record.batch
            case records.CardRead():
                self._read(record)
            case records.Described(reference=str(reference)) if record.batch in self.headed.values():
                self._rename(record.batch, reference_key(reference))
            case records.Reopened() if record.why != "entry":
                self.finished, self.passed, self.fresh_hopper, self.any_number = False, None, False, record.any_number
                self.loose = [batch for batch in self.loose if batch != record.batch]
            case records.Unclaimed():
                self.stop, self.due = Stop(record.why, record.batch, record.pocket, record.detail), None
            case records.Claimed() if self.stop:
                self.due, self.due_within = self.stop.card, MOST_SHEETS * self.stop.before_card + 1
                self.stop, self.fresh_hopper = None, False
            case records.FeedStopped(hopper_left=False, paused=False) | records.Emptied(hopper=True):
                self.fresh_hopper = True
            case records.RecountStarted():  # all that was not counted is fed again, in its order
                self.stop, self.passed, self.due, self.on_pile = None, None, None, 0
            case records.Marked(cause="card_order"):
                self.due = None
            case records.Marked(cause="shared_stacker"):
                self.mind(record.batch)

    def mind(self, batch: int) -> None:
        """Its rejects have no card under them."""
        if batch not in self.loose:
            self.loose.append(batch)

    def _land(self, note: records.Note) -> None:
        if note.put_back:
            if self.stop and note.pocket:
                self.stop.pieces += 1
        elif note.batch and note.pocket:
            self.fresh_hopper = False
            if note.to_lift and not note.recount and note.batch != self.on_pile:
                self.mind(note.batch)
            if self.due:
                self.due_within -= 1
            if self.finished and note.batch not in self.batches:
                self.forget()

    def _rename(self, batch: int, key: str) -> None:
        """Its card may come again under the corrected name. A mistyped name may be another customer's."""
        if key in self.headed:
            return
        mistyped = [each for each in self.typed if self.headed.get(each) == batch]
        self.headed = {each: heads for each, heads in self.headed.items() if each not in mistyped} | {key: batch}
        self.typed = [each for each in self.typed if each in self.headed] + [key]

    def _read(self, card: records.CardRead) -> None:
        key, self.fresh_hopper = reference_key(card.reference), False
        if card.typed:
            self.on_pile = card.heads
        if self.due and reference_key(self.due) == key:
            self.due = None
        if card.passes:
            self.passed = card.heads
            return
        if self.finished and card.heads not in self.batches:
            self.forget()
        if card.typed and key not in self.headed:
            self.typed.append(key)
        elif not card.typed and key in self.typed:
            self.typed.remove(key)
        self.passed, self.any_number, self.headed[key] = None, False, card.heads
        if card.heads not in self.batches:
            self.batches += [batch for batch in dict.fromkeys([card.batch, card.heads]) if batch not in self.batches]
        if len(self.batches) > MOST_IN_A_STACK:
            del self.batches[:-MOST_IN_A_STACK]
            self.headed = {key: batch for key, batch in self.headed.items() if batch >= self.batches[0]}
