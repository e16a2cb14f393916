"""What every command has in common.

A command only decides. It reads a Situation, and either refuses or returns all its records at once, so it cannot be
carried out in part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from counterd.errors import first_problem
from counterd.ledger.denomination import Denomination
from counterd.ledger.records import BatchOpened, Port, Record
from counterd.machine.commands.services import Services
from counterd.machine.situation import Action, RefusedError, Situation
from counterd.money import in_use, parse_amount

Role = Literal["operator", "supervisor", "auditor"]
Reply = dict[str, Any]
_NUMBER = r"[0-9]{1,15}(\.[0-9]{1,4})?"
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^\P{Cc}*$")]
Comment = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^\P{Cc}*$")]
Currency = Annotated[str, StringConstraints(to_upper=True, pattern="^[A-Za-z]{3}$")]
CurrencyOrBlank = Annotated[str, StringConstraints(to_upper=True, pattern="^([A-Za-z]{3})?$")]
Amount = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^{_NUMBER}$")]
AmountOrBlank = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^({_NUMBER})?$")]
SignedAmount = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^[-+]?{_NUMBER}$")]
ANYONE: tuple[Role, ...] = ("operator", "supervisor", "auditor")
AT_THE_MACHINE: tuple[Role, ...] = ("operator", "supervisor")
SUPERVISOR: tuple[Role, ...] = ("supervisor",)
COMMANDS: dict[str, type["Command"]] = {}


@dataclass(frozen=True)
class Caller:
    role: Role
    port: Port
    operator: str | None = None  # who logged in, on a port that has logins
    request: str | None = None  # the same for every repeat of one command


@dataclass(frozen=True)
class Decision:
    records: Sequence[Record] = ()
    files: Sequence[bytes] = ()  # which the first record names
    feed: Literal["start", "stop"] | None = None
    then: Callable[[], object] | None = None  # once the records are on disk
    reply: Reply | None = field(default=None)  # by default the status


class Command(BaseModel):
    """An argument that is left out, or null, changes nothing. An empty one clears what it names."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    roles: ClassVar[tuple[Role, ...]] = AT_THE_MACHINE
    at_once: ClassVar[bool] = False  # it waits neither for its turn nor for the disk

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        COMMANDS[cls.__name__.lower()] = cls

    async def prepare(self, now: Situation, services: Services) -> None:
        """Slow work, done before `decide`, which must not wait."""

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        return Decision()

    def answer(self, label: str, **more: Any) -> Action:
        """This command again, with a question answered."""
        return Action(label, type(self).__name__.lower(), self.model_dump(exclude_defaults=True) | more)


def parse(name: str, arguments: dict[str, Any]) -> Command:
    if name not in COMMANDS:
        raise RefusedError(f"unknown command {name!r}; the commands are {', '.join(COMMANDS)}")
    try:
        return COMMANDS[name].model_validate(arguments)
    except ValidationError as error:
        raise RefusedError(first_problem(error)) from None


def require_belt_still(now: Situation) -> None:
    if now.moving:
        raise RefusedError("stop the feed first")


def require_still(now: Situation) -> None:
    """With no note in the path."""
    require_belt_still(now)
    if now.paused:
        raise RefusedError("notes wait in the path; do what the advice says, and let them land first")


def require_lifted(now: Situation) -> None:
    if now.ledger.to_lift:
        raise RefusedError(f"first take what is not counted off {now.transport.resting}, and say so")


def require_open(now: Situation) -> None:
    if not now.deposit.is_open:
        raise RefusedError("no batch is open")


def require_steady_deposit(now: Situation) -> None:
    if now.moving and now.ledger.cards_in_use:
        raise RefusedError("stop the feed first: a header card may begin another deposit at any moment")


def require_no_recount(now: Situation) -> None:
    if now.deposit.recount:
        raise RefusedError("finish the recount first")
    if now.deposit.in_recount:
        raise RefusedError(f"a recount of {' and '.join(now.deposit.in_doubt)} is due; make it first")


def opening(now: Situation) -> list[Record]:
    return [] if now.deposit.is_open else [BatchOpened(batch=now.ledger.next_batch)]


def amount_of(text: str, currency: str) -> Decimal:
    try:
        return parse_amount(text, currency)
    except ValueError as error:
        raise RefusedError(str(error)) from None


def currency_among(denominations: Sequence[Denomination], given: str | None) -> str:
    known = sorted({denomination.currency for denomination in denominations})
    if given in known:
        return given
    if not given and len(known) == 1:
        return known[0]
    raise RefusedError(f"name a currency of the pack: {', '.join(known)}")


def any_currency(now: Situation, given: str | None) -> str:
    """By default the one being counted."""
    if given and in_use(given):
        return given
    setup = now.ledger.setup
    return currency_among(now.denominations, given or setup.currency or (setup.value and setup.value.currency))
