"""A pack taught from genuine XTS notes alone, against forgeries, worn notes and ever smaller alterations."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator

from counterd.cli.output import json_line
from counterd.cli.teach import STEPS, teach_and_score
from counterd.config import read_config
from counterd.imaging.channels import PAPER_LIGHTS
from counterd.imaging.observation import Observation
from counterd.verdict.examiner import Examiner
from counterd.verdict.jury import Jury
from counterd.verdict.labels import read_labels
from counterd.verdict.pack_set import load_packs
from counterd.verdict.verdict import Verdict
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sheets import Sheet
from counterd_drivers.simulator.xts.folder import write_training_folder
from counterd_drivers.simulator.xts.mint import VALUES, Mint
from counterd_models.teach import Lesson


def judged(
    sheets: Iterable[Sheet], judge: Callable[[Observation], Verdict], feeder: Feeder
) -> Iterator[tuple[Sheet, Verdict]]:
    for sheet in sheets:
        scan = feeder.scan(sheet)
        assert scan is not None
        yield sheet, judge(scan)


def altered(mint: Mint, side_mm: int, ink: str, rng: Generator) -> Iterator[Sheet]:
    """Genuine notes with one square of print redone in toner or inkjet, where that changes a quarter of it or more."""
    while True:
        sheet = mint.note(str(rng.choice(VALUES)), front=rng.random() < 0.5)
        side = round(side_mm / sheet.pixel_mm)
        for _ in range(20):
            top, left = (rng.integers(size - side) for size in sheet.visible.shape)
            visible, reflected, through = (sheet.planes[x][top : top + side, left : left + side] for x in PAPER_LIGHTS)
            paper = np.percentile(sheet.planes["irr"][::8, ::8], 90)
            new = visible if ink == "toner" else np.full_like(visible, paper)
            if (np.abs(new.astype(int) - reflected) > 40).mean() >= 0.25:
                through[:], reflected[:] = (through * (new / reflected.clip(min=1)) ** 0.5).clip(0, 180), new
                yield sheet
                break


def main(
    notes: int = 10_000, taught_from: int = 40, seed: int = 11, pack: str | None = None, machine: str = "basic"
) -> None:
    rng, config = np.random.default_rng(seed), read_config(None, machine)
    build = config.simulation
    with tempfile.TemporaryDirectory() as folder:
        if pack is None:
            write_training_folder(Path(folder), rng, genuine=taught_from, build=build)
            pack, started = f"{folder}/genuine-only.pack", time.monotonic()
            teach_and_score(read_labels(Path(folder)), ["XTS"], Lesson("genuine-only", STEPS), Path(pack), json=True)
            json_line(teaching_seconds=round(time.monotonic() - started))
        examiner = Examiner(Jury(load_packs([pack])), config.fitness.limits)

    def judge(scan: Observation) -> Verdict:
        return examiner.examine(scan, fitness=config.fitness.always)[1]

    mint, feeder = Mint(rng, build), Feeder(Optics(build, 0, config.transport.leading_edge), rng)
    forged = [(s.truth.kind, v.authenticity) for s, v in judged(islice(mint.stack(1), notes), judge, feeder)]
    passed = Counter(kind for kind, authenticity in forged if authenticity == "genuine")
    json_line(forgeries=dict(Counter(kind for kind, _ in forged)), called_genuine=dict(passed))
    outcomes = Counter(
        verdict.reason or ("counted" if verdict.design and str(verdict.design.value) == sheet.truth.value else "WRONG")
        for sheet, verdict in judged(islice(mint.stack(), notes), judge, feeder)
    )
    json_line(worn_genuine=dict(outcomes))
    for ink in ("toner", "inkjet") if machine == "basic" else ():
        trials, caught = max(notes // 100, 5), {}
        for side_mm in (4, 6, 8, 10, 12, 15, 20):
            verdicts = judged(islice(altered(mint, side_mm, ink, rng), trials), judge, feeder)
            caught[side_mm] = sum(verdict.authenticity != "genuine" for _, verdict in verdicts)
        json_line(altered_with=ink, of=trials, caught_by_side_mm=caught)


if __name__ == "__main__":
    typer.run(main)
