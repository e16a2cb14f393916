"""Distinct XTS notes with forgeries, misfeeds and jams mixed in: the daemon's totals against the simulator's truth."""

import asyncio
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import typer

from counterd.app import open_app
from counterd.cli import options
from counterd.cli.attending import feed_all
from counterd.cli.output import json_line
from counterd.cli.simulating import make_simulator
from counterd.config import read_config
from counterd.ledger.records import Fault
from counterd.ledger.tally import Tally
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.paper_path import Landing
from counterd_drivers.simulator.sheets import Truth
from counterd_drivers.simulator.xts.mint import Mint


async def count_mixed(notes: int, seed: int, jams: float = 0.002, machine: str | None = None) -> dict[str, Any]:
    landings: list[tuple[Truth, str]] = []

    def on_landing(landing: Landing) -> None:
        if landing.lifted_from:
            del landings[next(n for n in reversed(range(len(landings))) if landings[n][1] == landing.lifted_from)]
        landings.append((landing.truth, landing.pocket))

    config, rng = read_config(None, machine).with_serials(False, None), np.random.default_rng(seed)
    simulator = make_simulator(config, paced=False, seed=seed, on_landing=on_landing)
    optics = simulator.mechanism.optics
    sheets = islice(Mint(rng, optics.build).stack(forgeries=0.1), notes)
    simulator.mechanism.load(Feeder(optics, rng).pick_all(sheets, misfeeds=0.05, jams=jams))
    # Of every batch, as one that needs a recount is closed and another begun.
    tally, faults = Tally(), Counter[str]()
    with open_app(config, load_packs(config.pack), None, "simulation", simulator) as app:
        app.daemon.on_entry += [
            lambda entry: tally.apply(entry.record),
            lambda entry: faults.update([entry.record.name] if isinstance(entry.record, Fault) else []),
        ]
        async with app.daemon.running():
            await feed_all(app, simulator.mechanism)
            await app.finish()
    stacked = [truth for truth, pocket in landings if pocket in config.transport.stackers]
    return {
        "landed": dict(Counter(pocket for _, pocket in landings)),
        "forgeries_fed": sum(truth.kind != "genuine" for truth, _ in landings),
        "forgeries_stacked": sum(truth.kind != "genuine" for truth in stacked),
        "true_total": sum(int(truth.value or 0) for truth in stacked),
        "daemon_total": int(tally.totals.get("XTS", 0)),
        "counted": tally.counted,
        "reasons": dict(tally.rejects),
        "faults": dict(faults),
    }


def main(notes: int = 10_000, seed: int = 7, machine: options.Machine = None) -> None:
    """Exits 1 unless the totals agree, every sheet is accounted for, and no forgery was stacked."""
    result = asyncio.run(count_mixed(notes, seed, machine=machine))
    json_line(**result)
    agrees = result["daemon_total"] == result["true_total"] and sum(result["landed"].values()) == notes
    raise typer.Exit(int(not agrees or result["forgeries_stacked"] > 0))


if __name__ == "__main__":
    typer.run(main)
