"""What a line sensor delivers."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from counterd.arrays import Array
from counterd.imaging.channels import PAPER_LIGHTS, TRACKS, Kind, PathFace, channel_name, title_of, visible_name

MM_PER_INCH = 25.4
LEAST_DPI, LEAST_VISIBLE_DPI, MOST_DPI = 25, 50, 400
LEAST_PIXELS, MOST_PIXELS = 64, 4096


class Bank(BaseModel):
    """Channels that take turns on one row of pixels, and so share its place and resolution."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kinds: tuple[Kind, ...] = Field(min_length=1)  # in their turns
    face: PathFace = "upper"
    pixels: int = Field(ge=1, le=MOST_PIXELS)  # or tracks
    dpi_across: float = Field(ge=0.1, le=MOST_DPI)
    dpi_along: float = Field(ge=5, le=MOST_DPI)
    place_mm: float = Field(0, ge=0, le=1000)  # along the path, from where the pockets are measured
    offset_mm: float = Field(0, ge=-100, le=100)  # of its middle, to the right of the path's as seen from above
    reversed_pixels: bool = False

    @model_validator(mode="after")
    def _makes_a_picture(self) -> Self:
        if self.tracks_only:
            return self
        least_dpi = LEAST_VISIBLE_DPI if visible_name(self.kinds) else LEAST_DPI
        if self.pixels < LEAST_PIXELS or min(self.dpi_across, self.dpi_along) < least_dpi:
            raise ValueError(f"{title_of(self.names[0])} needs {LEAST_PIXELS} pixels, and {least_dpi} dpi each way")
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(channel_name(kind, self.face) for kind in self.kinds)

    @cached_property
    def tracks_only(self) -> bool:
        return set(self.kinds) <= set(TRACKS)

    @property
    def pixel_mm(self) -> float:
        return MM_PER_INCH / self.dpi_across

    @property
    def line_mm(self) -> float:
        return MM_PER_INCH / self.dpi_along

    @property
    def width_mm(self) -> float:
        return self.pixels * self.pixel_mm

    @property
    def runs_leftwards(self) -> bool:
        """Whether its pixels, seen from above, go from right to left."""
        return self.reversed_pixels != (self.face == "lower")

    def changed(self, **changes: Any) -> "Bank":
        return Bank.model_validate(self.model_dump() | changes)


class StreamInfo(BaseModel):
    """A sensor with one bank may give `channels` (1 or 3), `dpi` and `width` in place of `banks`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sensor: str | None = Field(max_length=128)  # the model; None for files that do not say
    banks: tuple[Bank, ...] = Field(min_length=1)
    ticks_per_mm: float = Field(ge=4, le=10_000)
    simulated: bool
    to_scale: bool = True  # False when pictures of unknown size are fed

    @model_validator(mode="before")
    @classmethod
    def _from_the_short_form(cls, given: Any) -> Any:
        if isinstance(given, dict) and "banks" not in given:
            given = dict(given)
            given["banks"] = (plain_bank(given.pop("channels", 0), given.pop("dpi", 0), given.pop("width", 0)),)
        return given

    @model_validator(mode="after")
    def _each_channel_once(self) -> Self:
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise ValueError(f"it has two channels for {title_of(twice[0])}")
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for bank in self.banks for name in bank.names)

    @cached_property
    def main(self) -> int:
        """The bank that finds the paper: the one that sees the upper face in visible light."""
        visible = visible_name(self.names)
        return next((number for number, bank in enumerate(self.banks) if visible in bank.names), 0)

    @property
    def dpi(self) -> int:
        return round(self.banks[self.main].dpi_across)

    def changed(self, **changes: Any) -> "StreamInfo":
        return StreamInfo.model_validate({name: getattr(self, name) for name in StreamInfo.model_fields} | changes)


def plain_bank(lights: int, dpi: int, pixels: int) -> Bank:
    if lights not in (1, len(PAPER_LIGHTS)):
        raise ValueError(f"lights is {lights}, and must be 1 or 3; declare any others as named channels")
    if not LEAST_VISIBLE_DPI <= dpi <= MOST_DPI:
        raise ValueError(f"dpi is {dpi}, and must be {LEAST_VISIBLE_DPI} to {MOST_DPI}")
    if not LEAST_PIXELS <= pixels <= MOST_PIXELS:
        raise ValueError(f"pixels in a line is {pixels}, and must be {LEAST_PIXELS} to {MOST_PIXELS}")
    return Bank(kinds=PAPER_LIGHTS[:lights], pixels=pixels, dpi_across=dpi, dpi_along=dpi)


@dataclass(frozen=True, slots=True)
class LineBlock:
    pixels: Array  # uint8 [row, channel, pixel], in the order in which the channels took turns
    ticks: Array  # int64 [row, channel]
    arrived_ns: int = field(default_factory=time.perf_counter_ns)
    bank: int = 0


@dataclass(frozen=True)
class Calibration:
    """A line of float32 levels for each channel, in the stream's order."""

    dark: Sequence[Array] | Array
    white: Sequence[Array] | Array

    def by_bank(self, stream: StreamInfo) -> list["Calibration"]:
        parts, first = [], 0
        for bank in stream.banks:
            own = slice(first, first + len(bank.kinds))
            parts.append(Calibration(self.dark[own], self.white[own]))
            first = own.stop
        return parts
