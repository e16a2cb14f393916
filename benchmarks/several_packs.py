"""USD, EUR and KRW loaded together against each alone, on real pictures: what is counted, and what a verdict costs."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer

from benchmarks.real_notes import as_sheet, both_ways, truth_of
from counterd.cli.output import json_line
from counterd.imaging.pictures import read_picture
from counterd.verdict.jury import Jury
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sheets import Sheet

CURRENCIES = ("USD", "EUR", "KRW")


def _both_ways(labels: Sequence[Label]) -> list[Sheet]:
    return [sheet for label in labels for sheet in both_ways(as_sheet(read_picture(label.path), truth_of(label)))]


def compare(labels: Sequence[Label]) -> dict[str, float]:
    """Each picture is fed upright and turned. They are shuffled, which is the dearest order for several packs."""
    rng = np.random.default_rng(0)
    feeder, together = Feeder(Optics(), rng), Jury(load_packs(CURRENCIES))
    alone = {currency: Jury(load_packs([currency])) for currency in CURRENCIES}
    scans = [(sheet.truth, scan) for sheet in _both_ways(labels) if (scan := feeder.scan(sheet))]
    found: Counter[str] = Counter()
    for truth, scan in (scans[index] for index in rng.permutation(len(scans))):
        own = alone.get(str(truth.currency))
        found["own notes" if own else "foreign notes"] += 1
        turns = [("together", together), *([("alone", own)] if own else [])]
        for name, jury in turns[:: rng.choice((1, -1))]:
            started_ns = time.process_time_ns()
            verdict = jury.judge(scan)[1]
            found[f"{name} ns"] += time.process_time_ns() - started_ns if own else 0
            if verdict.reason is None and verdict.design:
                right = verdict.design.money == f"{truth.value} {truth.currency}"
                found[f"counted {name}" if right else f"wrong {name}"] += 1
    return {"time ratio": round(found.pop("together ns") / found.pop("alone ns"), 2), "wrong together": 0, **found}


def main(data: Path = Path("../shared/data/notes"), split: str = "test") -> None:
    json_line(**compare([label for label in read_labels(data) if label.split == split]))


if __name__ == "__main__":
    typer.run(main)
