import asyncio
from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from counterd.cli import options
from counterd.cli.output import say
from counterd.cli.wiring import make_simulator, on_interrupt, open_daemon
from counterd.config import read_config
from counterd.errors import InputError
from counterd.machine.capturing import capture_notes
from counterd.machine.daemon import Daemon
from counterd.verdict.collecting import Collector
from counterd.verdict.pack import load_pack
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.xts.mint import CURRENCY, VALUES, Mint

SIMULATED_NOTES = 30


def capture(
    folder: Annotated[Path, Argument(help="The training folder to add to.", metavar="DIR")],
    currency: Annotated[str, Option(metavar="CODE", help="Such as USD.")],
    value: Annotated[str, Option(metavar="AMOUNT", help="In major units, such as 20.")],
    face: Annotated[str, Option(metavar="front|back", help="The face towards the sensor. Feed notes upright.")],
    series: Annotated[str, Option(help="Tells apart designs of one value.")] = "",
    counterfeit: Annotated[bool, Option("--counterfeit", help="These notes are known counterfeits.")] = False,
    notes: Annotated[int, Option(min=1, max=10_000, help="How many notes the simulator feeds.")] = SIMULATED_NOTES,
    config: options.OptionalConfig = None,
    seed: Annotated[int | None, Option(min=0, help="For the simulator; by default new notes each time.")] = None,
) -> None:
    """Save and label notes as they are fed, for teach. They go to the reject pocket and are not counted."""
    settings = read_config(config)
    if currency.upper() != CURRENCY or value not in VALUES:
        raise InputError(f"the simulator holds only {CURRENCY} notes of {', '.join(VALUES)}")
    collector = Collector(folder, currency, value, face, series, counterfeit=counterfeit)
    simulator, rng = make_simulator(settings, paced=False), np.random.default_rng(seed)
    optics = simulator.mechanism.optics
    sheets = Mint(rng, optics.dpi).bundle(value, notes, front=collector.label.face == "front", forged=counterfeit)
    simulator.mechanism.load(Feeder(optics, rng).pick_all(sheets))
    with open_daemon(settings, load_pack(CURRENCY), None, "simulation", simulator) as daemon:
        outcomes = asyncio.run(_capture(daemon, collector, settings.paper_transmission))
    say(f"Saved {outcomes.pop(Reason.CAPTURED, 0)} notes as {collector.label.side_name} in {folder}.", "bold")
    for reason, count in outcomes.items():
        say(f"{count} not saved ({reason}). {reason.advice}", "yellow")


async def _capture(daemon: Daemon, collector: Collector, paper_transmission: float) -> Counter[Reason]:
    async with daemon.running():
        on_interrupt(daemon.stop)
        outcomes = await capture_notes(daemon, collector, paper_transmission)
        await daemon.finish()
    for fault in daemon.controller.faults.values():
        say(f"Stopped by a fault ({fault.name}). {fault.advice}", "red")
    return outcomes
