"""A hopper that loops notes drawn and scanned beforehand, so that the simulator's work does not hide the daemon's."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from numpy.random import Generator

from counterd_drivers.simulator.feeder import Feeder, Strip
from counterd_drivers.simulator.sheets import Sheet


class Loop:
    def __init__(self, sheets: Iterable[Sheet], feeder: Feeder, rng: Generator, misfeeds: float = 0) -> None:
        sheets = list(sheets)
        self._strips = list(feeder.pick_all(sheets, misfeeds))
        self._single = feeder.pick(sheets[0])
        self._rng = rng

    @property
    def good_share(self) -> float:
        sound = [
            strip for strip in self._strips if not strip.mishap and strip.clumps[0].sheets[0].truth.kind == "genuine"
        ]
        return len(sound) / sum(strip.sheets for strip in self._strips)

    def take(self, notes: int | None = None, jams: float = 0) -> Iterator[Strip]:
        """Exactly this many sheets, or no end of them."""
        taken = 0
        while True:
            for index in self._rng.permutation(len(self._strips)):
                strip = self._strips[index]
                if notes is not None and taken + strip.sheets > notes:
                    yield from [self._single] * (notes - taken)
                    return
                taken += strip.sheets
                yield replace(strip, mishap="jam") if self._rng.random() < jams else strip
