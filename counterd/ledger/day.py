"""What a day adds up to, on one machine or many."""

from dataclasses import dataclass, field

from counterd.ledger import records
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Record
from counterd.ledger.tally import Tally, add_to
from counterd.money import Amounts

IN_A_SHARE = records.BatchOpened | records.BatchClosed | Tally.CHANGED_BY


def day_of(time: str) -> str:
    """The machine's own local date."""
    return time[:10]


@dataclass
class Share:
    """What one day added to a batch, or took from it."""

    first: str  # the time of its first record
    tally: Tally = field(default_factory=Tally)
    operators: set[str] = field(default_factory=set)

    def apply(self, entry: Entry[Record]) -> None:
        """Of the kinds in IN_A_SHARE."""
        self.tally.apply(entry.record)
        if entry.record.operator:
            self.operators.add(entry.record.operator)


@dataclass
class DayTotals:
    """Money belongs to the day on which it was counted, and a deposit's difference to the day on which it closed."""

    tally: Tally = field(default_factory=Tally)
    deposits: int = 0
    expected: Amounts = field(default_factory=dict)
    over: Amounts = field(default_factory=dict)
    short: Amounts = field(default_factory=dict)  # negative. One customer's surplus never covers another's lack

    def add(self, day: str, deposit: Deposit, share: Share, sign: int = 1) -> None:
        """With the sign -1, it takes out what the same arguments put in."""
        self.deposits += sign
        self.tally.merge(share.tally, sign)
        add_to(self.tally.rejects, share.tally.rejects, sign)
        if deposit.closed and day_of(deposit.closed) == day:
            add_to(self.expected, deposit.expected, sign)
            for currency, amount in deposit.difference.items():
                add_to(self.over if amount > 0 else self.short, {currency: amount}, sign)

    def merge(self, other: "DayTotals") -> None:
        self.deposits += other.deposits
        self.tally.merge(other.tally)
        add_to(self.tally.rejects, other.tally.rejects)
        add_to(self.expected, other.expected)
        add_to(self.over, other.over)
        add_to(self.short, other.short)
