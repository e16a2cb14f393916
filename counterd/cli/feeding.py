"""Feeds sheets through the simulated transport, unpaced, and says which record belongs to which."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from counterd.app import App, open_app
from counterd.cli.attending import attend, feed_all, see_out
from counterd.cli.simulating import make_simulator, sharp_enough
from counterd.config import Config
from counterd.errors import InputError
from counterd.ledger.records import Entry, Fault, Mode, Note, Record
from counterd.machine.interfaces import PocketEmptied
from counterd.machine.transport import Transport
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.paper_path import Landing
from counterd_drivers.simulator.sheets import Sheet, Truth
from counterd_drivers.simulator.virtual_board import VirtualBoard
from counterd_drivers.stream.recording import Recording


def feed_sheets(
    sheets: Iterable[Sheet],
    packs: PackSet,
    on_note: Callable[[Truth, Note], None],
    *,
    config: Config | None = None,
    state: Path | None = None,
    mode: Mode = "mixed",
) -> list[Fault]:
    """Returns the faults that the machine raised on the way."""
    config = unattended(config or Config())
    config = config.model_copy(update={"simulation": sharp_enough(config.simulation, packs.members)})
    landings: list[Landing] = []
    simulator = make_simulator(config, paced=False, on_landing=lambda x: None if x.lifted_from else landings.append(x))
    mechanism = simulator.mechanism
    mechanism.load(Feeder(mechanism.optics, np.random.default_rng(0)).pick_all(sheets))

    def on_record(note: Note) -> None:
        # The daemon never learns a file's name: only the place on the belt joins a record to its sheet.
        if landings:
            nearest = min(range(len(landings)), key=lambda index: abs(landings[index].lead_tick - note.tick))
            on_note(landings.pop(nearest).truth, note)

    with open_app(config, packs, state, "pictures", simulator) as app:
        return asyncio.run(_one_batch(app, mode, lambda: feed_all(app, mechanism), on_record))


def replay(
    path: Path,
    packs: PackSet,
    on_note: Callable[[Truth, Note], None],
    config: Config,
    state: Path | None,
    mode: Mode = "mixed",
) -> InputError | None:
    """Returns what was wrong with the recording, once all that could be read of it has been counted."""
    recording, config = Recording(path), unattended(config)
    board = VirtualBoard(recording.run, config.transport)

    with open_app(config, packs, state, "replay", board) as app:
        faults = asyncio.run(_one_batch(app, mode, lambda: play(app, board), partial(on_note, Truth(source=str(path)))))
    if faults and not recording.problem:
        return InputError(f"{path}: it stops the machine with the fault {faults[0].name}. {faults[0].advice}")
    return recording.problem


async def play(app: App, board: VirtualBoard) -> None:
    """Until the board's sensor has ended, and every record is on disk."""
    app.daemon.on_scan.append(board.carry)
    await app.command("start")
    await see_out(app)


async def _one_batch(
    app: App, mode: Mode, feed: Callable[[], Awaitable[None]], on_note: Callable[[Note], None]
) -> list[Fault]:
    faults: list[Fault] = []

    def on_entry(entry: Entry[Record]) -> None:
        if isinstance(entry.record, Note):
            on_note(entry.record)
        elif isinstance(entry.record, Fault) and entry.record.name != "disk_slow":  # files can wait for the disk
            faults.append(entry.record)

    async with app.daemon.running():
        app.daemon.controller.ignore_cards()
        # Whatever an earlier run left in this log, its imagined pockets are empty now.
        await app.finish(force=True)
        await attend(app)
        for pocket in app.config.transport.by_name:
            app.daemon.handle(PocketEmptied(pocket))
        await app.command("mode", name=mode)
        app.daemon.on_entry.append(on_entry)
        await feed()
        await app.finish(force=True)
    return faults


def unattended(config: Config) -> Config:
    """Pockets never fill, and what has no infrared is counted as not authenticated."""
    pockets = [pocket.model_copy(update={"capacity": None}) for pocket in config.transport.pockets]
    transport = Transport.model_validate(config.transport.model_dump() | {"pockets": pockets, "stop_on_suspect": False})
    return config.model_copy(update={"authenticate": False, "transport": transport})
