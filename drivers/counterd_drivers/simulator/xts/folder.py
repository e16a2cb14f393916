"""A training folder of XTS captures, as an owner would make one by feeding notes."""

import csv
from collections.abc import Sequence
from pathlib import Path

from numpy.random import Generator

from counterd.imaging.note_files import write_capture
from counterd.verdict.labels import FILE_NAME
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import COUNTERFEITS, CURRENCY, VALUES, Mint, possible


def write_training_folder(
    folder: Path, rng: Generator, *, genuine: int, counterfeits: int = 0, values: Sequence[str] = VALUES
) -> None:
    """`genuine` and `counterfeits` are notes a value, half of them face up."""
    mint, feeder = Mint(rng), Feeder(Optics(), rng)
    calibration = feeder.optics.calibration(3)
    with (folder / FILE_NAME).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("file", "currency", "value", "face", "counterfeit"))
        for value in values:
            kinds = [kind for kind in COUNTERFEITS if possible(kind, value)]
            for number in range(genuine + counterfeits):
                kind, front = "genuine" if number < genuine else kinds[number // 2 % len(kinds)], number % 2 == 0
                sheet = mint.note(value, front=front, kind=kind)
                scan = feeder.scan(sheet)
                assert scan is not None
                path = write_capture(folder / f"{value}-{number:03}", scan.full_size(calibration), sheet.origin)
                table.writerow((path.name, CURRENCY, value, "front" if front else "back", int(kind != "genuine")))
