"""What a pack says about itself."""

from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from counterd.imaging.channels import PAPER_LIGHTS, PARTS, sources, visible_name
from counterd.ledger.denomination import Denomination
from counterd.money import amount_text
from counterd.verdict.serials.layout import Layout, layout_for

FORMAT_VERSIONS = (1, 2, 3, 4)  # docs/teaching.md says what each adds
DIRECTIONS = "ABCD"  # front upright, front turned, back upright, back turned
Face = Literal["front", "back"]
FACES: tuple[Face, Face] = ("front", "back")
DesignKey = tuple[str, Decimal, str]  # currency, value and series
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
    split_by_window: bool = False  # clear polymer from edge to edge, so that a sensor finds two pieces

    @property
    def key(self) -> DesignKey:
        return self.currency, self.value, self.series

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


class Added(_Part):
    """How many of a pack's last designs and looks came after its network was trained."""

    designs: int = Field(0, ge=0)
    looks: int = Field(0, ge=0)


class PrintLimits(_Part):
    likeness: Positive
    shortfall: Positive
    rivalry: Positive


class Alterations(_Part):
    """Limits on the comparer's log odds."""

    altered: float
    other_value: float


class FinePrint(_Part):
    references: list[Annotated[int, Field(ge=0, lt=800)] | None]  # for each look; None where too few notes were sharp
    limit: float = Field(gt=0, lt=1)  # against a usual genuine note
    passed: dict[str, tuple[int, int]] = {}  # of how many, in cross-validation

    @property
    def count(self) -> int:
        return 1 + max((number for number in self.references if number is not None), default=-1)


class Infrared(_Part):
    sides: list[Side]
    limits: dict[str, Positive]
    paper_transmission: float = Field(gt=0, lt=1)
    counterfeit_above: float = Field(gt=0, le=1)
    new_paper: list[float] = []  # for each side, the density of the cleanest notes against the mean note's


class LearntFeature(_Part):
    sides: list[Side]
    limit: Positive  # in spreads


class Provenance(_Part):
    sensor: str | None
    accepted_sensors: list[str] = []  # later models on which it has been tried
    dpi: int | None
    simulated: bool
    pictures: int
    note: str = ""

    def knows(self, sensor: str | None) -> bool:
        return sensor == self.sensor or sensor in self.accepted_sensors


class Manifest(_Part):
    version: Literal[4] = 4
    name: str = Field(max_length=100)
    designs: list[Design] = Field(min_length=1, max_length=200)
    looks: list[Side] = Field(min_length=1, max_length=800)  # one for each template; a side may have several
    added: Added = Added()
    wandering: list[list[Annotated[int, Field(ge=0, le=26)]]] = []  # for each look, the columns of a windowed thread
    print_limits: PrintLimits
    alterations: Alterations | None = None  # without them, the rivalry limit finds composed notes
    fine_print: FinePrint | None = None
    allows_holes: bool = True  # in the print check
    knows_windows: bool = True  # in the infrared check; or else it was taught to take them for holes
    taught_channels: list[str] = ["vis"]
    infrared: Infrared | None
    features: dict[str, LearntFeature] = {}
    paper_thickness: Positive | None = None  # of its thickest design, in levels
    provenance: Provenance
    serials: list[Layout] = []
    scores: dict[str, Any] = {}

    @property
    def network_inputs(self) -> int:
        return len(PAPER_LIGHTS) if self.infrared else 1

    @property
    def named_designs(self) -> int:
        """How many its network knows."""
        return len(self.designs) - self.added.designs

    @property
    def denominations(self) -> list[Denomination]:
        return list(dict.fromkeys(design.denomination for design in self.designs))

    def layout_of(self, design: Design, face: Face) -> Layout | None:
        return layout_for(self.serials, design.key, face)

    @model_validator(mode="before")
    @classmethod
    def _from_earlier_versions(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("version") not in (1, 2, 3):
            return stored
        if stored["version"] == 3:
            return stored | {"version": 4}
        channels = list(PAPER_LIGHTS) if stored.get("infrared") else ["vis"]
        habits = {"allows_holes": stored["version"] > 1, "knows_windows": False}
        return stored | {"version": 4, "taught_channels": channels} | habits

    @model_validator(mode="after")
    def _sides_exist(self) -> Self:
        sides = self.looks + (self.infrared.sides if self.infrared else [])
        if any(side.design >= len(self.designs) for side in sides):
            raise ValueError("a template belongs to no design")
        if self.added.designs >= len(self.designs) or self.added.looks >= len(self.looks):
            raise ValueError("more was added than it holds")
        if self.infrared and not set(self.looks) <= set(self.infrared.sides):
            raise ValueError("a face has no infrared reference")
        if self.infrared and len(self.infrared.new_paper) not in (0, len(self.infrared.sides)):
            raise ValueError("new_paper does not fit the sides")
        if len(self.wandering) not in (0, len(self.looks)):
            raise ValueError("wandering does not fit the templates")
        if self.fine_print and len(self.fine_print.references) != len(self.looks):
            raise ValueError("fine_print does not fit the templates")
        if not all(set(self.looks) <= set(feature.sides) for feature in self.features.values()):
            raise ValueError("a face lacks the reference of a feature")
        if not set(self.taught_channels) <= set(PARTS) or not visible_name(self.taught_channels):
            raise ValueError("taught_channels must be known channels, with a visible one")
        if self.infrared and not {"irr", "irt"} <= sources(self.taught_channels, "upper").keys():
            raise ValueError("taught_channels lacks infrared")
        return self
