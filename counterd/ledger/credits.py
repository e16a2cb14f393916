"""What the host is owed."""

from dataclasses import dataclass, field

from counterd.ledger import records
from counterd.ledger.denomination import Denomination


@dataclass
class Credits:
    """Each credit has a number, and is in one of the three lists until it is delivered."""

    issued: int = 0
    waiting: dict[int, Denomination] = field(default_factory=dict)
    offered: dict[int, Denomination] = field(default_factory=dict)
    in_doubt: dict[int, Denomination] = field(default_factory=dict)
    channels: list[Denomination] = field(default_factory=list)  # what the host has been told that it may get
    issued_at_reset: int = 0  # a host may reset its counters
    rejected_since_reset: int = 0

    @property
    def undelivered(self) -> int:
        return len(self.waiting) + len(self.offered)

    @property
    def issued_since_reset(self) -> int:
        return self.issued - self.issued_at_reset

    def apply(self, record: records.Record) -> None:
        match record:
            case records.Note(credit=int(number), denomination=Denomination() as denomination):
                self._issue({number: denomination})
            case records.Note(rejected=True):
                self.rejected_since_reset += 1
            case records.Settled():
                self._issue(record.credits)
            case records.CreditsOffered():
                self.offered |= self._take(record.credits)
            case records.CreditsDelivered():
                self._take(record.credits)
            case records.CreditsInDoubt():
                self.in_doubt |= self._take(record.credits)
            case records.CreditsReconciled(outcome="resend"):
                self.waiting |= self._take(record.credits)
            case records.CreditsReconciled():
                self._take(record.credits)
            case records.Channels():
                self.channels = list(record.channels)
            case records.CountersReset():
                self.issued_at_reset, self.rejected_since_reset = self.issued, 0

    def _issue(self, credits: dict[int, Denomination]) -> None:
        self.waiting |= credits
        self.issued = max([self.issued, *credits])

    def _take(self, numbers: list[int]) -> dict[int, Denomination]:
        lists = (self.waiting, self.offered, self.in_doubt)
        return {number: each.pop(number) for number in numbers for each in lists if number in each}
