"""A training folder of XTS captures, as an owner would make one by feeding notes."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from numpy.random import Generator

from counterd.verdict.collecting import Collector
from counterd.verdict.manifest import FACES
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import CURRENCY, VALUES, Mint


def write_training_folder(
    folder: Path,
    rng: Generator,
    *,
    genuine: int,
    counterfeits: int = 0,
    values: Sequence[str] = VALUES,
    build: SensorBuild | None = None,
) -> None:
    """`genuine` and `counterfeits` are notes a value, half of them face up."""
    mint, feeder = Mint(rng, build), Feeder(Optics(build), rng)
    for value, face, (forged, count) in product(values, FACES, ((False, genuine), (True, counterfeits))):
        collector = Collector(folder, CURRENCY, value, face, "", counterfeit=forged)
        for sheet in mint.bundle(value, count // 2, front=face == "front", forged=forged):
            if scan := feeder.scan(sheet):
                collector.add(scan)
