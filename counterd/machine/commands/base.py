"""What every command has in common."""

from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from counterd.errors import first_problem
from counterd.machine.controller import Controller, RefusedError
from counterd.money import amount_text

if TYPE_CHECKING:
    from counterd.machine.desk import Desk

Role = Literal["operator", "supervisor", "auditor"]
Reply = dict[str, Any]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^\P{Cc}*$")]
Comment = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^\P{Cc}*$")]
Currency = Annotated[str, StringConstraints(to_upper=True, pattern="^[A-Za-z]{3}$")]
# Two places at most, so that "1.000" is refused and not taken for one.
Amount = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[0-9]{1,15}(\.[0-9]{1,2})?$")]
SignedAmount = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[-+]?[0-9]{1,15}(\.[0-9]{1,2})?$")]
LESSON_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"
AT_THE_MACHINE: tuple[Role, ...] = ("operator", "supervisor")
SUPERVISOR: tuple[Role, ...] = ("supervisor",)
COMMANDS: dict[str, type["Command"]] = {}


def parse(name: str, arguments: dict[str, Any]) -> "Command":
    if name not in COMMANDS:
        raise RefusedError(f"unknown command {name!r}; the commands are {', '.join(COMMANDS)}")
    try:
        return COMMANDS[name].model_validate(arguments)
    except ValidationError as error:
        raise RefusedError(first_problem(error)) from None


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    roles: ClassVar[tuple[Role, ...]] = AT_THE_MACHINE
    writes: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        COMMANDS[cls.__name__.lower()] = cls

    async def prepare(self, desk: "Desk") -> None:
        """Slow work, done before `apply`, which must not wait."""

    def apply(self, desk: "Desk", controller: Controller) -> Reply | None:
        """None answers with the machine's status."""


def currency_in_pack(desk: "Desk", given: str | None) -> str:
    known = sorted({design.currency for design in desk.daemon.inspector.manifest.designs})
    chosen = given or desk.daemon.controller.books.setup.currency or (known[0] if len(known) == 1 else None)
    if chosen is None or chosen not in known:
        raise RefusedError(f"name a currency of the pack: {', '.join(known)}")
    return chosen


def money_in_pack(desk: "Desk", value: str, currency: str | None) -> str:
    money = f"{amount_text(Decimal(value))} {currency_in_pack(desk, currency)}"
    if money not in {design.money for design in desk.daemon.inspector.manifest.designs}:
        raise RefusedError(f"the pack knows no note of {money}")
    return money


def change_setup(controller: Controller, **changes: Any) -> None:
    if changes := {key: value for key, value in changes.items() if getattr(controller.books.setup, key) != value}:
        controller.write("setting", changes=changes)
