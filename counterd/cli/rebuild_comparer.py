"""Trains the comparer that `teach` builds into every pack, on the `train` splits of the real pictures and on XTS."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from counterd.cli.output import progress_bars
from counterd.config import read_config
from counterd.files import write_whole
from counterd.imaging.note_files import Origin
from counterd.tray.coco import read_coco
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.locating import Locator
from counterd.verdict.pack import load_pack
from counterd_drivers.simulator.xts.folder import write_training_folder
from counterd_models import comparer
from counterd_models.augment import to_source
from counterd_models.comparer_training import Sample, samples, train_comparer
from counterd_models.examples import Example, grouped
from counterd_models.fitting import Checkpoint, Progress
from counterd_models.print_templates import templates_without
from counterd_models.study import study
from counterd_models.trials import Fold, folds_of

STEPS = 9000
# Samples for each of five folds. Rials stay unseen, to measure with.
A_FOLD = {"EUR": 3000, "KRW": 1100, "MXN": 1400, "CNY": 1100, "USD": 2400, "INR": 100, "basic": 500, "sorter": 350}
OF_PHOTOS = 4000
XTS_A_VALUE = 20
DYED = ("f855fd271d1d.jpg",)  # a photo of a note with a real ink stain


def rebuild_comparer(data: Path, resume: Path) -> None:
    with progress_bars() as progress:
        made = list(make_samples(data, progress))
        trained = train_comparer(made, STEPS, progress, Checkpoint(resume, f"{STEPS} {len(made)}"))
    write_whole(comparer.SHIPPED, comparer.export_comparer(trained))
    resume.unlink()


def make_samples(data: Path, progress: Progress) -> Iterator[Sample]:
    rng = np.random.default_rng(0)
    real = [x for folder in ("notes", "scans", "copies") for x in read_labels(data / folder) if x.split == "train"]
    by_currency = grouped(real, lambda label: label.currency)
    for done, (name, count) in enumerate(A_FOLD.items(), 1):
        with tempfile.TemporaryDirectory() as folder:
            if name not in by_currency:
                write_training_folder(Path(folder), rng, genuine=XTS_A_VALUE, build=read_config(None, name).simulation)
            found = study(by_currency.get(name) or read_labels(Path(folder)), {}, lambda *_: None)
        for fold in folds_of(found.looks, found.designs, found.side_of):
            yield from samples(fold, found.side_of, count, found.descriptor, rng)
        if name == "EUR":
            held = Fold(templates_without(found.looks, set(), found.designs), _euro_photos(data), found.genuine)
            yield from samples(held, found.side_of, OF_PHOTOS, found.descriptor, rng)
        progress("Altering notes", done, len(A_FOLD))


def _euro_photos(data: Path) -> list[Example]:
    """Real hands, folds and lamps. The shipped pack cuts each note out, and says its series and face."""
    locator, examples = Locator([load_pack("EUR")]), []
    for photo in read_coco(data / "photos" / "train.json"):
        if [(piece.currency, piece.kind) for piece in photo.pieces] != [("EUR", "bill")] or photo.path.name in DYED:
            continue
        picture, _ = photo.read()
        if note := locator.find(picture):
            (design, face), source = locator.face_of(note), to_source(locator.cut_out(picture, note))
            label = Label(photo.path, design.currency, design.value, face, design.series, photo.group, "train", False)
            examples.append(Example(label, cv2.flip(source, -1) if note.is_turned else source, [], Origin(), None))
    return examples
