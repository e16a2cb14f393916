"""Makes XTS notes one by one, genuine or forged."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import Origin
from counterd_drivers.simulator.optics import MODEL
from counterd_drivers.simulator.sheets import Sheet, Truth
from counterd_drivers.simulator.wear import wear_out
from counterd_drivers.simulator.xts.artwork import DENOMINATIONS, Plates, glyph, plates, watermark

CURRENCY = "XTS"
VALUES = tuple(DENOMINATIONS)
# These look right in visible light; only infrared gives them away.
COUNTERFEITS = ("toner", "inkjet", "wrong_ink", "no_thread", "misplaced_thread", "no_watermark", "bleached")
ALTERED = ("composed", "raised")
FORGERIES = COUNTERFEITS + ALTERED
SERIAL_LETTERS = "ABCDEFGHJKLMNPRSTUVXYZ"


class Mint:
    def __init__(self, rng: Generator, dpi: int = 100) -> None:
        self._rng = rng
        self._origin = Origin(sensor=MODEL, dpi=dpi, simulated=True)
        self._pixel_mm = MM_PER_INCH / dpi

    def stack(self, forgeries: float = 0, kinds: Sequence[str] = FORGERIES, fronts: float = 0.5) -> Iterator[Sheet]:
        """Endless mixed notes, lying every way; `forgeries` is the chance that one is forged."""
        rng = self._rng
        while True:
            kind = str(rng.choice(kinds)) if rng.random() < forgeries else "genuine"
            values = [value for value in VALUES if possible(kind, value)]
            sheet = self.note(str(rng.choice(values)), front=rng.random() < fronts, kind=kind)
            yield sheet.turned() if rng.random() < 0.5 else sheet

    def bundle(self, value: str, count: int, *, front: bool, forged: bool = False) -> Iterator[Sheet]:
        """Upright notes of one face; forged ones take turns among the kinds of counterfeit."""
        kinds = [kind for kind in COUNTERFEITS if possible(kind, value)] if forged else ["genuine"]
        return (self.note(value, front=front, kind=kinds[number % len(kinds)]) for number in range(count))

    def note(self, value: str, *, front: bool = True, kind: str = "genuine", wear: float | None = None) -> Sheet:
        """Upright. `value` is the one that the note claims."""
        rng = self._rng
        low = str(rng.choice(_lower_of_same_size(value))) if kind in ("bleached", *ALTERED) else value
        planes, serial = self._print(value, front, kind, paper=low if kind == "bleached" else value)
        if kind in ALTERED:
            kept = self._kept_from_high(kind, planes.shape[1:])
            planes, serial = np.where(kept, planes, self._print(low, front, kind, low)[0]), None
        wear_out(planes, rng.random() if wear is None else wear, self._pixel_mm, rng)
        truth = Truth(CURRENCY, value, kind, "A" if front else "C", serial=serial)
        return Sheet(planes, self._pixel_mm, self._origin, truth)

    def _kept_from_high(self, kind: str, shape: tuple[int, ...]) -> Array:
        y, x = (np.arange(side) * self._pixel_mm for side in shape)
        if kind == "composed":
            return (x < x[-1] * self._rng.uniform(0.35, 0.65)) ^ (self._rng.random() < 0.5)
        return (np.minimum(y, y[::-1]) < 19)[:, None] & (np.minimum(x, x[::-1]) < 30)

    def _print(self, value: str, front: bool, kind: str, paper: str) -> tuple[Array, str | None]:
        rng = self._rng
        near, far = (self._inks(plates(value, face, self._pixel_mm), kind) for face in (front, not front))
        visible, infrared = near.visible, near.infrared
        visible, serial = self._numbered(visible) if front else (visible, None)
        # The press never hits the paper in quite the same place.
        shift = (rng.uniform(-0.8, 0.8, 2) / self._pixel_mm).round().astype(int).tolist()
        visible, infrared, behind = (np.roll(ink, shift, (0, 1)) for ink in (visible, infrared, far.infrared[:, ::-1]))
        density = float(rng.uniform(0.85, 1))
        through = self._paper(paper, kind)[:, :: 1 if front else -1]
        levels = (
            (1 - 0.85 * density * visible) * (0.9 + 0.1 * through) * float(rng.uniform(212, 228)),
            (1 - 0.8 * density * infrared) * float(rng.uniform(205, 222)),
            (1 - 0.55 * density * infrared) * (1 - 0.4 * density * behind) * through * float(rng.uniform(128, 146)),
        )
        return np.stack([cv2.convertScaleAbs(level) for level in levels]), serial

    def _inks(self, genuine: Plates, kind: str) -> Plates:
        if kind == "toner":
            return Plates(genuine.visible, genuine.visible * float(self._rng.uniform(0.7, 1)))
        if kind == "inkjet":
            return Plates(cv2.blur(genuine.visible, (2, 2)), genuine.visible * float(self._rng.uniform(0, 0.1)))
        if kind == "wrong_ink":  # two inks, but split in the wrong place
            columns = np.linspace(0, 1, genuine.visible.shape[1])
            absorbing = (columns < self._rng.uniform(0.3, 0.7)) ^ (self._rng.random() < 0.5)
            return Plates(genuine.visible, genuine.visible * absorbing)
        return genuine

    def _paper(self, value: str, kind: str) -> Array:
        rng = self._rng
        through = watermark(value, self._pixel_mm).copy()
        plain = kind in ("toner", "inkjet")
        if plain or kind == "no_watermark":
            through[:] = 1
        if not plain and kind != "no_thread":
            design = DENOMINATIONS[value]
            place_mm = design.thread * design.size_mm[0] + rng.uniform(-1, 1)
            if kind == "misplaced_thread":
                place_mm += rng.choice((-1, 1)) * rng.uniform(6, 25)
            through[:, round((place_mm - 0.6) / self._pixel_mm) : round((place_mm + 0.6) / self._pixel_mm)] *= 0.35
        fibres = rng.normal(1, 0.02, (24, 50)).astype(np.float32)
        return through * cv2.resize(fibres, through.shape[::-1])

    def _numbered(self, ink: Array) -> tuple[Array, str]:
        rng = self._rng
        serial = "".join(rng.choice(list(SERIAL_LETTERS), 2)) + f"{rng.integers(10**7):07}"
        strip = np.hstack([glyph(character, self._pixel_mm) for character in serial])
        numbered = ink.copy()
        for top_mm in (16, len(ink) * self._pixel_mm - 20.5):
            top, left = round(top_mm / self._pixel_mm), round(28 / self._pixel_mm)
            area = numbered[top : top + strip.shape[0], left : left + strip.shape[1]]
            area[:] = np.maximum(area * 0.3, strip)
        return numbered, serial


def possible(kind: str, value: str) -> bool:
    """Some forgeries start from a lower note of the same size."""
    return kind not in ("bleached", *ALTERED) or bool(_lower_of_same_size(value))


def _lower_of_same_size(value: str) -> list[str]:
    size = DENOMINATIONS[value].size_mm
    return [low for low in VALUES[: VALUES.index(value)] if DENOMINATIONS[low].size_mm == size]
