import asyncio
import shlex
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from counterd.app import App, open_app, open_for_service
from counterd.cli import options
from counterd.cli.output import say
from counterd.cli.signals import on_interrupt
from counterd.cli.simulating import make_simulator
from counterd.config import Config, read_config
from counterd.errors import InputError
from counterd.machine.capturing import begin_capture
from counterd.machine.clerk import Signature
from counterd.machine.commands.base import require_no_recount
from counterd.machine.situation import stopped_by_faults
from counterd.verdict.collecting import Collector, PileCollector, capture_label, collector_for
from counterd.verdict.label import Label
from counterd.verdict.pack_set import load_packs
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.xts.mint import CURRENCY, VALUES, Mint

A_DESIGN = 30


def capture(
    folder: Annotated[Path, Argument(help="The training folder to add to.", metavar="DIR")],
    currency: Annotated[str | None, Option(metavar="CODE", help="Such as USD.")] = None,
    value: Annotated[str | None, Option(metavar="AMOUNT", help="In major units, such as 20.")] = None,
    face: Annotated[str | None, Option(metavar="front|back", help="The face towards the sensor.")] = None,
    series: Annotated[str, Option(help="Tells apart designs of one value.", metavar="TEXT")] = "",
    counterfeit: Annotated[bool, Option("--counterfeit", help="These notes are known counterfeits.")] = False,
    config: Annotated[Path | None, Option(help="The machine; without it, a simulated one.", metavar="FILE")] = None,
    machine: options.Machine = None,
    state: options.MachineState = None,
    notes: Annotated[
        int | None, Option(min=1, max=10_000, help=f"How many the simulator feeds; {A_DESIGN} a design.", metavar="N")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, help="For the simulated machine; by default new notes each time.", metavar="N")
    ] = None,
) -> None:
    """Save the notes in the hopper, for teach. They go to the reject pocket and are not counted.

    Feed a mixed pile any way up, and sort it with counterd group. Or feed upright notes of one design and face, and
    give their currency, value and face.
    """
    settings = read_config(config, machine)
    own_devices = bool(read_config(config).sensor)
    label = capture_label(currency, value, face, series, counterfeit=counterfeit)
    if label and not own_devices and (label.currency != CURRENCY or str(label.value) not in VALUES):
        raise InputError(f"the simulator holds only {CURRENCY} {', '.join(VALUES)}; name a machine with --config")
    collector = collector_for(folder, label)
    opened = open_for_service(settings, state) if own_devices else _simulated(settings, label, notes, seed)
    with opened as app:
        outcomes = asyncio.run(_capture(app, collector))
    saved = outcomes.pop(Reason.CAPTURED, 0)
    say(f"Saved {saved} notes {f'as {label.side_name}' if label else 'to be sorted'} in {folder}.", "bold")
    for reason, count in outcomes.items():
        say(f"{count} not saved ({reason}). {reason.advice}", "yellow")
    if saved and not label:
        say(f"Next: {shlex.join(['counterd', 'group', str(folder), '-o', str(folder)])}")


def _simulated(config: Config, label: Label | None, notes: int | None, seed: int | None) -> AbstractContextManager[App]:
    simulator, rng = make_simulator(config, paced=False), np.random.default_rng(seed)
    optics = simulator.mechanism.optics
    mint = Mint(rng, optics.build)
    if label:
        sheets = mint.bundle(str(label.value), notes or A_DESIGN, front=label.face == "front", forged=label.counterfeit)
    else:
        sheets = mint.pile(notes or A_DESIGN * len(VALUES))
    simulator.mechanism.load(Feeder(optics, rng).pick_all(sheets))
    return open_app(config.model_copy(update={"serials": None}), load_packs([CURRENCY]), None, "simulation", simulator)


async def _capture(app: App, collector: Collector | PileCollector) -> Counter[Reason]:
    daemon = app.daemon
    async with daemon.running():
        on_interrupt(daemon.stop)
        await app.devices_answered()
        require_no_recount(daemon.situation())
        # Running this again is how its user says that the last jam has been cleared.
        await app.command("clear")
        if daemon.ledger.faults:
            raise stopped_by_faults(daemon.ledger)
        outcomes = await begin_capture(
            daemon, collector, app.config.paper_transmission, Signature(None, "command_line")
        )
        await daemon.at_rest()
    for fault in daemon.ledger.faults.values():
        say(f"Stopped by a fault ({fault.name}). {fault.advice}", "red")
    return outcomes
