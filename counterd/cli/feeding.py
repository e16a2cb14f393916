"""Feeds sheets through the simulated transport, unpaced, and says which record belongs to which."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from counterd.cli.wiring import feed_all, make_simulator, open_daemon
from counterd.config import Config
from counterd.errors import InputError
from counterd.imaging.note_files import read_note
from counterd.machine.books import Tally
from counterd.machine.records import Entry
from counterd.verdict.pack import Pack
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.mechanism import Landing
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file


def read_sheets(
    paths: Iterable[Path | InputError], pack: Pack, on_error: Callable[[InputError], None]
) -> Iterator[Sheet]:
    own_sensor = pack.manifest.provenance.sensor
    for path in paths:
        try:
            if isinstance(path, InputError):
                raise path
            note = read_note(path)
            sensor = note.origin.sensor
            if pack.manifest.infrared and own_sensor and sensor and sensor != own_sensor:
                raise InputError(f"{path}: captured by the sensor {sensor!r}, but the pack knows only {own_sensor!r}")
            yield sheet_from_file(note, Truth(source=str(path)))
        except InputError as error:
            on_error(error)


def feed_sheets(
    sheets: Iterable[Sheet],
    pack: Pack,
    on_note: Callable[[Truth, dict[str, Any]], None],
    *,
    config: Config | None = None,
    state: Path | None = None,
    seed: int = 0,
) -> Tally:
    config = (config or Config()).model_copy(update={"authenticate": False})
    landings: list[Landing] = []
    simulator = make_simulator(config, paced=False, on_landing=landings.append)
    mechanism = simulator.mechanism
    mechanism.load(Feeder(mechanism.optics, np.random.default_rng(seed)).pick_all(sheets))
    tally = Tally()

    def on_entry(entry: Entry) -> None:
        # The daemon never learns a file's name: only the place on the belt joins a record to its sheet.
        if entry.kind == "note" and landings:
            nearest = min(range(len(landings)), key=lambda index: abs(landings[index].lead_tick - entry.body["tick"]))
            tally.add(entry.body)
            on_note(landings.pop(nearest).truth, entry.body)

    async def feed() -> None:
        with open_daemon(config, pack, state, "pictures", simulator) as daemon:
            async with daemon.running():
                await daemon.finish()
                daemon.on_entry.append(on_entry)
                await feed_all(daemon, mechanism)
                await daemon.finish()

    asyncio.run(feed())
    return tally
