"""Says whose each piece is, as header cards end one deposit and begin the next.

A card takes effect as soon as it is read, so the notes of two deposits are in flight together, each with its own batch.
Where the next note's owner is not known, that note and all behind it are rejected, and the feed stops.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from counterd.ledger import records
from counterd.ledger.deposit import State
from counterd.ledger.expectations import reference_key
from counterd.ledger.ledger import Ledger
from counterd.machine.accounts import Accounts
from counterd.machine.clerk import Clerk, Signature
from counterd.machine.handover import at_a_card, going_back
from counterd.machine.passage import Passage
from counterd.machine.piles import SensedPiles
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict


@dataclass
class _Run:
    stopping: bool = False  # every further piece is nobody's
    unclaimed: records.Unclaimed | None = None  # written once there is something in the pocket to put back
    stopped_at: int = 0  # a leading edge, as the next two have
    last_claimed: int = -1
    owners: list[tuple[int, int]] = field(default_factory=list)  # before each card, whose the notes were
    returned: int = 0  # the batch of the last card that had been read before
    left_in_path: list[Passage] = field(default_factory=list)


class Cards:
    def __init__(self, transport: Transport, clerk: Clerk, accounts: Accounts, piles: SensedPiles) -> None:
        self._transport, self._clerk, self._accounts, self._piles = transport, clerk, accounts, piles
        self._run = _Run()
        self.ignored = False

    @property
    def stopping(self) -> bool:
        return self._run.stopping

    def judged(self, passage: Passage, in_flight: Sequence[Passage], by: Signature) -> None:
        """Gives it its batch, and may change its verdict."""
        if passage.is_card and self._is_only_paper(passage, by):
            # One that could not be read may be two sheets, which a single pocket has to know.
            thick = self._transport.single_pocket and passage.of_unknown_thickness
            detail = f"the header card of {passage.verdict.card}" if passage.verdict.card else None
            passage.verdict = Verdict(Reason.DOUBLE if thick else Reason.UNRECOGNISED, detail=detail)
        passage.batch = self._owner
        if not self._cards_apply:
            if passage.is_card and self._ledger.deposit.recount and not self._is_known(passage.verdict.card):
                self._accounts.mark("card_hidden")  # it lay among the counted notes, so it never began its deposit
            return
        if self._run.stopping:
            _disown(passage)
        elif passage.is_card:
            self._read(passage, in_flight, by)
        elif self._ledger.loose and self._run.last_claimed < 0:
            self._stop("no_card", passage)
            _disown(passage)
        elif passage.may_hide_a_card and self._a_card_may_come(in_flight):
            self._stop("misfeed", passage)
            passage.put_back = True
        elif passage.verdict.reason is None and self._is_one_too_many(in_flight):
            self._stop("too_many", passage)
            _disown(passage)
        else:
            self._run.last_claimed = passage.lead_tick

    def reconsider(self, passage: Passage) -> None:
        """A piece may turn out to be a misfeed only after the notes behind it have been given an owner."""
        run = self._run
        if passage.put_back or not (passage.may_hide_a_card and self._cards_apply and self._ledger.cards_in_use):
            return
        if max(run.last_claimed, run.stopped_at) > passage.lead_tick:
            self._accounts.mark("card_hidden", passage.batch)
        cards_behind = bool(run.owners) and run.owners[-1][0] > passage.lead_tick
        if not (run.stopping or cards_behind):
            self._stop("misfeed", passage)

    def arriving(self, passage: Passage, by: Signature) -> None:
        """Before its own record is written."""
        run = self._run
        if passage.batch is None:
            behind = run.stopping and passage.lead_tick > run.stopped_at
            owner = next((batch for tick, batch in run.owners if passage.lead_tick < tick), self._owner)
            passage.batch, passage.put_back = 0 if behind else owner, behind
            self.reconsider(passage)
        if passage.landed is None:
            run.left_in_path.append(passage)
        elif passage.landed == self._transport.fallback and run.stopping and passage.lead_tick >= run.stopped_at:
            if passage.verdict.reason and not (passage.is_card and passage.lead_tick == run.stopped_at):
                passage.put_back = True
            if run.unclaimed:
                self._clerk.write(run.unclaimed, by)
                run.unclaimed = None

    def close_what_has_landed(self, in_flight: Sequence[Passage], by: Signature) -> None:
        """While a stacker is in doubt they stay open, for the recount may find their last notes."""
        ledger = self._ledger
        if ledger.stack.due and ledger.stack.due_within <= 0:
            self._accounts.mark("card_order")
        for deposit in ledger.ending:
            if ledger.deposit.in_recount:
                if not ledger.deposit.recount:
                    self._accounts.mark("shared_stacker", deposit.batch)
            elif not any(passage.batch == deposit.batch and not passage.is_card for passage in in_flight):
                self._clerk.write(deposit.closing_record(by_card=True), by)

    def run_ended(self, by: Signature) -> None:
        """What was left in the path is fed first, so the deposit to go on with is that of the first such piece."""
        left, self._run = sorted(self._run.left_in_path, key=lambda passage: passage.lead_tick), _Run()
        ledger = self._ledger
        if not left or left[0].is_card or not (batch := left[0].batch) or batch not in ledger.stack.batches:
            return
        if ledger.stack.stop:  # those that are put back would come before it
            self._accounts.mark("card_order", batch)
        elif not ledger.deposit.in_recount and (batch != ledger.deposit.batch or any(x.is_card for x in left)):
            in_path = sum(passage.batch == batch and not passage.is_card for passage in left)
            deposit = ledger.deposit_of(batch)
            for record in going_back(ledger, batch, "jam", min(max(deposit.returning, in_path), deposit.rejects_out)):
                self._clerk.write(record, by)

    def after_a_restart(self) -> None:
        """In a single pocket's pause. The notes that were ahead of a card are then still in the path."""
        if ending := self._ledger.ending:
            for record in going_back(self._ledger, min(x.batch for x in ending), "jam", 0, any_number=True):
                self._clerk.write(record)

    @property
    def _ledger(self) -> Ledger:
        return self._clerk.ledger

    @property
    def _owner(self) -> int:
        ledger = self._ledger
        return (ledger.stack.passed if self._cards_apply else None) or ledger.taking_notes

    @property
    def _cards_apply(self) -> bool:
        """In a recount, a second pass or a capture, a card is only a piece of paper."""
        deposit = self._ledger.deposit
        return bool(self._ledger.taking_notes) and deposit.recount is None and deposit.second_pass is None

    def _is_only_paper(self, card: Passage, by: Signature) -> bool:
        """Where a host takes money from the public, a blank slip must not put the machine out of service."""
        public = by.port == "ssp" and not (self._ledger.cards_in_use or self._ledger.stack.follows_cards)
        return self.ignored or (public and card.verdict.card is None)

    def _is_known(self, reference: str | None) -> bool:
        own = reference_key(self._ledger.deposit.reference or "")
        return reference is not None and (
            reference_key(reference) == own or bool(self._ledger.stack.batch_of(reference))
        )

    def _read(self, card: Passage, in_flight: Sequence[Passage], by: Signature) -> None:
        ledger, run = self._ledger, self._run
        if ledger.deposit.state is State.RECOUNT_DUE:  # all that is not counted will be fed again after the recount
            run.stopping, run.stopped_at = True, card.lead_tick
            _disown(card)
            return
        if card.verdict.card is None:
            self._stop("unreadable_card", card)
            card.batch = 0
            return
        if known := ledger.stack.batch_of(card.verdict.card):
            if known < run.returned and run.owners and run.last_claimed > run.owners[-1][0]:
                self._accounts.mark("card_order")  # the pile is fed from the wrong end
            run.returned = known
        run.owners.append((card.lead_tick, self._owner))
        seen_holding = filter(self._piles.sees_notes_in, self._transport.rejects)
        for record in at_a_card(ledger, card.verdict.card, seen_holding, in_flight):
            self._clerk.write(record, by)
        card.batch = self._owner

    def _stop(self, why: records.Doubt, at: Passage) -> None:
        run = self._run
        run.stopping, run.stopped_at = True, at.lead_tick
        run.unclaimed = records.Unclaimed(
            batch=self._owner,
            why=why,
            pocket=self._transport.fallback,
            detail=at.verdict.detail if at.is_card else None,
        )

    def _a_card_may_come(self, in_flight: Sequence[Passage]) -> bool:
        if self.ignored:
            return False
        ledger, tally = self._ledger, self._ledger.deposit.tally
        is_first = not (in_flight or tally.fed or tally.rejected or ledger.deposit.reference)
        return ledger.cards_in_use or ledger.stack.passed is not None or (is_first and ledger.stack.follows_cards)

    def _is_one_too_many(self, in_flight: Sequence[Passage]) -> bool:
        ledger, deposit = self._ledger, self._ledger.deposit
        if ledger.stack.passed:
            return True
        if not (ledger.rejects_only and deposit.rejects_known):
            return False
        coming = sum(passage.batch == deposit.batch and passage.verdict.reason is None for passage in in_flight)
        return coming >= deposit.returning


def _disown(passage: Passage) -> None:
    """It is judged afresh when it comes again. A misfeed keeps its reason, which says that it may be several sheets."""
    passage.batch, passage.put_back = 0, True
    if not (passage.is_card or passage.of_unknown_thickness):
        passage.verdict = Verdict(Reason.UNCLAIMED, detail=passage.verdict.reason)
