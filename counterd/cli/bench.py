import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from counterd.cli import options
from counterd.cli.benching.laps import Laps, Track
from counterd.cli.benching.start_up import measure_start_up
from counterd.cli.benching.table import print_result
from counterd.cli.benching.yardsticks import yardsticks
from counterd.cli.feeding import unattended
from counterd.cli.output import complain, err, json_line
from counterd.cli.sheet_files import read_sheets
from counterd.config import Config, read_config
from counterd.errors import InputError
from counterd.imaging.note_files import find_notes
from counterd.imaging.observation import Observation
from counterd.verdict.pack_set import PackSet, load_packs
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.looped_recording import record
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint
from counterd_drivers.stream.recording import is_recording

PACED_RATE = 2000
RECORDED_NOTES = 40
MOST_ROUNDS = 10  # the contestants take turns, so that all meet the same moods of the computer
ROUND_NOTES = 100
UNBROKEN_TIMES = 3  # the notes, for the run that gives notes a minute


def bench(
    paths: Annotated[
        list[Path] | None,
        Argument(help="Pictures or captures of notes, or one recording. By default, worn XTS notes.", metavar="PATH"),
    ] = None,
    notes: Annotated[int, Option(min=10, max=1_000_000, help="Notes in each measurement.", metavar="N")] = 1000,
    pack: Annotated[
        list[str] | None,
        Option(
            "--pack", metavar="PACK", help="By default the configuration's for your own notes, and XTS without them."
        ),
    ] = None,
    config: options.OptionalConfig = None,
    machine: options.Machine = None,
    dpi: Annotated[
        int | None, Option(min=50, max=400, help="Your sensor's, if the configuration does not say.", metavar="N")
    ] = None,
    serials: options.Serials = False,
    fitness: Annotated[bool, Option("--fitness", help="Measure defects, as fitness mode does.")] = False,
    json: options.Json = False,
) -> None:
    """Measure what speed this computer can hold.

    Plays a short recording in a loop through the whole daemon, with the configuration's paper path and checks. Times
    each note from its last line to its gate command, on one thread, beside the paper's pipeline and the bare network.
    Leave the computer otherwise idle for a few minutes. No device is touched.
    """
    settings = _settings(read_config(config, machine).with_serials(serials, None), dpi, fitness=fitness)
    settings = settings.with_packs(pack or (None if paths or settings.simulated else ["XTS"]))
    loaded = load_packs(settings.pack)
    with tempfile.TemporaryDirectory(prefix="counterd-") as name:
        with err.status("Preparing notes"):
            recording = _recording(paths, settings, loaded, Path(name, "notes.lines"), min(notes, RECORDED_NOTES))
        with err.status("Measuring"):
            start_up = measure_start_up(settings, Path(name), notes)
            result = _measure(Track(settings, loaded, recording), notes)
    result |= {
        "start_up": start_up,
        "pack": loaded.name,
        "notes": notes,
        "data": "files" if paths else "simulated XTS",
        "serials": settings.serials is not None,
        "fitness": settings.fitness.always,
        "configured_npm": settings.transport.notes_per_minute,
    }
    json_line(type="bench", **result) if json else print_result(result)


def _settings(config: Config, dpi: int | None, *, fitness: bool) -> Config:
    simulation = {"dpi": dpi or getattr(next(iter(config.sensor), None), "dpi", config.simulation.dpi)}
    looping = config.serials and config.serials.model_copy(update={"reject_duplicates": False})
    return unattended(config).model_copy(
        update={
            "simulation": config.simulation.model_copy(update=simulation),
            "fitness": config.fitness.model_copy(update={"always": config.fitness.always or fitness}),
            "serials": looping,
        }
    )


def _recording(paths: list[Path] | None, config: Config, packs: PackSet, new: Path, notes: int) -> Path:
    if paths and len(paths) == 1 and is_recording(paths[0]):
        return paths[0]
    rng, optics = np.random.default_rng(0), Optics(config.simulation, 0, config.transport.leading_edge)
    fronts = 1 if config.serials else config.simulation.fronts  # a serial to read on every note
    stack = read_sheets(find_notes(paths), packs, complain) if paths else Mint(rng, optics.build).stack(fronts=fronts)
    mechanism = Mechanism(config.transport, optics)
    mechanism.load(Feeder(optics, rng).pick_all(islice(stack, notes)))
    if mechanism.hopper_empty:
        raise InputError("there are no notes to feed")
    record(mechanism, new)
    return new


def _measure(track: Track, notes: int) -> dict[str, Any]:
    scans: list[Observation] = []
    track.run(Laps(), min(notes, RECORDED_NOTES), scans=scans)
    others, rounds = yardsticks(track.packs.members[0], scans), min(max(notes // ROUND_NOTES, 1), MOST_ROUNDS)
    flat_out, paced = Laps(), Laps()
    times: dict[str, list[float]] = defaultdict(list)
    paced_times: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        track.run(flat_out, notes // rounds)
        for name, yardstick in others.items():
            times[name] += yardstick.times_ms(notes // rounds)
        track.run(paced, notes // rounds, PACED_RATE)
        if "paper" in others:
            paced_times["paper"] += others["paper"].times_ms(notes // rounds, 60 / PACED_RATE)
    unbroken = track.run(Laps(), UNBROKEN_TIMES * notes)
    flat_out_npm, counted = unbroken.notes / unbroken.seconds * 60, unbroken.counted / unbroken.notes
    return {
        "dpi": scans[0].stream.dpi,
        "back_to_back": _compare(flat_out, times),
        "paced": _compare(paced, paced_times) | {"rate": PACED_RATE, "late": paced.late},
        "counted": round(counted, 4),
        "unpaced_npm": round(flat_out_npm),
        "cpu_ms_a_note": round(unbroken.cpu_seconds / unbroken.notes * 1000, 2),
        # A rejected note needs no gate, and so is never late.
        "held_npm": track.highest_rate_held(notes, flat_out_npm) if counted > 0.5 else None,
    }


def _percentiles(times: Sequence[float]) -> dict[str, float]:
    return {f"p{share}": round(float(np.percentile(times, share)), 3) for share in (50, 99, 99.9)}


def _compare(ours: Laps, others: dict[str, list[float]]) -> dict[str, Any]:
    part = {f"{name}_ms": _percentiles(times) for name, times in {"counterd": ours.latencies_ms, **others}.items()}
    paper = part.get("paper_ms")
    return part | {"paper_ms": paper, "ratio": round(part["counterd_ms"]["p50"] / paper["p50"], 3) if paper else None}
