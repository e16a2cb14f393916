"""Good and altered notes for the comparer, each judged by templates that were learnt without it."""

import colorsys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.channels import turned
from counterd.verdict.comparison import Comparison, compare
from counterd.verdict.manifest import FACES, Design, Side
from counterd.verdict.regions import PrintMatch, Templates
from counterd.verdict.tones import GRID, has_colour
from counterd_models import forging
from counterd_models.augment import IDENTITY, LUMA, random_frame
from counterd_models.descriptor import Descriptor
from counterd_models.examples import FOLDS, Example, assign_folds, grouped
from counterd_models.handling import photographed, recropped, worn
from counterd_models.print_templates import LookOfSide, as_seen, describe, templates_without

GOOD = "genuine"
OTHER_VALUE = ("composed", "raised")
NEUTRAL_DYE_BELOW = 0.35  # of the light; in a photo, anything paler and without colour may be a shadow
SideOf = Callable[[Example], Side]


@dataclass(frozen=True)
class Trial:
    kind: str
    example: Example
    picture: Array
    region: Array  # that was altered


@dataclass(frozen=True)
class Tried:
    kind: str
    match: PrintMatch
    comparison: Comparison
    region: Array  # on the grid of the maps
    coloured: bool


@dataclass(frozen=True)
class Fold:
    templates: Templates
    fresh: list[Example]  # which the templates have not seen
    lone: list[Example]  # a face with one group cannot be left out; it still lends its print to forgeries


def folds_of(looks: Sequence[LookOfSide], designs: Sequence[Design], side_of: SideOf) -> Iterator[Fold]:
    examples = [example for look in looks for example in look.members]
    folds = assign_folds(examples)
    groups = {side: {x.label.group for x in alike} for side, alike in grouped(examples, side_of).items()}
    lone = [x for x in examples if len(groups[side_of(x)]) == 1]
    for fold in range(FOLDS):
        fresh = [x for x in examples if folds[x] == fold and len(groups[side_of(x)]) > 1]
        yield Fold(templates_without(looks, set(fresh), designs), fresh, lone)


def draw_notes(sides: Sequence[list[Example]], rng: Generator) -> list[Example]:
    """One of each face, in any order, so that a face of two pictures is tried as often as one of two hundred."""
    return [alike[rng.integers(len(alike))] for alike in (sides[index] for index in rng.permutation(len(sides)))]


def untouched(example: Example, kind: str = GOOD) -> Trial:
    return Trial(kind, example, example.picture, np.zeros(example.picture.shape[:2], np.float32))


def altered(kind: str, drawn: Sequence[Example], rng: Generator) -> Trial | None:
    """Of the first note, with pieces from the others. None if they have none to give."""
    first, *others = drawn
    picture, shape = first.picture, first.picture.shape
    if kind == "dyed":
        return _dyed(first, rng)
    if kind == "darkened":
        passes = 0.05 + rng.random() ** 0.5 * (0.62 if first.channels else 0.55)
        region = _area(shape, rng.uniform(0.22, 0.7), rng)
        kind = "dyed" if first.channels or passes < NEUTRAL_DYE_BELOW else kind
        if rng.random() < 0.6:
            return Trial(kind, first, forging.filtered(picture, np.full(3, passes), region), region)
        return Trial(
            kind, first, forging.painted(picture, np.full(3, 35), region * np.float32(min(1.15 - passes, 1))), region
        )
    if kind == "partly blank":
        region = _area(shape, 0.17 + 0.35 * rng.random() ** 3, rng)
        colours = forging.paper_colour(picture), np.full(3, rng.uniform(225, 255)), np.median(picture[::9, ::9], (0, 1))
        return Trial(kind, first, forging.painted(picture, colours[rng.integers(3)], region), region)
    if kind == "unknown":
        # A mirror image also stands in for a foreign note: no other currency takes part in setting limits.
        source = (first if rng.random() < 0.6 else drawn[-1]).picture
        return Trial(kind, first, cv2.flip(source, int(rng.random() < 0.7)), np.ones(shape[:2], np.float32))
    if kind == "foreign piece":
        donor = cv2.flip(drawn[-1].picture, int(rng.integers(2)))
    else:
        others = [x for x in others if x.label.money != first.label.money and x.label.face == first.label.face]
        if not others:
            return None
        # Two values of one series are the hardest to tell apart.
        siblings = [x for x in others if x.label.series == first.label.series]
        donor = (siblings if siblings and rng.random() < 0.7 else others)[0].picture
    if kind == "raised" or (kind == "foreign piece" and rng.random() < 0.6):
        region = forging.corners(shape, int(rng.choice((2, 2, 2, 4))), rng, rng.uniform(0.8, 1.25))
    else:
        region = forging.band(shape, rng.uniform(0.2, 0.55), rng, at_end=rng.random() < 0.85)
    if rng.random() < 0.4:
        donor = forging.toned_like(donor, picture)
    return Trial(kind, first, forging.pasted(picture, donor, forging.softened(region, rng.choice((1, 1, 4)))), region)


def _area(shape: tuple[int, ...], share: float, rng: Generator) -> Array:
    luck = rng.random()
    if luck < 0.5:
        return forging.band(shape, share, rng, at_end=luck < 0.35)
    return forging.patch(shape, share, rng) if luck < 0.65 else forging.blot(shape, share, rng)


def _dyed(example: Example, rng: Generator) -> Trial | None:
    picture, opacity = example.picture, rng.uniform(0.45, 1)
    colour = np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.6, 1), rng.uniform(0.4, 1)))
    passes = 1 - opacity * (1 - colour)
    colourless = example.channels and example.colours is None
    if colourless and passes @ LUMA > 0.72:
        return None
    share = 0.2 + 0.75 * rng.random() ** 2
    region = forging.softened(_area(picture.shape, share, rng), rng.choice((1, 4, 10, 20)))
    if colourless:
        dyed = forging.filtered(picture, np.full(3, passes @ LUMA), region)
    elif rng.random() < 0.65:
        dyed = forging.filtered(picture, passes, region)
    else:
        dyed = forging.painted(
            picture, colour * forging.paper_colour(picture).max(), region * np.float32(0.85 * opacity)
        )
    return Trial("dyed", example, dyed, region)


def run_trial(
    trial: Trial,
    sides: Sequence[Side],
    templates: Templates,
    descriptor: Descriptor,
    rng: Generator,
    *,
    roughly: bool = False,
) -> Tried | None:
    """As the likeliest of these sides, if the templates have any. `roughly` adds wear and another camera."""
    picture, region, frame = trial.picture, trial.region, IDENTITY
    if roughly and trial.example.channels:
        picture, frame = worn(picture, rng), random_frame(rng, 0.15)
    elif roughly:
        picture, region = recropped(photographed(worn(picture, rng), rng), region, rng)
    # The finest dark lines of a sharp scan set its black level, which leaves less contrast for the rest.
    contrast = 1 if trial.example.channels or rng.random() < 0.5 else rng.uniform(0.55, 1)
    planes = as_seen(trial.example, picture, frame, contrast)
    region = cv2.resize(region, GRID[::-1], interpolation=cv2.INTER_AREA)
    is_turned = int(rng.integers(2))
    if is_turned:
        planes, region = turned(planes), cv2.flip(region, -1)
    cells = describe(descriptor, [planes["vis"]])[0]
    ways = sorted({(side.design, 2 * FACES.index(side.face) + is_turned) for side in sides})
    matches = [(match, way) for way in ways if (match := templates.match(cells, planes["vis"], *way))]
    if not matches:
        return None
    match, way = max(matches, key=lambda found: found[0].likeness)
    comparison = compare(cells, planes, templates.choices[way], match.look)
    return Tried(trial.kind, match, comparison, region, has_colour(planes))
