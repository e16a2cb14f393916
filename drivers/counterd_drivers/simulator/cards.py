"""Header cards as an office makes them: the real artwork, on office paper, cut by hand."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.host.card_artwork import PER_MM, card_face
from counterd.imaging.channels import face_of, kind_of
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import Origin
from counterd.verdict.cards import layout
from counterd_drivers.simulator.marking import darken, in_light
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.sheets import Sheet, Truth
from counterd_drivers.simulator.wear import wear_out

Ink = Literal["toner", "dye"]
# Toner and pigment are carbon, and as black in infrared. An inkjet's dye is clear there.
IN_INFRARED = {"toner": 0.85, "dye": 0.03}
TRANSMISSIONS = (0.28, 0.5)  # of office paper. A note's is about 0.53 where it is bare
THICKNESSES = (72, 100)  # levels; a note's is 80
CUT_WITHIN_MM, REGISTER_WITHIN_MM = 1.0, 1.5


@dataclass(frozen=True)
class PrintJob:
    ink: Ink = "toner"
    both_sides: bool = True
    scale: float = 1


class CardPrinter:
    def __init__(self, rng: Generator, build: SensorBuild | None = None, job: PrintJob | None = None) -> None:
        stream = (build or SensorBuild()).stream()
        self._rng, self._job = rng, job or PrintJob()
        self._origin = Origin(sensor=stream.sensor, dpi=stream.dpi, simulated=True)
        self._pixel_mm = MM_PER_INCH / stream.dpi
        self._pixels_mm = {name: min(bank.pixel_mm, bank.line_mm) for bank in stream.banks for name in bank.names}

    def card(self, reference: str, *, wear: float = 0.1, front: bool | None = None) -> Sheet:
        """Any way up, and by default with either face up."""
        face = card_face(reference)
        return self.sheet(face, face, reference, wear=wear, front=front)

    def sheet(self, face: Array, back: Array, reference: str, *, wear: float, front: bool | None = None) -> Sheet:
        """From pictures of both faces, such as `card_face` draws."""
        rng, job = self._rng, self._job
        size_mm = job.scale * np.array([layout.LENGTH_MM, layout.WIDTH_MM]) + rng.uniform(-1, 1, 2) * CUT_WITHIN_MM
        inks = [self._cut(face, size_mm, CUT_WITHIN_MM), self._cut(back, size_mm, REGISTER_WITHIN_MM) * job.both_sides]
        if not (rng.random() < 0.5 if front is None else front):
            inks.reverse()
        paper = _Paper(rng.uniform(*TRANSMISSIONS), rng.uniform(*THICKNESSES), rng.normal(1, 0.025, (24, 50)))
        planes = {}
        for name, pixel_mm in self._pixels_mm.items():
            size = (size_mm / pixel_mm).round().astype(int).tolist()
            near, far = (_shrunk(ink, size) for ink in (inks if face_of(name) == "upper" else inks[::-1]))
            planes[name] = cv2.convertScaleAbs(paper.level(kind_of(name), near, far[:, ::-1], IN_INFRARED[job.ink]))
        wear_out(planes, wear, self._pixel_mm, rng)
        sheet = Sheet(planes, self._pixel_mm, self._origin, Truth(kind="card", reference=reference))
        return sheet.turned() if rng.random() < 0.5 else sheet

    def smudged(self, card: Sheet) -> Sheet:
        """With a blot over most of its barcode, through the paper."""
        blot = np.zeros((layout.WIDTH_MM, layout.LENGTH_MM), np.uint8)
        centre = (np.array(blot.shape[::-1]) / 2 + self._rng.uniform(-3, 3, 2)).astype(int).tolist()
        cv2.ellipse(blot, centre, (24, 20), self._rng.uniform(0, 180), 0, 360, (255,), -1)
        spoilt = card.copy()
        darken(spoilt.planes, cv2.blur(blot, (3, 3)), in_light(0.97, 0.97, 0.97))
        return replace(spoilt, truth=replace(card.truth, flaw="smudged"))

    def _cut(self, face: Array, size_mm: Array, off_mm: float) -> Array:
        """The share of each pixel that is ink, at the finest channel's resolution or a little more."""
        per_mm = 1 / min(self._pixels_mm.values())
        zoom = self._job.scale * per_mm / PER_MM
        ink = cv2.resize(255 - face, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        size = (size_mm * per_mm).round().astype(int)
        right, down = (size - ink.shape[::-1]) / 2 + self._rng.uniform(-1, 1, 2) * off_mm * per_mm
        return cv2.warpAffine(ink, np.array([[1, 0, right], [0, 1, down]]), size.tolist()) / np.float32(255)


def _shrunk(ink: Array, size: list[int]) -> Array:
    return cv2.resize(ink, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class _Paper:
    transmission: float
    thickness: float
    fibres: Array

    def level(self, kind: str, near: Array, far: Array, in_infrared: float) -> Array:
        match kind:
            case "irt":
                # The paper scatters the shadow of what is printed on its far side.
                shadows = (1 - in_infrared * near) * (1 - in_infrared * cv2.blur(far, (3, 3)))
                return 255 * self.transmission * shadows * cv2.resize(self.fibres, near.shape[::-1])
            case "irr":
                return 225 * (1 - in_infrared * near)
            case "uv":  # office paper is full of brighteners
                return 240 * (1 - 0.9 * near)
            case "mag":
                return 60 * in_infrared * np.maximum(near, far)
            case "thick":
                return np.full_like(near, self.thickness)
            case _:
                return 235 * (1 - 0.88 * near)
