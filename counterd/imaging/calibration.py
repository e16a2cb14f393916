"""Dark and white references: storing them, and what they say about the sensor."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.imaging.lines import CHANNEL_NAMES, CHANNELS, Calibration, StreamInfo
from counterd.imaging.shading import dead_pixels

FILE_NAME = "calibration.json"
DIRTY_BELOW = 0.85  # of the response around it
FADED_BELOW = 0.85  # of the response at the last calibration
WEAKEST_RESPONSE = 60  # grey levels
MOST_DEAD = 0.02


class StoredCalibration(BaseModel, frozen=True, allow_inf_nan=False):
    version: Literal[1] = 1
    sensor: str | None
    dark: list[list[float]]  # [light][pixel]
    white: list[list[float]]

    @model_validator(mode="after")
    def _same_shape(self) -> Self:
        if len(self.dark) not in (1, 3) or len(self.white) != len(self.dark):
            raise ValueError("it must have one light or three")
        if len({len(line) for line in self.dark + self.white}) > 1:
            raise ValueError("its lines differ in length")
        return self

    @classmethod
    def of(cls, calibration: Calibration, stream: StreamInfo) -> "StoredCalibration":
        dark, white = (levels.astype(float).round(2).tolist() for levels in (calibration.dark, calibration.white))
        return cls(sensor=stream.sensor, dark=dark, white=white)

    def fits(self, stream: StreamInfo) -> bool:
        return (self.sensor, len(self.dark), len(self.dark[0])) == (stream.sensor, stream.channels, stream.width)

    def levels(self) -> Calibration:
        return Calibration(np.array(self.dark, np.float32), np.array(self.white, np.float32))

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()


def read_calibration(state: Path) -> StoredCalibration | None:
    path = state / FILE_NAME
    try:
        return StoredCalibration.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError as error:
        raise InputError(f"{path}: damaged ({first_problem(error)}); delete it and calibrate again") from None


@dataclass(frozen=True)
class Finding:
    text: str
    disqualifies: bool


def inspect(calibration: Calibration, previous: Calibration | None) -> list[Finding]:
    findings = []
    for light, (dark, white) in enumerate(zip(calibration.dark, calibration.white, strict=True)):
        name, response = CHANNEL_NAMES[CHANNELS[light]], white - dark
        typical, dead = float(np.median(response)), dead_pixels(calibration)[light]
        if typical < WEAKEST_RESPONSE:
            findings.append(Finding(f"{name}: only {typical:.0f} grey levels; is the lamp lit and the card in?", True))
            continue
        if (white > 254).mean() > MOST_DEAD:
            findings.append(Finding(f"{name}: the white reference is saturated; dim the lamp", True))
        if dead.any():
            findings.append(Finding(f"{name}: dead pixels at {_places(dead)}", dead.mean() > MOST_DEAD))
        # Dirt shades several neighbours at once, while a pixel's own gain differs one by one.
        levels = np.where(dead, typical, response).clip(0, 255).astype(np.uint8)[None]
        dirty = cv2.medianBlur(levels, 5)[0] < DIRTY_BELOW * cv2.medianBlur(levels, len(response) // 16 * 2 + 1)[0]
        if dirty.any():
            findings.append(Finding(f"{name}: dirt at pixels {_places(dirty)}; clean the glass and the card", True))
        before = float(np.median((previous.white - previous.dark)[light])) if previous else typical
        if typical < FADED_BELOW * before:
            findings.append(Finding(f"{name}: fading, at {typical / before:.0%} of the last calibration", False))
    return findings


def _places(marked: Array) -> str:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    runs = [f"{first}" if end == first + 1 else f"{first}-{end - 1}" for first, end in edges]
    return ", ".join(runs[:12]) + ", ..." * (len(runs) > 12)
