"""Puts a simulated machine together."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from counterd.config import Config
from counterd.verdict import fine_print
from counterd.verdict.pack import Pack
from counterd_drivers.simulator.driver import Simulator
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.looping import Loop
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.paper_path import Landing
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import Mint

LEAST_GOOD = 0.85
Build = TypeVar("Build", bound=SensorBuild)


def make_simulator(
    config: Config,
    *,
    paced: bool,
    seed: int = 0,
    on_landing: Callable[[Landing], None] | None = None,
    alone: bool = False,
) -> Simulator:
    mechanism = Mechanism(config.transport, Optics(config.simulation, seed, config.transport.leading_edge))
    mechanism.path.on_landing += [on_landing] if on_landing else []
    return Simulator(mechanism, paced=paced, alone=alone)


def sharp_enough(build: Build, packs: Sequence[Pack]) -> Build:
    """For files. If a pack knows fine print, the first bank gets the resolution that shows it."""
    if not any(pack.manifest.fine_print for pack in packs):
        return build
    first = build.banks[0].model_copy(update={"dpi_across": fine_print.DPI, "dpi_along": fine_print.DPI})
    return build.model_copy(update={"banks": [first, *build.banks[1:]]})


def draw_xts(config: Config, optics: Optics, seed: int, at_most: int | None = None) -> Loop:
    simulation, rng = config.simulation, np.random.default_rng(seed)
    count = min(simulation.distinct_notes, at_most or simulation.distinct_notes)
    # A short run could be mostly bad by chance, which is not what a first look should show.
    least_good = LEAST_GOOD if simulation.forgeries + 2 * simulation.misfeeds < 1 - LEAST_GOOD else 0
    while True:
        sheets = islice(Mint(rng, optics.build).stack(simulation.forgeries, fronts=simulation.fronts), count)
        loop = Loop(sheets, Feeder(optics, rng), rng, simulation.misfeeds)
        if loop.good_share >= least_good:
            return loop
