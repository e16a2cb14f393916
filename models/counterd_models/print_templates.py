"""Makes the templates of the print check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.imaging.normalise import HEIGHT, WIDTH, flatten_contrast
from counterd.verdict.manifest import Design, Side
from counterd.verdict.regions import SHIFTS_X, SHIFTS_Y, TEMPLATE_SCALE, TEMPLATE_SHAPE, Templates, expected_fits
from counterd.verdict.tones import TONES_SHAPE, tones_of, unexplained
from counterd_drivers.simulator.sheets import PAPER_LEVEL, printed_planes
from counterd_models.augment import HALF_TURN, IDENTITY, SOURCE_SIZE, grey, restyle, shift, view
from counterd_models.descriptor import Descriptor
from counterd_models.examples import Example, grouped
from counterd_models.fitting import Progress, as_batch
from counterd_models.registration import find_looks

MOST_PICTURES = 40  # a mean gains nothing from more
FEWEST_VIEWS = 12  # a look with fewer pictures is filled up with restyled ones
WANDERS_BY, WIDEST_BAND = 0.14, 7  # of agreement, and in columns
END_COLUMNS = 2  # hold the numerals that a forger raises
USUAL_SPREAD = 0.08
SCANNER_BLUR = 0.9  # in pixels of a source, beyond that of a view
RIM_X, RIM_Y = SHIFTS_X - 1, SHIFTS_Y - 1


@dataclass(frozen=True)
class LookOfSide:
    side: Side
    members: list[Example]
    described: dict[Example, Array]  # [upright or turned, *TEMPLATE_SHAPE], for the members that make the mean
    tones: dict[Example, Array]  # of the same members


@torch.no_grad()
def describe(descriptor: Descriptor, planes: Sequence[Array]) -> Array:
    """[picture, row, column, dimension]"""
    cells = descriptor(as_batch([flatten_contrast(plane)[None] for plane in planes]))
    return cells.permute(0, 2, 3, 1).contiguous().numpy()


def gather_looks(
    examples: Sequence[Example], side_of: Callable[[Example], Side], descriptor: Descriptor, progress: Progress
) -> list[LookOfSide]:
    rng = np.random.default_rng(0)
    sides = grouped(examples, side_of)
    looks = []
    for done, (side, alike) in enumerate(sides.items(), 1):
        for look in find_looks([example.source for example in alike]):
            described, tones = {}, {}
            for index in rng.permutation(list(look.frames))[:MOST_PICTURES]:
                source, frame = alike[index].source, look.frames[index]
                fine = _describe_finely(descriptor, grey(source), frame)
                if extra := FEWEST_VIEWS // len(look.frames):
                    styles = [_describe_finely(descriptor, restyle(source, rng), frame) for _ in range(extra)]
                    fine = 0.4 * fine + 0.6 * np.mean(styles, axis=0)
                described[alike[index]] = fine.astype(np.float16)
                tones[alike[index]] = tones_of(as_seen(alike[index], alike[index].picture, frame))
            looks.append(LookOfSide(side, [alike[index] for index in look.frames], described, tones))
        progress("Learning the print", done, len(sides))
    return looks


def _describe_finely(descriptor: Descriptor, source: Array, frame: Array) -> Array:
    size = (WIDTH + 2 * RIM_X, HEIGHT + 2 * RIM_Y)
    phases = [(turn, y, x) for turn in (0, 1) for y in (0, 1) for x in (0, 1)]
    upright_or_turned = (frame, frame @ HALF_TURN)
    frames = [upright_or_turned[turn] @ shift(2 * x - RIM_X, 2 * y - RIM_Y) for turn, y, x in phases]
    fine = np.empty((2, *TEMPLATE_SHAPE), np.float32)
    for (turn, y, x), cells in zip(
        phases, describe(descriptor, [view(source, f, size=size) for f in frames]), strict=True
    ):
        fine[turn, y::2, x::2] = cells
    return fine


def mean_templates(
    looks: Sequence[LookOfSide], keep: Callable[[Example], bool] = lambda _: True
) -> tuple[Array, list[Side]]:
    """A look none of whose pictures are kept is left out."""
    templates, sides = [], []
    for look in looks:
        if kept := [fine for example, fine in look.described.items() if keep(example)]:
            templates.append((np.mean(kept, axis=0, dtype=np.float32) * TEMPLATE_SCALE).round().astype(np.int8))
            sides.append(look.side)
    return np.array(templates, np.int8).reshape(-1, 2, *TEMPLATE_SHAPE), sides


def mean_tones(looks: Sequence[LookOfSide], keep: Callable[[Example], bool] = lambda _: True) -> Array:
    """[look, *TONES_SHAPE], of the same looks as `mean_templates`."""
    learnt = []
    for look in looks:
        if kept := [look.tones[example] for example in look.described if keep(example)]:
            mean, spread = np.mean(kept, axis=0), np.zeros_like(kept[0])
            coloured = [tones for tones in kept if tones[1:3].any()] or kept
            for part, alike in ((slice(0, 1), kept), (slice(1, 3), coloured)):
                mean[part] = np.mean(alike, axis=0)[part]
                left = np.array([unexplained(tones[part], mean[part])[0] for tones in alike])
                # A few pictures agree with their own mean better than the next one will.
                spread[part] = np.sqrt(((left**2).sum(axis=0) + USUAL_SPREAD**2) / len(alike))
            learnt.append([mean, spread])
    return np.array(learnt, np.float16).reshape(-1, *TONES_SHAPE)


def as_seen(example: Example, picture: Array, frame: Array = IDENTITY, contrast: float = 1) -> Planes:
    """A picture like the example's own, as it would reach the checks: 60x120, by kind."""
    if example.channels:
        red, visible, blue = cv2.split(picture)
        planes = {"vis": visible} | ({} if example.colours is None else {"red": red, "blue": blue})
    else:
        planes = {kind: cv2.resize(plane, SOURCE_SIZE) for kind, plane in printed_planes(picture).items()}
    seen = {kind: view(cv2.GaussianBlur(plane, (3, 3), SCANNER_BLUR), frame) for kind, plane in planes.items()}
    if contrast != 1:
        gain = contrast + (1 - contrast) * PAPER_LEVEL / seen["vis"].clip(1)
        seen = {kind: cv2.convertScaleAbs(plane * gain) for kind, plane in seen.items()}
    return seen | ({"irr": example.scans[0][1]} if example.scans else {})


def templates_without(looks: Sequence[LookOfSide], left_out: set[Example], designs: Sequence[Design]) -> Templates:
    templates, sides = mean_templates(looks, lambda example: example not in left_out)
    tones = mean_tones(looks, lambda example: example not in left_out)
    return Templates(templates, sides, designs, wandering_columns(templates), tones)


def wandering_columns(templates: Array) -> list[list[int]]:
    """For each look, a narrow band in which genuine notes disagree from top to bottom, as on a windowed thread.

    Another value's thread may fit there better by chance, which is no sign of a composed note.
    """
    bands = []
    for agreement in np.median(expected_fits(templates[:, 0]), axis=1):
        poor = np.flatnonzero(agreement < np.median(agreement) - WANDERS_BY).tolist()
        narrow = (
            poor
            and poor[-1] - poor[0] < WIDEST_BAND
            and poor[0] > END_COLUMNS
            and poor[-1] < len(agreement) - 1 - END_COLUMNS
        )
        bands.append(list(range(poor[0] - 1, poor[-1] + 2)) if narrow else [])
    return bands
