"""Where a design's serial numbers lie, and their format."""

import re
import string
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, Strict, field_validator, model_validator

from counterd.settings import Settings, parse_settings, read_file

UNSURE = "?"
SHORTEST, LONGEST = 4, 14
CHARACTERS = string.digits + string.ascii_uppercase + "*"
KINDS = {"9": string.digits, "A": string.ascii_uppercase, "X": string.digits + string.ascii_uppercase}
Percent = Annotated[float, Field(ge=0, le=100)]


@cache
def positions(form: str) -> tuple[str, ...]:
    """The characters that each position of a format allows."""
    parts = re.findall(r"[9AX]|\[[-0-9A-Z*]+\]|.", form.replace(" ", ""), re.DOTALL)
    allowed = tuple(KINDS.get(part) or _listed(part) for part in parts)
    if not SHORTEST <= len(allowed) <= LONGEST:
        raise ValueError(f"a serial has {SHORTEST} to {LONGEST} characters")
    return allowed


def _listed(part: str) -> str:
    spans = re.findall(r"([0-9A-Z*])(?:-([0-9A-Z]))?", part[1:-1])
    if not (listed := "".join(char for char in CHARACTERS if any(a <= char <= (b or a) for a, b in spans))):
        raise ValueError(f"{part!r} is not A (a letter), 9 (a digit), X (either) or a set such as [A-L*]")
    return listed


def tidy(serial: str) -> str:
    """As typed by a person: in any letter case, in groups, with a star drawn as one."""
    return re.sub(r"[\s\-\u2010-\u2015\u200b]", "", serial).upper().replace("★", "*").replace("☆", "*")


class Place(Settings):
    """One copy of the serial, in percent of the upright note: its two ends, and the height of its middle."""

    left: Percent
    right: Percent
    down: Percent

    @model_validator(mode="after")
    def _wide_enough(self) -> Self:
        if not 5 <= self.right - self.left <= 60:
            raise ValueError("right must be 5 to 60 more than left; both are percent of the note's length")
        return self


class Layout(Settings):
    currency: str = Field(pattern="^[A-Z]{3}$")
    values: list[Annotated[Decimal, Strict(False)]] = Field([])  # all of them, if none is named
    series: str | None = None
    face: Literal["front", "back"] = "front"
    format: str = Field(max_length=400)
    check: Literal["euro"] | None = None
    places: list[Place] = Field(min_length=1, max_length=3)

    @field_validator("format")
    @classmethod
    def _well_formed(cls, form: str) -> str:
        positions(form)
        return form

    @model_validator(mode="after")
    def _check_fits(self) -> Self:
        if self.check and len(positions(self.format)) != 12:
            raise ValueError("the euro's check needs a format of 12 characters")
        return self

    def covers(self, currency: str, value: Decimal, series: str) -> bool:
        named_series = self.series is None or self.series.lower() == series
        return currency == self.currency and (not self.values or value in self.values) and named_series


def layout_for(layouts: Iterable[Layout], design: tuple[str, Decimal, str], face: str) -> Layout | None:
    return next((layout for layout in layouts if layout.face == face and layout.covers(*design)), None)


class _File(Settings):
    serials: list[Layout] = Field(max_length=800)


def read_layouts(path: Path) -> list[Layout]:
    return parse_settings(read_file(path), _File, str(path)).serials
