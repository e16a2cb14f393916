"""Sorts piles whose labels have been hidden, and compares the groups with those labels.

python -m benchmarks.grouping            every pile
python -m benchmarks.grouping --teach    the pesos alone: names their groups, teaches them and counts the pile
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from counterd.rig.processes import COUNTERD
from counterd.verdict.collecting import PileCollector
from counterd.verdict.grouping.index import Pile
from counterd.verdict.grouping.naming import name_design
from counterd.verdict.label import Label, parse_label
from counterd.verdict.labels import read_labels
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import Mint

DATA = Path(__file__).parents[2] / "shared" / "data"
Truth = dict[str, Label]  # by the file's name in the pile
Line = dict[str, Any]


def hide(labels: Sequence[Label], pile: Path, *, turn: bool = False) -> Truth:
    """Shuffled and renamed. With `turn`, half of them are turned too."""
    rng, truth = np.random.default_rng(0), {}
    pile.mkdir(exist_ok=True)
    for number, index in enumerate(rng.permutation(len(labels))):
        label, path = labels[index], pile / f"{number:04}.jpg"
        if turn and rng.random() < 0.5:
            Image.open(label.path).rotate(180).save(path, quality=95)
            label = replace(label, turned=not label.turned)
        else:
            shutil.copyfile(label.path, path)
        truth[path.name] = label
    return truth


def capture_xts(folder: Path, notes: int, build: SensorBuild | None = None, seed: int = 5) -> Truth:
    rng = np.random.default_rng(seed)
    collector, feeder, truth = PileCollector(folder), Feeder(Optics(build), rng), {}
    for sheet in islice(Mint(rng, build).stack(), notes):
        if scan := feeder.scan(sheet):
            direction = sheet.truth.direction or ""
            cells = {"currency": "XTS", "value": sheet.truth.value or "", "direction": direction}
            path = collector.add(scan)
            truth[path.name] = parse_label(path, cells | {"face": "front" if direction in "AB" else "back"})
    return truth


def members(lines: Sequence[Line], truth: Truth) -> dict[int, list[Label]]:
    """Each label is turned if it says that its group's picture is upside down."""
    groups = defaultdict(list)
    for line in lines:
        if line["group"] is not None:
            label = truth[Path(line["source"]).name]
            groups[line["group"]].append(replace(label, turned=label.turned ^ line["turned"]))
    return groups


def figures(lines: Sequence[Line], truth: Truth) -> dict[str, int]:
    groups = members(lines, truth).values()
    kinds = [Counter((label.side_name, label.turned) for label in group) for group in groups]
    return {
        "notes": len(lines),
        "placed": sum(map(len, groups)),
        "groups": len(groups),
        "labels": len({label.side_name for label in truth.values()}),
        "mixing values or faces": sum(len({(x.money, x.face) for x in group}) > 1 for group in groups),
        "mixing anything": sum(len(kind) > 1 for kind in kinds),
    }


def name_by_truth(folder: Path, lines: Sequence[Line], truth: Truth) -> None:
    """As an owner would, by one note of each group."""
    pile, groups = Pile.read(folder), members(lines, truth)
    assert pile
    for design in pile.designs:
        name_design(pile, design, groups[design[0]][0], {x for x in design if x in groups and groups[x][0].turned})


def run(*arguments: object) -> tuple[list[Line], str]:
    started = time.monotonic()
    child = subprocess.Popen(
        [*COUNTERD, *map(str, arguments), "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert child.stdout
    lines = [json.loads(line) for line in child.stdout]
    usage = os.wait4(child.pid, 0)[2]
    seconds, busy = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    return lines, f"{seconds:.0f} s, {busy:.0f} s of CPU, {usage.ru_maxrss / 1000:.0f} MB"


def measure(name: str, pile: Path, truth: Truth, *options: object) -> list[Line]:
    lines, cost = run("group", pile, "-o", pile.with_suffix(".sorted"), *options)
    print(f"{name}: {figures(lines, truth)}; {cost}", flush=True)
    return lines


def main(work: Path) -> None:
    truth = hide(read_labels(DATA / "scans"), work / "pesos")
    lines = measure("pesos, real", work / "pesos", truth, "--dpi", 200)
    if "--teach" in sys.argv:
        name_by_truth(work / "pesos.sorted", lines, truth)
        (card,), cost = run("teach", work / "pesos.sorted", "-o", work / "my.pack")
        print(f"taught in {cost}: {card['rates']}; doubted {card['wrong_labels']}", flush=True)
        *counted, _ = run("count", work / "pesos", "--pack", work / "my.pack", "--dpi", 200)[0]
        own = [(line, truth[Path(line["source"]).name]) for line in counted]
        right = Counter(x["reason"] or (x["value"], x["direction"]) == (str(y.value), y.direction) for x, y in own)
        print(f"counted with the right value and direction: {dict(right)}")
        return
    measure("pesos without --dpi, real", work / "unscaled", hide(read_labels(DATA / "scans"), work / "unscaled"))
    real = read_labels(DATA / "notes") + [x for x in read_labels(DATA / "copies") if not x.counterfeit]
    piles = {code: [x for x in real if x.currency == code] for code in sorted({x.currency for x in real})}
    for name, labels in (piles | {"all": real, "test splits": [x for x in real if x.split == "test"]}).items():
        measure(f"{name}, real", work / name, hide(labels, work / name, turn=True))
    for notes in (30, 500, 5000):
        measure(f"{notes} XTS, simulated", work / f"xts{notes}", capture_xts(work / f"xts{notes}", notes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
