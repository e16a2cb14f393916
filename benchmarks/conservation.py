"""Distinct XTS notes with forgeries, misfeeds and jams mixed in: the daemon's totals against the simulator's truth."""

import asyncio
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import typer

from counterd.app import open_app
from counterd.cli.attending import feed_all
from counterd.cli.output import json_line
from counterd.cli.simulating import make_simulator
from counterd.config import Config
from counterd.verdict.pack import load_pack
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.sheets import Truth
from counterd_drivers.simulator.xts.mint import Mint


async def count_mixed(notes: int, seed: int, jams: float = 0.002) -> dict[str, Any]:
    landings: list[tuple[Truth, str]] = []
    config, rng = Config(), np.random.default_rng(seed)
    simulator = make_simulator(
        config, paced=False, seed=seed, on_landing=lambda x: landings.append((x.truth, x.pocket))
    )
    sheets = islice(Mint(rng).stack(forgeries=0.1), notes)
    simulator.mechanism.load(Feeder(simulator.mechanism.optics, rng).pick_all(sheets, misfeeds=0.05, jams=jams))
    with open_app(config, load_pack("XTS"), None, "simulation", simulator) as app:
        daemon = app.daemon
        async with daemon.running():
            await feed_all(app, simulator.mechanism)
            await app.finish()
    stacked = [truth for truth, pocket in landings if pocket == "stacker"]
    return {
        "landed": dict(Counter(pocket for _, pocket in landings)),
        "forgeries_fed": sum(truth.kind != "genuine" for truth, _ in landings),
        "forgeries_stacked": sum(truth.kind != "genuine" for truth in stacked),
        "true_total": sum(int(truth.value or 0) for truth in stacked),
        "daemon_total": int(daemon.on_disk.deposit.tally.totals["XTS"]),
        "counted": daemon.on_disk.deposit.tally.counted,
        "reasons": dict(daemon.on_disk.deposit.tally.rejects),
    }


def main(notes: int = 10_000, seed: int = 7) -> None:
    json_line(**asyncio.run(count_mixed(notes, seed)))


if __name__ == "__main__":
    typer.run(main)
