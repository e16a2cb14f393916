"""Serial numbers of real pictures and of simulated notes, through the sensor at 200 dpi."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer

from counterd.cli.feeding import feed_sheets
from counterd.cli.output import json_line
from counterd.config import SERIALS_DPI, Config
from counterd.imaging.note_files import read_note
from counterd.ledger.records import Note
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack import Pack, load_pack
from counterd.verdict.pack_set import PackSet
from counterd.verdict.serials.layout import UNSURE
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file
from counterd_drivers.simulator.xts.mint import Mint


def outcome(read: str | None, true: str) -> str:
    if read == true:
        return "exact"
    if read is None:
        return "none"
    agrees = len(read) == len(true) and all(got in (UNSURE, wanted) for got, wanted in zip(read, true, strict=True))
    return "unsure" if agrees else "unsure and wrong" if UNSURE in read else "wrong"


def outcomes(sheets: Iterable[Sheet], pack: Pack) -> dict[str, Any]:
    found: Counter[str] = Counter()
    misread = []

    def on_note(truth: Truth, note: Note) -> None:
        found.update(["notes", result := outcome(note.serial, str(truth.serial))])
        misread.extend([f"{truth.serial} as {note.serial}"] * (result != "exact"))

    feed_sheets(sheets, PackSet.of(pack), on_note, config=Config().with_serials(True, None))
    return {**found, "misread": misread[:12]}


def real_sheets(labels: Sequence[Label]) -> list[Sheet]:
    """Every other one is turned."""
    sheets = [sheet_from_file(read_note(label.path), Truth(serial=label.serial)) for label in labels if label.serial]
    return [sheet.turned() if number % 2 else sheet for number, sheet in enumerate(sheets)]


def simulated(notes: int, seed: int = 0) -> dict[str, Any]:
    stack = Mint(np.random.default_rng([seed, 8]), SensorBuild(dpi=SERIALS_DPI)).stack(fronts=1)
    return outcomes((next(stack) for _ in range(notes)), load_pack("XTS"))


def main(data: Path = Path("../shared/data/notes"), packs: str = "USD", notes: int = 10_000, seed: int = 0) -> None:
    """For CNY, first run `counterd teach ../shared/data/notes --currency CNY -o CNY.pack`, and add that to --packs."""
    for pack in map(load_pack, filter(None, packs.split(","))):
        currency = pack.manifest.designs[0].currency
        labels = [label for label in read_labels(data) if label.split == "test" and label.currency == currency]
        json_line(currency=currency, data="real", **outcomes(real_sheets(labels), pack))
    if notes:
        json_line(currency="XTS", data="simulated", **simulated(notes, seed))


if __name__ == "__main__":
    typer.run(main)
