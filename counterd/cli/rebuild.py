"""Rebuilds what the project ships: `python -m counterd.cli.rebuild NAME`."""

import tempfile
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from counterd.cli.main import run_app
from counterd.cli.output import progress_bars
from counterd.cli.rebuild_comparer import rebuild_comparer
from counterd.cli.teach import teach_and_score
from counterd.config import read_config
from counterd.errors import InputError
from counterd.files import write_whole
from counterd.imaging.pictures import read_picture
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import SHIPPED
from counterd.verdict.serials import reader
from counterd.verdict.serials.layout import read_layouts
from counterd_drivers.simulator.xts.folder import write_training_folder
from counterd_models import descriptor
from counterd_models.augment import to_source
from counterd_models.descriptor_training import train_descriptor
from counterd_models.examples import grouped, split_by_group
from counterd_models.fitting import Checkpoint
from counterd_models.serials import training
from counterd_models.serials.network import ReaderNetwork, export
from counterd_models.serials.pictures import as_seen
from counterd_models.serials.rendering import typefaces
from counterd_models.teach import Lesson

DESCRIPTOR_STEPS = 7000
DESCRIPTOR_CURRENCIES = ("CNY", "EUR", "KRW", "USD")  # every other currency stays unseen, to measure with
READER_ROUNDS = ((3600, 4e-3), (1300, 2e-3))  # steps and rate
LAYOUTS = Path("config/serials.yaml")
STEPS = {"USD": 1500, "EUR": 1500, "KRW": 600, "MXN": 800, "XTS": 2000, "XTS-SORTER": 800}
SIMULATED = {"XTS": ("basic", 160, 120), "XTS-SORTER": ("sorter", 80, 0)}  # genuine and counterfeit notes a value
EURO_MM = {5: (120, 62), 10: (127, 67), 20: (133, 72), 50: (140, 77), 100: (147, 82), 200: (153, 82), 500: (160, 82)}
WON_LENGTH_MM = {1000: 136, 5000: 142, 10000: 148, 50000: 154}
app = typer.Typer(add_completion=False)


def real_size_mm(currency: str, value: Decimal, series: str) -> tuple[float, float]:
    if currency == "EUR":
        length, width = EURO_MM[int(value)]
        return length, min(width, 77) if series == "europa" else width
    return (WON_LENGTH_MM[int(value)], 68) if currency == "KRW" else (156, 66.3)


@app.command()
def rebuild(
    name: Annotated[str, typer.Argument(help="USD, EUR, KRW, MXN, XTS, XTS-SORTER, descriptor, comparer or reader.")],
    data: Annotated[Path, typer.Option(help="The folder of real pictures.")] = Path("../shared/data"),
) -> None:
    resume, output, notes = Path(f"{name}.resume"), SHIPPED / f"{name}.pack", data / "notes"
    if name == "descriptor":
        _rebuild_descriptor(notes, resume)
    elif name == "comparer":
        rebuild_comparer(data, resume)
    elif name == "reader":
        _rebuild_reader(notes, resume)
    elif name in SIMULATED:
        machine, genuine, counterfeits = SIMULATED[name]
        build, rng = read_config(None, machine).simulation, np.random.default_rng(1)
        with tempfile.TemporaryDirectory() as folder:
            write_training_folder(Path(folder), rng, genuine=genuine, counterfeits=counterfeits, build=build)
            lesson = Lesson(
                name, STEPS[name], resume, note="An invented currency, drawn by the simulator.", fine_print=False
            )
            teach_and_score(read_labels(Path(folder)), ["XTS"], lesson, output, read_layouts(LAYOUTS))
    elif name in STEPS:
        labels = [*read_labels(notes), *read_labels(data / "scans")]
        sizes = {x.design: real_size_mm(*x.design) for x in labels if x.currency == name and not x.dpi}
        # They will meet every camera, and fine print holds only for one.
        lesson = Lesson(name, STEPS[name], resume, sizes, "Public photos and scans in visible light.", fine_print=False)
        teach_and_score(labels, [name], lesson, output, read_layouts(LAYOUTS))
    else:
        raise InputError(f"{name}: choose {', '.join(STEPS)}, descriptor, comparer or reader")


def _rebuild_descriptor(notes: Path, resume: Path) -> None:
    labels = [x for x in read_labels(notes) if x.split == "train" and x.currency in DESCRIPTOR_CURRENCIES]
    designs = grouped(labels, lambda label: ((label.currency, label.face), (label.value, label.series)))
    sources = {key: [to_source(read_picture(label.path)) for label in alike] for key, alike in designs.items()}
    with progress_bars() as progress:
        trained = train_descriptor(sources, DESCRIPTOR_STEPS, progress, Checkpoint(resume, str(DESCRIPTOR_STEPS)))
    trained.save(descriptor.SHIPPED)
    resume.unlink()


def _rebuild_reader(notes: Path, resume: Path) -> None:
    """A fifth of the training notes is left out, to set the limits of doubt on."""
    labels, layouts = [x for x in read_labels(notes) if x.split == "train"], read_layouts(LAYOUTS)
    numbered, held_out = split_by_group([replace(label, split="") for label in labels if label.serial])
    others = [label for label in labels if label.group not in {each.group for each in held_out}]
    faces, papers = typefaces(), [as_seen(label) for label in labels[::3]]
    real, simulated = (
        training.real_crops(numbered, layouts),
        training.simulated_crops(layouts, training.SIMULATED_NOTES),
    )
    torch.manual_seed(0)
    network, checkpoints = ReaderNetwork(), [resume.with_suffix(f".{n}.resume") for n in range(len(READER_ROUNDS))]
    with progress_bars() as progress:
        for number, (steps, rate) in enumerate(READER_ROUNDS):
            if number:
                real = 6 * real + training.self_labelled_crops(others, layouts, reader.SerialReader(export(network)))
            checkpoint = Checkpoint(checkpoints[number], str(steps))
            training.train_reader(network, faces, papers, real, simulated, steps, rate, progress, checkpoint)
    write_whole(reader.SHIPPED, export(network))
    for path in checkpoints:
        path.unlink()


if __name__ == "__main__":
    run_app(app)
