"""The records by which one deposit of a stack of header cards gives way to another."""

from collections.abc import Iterable, Sequence
from typing import Literal

from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.expectations import reference_key
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import Pieces, Record
from counterd.machine.passage import Passage


def rejects_in_hand(ledger: Ledger, deposit: Deposit, seen_holding: Iterable[str]) -> int:
    """Those that a sensor shows to be still in their pocket cannot be in the hopper."""
    return max(deposit.rejects_out - sum(ledger.load(name).to_feed_again(deposit.batch) for name in seen_holding), 0)


def at_a_card(
    ledger: Ledger,
    reference: str,
    seen_holding: Iterable[str],
    in_flight: Sequence[Passage] = (),
    *,
    typed: bool = False,
    anew: bool = False,
) -> list[Record]:
    """With `anew`, it begins a deposit even if a card of that reference has been read before."""
    current, stack = ledger.deposit, ledger.stack
    own = [passage for passage in in_flight if passage.batch == current.batch and not passage.is_card]
    card = records.CardRead(batch=current.batch, reference=reference, heads=ledger.next_batch, typed=typed)
    opening: list[Record]
    if not anew and (known := stack.batch_of(reference)):
        deposit = ledger.deposit_of(known)
        returning = rejects_in_hand(ledger, deposit, seen_holding)
        card = card.model_copy(update={"heads": known})
        may_get_notes = deposit is current or known == stack.batches[-1] or returning or not deposit.rejects_known
        if stack.finished or not may_get_notes:
            return [card.model_copy(update={"passes": True})]
        if deposit is current:
            return [card.model_copy(update={"returning": returning})]
        opening = [records.Reopened(batch=known, why="card", returning=returning)]
    elif _is_headed_by(current, reference, has_notes=bool(own)):
        return [card.model_copy(update={"heads": current.batch}), *_naming(ledger, current, reference)]
    else:
        begun = Deposit(ledger.next_batch)
        opening = [records.BatchOpened(batch=begun.batch, card=reference), *_naming(ledger, begun, reference)]
    if own:
        return [card.model_copy(update={"ahead": _good_notes(own)}), *opening]
    return [card, current.closing_record(by_card=True), *opening]


def going_back(
    ledger: Ledger, batch: int, why: Literal["jam", "operator"], returning: int, *, any_number: bool = False
) -> list[Record]:
    """With no note in flight."""
    current = ledger.deposit
    closing = [current.closing_record(by_card=True)] if current.is_open and current.batch != batch else []
    return [*closing, records.Reopened(batch=batch, why=why, returning=returning, any_number=any_number)]


def _is_headed_by(deposit: Deposit, reference: str, *, has_notes: bool) -> bool:
    """A batch that was opened for this very card: by name, or by the start of the feed."""
    if deposit.card is not None:
        return False
    if deposit.reference:
        return reference_key(deposit.reference) == reference_key(reference)
    return not (has_notes or deposit.tally.counted or deposit.tally.rejected or deposit.entries)


def _naming(ledger: Ledger, deposit: Deposit, reference: str) -> list[Record]:
    expected = deposit.expected or ledger.expecting.of(reference)
    if deposit.reference and expected == deposit.expected:
        return []
    return [records.Described(batch=deposit.batch, reference=deposit.reference or reference, expected=expected)]


def _good_notes(passages: Sequence[Passage]) -> dict[int, Pieces | Denomination]:
    good = (passage for passage in passages if passage.verdict.reason is None)
    return {x.lead_tick: x.verdict.design.denomination if x.verdict.design else "pieces" for x in good}
