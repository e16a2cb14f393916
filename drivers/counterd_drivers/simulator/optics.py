"""The simulated sensors, and the streams that they make of sheets."""

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.channels import PATH_FACES, face_of, kind_of
from counterd.imaging.geometry import LeadingEdge
from counterd.imaging.lines import Bank, Calibration, StreamInfo
from counterd.imaging.sweep import WORKING_DPI
from counterd.verdict.fine_print import LEAST_DPI
from counterd_drivers.simulator.projection import Placed
from counterd_drivers.simulator.sensor_bank import SensorBank
from counterd_drivers.simulator.sensor_build import TICKS_PER_MM, SensorBuild
from counterd_drivers.simulator.sheets import Sheet

__all__ = ["TICKS_PER_MM", "Optics", "line_ticks"]
COARSE_DPI, COLOUR_DPI = LEAST_DPI - 5, WORKING_DPI


def line_ticks(start_mm: float, rows: int, channels: int, line_mm: float) -> Array:
    steps = np.arange(rows * channels).reshape(rows, channels) / channels
    return ((start_mm + steps * line_mm) * TICKS_PER_MM).astype(np.int64)


def _at(bank: Bank, dpi: int, **changes: object) -> Bank:
    pixels = round(bank.pixels * dpi / bank.dpi_across)
    return bank.changed(pixels=pixels, dpi_across=dpi, dpi_along=min(dpi, bank.dpi_along), **changes)


class Optics:
    def __init__(self, build: SensorBuild | None = None, seed: int = 0, leading_edge: LeadingEdge = "long") -> None:
        self.build, self._seed, self.leading_edge = build or SensorBuild(), seed, leading_edge
        self._own = self.build.stream()
        self._banks: dict[Bank, SensorBank] = {}
        self.dead: set[str] = set()  # channels whose lines show nothing
        self.mute: set[str] = set()  # channels whose banks send none

    def stream(self, sheet: Sheet | None = None) -> StreamInfo:
        """The stream that shows this sheet.

        A file brings its own sensor model and channels, and may lack a scale. Its pictures have been through a sensor
        already, so all of them get the finest bank, but for a photo's colour.
        """
        if sheet is None or not sheet.from_file:
            return self._own
        finest = self._own.banks[0]
        if sheet.dpi < LEAST_DPI <= finest.dpi_across:  # or it would pass for a blurred copy
            finest = _at(finest, COARSE_DPI)
        banks = []
        for face in PATH_FACES:
            kinds = tuple(kind_of(name) for name in sheet.planes if face_of(name) == face)
            if kinds == ("vis", "red", "blue"):
                banks += [
                    finest.changed(kinds=kinds[:1], face=face),
                    _at(finest, COLOUR_DPI, kinds=kinds[1:], face=face),
                ]
            elif kinds:
                banks.append(finest.changed(kinds=kinds, face=face))
        return self._own.changed(
            sensor=sheet.origin.sensor,
            banks=tuple(banks),
            simulated=sheet.origin.simulated,
            to_scale=sheet.origin.dpi is not None,
        )

    def banks(self, stream: StreamInfo) -> list[SensorBank]:
        for number, bank in enumerate(stream.banks):
            if bank not in self._banks:
                self._banks[bank] = SensorBank(bank, self.build, np.random.default_rng([self._seed, 1 + 10 * number]))
        return [self._banks[bank] for bank in stream.banks]

    def calibration(self, stream: StreamInfo) -> Calibration:
        banks = self.banks(stream)
        return Calibration([x for bank in banks for x in bank.dark], [x for bank in banks for x in bank.white])

    def scan(self, stream: StreamInfo, papers: list[Placed], stretch: float, rng: Generator) -> list[Array]:
        """Each bank's raw lines of sheets that lie together, with the belt running `stretch` times its usual speed."""
        return [bank.scan(papers, bank.bank.line_mm * stretch, rng) for bank in self.banks(stream)]
