"""What the host is owed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby

from counterd.ledger import records
from counterd.ledger.denomination import Denomination


@dataclass(frozen=True, order=True)
class Owner:
    customer: int
    batch: int


@dataclass
class Credits:
    """Each credit has a number, and is in one of the three lists until it is delivered."""

    issued: int = 0
    waiting: dict[int, Denomination] = field(default_factory=dict)
    offered: dict[int, Denomination] = field(default_factory=dict)
    in_doubt: dict[int, Denomination] = field(default_factory=dict)
    owners: dict[int, Owner] = field(default_factory=dict)  # of the credits in those three
    customer: int = 1  # whose turn it is. The host ends a turn by disabling the machine
    turn_begun: bool = False  # notes have been fed in it
    turn_ending: bool = False  # the host has ended it, and that customer's last notes are still moving
    channels: list[Denomination] = field(default_factory=list)  # what the host has been told that it may get
    issued_at_reset: int = 0  # a host may reset its counters
    rejected_since_reset: int = 0

    @property
    def undelivered(self) -> int:
        return len(self.waiting) + len(self.offered)

    @property
    def issued_since_reset(self) -> int:
        return self.issued - self.issued_at_reset

    @property
    def of_ended_turns(self) -> list[int]:
        return [number for number in self.waiting if self.turn_ending or self.owners[number].customer < self.customer]

    def doubting(self, numbers: Iterable[int], cause: str) -> list[records.CreditsInDoubt]:
        """A record for each customer and batch, so that a shortfall shows where it belongs."""
        values, doubts = self.waiting | self.offered, []
        for owner, group in groupby(sorted(numbers, key=self.owners.__getitem__), self.owners.__getitem__):
            own = list(group)
            doubts.append(
                records.CreditsInDoubt(
                    batch=owner.batch,
                    customer=owner.customer,
                    credits=own,
                    values=[values[x] for x in own],
                    cause=cause,
                )
            )
        return doubts

    def apply(self, record: records.Record) -> None:
        match record:
            case records.Note(credit=int(number), denomination=Denomination() as denomination):
                self._issue({number: denomination}, record.batch)
            case records.Note(rejected=True):
                self.rejected_since_reset += 1
            case records.Settled():
                self._issue(record.credits, record.batch)
            case records.CreditsOffered():
                self.offered |= self._take(record.credits)
            case records.CreditsInDoubt():
                self.in_doubt |= self._take(record.credits)
            case records.CreditsReconciled(outcome="resend"):
                self.waiting |= self._take(record.credits)
                self.owners |= {x: replace(self.owners[x], customer=self.customer) for x in record.credits}
            case records.CreditsDelivered() | records.CreditsReconciled():
                for number in self._take(record.credits):
                    del self.owners[number]
            case records.HostDisabled(moving=True):
                self.turn_ending = True
            case records.HostDisabled():
                self._next_turn()
            case records.FeedStarted() if record.batch:
                self.turn_begun = True
            case records.FeedStopped(paused=False) if self.turn_ending:
                self._next_turn()
            case records.Channels():
                self.channels = list(record.channels)
            case records.CountersReset():
                self.issued_at_reset, self.rejected_since_reset = self.issued, 0

    def _next_turn(self) -> None:
        self.customer, self.turn_begun, self.turn_ending = self.customer + 1, False, False

    def _issue(self, credits: dict[int, Denomination], batch: int) -> None:
        self.waiting |= credits
        self.owners |= dict.fromkeys(credits, Owner(self.customer, batch))
        self.issued = max([self.issued, *credits])

    def _take(self, numbers: list[int]) -> dict[int, Denomination]:
        lists = (self.waiting, self.offered, self.in_doubt)
        return {number: each.pop(number) for number in numbers for each in lists if number in each}
