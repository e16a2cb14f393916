"""Puts a simulated machine together."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from counterd.app import App
from counterd.config import Config
from counterd.ledger.deposit import State
from counterd.machine.interfaces import PocketEmptied
from counterd.machine.situation import stopped_by_faults
from counterd_drivers.simulator.driver import Simulator
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.looping import Loop
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.paper_path import Landing
from counterd_drivers.simulator.xts.mint import Mint

LEAST_GOOD = 0.85


def make_simulator(
    config: Config,
    *,
    paced: bool,
    seed: int = 0,
    on_landing: Callable[[Landing], None] | None = None,
    alone: bool = False,
) -> Simulator:
    mechanism = Mechanism(config.transport, Optics(config.simulation.dpi, seed))
    mechanism.path.on_landing += [on_landing] if on_landing else []
    return Simulator(mechanism, paced=paced, alone=alone)


def draw_xts(config: Config, optics: Optics, seed: int, at_most: int | None = None) -> Loop:
    simulation, rng = config.simulation, np.random.default_rng(seed)
    count = min(simulation.distinct_notes, at_most or simulation.distinct_notes)
    # A short run could be mostly bad by chance, which is not what a first look should show.
    least_good = LEAST_GOOD if simulation.forgeries + 2 * simulation.misfeeds < 1 - LEAST_GOOD else 0
    while True:
        sheets = islice(Mint(rng, optics.dpi).stack(simulation.forgeries, fronts=simulation.fronts), count)
        loop = Loop(sheets, Feeder(optics, rng), rng, simulation.misfeeds)
        if loop.good_share >= least_good:
            return loop


async def attend(app: App) -> None:
    """An operator who acknowledges each fault, and empties the pockets when they hold the feed up."""
    now = app.daemon.situation()
    if now.moving:
        return
    if now.ledger.faults:
        await app.command("clear")
    if now.deposit.state is State.RECOUNT_DUE:  # there is nobody to make it
        await app.command("close", force=True)
    if app.daemon.situation().hold:
        for pocket in now.transport.by_name:
            app.daemon.handle(PocketEmptied(pocket))


async def feed_all(app: App, mechanism: Mechanism) -> None:
    while not mechanism.hopper_empty:
        await attend(app)
        if app.daemon.ledger.faults:
            raise stopped_by_faults(app.daemon.ledger)
        await app.command("start", again=False)
        await app.daemon.at_rest()
    await attend(app)


@contextmanager
def truth_file(path: Path | None) -> Iterator[Callable[[Landing], None]]:
    with (path or Path(os.devnull)).open("w", buffering=1) as file:

        def write(landing: Landing) -> None:
            truth = landing.truth
            line = {"currency": truth.currency, "value": truth.value, "kind": truth.kind, "landed": landing.pocket}
            file.write(json.dumps(line) + "\n")

        yield write
