"""Folds a batch without reading each of its notes: SQLite counts those that are alike, and one stands for them all."""

from collections.abc import Sequence
from typing import NamedTuple

from counterd.ledger.day import IN_A_SHARE, Share, day_of
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Note, Record
from counterd.ledger.tally import Tally, add_to, effect

# All that a tally or a share asks of a note.
ALIKE = (
    "substr(time, 1, 10), +operator, +reason,"
    " json_extract(body, '$.counted', '$.currency', '$.value', '$.authenticity', '$.fitness', '$.second_pass')"
)


class Alike(NamedTuple):
    first: Entry[Note]
    notes: int


def fold_batch(
    batch: int, others: Sequence[Entry[Record]], groups: Sequence[Alike]
) -> tuple[Deposit, dict[str, Share]]:
    """The deposit, and its share of each day. What its stackers hold is not right in it."""
    deposit, shares = Deposit(batch), dict[str, Share]()
    for entry, times in sorted([*((entry, 1) for entry in others), *groups], key=lambda each: each[0].seq):
        deposit.apply(entry)
        _repeat(deposit.tally, entry.record, times - 1)
        if isinstance(entry.record, IN_A_SHARE):
            share = shares.setdefault(day_of(entry.time), Share(entry.time))
            share.apply(entry)
            _repeat(share.tally, entry.record, times - 1)
    return deposit, shares


def _repeat(tally: Tally, record: Record, times: int) -> None:
    if times:
        once = effect(record)
        tally.merge(once, times)
        add_to(tally.rejects, once.rejects, times)
