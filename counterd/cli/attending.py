"""The operator of an unattended simulated machine, and the record of what really happened in it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from counterd.app import App
from counterd.ledger.deposit import State
from counterd.machine.interfaces import PocketEmptied
from counterd.machine.situation import stopped_by_faults
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.paper_path import Landing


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
