"""The paper path's measurements. Distances run from the line sensor."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, Strict, model_validator

from counterd.imaging.geometry import WIDEST_WINDOW_MM, LeadingEdge
from counterd.ledger.denomination import Denomination
from counterd.settings import Settings
from counterd.verdict.reasons import TO_REVIEW, Reason

# What a note of 160 x 82 mm, skewed by 8 degrees, takes up along the path.
LONGEST_ALONG_MM = {"long": 105, "short": 170}


class Pocket(Settings):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,23}$")
    kind: Literal["stacker", "reject"]
    gate_mm: float | None = Field(None, gt=0, le=5000)  # none for the pocket at the path's end
    sensor_mm: float = Field(gt=0, le=5000)
    capacity: int | None = Field(None, ge=1)
    takes: list[Annotated[str, Field(pattern=r"^(([0-9.]+ )?[A-Z]{3}|unfit)$")]] = Field([])  # "20 EUR", "EUR", "unfit"

    @model_validator(mode="after")
    def _sensor_follows_gate(self) -> Self:
        if self.gate_mm is not None and self.sensor_mm <= self.gate_mm:
            raise ValueError("sensor_mm must be greater than gate_mm")
        if self.takes and self.kind != "stacker":
            raise ValueError("only a stacker takes values; send rejects to a pocket with routes")
        return self


class Transport(Settings):
    notes_per_minute: float = Field(1000, ge=1, le=100_000)
    leading_edge: LeadingEdge = "long"
    pitch_mm: float = Field(120, ge=80, le=1000)
    min_gap_mm: float = Field(10, ge=4, le=100)
    lead_time_ms: float = Field(2, ge=0, le=1000)
    pockets: list[Pocket] = Field(
        [
            Pocket(name="stacker", kind="stacker", gate_mm=200, sensor_mm=260),
            Pocket(name="reject", kind="reject", sensor_mm=320),
        ],
        max_length=32,
    )
    routes: dict[Annotated[Reason, Strict(False)], str] = Field({})
    stop_on_suspect: bool = False

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if len(self.by_name) < len(self.pockets):
            raise ValueError("two pockets have the same name")
        if [pocket.kind for pocket in self.pockets if pocket.gate_mm is None] != ["reject"]:
            raise ValueError("exactly one pocket must have no gate_mm, and it must be a reject pocket")
        if not self.stackers:
            raise ValueError("there must be a stacker")
        for reason, name in self.routes.items():
            if name not in self.by_name or self.by_name[name].kind != "reject":
                raise ValueError(f"routes.{reason} names {name!r}, which is not a reject pocket")
        return self

    @cached_property
    def by_name(self) -> dict[str, Pocket]:
        return {pocket.name: pocket for pocket in self.pockets}

    @cached_property
    def stackers(self) -> list[str]:
        return [pocket.name for pocket in self.pockets if pocket.kind == "stacker"]

    @cached_property
    def rejects(self) -> list[str]:
        return [pocket.name for pocket in self.pockets if pocket.kind == "reject"]

    def stackers_taking(self, denomination: Denomination | None) -> list[str]:
        """Those that name this value, else its currency, else nothing."""
        for wanted in (str(denomination), denomination.currency) if denomination else ():
            if named := [pocket.name for pocket in self.pockets if wanted in pocket.takes]:
                return named
        return [name for name in self.stackers if not self.by_name[name].takes]

    def pocket_for(self, reason: Reason) -> str:
        """What must not be given back goes where suspects go, unless it has a route of its own."""
        if reason not in self.routes and reason in (*TO_REVIEW, Reason.UNAUTHENTICATED):
            return self.routes.get(Reason.SUSPECT) or ("suspects" if "suspects" in self.rejects else self.resting)
        return self.routes.get(reason, self.resting)

    @cached_property
    def unfit_stackers(self) -> list[str]:
        """In fitness mode: those that take unfit, else the last of several that name nothing."""
        plain = [name for name in self.stackers if not self.by_name[name].takes]
        return [name for name in self.stackers if "unfit" in self.by_name[name].takes] or plain[1:][-1:]

    def with_unfit_stacker(self, capacity: int | None = None) -> "Transport":
        """For a simulated machine: behind the other pockets, unless there is one already."""
        if self.unfit_stackers:
            return self
        gate_mm = max(pocket.sensor_mm for pocket in self.pockets if pocket.gate_mm) + 60
        added = Pocket(
            name="unfit", kind="stacker", gate_mm=gate_mm, sensor_mm=gate_mm + 60, capacity=capacity, takes=["unfit"]
        )
        end = self.by_name[self.resting].model_copy(update={"sensor_mm": gate_mm + 120})
        pockets = [*(pocket for pocket in self.pockets if pocket.gate_mm), added, end]
        return Transport.model_validate(self.model_dump() | {"pockets": pockets})

    @cached_property
    def resting(self) -> str:
        """Where a note goes when no gate moves."""
        return next(pocket.name for pocket in self.pockets if pocket.gate_mm is None)

    @property
    def mm_per_second(self) -> float:
        return self.notes_per_minute * self.pitch_mm / 60

    @property
    def waited_mm(self) -> float:
        """Short edge first, paper that ends may only have come to a clear window, so the scanner waits this long."""
        return WIDEST_WINDOW_MM if self.leading_edge == "short" else 0

    @property
    def least_gap_mm(self) -> float:
        return max(self.min_gap_mm, self.waited_mm)

    @property
    def clearance_mm(self) -> float:
        """A gate opens this far before its note, and closes this far behind it."""
        return 0.4 * self.min_gap_mm

    def deadline_mm(self, gate_mm: float) -> float:
        """How far a note's leading edge may travel before its command must be on the way."""
        return gate_mm - self.clearance_mm - self.lead_time_ms / 1000 * self.mm_per_second

    @property
    def verdict_budget_ms(self) -> float:
        """From the widest note's last line to its deadline at the first gate."""
        first_gate = min(pocket.gate_mm for pocket in self.pockets if pocket.gate_mm)
        scanned_mm = LONGEST_ALONG_MM[self.leading_edge] + self.waited_mm
        return (self.deadline_mm(first_gate) - scanned_mm) / self.mm_per_second * 1000
