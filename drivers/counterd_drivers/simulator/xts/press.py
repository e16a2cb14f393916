"""What each channel would see of one XTS note, genuine or forged, before any wear."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.channels import EMPTY_LEVELS, TRACKS
from counterd_drivers.simulator.xts.artwork import DENOMINATIONS, Plates, glowing_marks, glyph, plates, watermark

SERIAL_LETTERS = "ABCDEFGHJKLMNPRSTUVXYZ"
COLOUR_PHASES = {"red": 0.0, "blue": 0.27}  # in turns; the ink always absorbs green
PAPER_THICKNESS, POLYMER_THICKNESS = 80, 66  # levels


@dataclass(frozen=True)
class Printing:
    """The chances that all channels of one note share."""

    value: str
    kind: str  # genuine, or the forgery
    paper: str  # the value whose paper it is printed on
    other: str  # another of the same size, or this one
    serial: str
    shift_mm: Array  # down and across the front: the press never hits the paper in quite the same place
    density: float
    tones: dict[str, float]  # of the bare paper
    thread_mm: float | None
    fibres: Array
    luck: Array  # numbers from 0 to 1 that shape a forgery

    @classmethod
    def drawn(cls, value: str, kind: str, paper: str, other: str, rng: Generator) -> "Printing":
        design = DENOMINATIONS[paper]
        thread_mm = design.thread * design.size_mm[0] + rng.uniform(-1, 1)
        if kind == "misplaced_thread":
            thread_mm += rng.choice((-1, 1)) * rng.uniform(6, 25)
        spans = {"vis": (212, 228), "irr": (205, 222), "irt": (128, 146), "uv": (0.85, 1.15), "thick": (0.96, 1.04)}
        return cls(
            value=value,
            kind=kind,
            paper=paper,
            other=other,
            serial="".join(rng.choice(list(SERIAL_LETTERS), 2)) + f"{rng.integers(10**7):07}",
            shift_mm=rng.uniform(-0.8, 0.8, 2),
            density=float(rng.uniform(0.85, 1)),
            tones={name: float(rng.uniform(*span)) for name, span in spans.items()},
            thread_mm=None if kind in ("toner", "inkjet", "no_thread") else thread_mm,
            fibres=rng.normal(1, 0.02, (24, 50)).astype(np.float32),
            luck=rng.random(2),
        )

    def plane(self, kind: str, front: bool, pixel_mm: float) -> Array:
        """uint8, as seen from the front or from the back."""
        if kind in TRACKS:
            level = self._on_tracks(kind, pixel_mm)[:, :: 1 if front else -1]
        elif kind == "irt":
            level = self._lit(front, pixel_mm)
        elif kind == "irr":
            level = (1 - 0.8 * self.density * self._ink(front, pixel_mm, infrared=True)) * self.tones["irr"]
        elif kind == "uv":
            level = self._glow(front, pixel_mm)
        else:
            ink = self._ink(front, pixel_mm) * self._absorbed(kind, front, pixel_mm)
            level = (1 - self.density * ink) * (0.9 + 0.1 * self._paper(front, pixel_mm)) * self.tones["vis"]
        return cv2.convertScaleAbs(level)

    def clear_window(self, plane: Array, kind: str, front: bool) -> None:
        """After the wear, which polymer does not take there."""
        if window := DENOMINATIONS[self.paper].window:
            left, right = (round(share * plane.shape[1]) for share in window)
            columns = plane[:, :: 1 if front else -1][:, left:right]
            if kind == "irt":
                columns[:] = 222 + 12 * self.luck[0]  # its two surfaces reflect the rest
            elif kind != "thick":
                columns[:] = EMPTY_LEVELS[kind] + 4

    def _ink(self, front: bool, pixel_mm: float, *, infrared: bool = False) -> Array:
        inks = self._inks(plates(self.value, front, pixel_mm))
        ink = inks.infrared if infrared else inks.visible
        if not infrared and front:
            ink = self._numbered(ink, pixel_mm)
        elif not infrared and self.kind == "wrong_back":
            ink = plates(self.other, front, pixel_mm).visible if self.other != self.value else ink * 0
        shift_mm = self.shift_mm * (1, 1 if front else -1)
        return np.roll(ink, (shift_mm / pixel_mm).round().astype(int).tolist(), (0, 1))

    def _inks(self, genuine: Plates) -> Plates:
        luck = float(self.luck[0])
        if self.kind == "toner":
            return Plates(genuine.visible, genuine.visible * (0.7 + 0.3 * luck))
        if self.kind == "inkjet":
            return Plates(cv2.blur(genuine.visible, (2, 2)), genuine.visible * (0.1 * luck))
        if self.kind == "wrong_ink":  # two inks, but split in the wrong place
            columns = np.linspace(0, 1, genuine.visible.shape[1])
            return Plates(genuine.visible, genuine.visible * ((columns < 0.3 + 0.4 * luck) ^ (self.luck[1] < 0.5)))
        return genuine

    def _absorbed(self, kind: str, front: bool, pixel_mm: float) -> Array | float:
        if kind not in COLOUR_PHASES:
            return 0.85
        # The hue drifts along the note, as in rainbow printing.
        drift = np.linspace(-0.15, 0.15, plates(self.value, front, pixel_mm).visible.shape[1], dtype=np.float32)
        hue = DENOMINATIONS[self.value].hue + drift
        if self.kind == "wrong_colour":
            hue += 0.2 + 0.6 * float(self.luck[0])
        return 0.55 + 0.35 * np.cos(2 * math.pi * (hue - COLOUR_PHASES[kind]))

    def _paper(self, front: bool, pixel_mm: float) -> Array:
        """The share of the usual light that it lets through."""
        through = watermark(self.paper, pixel_mm).copy()
        if self.kind in ("toner", "inkjet", "no_watermark"):
            through[:] = 1
        if self.thread_mm is not None:
            through[:, round((self.thread_mm - 0.6) / pixel_mm) : round((self.thread_mm + 0.6) / pixel_mm)] *= 0.35
        return (through * cv2.resize(self.fibres, through.shape[::-1]))[:, :: 1 if front else -1]

    def _lit(self, front: bool, pixel_mm: float) -> Array:
        near, far = (self.density * self._ink(face, pixel_mm, infrared=True) for face in (front, not front))
        return (1 - 0.55 * near) * (1 - 0.4 * far[:, ::-1]) * self._paper(front, pixel_mm) * self.tones["irt"]

    def _glow(self, front: bool, pixel_mm: float) -> Array:
        paper = 70 + 120 * float(self.luck[0]) if self.kind == "bright_paper" else 24
        marks = glowing_marks(self.value, front, pixel_mm) * (0 if self.kind == "no_glow" else 170)
        return ((paper * (1 - 0.7 * self._ink(front, pixel_mm)) + marks) * self.tones["uv"]).clip(max=255)

    def _on_tracks(self, kind: str, pixel_mm: float) -> Array:
        """From the front."""
        ink = self._ink(True, pixel_mm, infrared=True)
        if kind == "mag":
            if self.kind != "wrong_magnetism":
                return 250 * self.density * ink
            # None at all, or a toner's, which is in all the print.
            return 250 * self.density * self._ink(True, pixel_mm) * (self.luck[0] < 0.5)
        level: float = POLYMER_THICKNESS if DENOMINATIONS[self.paper].window else PAPER_THICKNESS
        if self.kind == "wrong_thickness":
            level *= (0.6 + 0.15 * float(self.luck[0])) if self.luck[1] < 0.5 else (1.3 + 0.15 * float(self.luck[0]))
        return (level + 4 * ink) * self.tones["thick"]

    def _numbered(self, ink: Array, pixel_mm: float) -> Array:
        strip = np.hstack([glyph(character, pixel_mm) for character in self.serial])
        numbered = ink.copy()
        for top_mm in (16, len(ink) * pixel_mm - 20.5):
            top, left = round(top_mm / pixel_mm), round(28 / pixel_mm)
            area = numbered[top : top + strip.shape[0], left : left + strip.shape[1]]
            area[:] = np.maximum(area * 0.3, strip)
        return numbered
