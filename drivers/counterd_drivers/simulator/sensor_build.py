"""How a simulated machine's sensors are built. These are settings under `simulation`."""

from typing import Self

from pydantic import Field, ValidationError, model_validator

from counterd.errors import first_problem
from counterd.imaging.channels import Kind, PathFace, visible_name
from counterd.imaging.lines import MM_PER_INCH, Bank, StreamInfo
from counterd.settings import Settings

MODEL = "counterd-simulator"
TICKS_PER_MM = 100


class BankBuild(Settings):
    kinds: list[Kind] = Field(min_length=1)
    face: PathFace = "upper"
    dpi_across: float | None = Field(None, gt=0)  # by default the simulation's dpi
    dpi_along: float | None = Field(None, gt=0)
    tracks: int | None = Field(None, ge=1, le=64)  # in place of dpi_across
    place_mm: float = 0


class SensorBuild(Settings):
    dpi: int = Field(100, ge=50, le=400)
    model: str = Field(MODEL, pattern="^[ -~]{1,32}$")
    banks: list[BankBuild] = Field([BankBuild(kinds=["vis", "irr", "irt"])], min_length=1, max_length=16)
    width_mm: float = Field(201.2, ge=85, le=250)
    backing: float = Field(0.03, ge=0.03, le=1)  # its reflectance
    reference_strip_mm: float = Field(0, ge=0, le=12)
    reversed_pixels: bool = False

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        try:
            first = self.stream().banks[0]
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        if not visible_name(first.names) or first.place_mm:
            raise ValueError("the first bank must see the upper face in vis or green, and have place_mm 0")
        return self

    def stream(self) -> StreamInfo:
        return StreamInfo(
            sensor=self.model, banks=tuple(map(self._bank, self.banks)), ticks_per_mm=TICKS_PER_MM, simulated=True
        )

    def _bank(self, build: BankBuild) -> Bank:
        inches = self.width_mm / MM_PER_INCH
        dpi_across = round(build.tracks / inches, 3) if build.tracks else build.dpi_across or self.dpi
        return Bank(
            kinds=tuple(build.kinds),
            face=build.face,
            pixels=build.tracks or int(inches * dpi_across),
            dpi_across=dpi_across,
            dpi_along=build.dpi_along or self.dpi,
            place_mm=build.place_mm,
            reversed_pixels=self.reversed_pixels,
        )
