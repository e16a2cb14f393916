import asyncio
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from rich.table import Table
from typer import Argument, Option

from counterd.arrays import Array
from counterd.cli import options
from counterd.cli.feeding import read_sheets
from counterd.cli.output import complain, err, json_line, out, say
from counterd.cli.simulating import feed_all, make_simulator
from counterd.cli.wiring import open_desk
from counterd.config import Config, read_config
from counterd.errors import InputError
from counterd.imaging.note_files import find_notes
from counterd.verdict.pack import Pack, load_pack
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.looping import Loop
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint

PACED_RATE = 2000
RATES = (250, 500, 1000, 1500, 2000, 2500, 3000, 4000, 5000, 6000, 8000, 10_000, 12_000, 15_000, 20_000)
ROUNDS = 10  # the two sides take turns, so that both meet the same moods of the computer
Notes = list[dict[str, Any]]


def bench(
    paths: Annotated[list[Path] | None, Argument(help="Notes to feed; by default worn XTS notes.")] = None,
    notes: Annotated[int, Option(min=10, max=1_000_000, help="Notes in each measurement.")] = 1000,
    pack: Annotated[str | None, Option(help="By default the configuration's.")] = None,
    config: options.OptionalConfig = None,
    json: options.Json = False,
) -> None:
    """Measure this computer. Times each note from its last line to its gate command, on one thread."""
    settings = read_config(config).model_copy(update={"authenticate": False})
    loaded, rng, optics = load_pack(pack or settings.pack), np.random.default_rng(0), Optics(settings.simulation.dpi)
    with err.status("Preparing notes"):
        stack = read_sheets(find_notes(paths), loaded, complain) if paths else Mint(rng, optics.dpi).stack()
        sheets = list(islice(stack, min(notes, settings.simulation.distinct_notes)))
        if not sheets:
            raise InputError("there are no notes to feed")
        feeder = Feeder(optics, rng)
        loop = Loop(sheets, feeder, rng)
        scans = filter(None, map(feeder.scan, sheets[:40]))
        cut_outs = [scan.full_size() for scan in scans]
    with err.status("Measuring"):
        result = _measure(settings, loaded, loop, [np.resize(note, (3, *note.shape[1:])) for note in cut_outs], notes)
    result |= {"pack": loaded.manifest.name, "notes": notes, "data": "files" if paths else "simulated XTS"}
    if json:
        json_line(type="bench", **result)
    else:
        _print(result)


def _measure(config: Config, pack: Pack, loop: Loop, cut_outs: list[Array], notes: int) -> dict[str, Any]:
    paper = _paper_pipeline()
    ours: Notes = []
    theirs: list[float] = []
    seconds = 0.0
    for _ in range(ROUNDS):
        fed, elapsed = _feed(config, pack, loop, notes // ROUNDS, None)
        ours, seconds = ours + fed, seconds + elapsed
        theirs += _time_calls(paper, cut_outs, notes // ROUNDS, 0) if paper else []
    paced, _ = _feed(config, pack, loop, notes, PACED_RATE)
    theirs_paced = _time_calls(paper, cut_outs, notes, 60 / PACED_RATE) if paper else []

    # Up the ladder until a verdict is late, or down it until none is.
    held, lower = (0, True) if _late(paced) else (PACED_RATE, False)
    for rate in sorted((r for r in RATES if r != PACED_RATE and (r < PACED_RATE) == lower), reverse=lower):
        on_time = not _late(_feed(config, pack, loop, min(notes, rate // 4), rate)[0])
        held = rate if on_time else held
        if on_time == lower:
            break
    return {
        "back_to_back": _compare(ours, theirs),
        "paced": _compare(paced, theirs_paced) | {"rate": PACED_RATE, "late": _late(paced)},
        "counted": round(sum(note["counted"] for note in ours) / len(ours), 4),
        "held_npm": held,
        "unpaced_npm": round(len(ours) / seconds * 60),
    }


def _paper_pipeline() -> Callable[[Array], object] | None:
    if not find_spec("torch"):
        return None
    from counterd_models.paper_pipeline import PaperPipeline

    return PaperPipeline()


def _feed(config: Config, pack: Pack, loop: Loop, notes: int, rate: int | None) -> tuple[Notes, float]:
    config, fed = config.at_rate(rate), []
    simulator = make_simulator(config, paced=rate is not None)
    simulator.mechanism.load(loop.take(notes))

    async def run() -> float:
        with open_desk(config, pack, None, "simulation", simulator) as desk:
            daemon = desk.daemon
            daemon.on_entry.append(lambda entry: fed.append(entry.body) if entry.kind == "note" else None)
            async with daemon.running():
                started = time.perf_counter()
                await feed_all(daemon, simulator.mechanism)
                return time.perf_counter() - started

    return fed, asyncio.run(run())


def _time_calls(pipeline: Callable[[Array], object], inputs: list[Array], calls: int, period_s: float) -> list[float]:
    pipeline(inputs[0])
    times = []
    for planes in islice(cycle(inputs), calls):
        started = time.perf_counter()
        pipeline(planes)
        times.append((time.perf_counter() - started) * 1000)
        if period_s:
            time.sleep(max(0, period_s - times[-1] / 1000))
    return times


def _late(notes: Notes) -> int:
    return sum(note["reason"] == "late" for note in notes)


def _percentiles(times: Sequence[float]) -> dict[str, float]:
    return {f"p{share}": round(float(np.percentile(times, share)), 3) for share in (50, 99, 99.9)}


def _compare(notes: Notes, paper_times: Sequence[float]) -> dict[str, Any]:
    ours = _percentiles([note["latency_ms"] for note in notes if note["latency_ms"] is not None])
    paper = _percentiles(paper_times) if paper_times else None
    return {"counterd_ms": ours, "paper_ms": paper, "ratio": round(ours["p50"] / paper["p50"], 3) if paper else None}


def _print(result: dict[str, Any]) -> None:
    say(f"Pack {result['pack']}, {result['notes']:,} notes ({result['data']}), {result['counted']:.1%} counted", "bold")
    table = Table("Last line to gate command, ms", box=None)
    for heading in ("p50", "p99", "p99.9", "ratio"):
        table.add_column(heading, justify="right")
    for key, title in (("back_to_back", "back to back"), ("paced", f"{PACED_RATE:,} a minute")):
        part = result[key]
        ratio = f"{part['ratio']:.2f}" if part["ratio"] else ""
        table.add_row(f"counterd, {title}", *(f"{ms:.2f}" for ms in part["counterd_ms"].values()), ratio)
        if part["paper_ms"]:
            table.add_row(f"paper's pipeline, {title}", *(f"{ms:.2f}" for ms in part["paper_ms"].values()))
    out.print("", table, "")
    if result["paced"]["paper_ms"] is None:
        say("The paper's pipeline was not timed: it needs PyTorch (the train extra).")
    say(f"Late verdicts at {PACED_RATE:,} a minute: {result['paced']['late']}")
    say(f"Most notes a minute held with no late verdict: {result['held_npm']:,}")
    say(f"Notes a minute with no belt to wait for, log included: {result['unpaced_npm']:,}")
