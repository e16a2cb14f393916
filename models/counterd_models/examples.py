"""Labelled notes in memory, and dividing them by group."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.note_files import NoteFile, Origin, read_note
from counterd.verdict.labels import Label
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sheets import Truth, sheet_from_file
from counterd_drivers.simulator.wear import wear_out
from counterd_models.augment import to_source
from counterd_models.fitting import Progress

HELD_OUT_SHARE = 0.2
FOLDS = 5
WORN_COPIES = 2
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Example:
    label: Label
    source: Array  # the visible picture, 180x360
    scans: list[Array]  # of a capture: 3x60x120 as the scanner delivers it, then copies with more wear
    origin: Origin
    size_mm: tuple[float, float] | None


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def load_examples(labels: Sequence[Label], progress: Progress) -> list[Example]:
    rng = np.random.default_rng(0)
    feeder = Feeder(Optics(), rng)
    examples, problems = [], []
    for done, label in enumerate(labels, 1):
        try:
            examples.append(_example(label, read_note(label.path), feeder, rng))
        except InputError as error:
            problems.append(str(error))
        progress("Reading notes", done, len(labels))
    if problems:
        raise InputError("\n".join(problems[:20] + [f"and {len(problems) - 20} more"] * (len(problems) > 20)))
    return examples


def _example(label: Label, note: NoteFile, feeder: Feeder, rng: Generator) -> Example:
    sheet = sheet_from_file(note, Truth())
    _, rows, columns = sheet.planes.shape
    size_mm = (columns * sheet.pixel_mm, rows * sheet.pixel_mm) if note.origin.dpi else None
    if note.infrared is None:
        return Example(label, to_source(note.visible), [], note.origin, size_mm)
    # An owner teaches from the best notes at hand; the worn copies keep the limits from fitting only those.
    copies = [replace(sheet, planes=sheet.planes.copy()) for _ in range(WORN_COPIES)]
    for copy in copies:
        wear_out(copy.planes, rng.uniform(0.1, 0.8), sheet.pixel_mm, rng)
    scans = [scan.planes for paper in (sheet, *copies) if (scan := feeder.scan(paper))]
    if len(scans) <= WORN_COPIES:
        raise InputError(f"{label.path}: no note can be seen in this capture")
    return Example(label, to_source(sheet.planes[0]), scans, note.origin, size_mm)


def _shuffled(groups: Iterable[str]) -> list[str]:
    """The same order on every run, and wherever the folder lies."""
    return sorted(set(groups), key=lambda group: (hashlib.sha256(group.rsplit("/")[-1].encode()).digest(), group))


def split_by_group(labels: Sequence[Label], share: float = HELD_OUT_SHARE) -> tuple[list[Label], list[Label]]:
    """Notes to learn from and notes to test on. Without a `test` split, this share of each face is held out."""
    held_out = {label.group for label in labels if label.split == "test"}
    if not held_out:
        sizes = Counter((label.side_name, label.counterfeit) for label in labels)
        room = {side: int(size * share) for side, size in sizes.items()}
        groups = grouped(labels, lambda label: label.group)
        for group in _shuffled(groups):
            needs = Counter((label.side_name, label.counterfeit) for label in groups[group])
            if all(count <= room[side] for side, count in needs.items()):
                held_out.add(group)
                room |= {side: room[side] - count for side, count in needs.items()}
    return [x for x in labels if x.group not in held_out], [x for x in labels if x.group in held_out]


def assign_folds(examples: Sequence[Example]) -> dict[Example, int]:
    """A group stays whole, and each face's groups spread over the folds."""
    folds: dict[str, int] = {}
    for _, alike in sorted(grouped(examples, lambda example: example.label.side_name).items()):
        for group in _shuffled(example.label.group for example in alike):
            folds.setdefault(group, len(folds) % FOLDS)
    return {example: folds[example.label.group] for example in examples}
