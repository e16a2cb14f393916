"""Labelled notes in memory, and dividing them by group."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.channels import PAPER_LIGHTS, PATH_FACES, Planes, joint_input, turned, view_of
from counterd.imaging.normalise import HEIGHT, WIDTH, turn
from counterd.imaging.note_files import NoteFile, Origin, read_note
from counterd.verdict.labels import Label
from counterd.verdict.tones import has_colour
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file
from counterd_drivers.simulator.wear import wear_out
from counterd_models.augment import grey, to_source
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
    views: list[Planes] = field(default_factory=list)  # of a capture: 60x120 by kind, then the worn copies
    channels: tuple[str, ...] = ()  # of the whole capture
    from_below: bool = False  # the face that lay down, whose label is inferred
    dpi: float = 0  # of its file; one with no scale is taken to be 150 mm long
    was_turned: bool = False  # since it was read
    colours: Array | None = None  # of a capture with red and blue: those around its visible plane, 180x360

    @property
    def picture(self) -> Array:
        """With three channels, in colour if there is any."""
        if self.colours is not None:
            return self.colours
        return self.source if self.source.ndim == 3 else cv2.cvtColor(self.source, cv2.COLOR_GRAY2RGB)

    def turned(self) -> "Example":
        scans, views = [turn(scan) for scan in self.scans], [turned(view) for view in self.views]
        colours = None if self.colours is None else cv2.flip(self.colours, -1)
        return replace(
            self,
            source=cv2.flip(self.source, -1),
            scans=scans,
            views=views,
            colours=colours,
            was_turned=not self.was_turned,
        )


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def faces_seen(examples: Iterable[Example]) -> int:
    """Of each note. Either face can have a good note refused, so limits for two must leave half the tail."""
    return 2 if any(example.from_below for example in examples) else 1


def load_examples(labels: Sequence[Label], progress: Progress) -> list[Example]:
    rng = np.random.default_rng(0)
    feeder = Feeder(Optics(), rng)
    examples, problems = [], []
    for done, label in enumerate(labels, 1):
        try:
            faces = _examples(label, read_note(label.path, label.dpi), feeder, rng)
            examples += [face.turned() for face in faces] if label.turned else faces
        except InputError as error:
            problems.append(str(error))
        progress("Reading notes", done, len(labels))
    if problems:
        raise InputError("\n".join(problems[:20] + [f"and {len(problems) - 20} more"] * (len(problems) > 20)))
    return _all_upright(examples)


def _examples(label: Label, note: NoteFile, feeder: Feeder, rng: Generator) -> list[Example]:
    """One for each face that the file shows."""
    sheet = sheet_from_file(note, Truth())
    size_mm = sheet.size_mm if note.origin.dpi else None
    if not note.planes:
        return [Example(label, to_source(note.visible), [], note.origin, size_mm, dpi=sheet.dpi)]
    examples = []
    for where in PATH_FACES:
        if view := view_of(note.planes, where):
            own = label if where == "upper" else replace(label, face="back" if label.face == "front" else "front")
            scans, views = _as_scanned(label, replace(sheet, planes=view), feeder, rng)
            source, channels = to_source(view["vis"]), tuple(note.planes)
            colours = (
                np.dstack([to_source(view[kind]) for kind in ("red", "vis", "blue")]) if has_colour(view) else None
            )
            example = Example(own, source, scans, note.origin, size_mm, views, channels, where == "lower", sheet.dpi)
            examples.append(replace(example, colours=colours))
    return examples


def _as_scanned(label: Label, face: Sheet, feeder: Feeder, rng: Generator) -> tuple[list[Array], list[Planes]]:
    # An owner teaches from the best notes at hand; the worn copies keep the limits from fitting only those.
    copies = [face.copy() for _ in range(WORN_COPIES)]
    for copy in copies:
        wear_out(copy.planes, rng.uniform(0.1, 0.8), face.size_mm[0] / face.visible.shape[1], rng)
    views = [{kind: _shrunk(plane) for kind, plane in paper.planes.items()} for paper in (face, *copies)]
    if not set(PAPER_LIGHTS) <= face.planes.keys():
        return [], views
    papers = [replace(paper, planes={kind: paper.planes[kind] for kind in PAPER_LIGHTS}) for paper in (face, *copies)]
    scans = [joint_input(scan.planes) for paper in papers if (scan := feeder.scan(paper))]
    if len(scans) <= WORN_COPIES:
        raise InputError(f"{label.path}: no note can be seen in this capture")
    return scans, views


def _shrunk(plane: Array) -> Array:
    return cv2.resize(plane, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def _all_upright(examples: list[Example]) -> list[Example]:
    """Most notes turn over like a page. Of one that turns over its long edge, the lower face lies upside down."""
    upside_down = set()
    for side, alike in grouped(examples, lambda example: example.label.side_name).items():
        above, below = ([_shrunk(grey(x.source)) for x in alike if x.from_below == lower] for lower in (False, True))
        if above and below:
            known, seen = np.mean(above, axis=0).ravel(), np.mean(below, axis=0).ravel()
            if np.corrcoef(known, seen[::-1])[0, 1] > np.corrcoef(known, seen)[0, 1]:
                upside_down.add(side)
    return [x.turned() if x.from_below and x.label.side_name in upside_down else x for x in examples]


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
