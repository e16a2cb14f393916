"""What a pack says about itself."""

from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from counterd.ledger.denomination import Denomination
from counterd.money import amount_text
from counterd.verdict.serials.layout import Layout, layout_for

FORMAT_VERSIONS = (1, 2)  # 2 adds serials and new_paper
DIRECTIONS = "ABCD"  # front upright, front turned, back upright, back turned
Face = Literal["front", "back"]
FACES: tuple[Face, Face] = ("front", "back")
Positive = Annotated[float, Field(gt=0)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@lru_cache(1024)  # each note asks for several
def _money(value: Decimal, currency: str) -> str:
    return f"{amount_text(value)} {currency}"


class Design(_Part):
    currency: str = Field(pattern="^[A-Z]{3}$")
    value: Decimal = Field(gt=0, max_digits=18, decimal_places=3)
    series: str = Field("", max_length=60)
    size_mm: tuple[Positive, Positive] | None = None
    counterfeits: int = 0  # how many the counterfeit head learnt from; with none it has no say

    @property
    def money(self) -> str:
        return _money(self.value, self.currency)

    @property
    def denomination(self) -> Denomination:
        return Denomination(self.currency, self.value)

    @property
    def name(self) -> str:
        return f"{self.money} {self.series}".strip()


class Side(_Part):
    """One face of one design, by its index."""

    design: int = Field(ge=0)
    face: Face


class PrintLimits(_Part):
    likeness: Positive
    shortfall: Positive
    rivalry: Positive


class Infrared(_Part):
    sides: list[Side]
    limits: dict[str, Positive]
    paper_transmission: float = Field(gt=0, lt=1)
    counterfeit_above: float = Field(gt=0, le=1)
    new_paper: list[float] = []  # for each side, the density of the cleanest notes against the mean note's


class Provenance(_Part):
    sensor: str | None
    dpi: int | None
    simulated: bool
    pictures: int
    note: str = ""


class Manifest(_Part):
    version: Literal[1, 2] = 2
    name: str = Field(max_length=100)
    designs: list[Design] = Field(min_length=1, max_length=200)
    looks: list[Side] = Field(min_length=1, max_length=800)  # one for each template; a side may have several
    print_limits: PrintLimits
    infrared: Infrared | None
    provenance: Provenance
    serials: list[Layout] = []
    scores: dict[str, Any] = {}

    @property
    def channels(self) -> int:
        return 3 if self.infrared else 1

    @property
    def denominations(self) -> list[Denomination]:
        return list(dict.fromkeys(design.denomination for design in self.designs))

    def layout_of(self, design: Design, face: Face) -> Layout | None:
        return layout_for(self.serials, (design.currency, design.value, design.series), face)

    @model_validator(mode="after")
    def _sides_exist(self) -> Self:
        sides = self.looks + (self.infrared.sides if self.infrared else [])
        if any(side.design >= len(self.designs) for side in sides):
            raise ValueError("a template belongs to no design")
        if self.infrared and not set(self.looks) <= set(self.infrared.sides):
            raise ValueError("a face has no infrared reference")
        if self.infrared and len(self.infrared.new_paper) not in (0, len(self.infrared.sides)):
            raise ValueError("new_paper does not fit the sides")
        return self
