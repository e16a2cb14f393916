"""Trains the reader on rendered serials, on real ones, and on the simulator's."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from counterd.arrays import Array
from counterd.imaging.geometry import warped
from counterd.verdict.labels import Label
from counterd.verdict.serials.decoding import COLUMN, class_of
from counterd.verdict.serials.layout import UNSURE, Layout, layout_for, positions
from counterd.verdict.serials.reader import HEIGHT, SerialReader, window_width
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import Mint
from counterd_models.fitting import Checkpoint, Progress, fit
from counterd_models.serials.network import ReaderNetwork
from counterd_models.serials.pictures import as_seen, surroundings, window_on_picture
from counterd_models.serials.rendering import WIDTH, Sample, Typeface, rendered, spoiled

RENDERED, REAL, SIMULATED = 20, 9, 3  # in a batch
SIMULATED_NOTES = 300
WIDE = (WIDTH + 40, HEIGHT + 32)
IGNORED = -100


def _crops(picture: Array, layout: Layout, serial: str) -> list[Sample]:
    centre = (np.array([window_width(len(serial)), HEIGHT]) - 1) / 2
    return [Sample(surroundings(picture, place, len(serial), WIDE, centre), serial) for place in layout.places]


def real_crops(labels: Sequence[Label], layouts: Sequence[Layout]) -> list[Sample]:
    covered = [(label, layout_for(layouts, label.design, label.face)) for label in labels]
    return [
        crop
        for label, layout in covered
        if layout and label.serial
        for crop in _crops(as_seen(label), layout, label.serial)
    ]


def self_labelled_crops(labels: Sequence[Label], layouts: Sequence[Layout], reader: SerialReader) -> list[Sample]:
    """Of notes without a typed serial that the reader is sure of, by two copies or a check digit. Letters are rare."""
    crops = []
    for label in labels:
        layout = layout_for(layouts, label.design, label.face)
        if layout and not label.serial and (len(layout.places) > 1 or layout.check):
            picture, length = (
                cv2.resize(as_seen(label), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
                len(positions(layout.format)),
            )
            windows = [
                warped(picture, window_on_picture(picture, place, length), (window_width(length), HEIGHT))
                for place in layout.places
            ]
            if UNSURE not in (serial := reader.read_windows(windows, layout).text):
                crops += _crops(picture, layout, serial)
    return crops


def simulated_crops(layouts: Sequence[Layout], notes: int) -> list[Sample]:
    rng, crops = np.random.default_rng(7), []
    for number in range(notes):
        layout = [each for each in layouts if each.currency == "XTS"][number % 2]
        sheet = Mint(rng, SensorBuild(dpi=200 if number % 5 else 100)).note(("2", "50", "5", "10")[number % 4])
        crops += _crops(sheet.visible, layout, str(sheet.truth.serial))
    return crops


def _varied(crop: Sample, rng: Generator) -> Sample:
    linear = np.diag(np.exp(rng.normal(0, (0.05, 0.08)))) + rng.normal(0, [[0, 0.03], [0.01, 0]])
    middle = np.array(WIDE) / 2 + rng.uniform(-1, 1, 2) * (10, 7)
    to_crop = np.column_stack([linear, middle - linear @ (WIDTH / 2, HEIGHT / 2)])
    window = cv2.warpAffine(
        crop.window, to_crop, (WIDTH, HEIGHT), None, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
    )
    return Sample(spoiled(255 * (window / np.float32(255)) ** np.float32(np.exp(rng.normal(0, 0.3))), rng), crop.text)


def _targets(sample: Sample) -> tuple[Array, Array]:
    """Each column's class and the line's place in it, for a serial that we printed."""
    assert sample.centres is not None
    classes, rows = np.zeros(WIDTH // COLUMN, int), np.zeros((HEIGHT // COLUMN, WIDTH // COLUMN), np.float32)
    if sample.text:
        columns, (x, y) = np.arange(len(classes)), sample.centres.T / COLUMN
        apart = np.abs(columns[:, None] - x)
        named = np.array([class_of(character) for character in sample.text])[apart.argmin(1)]
        classes = np.where(apart.min(1) < 0.6, named, np.where(apart.min(1) < 0.9, IGNORED, 0))
        rows = (1 - np.abs(np.arange(len(rows))[:, None] - np.interp(columns, x, y))).clip(0) * (apart.min(1) < 2)
    return classes, rows.astype(np.float32)


def train_reader(
    network: ReaderNetwork,
    faces: Sequence[Typeface],
    papers: Sequence[Array],
    real: Sequence[Sample],
    simulated: Sequence[Sample],
    steps: int,
    rate: float,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> None:
    def batch_loss(rng: Generator) -> Tensor:
        printed = [rendered(faces, papers, rng) for _ in range(RENDERED)]
        found = [
            _varied(pool[n], rng)
            for pool, count in ((real, REAL), (simulated, SIMULATED))
            for n in rng.integers(len(pool), size=count)
        ]
        logits, line = network(torch.from_numpy(np.stack([sample.window for sample in printed + found])))
        classes, rows = (torch.from_numpy(np.stack(each)) for each in zip(*map(_targets, printed), strict=True))
        loss = functional.cross_entropy(logits[:RENDERED].transpose(1, 2), classes, ignore_index=IGNORED)
        loss = loss - 0.3 * (rows * line[:RENDERED].log_softmax(1)).sum() / rows.sum().clamp(min=1)
        # Where the characters of a real serial stand is not known, so every order-keeping placement counts.
        spelt = torch.tensor([class_of(character) for sample in found for character in sample.text])
        columns, lengths = torch.full([len(found)], logits.shape[1]), torch.tensor([len(x.text) for x in found])
        unplaced = functional.ctc_loss(
            logits[RENDERED:].log_softmax(2).transpose(0, 1), spelt, columns, lengths, reduction="sum"
        )
        return loss + 0.5 * unplaced / (len(found) * logits.shape[1])

    fit(network, batch_loss, steps=steps, rate=rate, progress=progress, checkpoint=checkpoint)
