"""Makes XTS notes one by one, genuine or forged, in the channels that a machine has."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.channels import Planes, face_of, kind_of, visible_name
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import Origin
from counterd_drivers.simulator.marking import laid_on
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.sheets import Sheet, Truth
from counterd_drivers.simulator.wear import wear_out
from counterd_drivers.simulator.xts.artwork import DENOMINATIONS
from counterd_drivers.simulator.xts.press import Printing

CURRENCY = "XTS"
VALUES = tuple(DENOMINATIONS)
# These look right in visible light; only infrared gives them away.
COUNTERFEITS = ("toner", "inkjet", "wrong_ink", "no_thread", "misplaced_thread", "no_watermark", "bleached")
ALTERED = ("composed", "raised")
# Each of these is perfect but for one channel, and so passes a machine without it.
CAUGHT_ONLY_BY = {
    "wrong_back": ("vis_lower", "green_lower"),
    "wrong_colour": ("red",),
    "bright_paper": ("uv",),
    "no_glow": ("uv",),
    "wrong_magnetism": ("mag",),
    "wrong_thickness": ("thick",),
}
FORGERIES = (*COUNTERFEITS, *ALTERED, *CAUGHT_ONLY_BY)


class Mint:
    def __init__(self, rng: Generator, build: SensorBuild | None = None) -> None:
        stream = (build or SensorBuild()).stream()
        self._rng, self._origin = rng, Origin(sensor=stream.sensor, dpi=stream.dpi, simulated=True)
        self._pixel_mm = MM_PER_INCH / stream.dpi
        self._pixels_mm = {name: min(bank.pixel_mm, bank.line_mm) for bank in stream.banks for name in bank.names}
        self._sees_both_faces = visible_name(stream.names, "lower") is not None
        self.forgeries = [
            kind for kind in FORGERIES if kind not in CAUGHT_ONLY_BY or set(CAUGHT_ONLY_BY[kind]) & set(stream.names)
        ]

    def stack(self, forgeries: float = 0, kinds: Sequence[str] = (), fronts: float = 0.5) -> Iterator[Sheet]:
        """Endless mixed notes, lying every way. `forgeries` is the chance of one, by default of a kind that shows."""
        rng = self._rng
        while True:
            kind = str(rng.choice(kinds or self.forgeries)) if rng.random() < forgeries else "genuine"
            values = [value for value in VALUES if possible(kind, value)]
            sheet = self.note(str(rng.choice(values)), front=rng.random() < fronts, kind=kind)
            yield sheet.turned() if rng.random() < 0.5 else sheet

    def bundle(self, value: str, count: int, *, front: bool, forged: bool = False) -> Iterator[Sheet]:
        """Upright notes of one face; forged ones take turns among the kinds of counterfeit."""
        kinds = [kind for kind in COUNTERFEITS if possible(kind, value)] if forged else ["genuine"]
        return (self.note(value, front=front, kind=kinds[number % len(kinds)]) for number in range(count))

    def pile(self, count: int, values: Sequence[str] = VALUES) -> Iterator[Sheet]:
        """Genuine notes, shuffled and lying every way, with as many of each value and face as of any other."""
        for number in self._rng.permutation(count):
            sheet = self.note(values[number // 2 % len(values)], front=number % 2 == 0)
            yield sheet.turned() if self._rng.random() < 0.5 else sheet

    def note(self, value: str, *, front: bool = True, kind: str = "genuine", wear: float | None = None) -> Sheet:
        """Upright. `value` is the one that the note claims."""
        rng, lower = self._rng, _lower_of_same_size(value)
        low = str(rng.choice(lower)) if lower and kind in ("bleached", "wrong_back", *ALTERED) else value
        printing = Printing.drawn(value, kind, low if kind == "bleached" else value, low, rng)
        planes = self._planes(printing, front)
        if kind in ALTERED:
            rest = self._planes(Printing.drawn(low, kind, low, low, rng), front)
            for (_, plane, kept), own in zip(
                laid_on(planes, self._kept_from_high(kind, value)), rest.values(), strict=True
            ):
                np.copyto(plane, own, where=kept < 128)
        wear_out(planes, rng.random() if wear is None else wear, self._pixel_mm, rng)
        for name, plane in planes.items():
            printing.clear_window(plane, kind_of(name), _shows_front(name, front))
        serial = printing.serial if kind not in ALTERED and (front or self._sees_both_faces) else None
        return Sheet(
            planes, self._pixel_mm, self._origin, Truth(CURRENCY, value, kind, "A" if front else "C", serial=serial)
        )

    def _planes(self, printing: Printing, front: bool) -> Planes:
        return {
            name: printing.plane(kind_of(name), _shows_front(name, front), mm) for name, mm in self._pixels_mm.items()
        }

    def _kept_from_high(self, kind: str, value: str) -> Array:
        x, y = (np.arange(round(side / self._pixel_mm)) * self._pixel_mm for side in DENOMINATIONS[value].size_mm)
        if kind == "composed":
            kept = np.tile((x < x[-1] * self._rng.uniform(0.35, 0.65)) ^ (self._rng.random() < 0.5), (len(y), 1))
        else:
            kept = (np.minimum(y, y[::-1]) < 19)[:, None] & (np.minimum(x, x[::-1]) < 30)
        return kept * np.uint8(255)


def _shows_front(channel: str, front_up: bool) -> bool:
    return front_up == (face_of(channel) == "upper")


def possible(kind: str, value: str) -> bool:
    """Some forgeries start from a lower note of the same size."""
    return kind not in ("bleached", *ALTERED) or bool(_lower_of_same_size(value))


def _lower_of_same_size(value: str) -> list[str]:
    size = DENOMINATIONS[value].size_mm
    return [low for low in VALUES[: VALUES.index(value)] if DENOMINATIONS[low].size_mm == size]
