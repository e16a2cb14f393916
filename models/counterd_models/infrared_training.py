"""Learns how genuine notes look under infrared, and how far they stray."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import WIDTH
from counterd.verdict.fitness.marks import MeanNote
from counterd.verdict.infrared import KIND_OF, KINDS, LAYOUT, Reference
from counterd.verdict.manifest import Side
from counterd_models.examples import FOLDS, Example, assign_folds, faces_seen

# In spreads. However alike the taught notes are, no limit is tighter than this.
LEAST_LIMIT = 4.5
LIMIT_MARGIN = 1.15
LIMIT_QUANTILE = 0.997
TAIL = 0.001  # of a note's faces together, for each kind of statistic in each channel
# A faint watermark is all that gives some forgeries away, and wear seldom hides one. So its limit is kept tight.
WATERMARK, LEAST_WATERMARK_LIMIT = ("missing", "irt"), 4.0
LEAST_SPREAD = {"missing": 0.06, "print": 0.08, "line": 0.012, "patch": 0.03, "level": 0.05}
CLEAR_FEATURE = 5  # spreads
FEATURE_SPREAD = 0.09  # of the feature's strength
UNTESTED = 1e3
CLEANEST_SHARE = 0.05
ODD_BEYOND = 2.0  # times the limit that the other notes set
_IS_FEATURE = np.array([kind in ("missing", "line") for kind, _, _ in LAYOUT])
_IS_LINE = KINDS.index("line") == KIND_OF
_GROUPS = list(dict.fromkeys((kind, channel) for kind, channel, _ in LAYOUT))
_GROUP_OF = np.array([_GROUPS.index((kind, channel)) for kind, channel, _ in LAYOUT])
_FAMILY = np.unique([f"{kind} {channel} {box[3] - box[1]}" for kind, channel, box in LAYOUT], return_inverse=True)[1]


@dataclass(frozen=True)
class InfraredModel:
    planes: Array  # [side, 3, 60, 120]
    statistics: Array  # [side, mean or spread, statistic]
    limits: dict[str, float]


def learn_infrared(sides: Mapping[Side, Sequence[Example]]) -> InfraredModel:
    """Each note is measured against a mean that it had no part in, so the limits hold for new notes."""
    planes, statistics, worst = [], [], []
    for examples in sides.values():
        measured, folds = _measure_out_of_fold(examples)
        for fold in np.unique(folds):
            mean, spread = _mean_and_spread(measured[folds != fold])
            worst.append(_worst_of((measured[folds == fold] - mean) / spread, _GROUP_OF).reshape(-1, len(_GROUPS)))
        planes.append(_mean_planes(examples))
        statistics.append(_mean_and_spread(measured))
    faces = faces_seen([example for examples in sides.values() for example in examples])
    by_group, learnt = np.concatenate(worst), np.array(statistics, "f4")
    reached = np.quantile(by_group, 1 - TAIL / faces, axis=0)[_GROUP_OF]
    limits = dict(zip(KINDS, np.maximum(LIMIT_MARGIN * _worst_of(reached, KIND_OF), LEAST_LIMIT).tolist(), strict=True))
    # A pack has one limit for each kind, so the spreads carry the watermark's own.
    watermark = _GROUPS.index(WATERMARK)
    tight = max(LIMIT_MARGIN * np.quantile(by_group[:, watermark], LIMIT_QUANTILE), LEAST_WATERMARK_LIMIT)
    learnt[:, 1, watermark == _GROUP_OF] *= tight / limits["missing"]
    return InfraredModel(np.array(planes), learnt, limits)


def unlike_the_rest(examples: Sequence[Example]) -> list[Example]:
    """Forgeries among notes labelled genuine. Medians, because a mean and a spread would stretch to cover them."""
    measured, _ = _measure_out_of_fold(examples)
    every = measured.reshape(-1, measured.shape[-1])
    middle = np.median(every, axis=0)
    spread = _floored(middle, 1.48 * np.median(np.abs(every - middle), axis=0))
    worst = _worst_of((measured[:, 0] - middle) / spread, KIND_OF)
    usual = np.maximum(np.quantile(worst, 0.75, axis=0), LEAST_LIMIT)
    return [example for example, scores in zip(examples, worst, strict=True) if (scores > ODD_BEYOND * usual).any()]


def folds_of(examples: Sequence[Example]) -> Array:
    folds = np.array(list(assign_folds(examples).values()))
    if np.bincount(folds).max() > 0.6 * len(folds):  # such as one bundle labelled as one group
        return np.arange(len(examples)) % FOLDS
    return folds


def _measure_out_of_fold(examples: Sequence[Example]) -> tuple[Array, Array]:
    """[note, scan, statistic], and each note's fold."""
    folds = folds_of(examples)
    references = {
        fold: Reference(_mean_planes([x for x, other in zip(examples, folds, strict=True) if other != fold]))
        for fold in set(folds)
    }
    measured = [
        [references[fold].measure(scan, references[fold].holes(scan)) for scan in example.scans]
        for example, fold in zip(examples, folds, strict=True)
    ]
    return np.array(measured), folds


def _mean_planes(examples: Sequence[Example]) -> Array:
    """The middle half of each pixel's values, which leaves out one note's crease or hole."""
    ordered = np.sort([example.scans[0] for example in examples], axis=0)
    quarter = len(ordered) // 4
    return ordered[quarter : len(ordered) - quarter].mean(axis=0).round().astype(np.uint8)


def _mean_and_spread(measured: Array) -> tuple[Array, Array]:
    every = measured.reshape(-1, measured.shape[-1])
    mean = every.mean(axis=0)
    return mean, _floored(mean, every.std(axis=0, ddof=1))


def _floored(mean: Array, spread: Array) -> Array:
    """A crease may fall anywhere, so a place that a few dozen notes happened to spare borrows from places like it."""
    typical = np.array([np.median(spread[family == _FAMILY]) for family in range(_FAMILY.max() + 1)])
    least = np.array([LEAST_SPREAD[kind] for kind in KINDS])[KIND_OF]
    spread = np.maximum(np.sqrt((spread**2 + typical[_FAMILY] ** 2) / 2), least)
    # Only a feature that every genuine note shows clearly can be missing, and then a good share of it must be.
    clear = -mean > CLEAR_FEATURE * spread
    clear[_IS_LINE] = _with_room_to_wander(clear[_IS_LINE].reshape(-1, WIDTH)).ravel()
    feature = np.where(clear, np.maximum(spread, -mean * FEATURE_SPREAD), UNTESTED)
    return np.where(_IS_FEATURE, feature, spread)


def _with_room_to_wander(clear: Array) -> Array:
    """Of [search, column]. A thread strays further than a few notes show, so the outermost searches are left out."""
    return clear & np.roll(clear, 1, axis=1) & np.roll(clear, -1, axis=1)


def _worst_of(scores: Array, groups: Array) -> Array:
    return np.stack([scores[..., groups == group].max(axis=-1) for group in range(groups.max() + 1)], axis=-1)


def new_paper_tone(mean_planes: Array, scans: Sequence[Array]) -> float:
    """The cleanest of the taught notes stand for new ones."""
    mean = MeanNote(mean_planes)
    return round(float(np.quantile([mean.tone(scan) for scan in scans], CLEANEST_SHARE)), 4)
