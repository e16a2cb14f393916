"""How a pack did on labelled notes."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from counterd.ledger.records import Note
from counterd.verdict.labels import Label
from counterd.verdict.manifest import Manifest

REJECTED = "rejected"


def bounds(hits: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval for a rate."""
    return 1 - _upper(trials - hits, trials), _upper(hits, trials)


def _upper(hits: int, trials: int) -> float:
    if hits == trials:
        return 1
    ways = [math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1) for k in range(hits + 1)]
    low, high = 0.0, 1.0
    for _ in range(30):
        rate = (low + high) / 2
        at_most = sum(math.exp(w + k * math.log(rate) + (trials - k) * math.log1p(-rate)) for k, w in enumerate(ways))
        low, high = (rate, high) if at_most > 0.025 else (low, rate)
    return high


@dataclass
class Scorecard:
    manifest: Manifest
    simulated: bool = False
    genuine: int = 0  # good notes that were counted right, and authenticated
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and outcome
    reasons: Counter[str] = field(default_factory=Counter)  # of genuine notes of the pack's values
    mistakes: list[str] = field(default_factory=list)
    _rates: dict[str, list[int]] = field(default_factory=dict)
    _tested: set[str] = field(default_factory=set)

    def add(self, label: Label, note: Note) -> None:
        """`note` is the record of the labelled note, fed as its picture lies."""
        outcome = str(note.denomination) if note.counted else REJECTED
        if label.counterfeit:
            self.confusion["counterfeit", outcome] += 1
            self._count("counterfeits counted", note.counted, label, outcome)
        elif label.money not in self.values:
            self.confusion["foreign", outcome] += 1
            self._count("foreign notes counted", note.counted, label, outcome)
        else:
            self.confusion[label.money, outcome] += 1
            self._tested.add(label.side_name)
            if outcome == label.money and note.authenticity == "genuine":
                self.genuine += 1
            self._count("counted right", outcome == label.money)
            self._count("wrong value", outcome not in (label.money, REJECTED), label, outcome)
            self._count("wrong direction", note.counted and note.direction != label.direction)
            if note.reason:
                self.reasons[note.reason] += 1

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys(design.money for design in self.manifest.designs))

    @property
    def untested(self) -> list[str]:
        sides = (f"{self.manifest.designs[side.design].name} {side.face}" for side in self.manifest.looks)
        return [side for side in dict.fromkeys(sides) if side not in self._tested]

    def summary(self) -> dict[str, Any]:
        rates = {
            name: {"count": hits, "of": trials, "bounds": [round(end, 5) for end in bounds(hits, trials)]}
            for name, (hits, trials) in self._rates.items()
        }
        confusion: dict[str, dict[str, int]] = {}
        for (label, outcome), count in self.confusion.items():
            confusion.setdefault(label, {})[outcome] = count
        return {
            "data": "simulated" if self.simulated else "real",
            "rates": rates,
            "confusion": confusion,
            "reasons": dict(self.reasons),
            "untested": self.untested,
        }

    def _count(self, name: str, hit: bool, blamed: Label | None = None, outcome: str = "") -> None:
        rate = self._rates.setdefault(name, [0, 0])
        rate[0] += hit
        rate[1] += 1
        if hit and blamed:
            claim = f"counterfeit {blamed.money}" if blamed.counterfeit else blamed.money
            self.mistakes.append(f"{blamed.path}: labelled {claim}, counted as {outcome}")
