"""The machine at one moment, as commands, hosts and the status see it."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from counterd.errors import InputError
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import Emptied
from counterd.ledger.tally import add_to, worth
from counterd.machine.transport import Transport


class RefusedError(InputError):
    """A command that was not carried out, in whole or in part. The message says why."""


@dataclass(frozen=True)
class Action:
    """A command that is offered to a person: a key on the panel, a line on the control port."""

    label: str
    command: str
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def line(self) -> str:
        words = [
            f"{key}={str(x).lower() if isinstance(x, bool) else shlex.quote(str(x))}"
            for key, x in self.arguments.items()
        ]
        return " ".join([self.command, *words])


class QuestionError(RefusedError):
    """A command that may be a mistake. It is carried out once it comes as one of the answers."""

    def __init__(self, question: str, *answers: Action) -> None:
        super().__init__(" ".join([question, *(f"{answer.label}: send `{answer.line}`." for answer in answers)]))
        self.question, self.answers = question, answers


@dataclass(frozen=True)
class HostWishes:
    wants: bool | None = None  # the feed; None while the operator owns it
    busy: bool = False
    inhibited: Collection[Denomination] = ()


@dataclass(frozen=True)
class Hold:
    """Why no note may be picked. It ends by itself when its cause has gone."""

    name: str
    pockets: Sequence[str] = ()  # to be emptied


@dataclass(frozen=True)
class Situation:
    """Only for reading."""

    ledger: Ledger
    transport: Transport
    denominations: Sequence[Denomination]  # of the pack
    moving: bool
    wanted: bool  # by whoever owns the feed
    hold: Hold | None
    capturing: bool
    hopper_loaded: bool
    host: HostWishes | None
    conditions: Collection[str]  # faults that cannot be cleared while they last
    paused: bool = False  # the belt of a single pocket is still, with notes in the path
    seen_holding: Collection[str] = ()  # pockets whose own sensor sees notes

    @property
    def deposit(self) -> Deposit:
        return self.ledger.deposit

    @property
    def hopper_leftover(self) -> bool:
        """It holds notes that the last feed did not get to."""
        return self.hopper_loaded and self.ledger.leftover

    @property
    def host_owns_feed(self) -> bool:
        return owned_by_host(self.host, self.deposit, capturing=self.capturing)

    def holding(self, pockets: Sequence[str]) -> list[str]:
        return [pocket for pocket in pockets if self.ledger.may_hold_notes(pocket)]

    def found_by_recount(self) -> dict[Denomination, int]:
        """The notes that the host lacks, if the open deposit's unsettled surplus covers them."""
        deposit, lacking = self.deposit, dict(self.deposit.tally.notes)
        if self.host is None or not deposit.is_open or deposit.in_recount or deposit.host_moved_on:
            return {}
        add_to(lacking, deposit.credited, -1)
        takes = set(self.ledger.credits.channels) - set(self.host.inhibited)
        fits = all(count > 0 and each in takes for each, count in lacking.items())
        covered = all(amount <= deposit.unsettled.get(code, 0) for code, amount in worth(lacking).items())
        return lacking if fits and covered else {}


def owned_by_host(host: HostWishes | None, deposit: Deposit, *, capturing: bool) -> bool:
    """What earns no credit is always fed by hand."""
    by_hand = capturing or deposit.recount is not None or deposit.second_pass is not None
    return host is not None and host.wants is not None and not by_hand


def emptied(pockets: list[str], hold: Hold | None) -> Emptied:
    """Making room for a misfeed does not begin the way to a batch stop afresh."""
    if hold and hold.name == "make_room":
        return Emptied(pockets=pockets, strap_goes_on=True)
    return Emptied(pockets=pockets)


def stopped_by_faults(ledger: Ledger) -> RefusedError:
    return RefusedError("\n".join(f"{fault.name}: {fault.advice} {fault.detail}" for fault in ledger.faults.values()))
