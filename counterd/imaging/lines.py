"""What a line sensor delivers."""

import time
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from counterd.arrays import Array

MM_PER_INCH = 25.4
CHANNELS = ("vis", "irr", "irt")
CHANNEL_NAMES = {"vis": "visible light", "irr": "infrared reflection", "irt": "infrared transmission"}
# Corrected levels of the bare paper path: a black backing, and the transmission lamp shining straight in.
BACKGROUND = (8, 8, 255)


class StreamInfo(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sensor: str | None = Field(max_length=100)  # the model; None for files that do not say
    channels: Literal[1, 3]  # visible alone, or all of CHANNELS
    dpi: int = Field(ge=50, le=400)
    width: int = Field(ge=64, le=4096)
    ticks_per_mm: float = Field(ge=4, le=10_000)
    simulated: bool
    to_scale: bool = True  # False when pictures of unknown size are fed

    @property
    def pixel_mm(self) -> float:
        return MM_PER_INCH / self.dpi


@dataclass(frozen=True, slots=True)
class LineBlock:
    pixels: Array  # uint8 [row, light, pixel], in the order in which the lights took turns
    ticks: Array  # int64 [row, light]
    arrived_ns: int = field(default_factory=time.perf_counter_ns)


@dataclass(frozen=True)
class Calibration:
    dark: Array  # float32 [light, pixel]
    white: Array
