"""Learns which fine print a design has and a copy would lose, from genuine notes alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.channels import PathFace, view_of
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import read_note
from counterd.verdict import fine_print
from counterd.verdict.fine_print import DPI, LEAST_DPI, REACH, TILE, TILES, Reference, find_tile, surroundings
from counterd.verdict.manifest import FinePrint
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file
from counterd_drivers.simulator.wear import wear_out
from counterd_models.augment import grey
from counterd_models.examples import Example, grouped
from counterd_models.fitting import Progress
from counterd_models.print_templates import LookOfSide

FEWEST_NOTES, MOST_PICTURES = 3, 36  # of a face
COPIES = 3
COPY_BLUR_MM, COPY_GRAIN_MM, COPY_GRAIN = 0.115, 0.07, 3  # of a good copier; the last in levels
SHORTLIST = 120
LEAST_USUAL = 0.35  # of a tile: grain alone reaches 0.15 somewhere
SPREADS = 3  # below the mean of genuine notes
# A good simulated copy reaches 0.65, and notes that were taught together are more alike than later ones will be.
LIMITS = (0.7, 0.8)
NOTHING_TO_LOSE = 0.93  # the score of a copy, where a design or its pictures have no fine print
SAME_LAYOUT = 0.82  # correlation
STORED_SCALE = 60


@dataclass(frozen=True)
class _Learnt:
    reference: Reference
    genuine: list[float]  # each note's score by a reference made without it
    copies: list[float]


def learn_fine_print(looks: Sequence[LookOfSide], arrays: dict[str, Array], progress: Progress) -> FinePrint | None:
    """None if no face has enough sharp pictures, or line work that a copy would lose. Adds to `arrays`."""
    rng = np.random.default_rng(0)
    feeder = Feeder(Optics(SensorBuild(dpi=DPI)), rng)
    learnt: list[_Learnt] = []
    of_look: list[int | None] = [None] * len(looks)
    sides = grouped(range(len(looks)), lambda number: looks[number].side)
    for done, numbers in enumerate(sides.values(), 1):
        first = len(learnt)
        for number in sorted(numbers, key=lambda number: -len(looks[number].members)):
            members = looks[number].members
            sharp = [example for example in members if example.dpi >= LEAST_DPI]
            if own := _learn([sharp[index] for index in rng.permutation(len(sharp))[:MOST_PICTURES]], feeder, rng):
                of_look[number] = len(learnt)
                learnt.append(own)
            else:  # a few odd pictures make a look of their own, which must not let a copy past the check
                alike = (n for n in range(first, len(learnt)) if _shows(learnt[n].reference, members[0]))
                of_look[number] = next(alike, None)
        progress("Learning the fine print", done, len(sides))
    if not learnt:
        return None
    genuine, copies = (np.concatenate(scores) for scores in zip(*((x.genuine, x.copies) for x in learnt), strict=True))
    limit = float(np.clip(_lowest_likely(genuine), *LIMITS))
    references = [each.reference for each in learnt]
    arrays["fine_layouts"] = np.array([each.layout for each in references])
    arrays["fine_places"] = np.array([each.places for each in references])
    arrays["fine_tiles"] = (np.array([each.tiles for each in references]) * STORED_SCALE).clip(-127, 127).astype("i1")
    arrays["fine_usual"] = np.array([each.usual for each in references], np.float32)
    passed = {"genuine": genuine >= limit, "simulated copies": copies >= limit}
    return FinePrint(references=of_look, limit=limit, passed={k: (int(x.sum()), len(x)) for k, x in passed.items()})


def _lowest_likely(scores: Array) -> float:
    """For the next note. A few notes give only a rough mean and spread, so Student's t stands in for the normal."""
    count = len(scores)
    spreads = SPREADS * (1 + (SPREADS**2 + 1) / (4 * (count - 1))) * np.sqrt(1 + 1 / count)
    return float(scores.mean() - spreads * scores.std(ddof=1))


def _sheet_of(example: Example) -> Sheet:
    """Upright, in visible light alone. It is read again, since a folder's pictures may not all fit in memory."""
    sheet = sheet_from_file(read_note(example.label.path, example.label.dpi), Truth())
    where: PathFace = "lower" if example.from_below else "upper"
    sheet = replace(sheet, planes={"vis": view_of(sheet.planes, where)["vis"]})
    return sheet.turned() if example.was_turned else sheet


def _scanned(sheet: Sheet, feeder: Feeder) -> Array:
    """Through the simulated sensor, as `count` will see it."""
    scan = feeder.scan(sheet)
    return scan.sharp_picture("upper") if scan else sheet.visible


def _shows(reference: Reference, example: Example) -> bool:
    """The same design, however blurred the picture is."""
    laid = fine_print.laid_over(fine_print.layout_of(grey(example.source)), reference.layout)
    return bool(np.corrcoef(laid.ravel(), reference.layout.ravel())[0, 1] >= SAME_LAYOUT)


def copied(visible: Array, pixel_mm: float, rng: Generator) -> Array:
    grain = cv2.GaussianBlur(rng.standard_normal(visible.shape, np.float32), (0, 0), COPY_GRAIN_MM / pixel_mm)
    blurred = cv2.GaussianBlur(visible, (0, 0), COPY_BLUR_MM / pixel_mm)
    return cv2.add(blurred, grain * (COPY_GRAIN / grain.std()), dtype=cv2.CV_8U)


def _learn(examples: Sequence[Example], feeder: Feeder, rng: Generator) -> _Learnt | None:
    groups = np.array([example.label.group for example in examples])
    if len(set(groups)) < FEWEST_NOTES:
        return None
    sheets = [_sheet_of(example) for example in examples]
    pictures = [_scanned(sheet, feeder) for sheet in sheets]
    forged = [replace(x, planes={"vis": copied(x.visible, x.pixel_mm, rng)}) for x in sheets[:COPIES]]
    copies = [_scanned(sheet, feeder) for sheet in forged]
    layout = _mean_layout(pictures)
    places = fine_print.tile_places(np.median([x.shape[::-1] for x in pictures], axis=0) * MM_PER_INCH / DPI)
    if len(places) < SHORTLIST:
        return None
    places = _shortlist(pictures[0], pictures[1:4], copies[0], layout, places)

    seen = [surroundings(picture, layout, places) for picture in pictures]
    lined_up = _lined_up(seen)
    strangers = _strangers(lined_up, groups)
    without = [lined_up[others].mean(axis=0) for others in strangers]
    scores = np.array([_correlations(own, tiles) for own, tiles in zip(seen, without, strict=True)])
    copy_scores = np.array([_correlations(surroundings(x, layout, places), without[n]) for n, x in enumerate(copies)])
    if examples[0].channels:  # an owner teaches from the best notes at hand
        for sheet in (worn := [sheet.copy() for sheet in sheets]):
            wear_out(sheet.planes, rng.uniform(0.1, 0.8), sheet.pixel_mm, rng)
        seen = [surroundings(_scanned(sheet, feeder), layout, places) for sheet in worn]
        scores = np.array([_correlations(own, tiles) for own, tiles in zip(seen, without, strict=True)])

    def best_tiles(notes: Array) -> tuple[Array, Array]:
        usual = scores[notes].mean(axis=0)
        chosen = np.argsort(usual - scores[notes].std(axis=0) - copy_scores.mean(axis=0))[-TILES:]
        return chosen, usual[chosen]

    chosen, usual = best_tiles(np.ones(len(scores), bool))
    of_copies = copy_scores[:, chosen].sum(axis=1) / usual.sum()
    if usual.mean() < LEAST_USUAL or of_copies.mean() > NOTHING_TO_LOSE:
        return None
    genuine = [
        own[tiles].sum() / rest.sum() for own, (tiles, rest) in zip(scores, map(best_tiles, strangers), strict=True)
    ]
    reference = Reference(layout, places[chosen], lined_up.mean(axis=0)[chosen], usual)
    return _Learnt(reference, genuine, of_copies.tolist())


def _mean_layout(pictures: Sequence[Array]) -> Array:
    layouts = np.array([fine_print.layout_of(picture) for picture in pictures])
    mean = layouts[np.abs(layouts - layouts.mean(axis=0)).mean(axis=(1, 2)).argmin()]
    for _ in range(2):
        mean = np.mean([fine_print.laid_over(layout, mean) for layout in layouts], axis=0).astype(np.uint8)
    return mean


def _middles(seen: Array) -> Array:
    return np.ascontiguousarray(seen[:, REACH:-REACH, REACH:-REACH])


def _correlations(seen: Array, tiles: Array) -> Array:
    return np.array([find_tile(around, tile)[0] for around, tile in zip(seen, tiles, strict=True)])


def _shortlist(first: Array, others: Sequence[Array], copy: Array, layout: Array, places: Array) -> Array:
    """Trying every tile on every note would take minutes. `copy` is of the first."""
    of_first, of_copy = (_middles(surroundings(picture, layout, places)) for picture in (first, copy))
    seen = [surroundings(picture, layout, places) for picture in others]
    lead = np.mean([_correlations(own, of_first) - 0.8 * _correlations(own, of_copy) for own in seen], axis=0)
    return places[np.argsort(lead)[-SHORTLIST:]]


def _lined_up(seen: Sequence[Array]) -> Array:
    """[note, place, TILE, TILE], each cut where it fits the others best."""
    mean = _middles(seen[0])
    for _ in range(2):
        tiles = np.array([[_cut(around, tile) for around, tile in zip(own, mean, strict=True)] for own in seen])
        mean = tiles.mean(axis=0)
    return tiles


def _cut(around: Array, tile: Array) -> Array:
    _, x, y = find_tile(around, tile)
    move = np.array([[1, 0, x], [0, 1, y]], np.float32)
    return cv2.warpAffine(around, move, (TILE, TILE), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def _strangers(lined_up: Array, groups: Array) -> Array:
    """[note, note]: which are surely other notes. A picture with no group may have a twin, which is the likest."""
    strangers = groups[:, None] != groups
    flat = (lined_up - lined_up.mean(axis=0)).reshape(len(lined_up), -1)
    likeness = flat @ flat.T
    for own, alike in zip(strangers, likeness, strict=True):
        if own.sum() == len(own) - 1 > 2:
            own[np.where(own, alike, -np.inf).argmax()] = False
    return strangers
