"""The paper path's measurements. Distances run from the line sensor."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, Strict, model_validator

from counterd.imaging.geometry import WIDEST_WINDOW_MM, LeadingEdge
from counterd.ledger.denomination import Denomination
from counterd.settings import Settings
from counterd.verdict.reasons import TO_REVIEW, Reason

# What the largest note takes up along the path when it is skewed, and what a chain of notes does.
LONGEST_ALONG_MM = {"long": 105, "short": 185}
LONGEST_CHAIN_MM = {"long": 260, "short": 400}
DOWNSTREAM_MM = 120  # further sensors may lie 100 mm behind the first, and lines come in blocks
Capability = Literal["pause", "veto"]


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
    vetoes: bool = False  # the machine relies on detectors of the board's own

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if len(self.by_name) < len(self.pockets):
            raise ValueError("two pockets have the same name")
        if sum(pocket.gate_mm is None for pocket in self.pockets) != 1:
            raise ValueError("exactly one pocket must have no gate_mm: the one at the path's end")
        if not self.stackers:
            raise ValueError("there must be a stacker")
        if not self.rejects and not self.single_pocket:
            raise ValueError("with several pockets, one must be a reject pocket")
        for reason, name in self.routes.items():
            if reason in (Reason.CARD, Reason.UNREADABLE_CARD, Reason.UNCLAIMED):
                raise ValueError(f"routes.{reason} cannot be set: header cards go where the ordinary rejects go")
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
        if not any(pocket.takes for pocket in self.pockets):
            return self.stackers
        for wanted in (str(denomination), denomination.currency) if denomination else ():
            if named := [pocket.name for pocket in self.pockets if wanted in pocket.takes]:
                return named
        return [name for name in self.stackers if not self.by_name[name].takes]

    def pocket_for(self, reason: Reason, *, with_cards: bool = False) -> str:
        """What must not be given back goes where suspects go, unless it has a route of its own.

        Header cards land in one pocket only, so while they are in use all other rejects go there too.
        """
        kept = reason in (*TO_REVIEW, Reason.UNAUTHENTICATED)
        if with_cards and not kept:
            return self.fallback
        if kept and reason not in self.routes:
            return self.routes.get(Reason.SUSPECT) or ("suspects" if "suspects" in self.rejects else self.fallback)
        return self.routes.get(reason, self.fallback)

    @cached_property
    def unfit_stackers(self) -> list[str]:
        """In fitness mode: those that take unfit, else the last of several that name nothing."""
        plain = [name for name in self.stackers if not self.by_name[name].takes]
        return [name for name in self.stackers if "unfit" in self.by_name[name].takes] or plain[1:][-1:]

    def with_unfit_stacker(self, capacity: int | None = None) -> "Transport":
        """For a simulated machine: behind the other pockets, unless there is one already, or no gate at all."""
        if self.unfit_stackers or self.single_pocket:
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

    @cached_property
    def fallback(self) -> str:
        """Where a rejected note goes that has no route of its own."""
        if not (self.rests_on_stacker and self.rejects):
            return self.resting
        for_suspects = ("suspects", self.routes.get(Reason.SUSPECT))
        return ([name for name in self.rejects if name not in for_suspects] or self.rejects)[-1]

    @property
    def rests_on_stacker(self) -> bool:
        return self.resting in self.stackers

    @property
    def single_pocket(self) -> bool:
        """No gate: the belt stops with a doubtful note on top."""
        return len(self.pockets) == 1

    @property
    def needs(self) -> dict[Capability, str]:
        """What the board must be capable of, and for what."""
        needs: dict[Capability, str] = {"pause": "a single pocket"} if self.single_pocket else {}
        if self.vetoes:
            needs["veto"] = "transport.vetoes"
        return needs

    @property
    def longest_note_mm(self) -> float:
        return LONGEST_ALONG_MM[self.leading_edge]

    @property
    def longest_scan_mm(self) -> float:
        """How far a leading edge can travel before its verdict, if there is to be one."""
        return LONGEST_CHAIN_MM[self.leading_edge] + self.waited_mm + DOWNSTREAM_MM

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
        """From the widest note's last line to its deadline at the first gate, or at a single pocket's sensor."""
        gates = [pocket.gate_mm for pocket in self.pockets if pocket.gate_mm]
        first_gate = min(gates, default=self.pockets[0].sensor_mm)
        scanned_mm = self.longest_note_mm + self.waited_mm
        return (self.deadline_mm(first_gate) - scanned_mm) / self.mm_per_second * 1000
