"""Dark and white references: storing them, and what they say about the sensor."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.imaging.channels import PAPER_LIGHTS, PARTS, TRACKS, kind_of, title_of
from counterd.imaging.empty_path import strip_pixels
from counterd.imaging.lines import Calibration, StreamInfo
from counterd.imaging.shading import dead_pixels

FILE_NAME = "calibration.json"
DIRTY_BELOW = 0.85  # of the response around it
FADED_BELOW = 0.85  # of the response at the last calibration
WEAKEST_RESPONSE = 60  # grey levels
MOST_DEAD = 0.02
TRACK_SPAN = 200  # levels above the empty path that make a track's full scale


class StoredCalibration(BaseModel, frozen=True, allow_inf_nan=False):
    version: Literal[2] = 2
    sensor: str | None
    channels: list[str]
    dark: list[list[float]]  # [channel][pixel]
    white: list[list[float]]

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, stored: Any) -> Any:
        if isinstance(stored, dict) and stored.get("version") == 1 and isinstance(stored.get("dark"), list):
            return stored | {"version": 2, "channels": list(PAPER_LIGHTS[: len(stored["dark"])])}
        return stored

    @model_validator(mode="after")
    def _same_shape(self) -> Self:
        if not self.channels or not set(self.channels) <= set(PARTS) or len(self.dark) != len(self.channels):
            raise ValueError("it must have a dark line for each of its channels")
        if list(map(len, self.dark)) != list(map(len, self.white)):
            raise ValueError("its lines differ in length")
        return self

    @classmethod
    def of(cls, calibration: Calibration, stream: StreamInfo) -> "StoredCalibration":
        dark, white = (
            [line.astype(float).round(2).tolist() for line in levels]
            for levels in (calibration.dark, calibration.white)
        )
        return cls(sensor=stream.sensor, channels=list(stream.names), dark=dark, white=white)

    def fits(self, stream: StreamInfo) -> bool:
        widths = [bank.pixels for bank in stream.banks for _ in bank.kinds]
        return (self.sensor, tuple(self.channels), list(map(len, self.dark))) == (stream.sensor, stream.names, widths)

    def levels(self) -> Calibration:
        return Calibration(*([np.array(line, np.float32) for line in levels] for levels in (self.dark, self.white)))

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


def from_references(stream: StreamInfo, unlit: list[Array], empty: list[Array], card: list[Array]) -> Calibration:
    """Of a mean line of each channel: with the lamps off, of the empty path, and of the white card."""
    dark, white = [], []
    for name, unlit_line, empty_line, card_line in zip(stream.names, unlit, empty, card, strict=True):
        if kind_of(name) in TRACKS:  # no card has a known thickness or magnetism
            dark.append(empty_line)
            white.append(empty_line + TRACK_SPAN)
        else:
            dark.append(unlit_line)
            white.append(empty_line if kind_of(name) == "irt" else card_line)
    return Calibration(dark, white)


def inspect(stream: StreamInfo, calibration: Calibration, previous: Calibration | None) -> list[Finding]:
    findings = []
    channels = [(name, bank) for bank in stream.banks for name in bank.names]
    for number, (name, bank) in enumerate(channels):
        if kind_of(name) not in TRACKS:
            before = float(np.median(previous.white[number] - previous.dark[number])) if previous else 0
            zone = strip_pixels(bank.pixels, bank.pixel_mm)
            found = _inspect_light(calibration.dark[number], calibration.white[number], before, zone)
            findings += [Finding(f"{title_of(name)}: {text}", disqualifies) for text, disqualifies in found]
    return findings


def _inspect_light(dark: Array, white: Array, before: float, zone: int) -> list[tuple[str, bool]]:
    response = white - dark
    typical, dead = float(np.median(response)), dead_pixels(dark, white)
    if typical < WEAKEST_RESPONSE:
        return [(f"only {typical:.0f} grey levels; is the lamp lit and the card in?", True)]
    # A reference strip at an end may be brighter than the card, and stands in the way of the transmission lamp.
    odd, inside = dead | (white > 254), np.ones(len(dead), bool)
    inside[: min(int(odd.argmin()), zone)] = False
    inside[len(odd) - min(int(odd[::-1].argmin()), zone) :] = False
    findings = []
    if (white > 254)[inside].mean() > MOST_DEAD:
        findings.append(("the white reference is saturated; dim the lamp", True))
    if (dead & inside).any():
        findings.append((f"dead pixels at {_places(dead & inside)}", bool(dead[inside].mean() > MOST_DEAD)))
    # Dirt shades several neighbours at once, while a pixel's own gain differs one by one.
    levels = np.where(dead | ~inside, typical, response).clip(0, 255).astype(np.uint8)[None]
    dirty = cv2.medianBlur(levels, 5)[0] < DIRTY_BELOW * cv2.medianBlur(levels, len(response) // 16 * 2 + 1)[0]
    if dirty.any():
        findings.append((f"dirt at pixels {_places(dirty)}; clean the glass and the card", True))
    if typical < FADED_BELOW * before:
        findings.append((f"fading, at {typical / before:.0%} of the last calibration", False))
    return findings


def _places(marked: Array) -> str:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    runs = [f"{first}" if end == first + 1 else f"{first}-{end - 1}" for first, end in edges]
    return ", ".join(runs[:12]) + ", ..." * (len(runs) > 12)
