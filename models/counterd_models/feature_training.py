"""Learns the colour, glow, magnetism and thickness of genuine notes, and how far they stray."""

from collections.abc import Mapping, Sequence

import numpy as np

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.verdict.features import FEATURE_NAMED, FEATURES, Feature, typical_level
from counterd.verdict.manifest import LearntFeature, Side
from counterd_models.examples import Example
from counterd_models.infrared_training import LEAST_LIMIT, LIMIT_MARGIN, LIMIT_QUANTILE, ODD_BEYOND, folds_of

FEWEST_A_FACE = 6
LEAST_USUAL = 3  # spreads


def learn_features(sides: Mapping[Side, Sequence[Example]], arrays: dict[str, Array]) -> dict[str, LearntFeature]:
    """Each one that the captures show. Its arrays are added to `arrays`."""
    learnt = {}
    for feature in FEATURES:
        showing = {side: _showing(feature, examples) for side, examples in sides.items()}
        if not any(showing.values()):
            continue
        if short := [sides[side][0].label.side_name for side in sides if len(showing[side]) < FEWEST_A_FACE]:
            lack = f"fewer than {FEWEST_A_FACE} captures show the {feature.name} of {', '.join(short)}"
            raise InputError(f"too little data: {lack}. Feed more notes with that face up")
        statistics, worst = [], []
        for examples in showing.values():
            measured, folds = _measured(feature, examples), folds_of(examples)
            # Each note is held against notes that it is not among, so the limit holds for new ones.
            for fold in np.unique(folds):
                mean, spread = _mean_and_spread(feature, measured[folds != fold])
                worst.append(np.abs((measured[folds == fold] - mean) / spread).max(axis=-1).ravel())
            statistics.append(_mean_and_spread(feature, measured))
        limit = max(LIMIT_MARGIN * float(np.quantile(np.concatenate(worst), LIMIT_QUANTILE)), LEAST_LIMIT)
        learnt[feature.name] = LearntFeature(sides=list(sides), limit=limit)
        arrays[f"{feature.name}_statistics"] = np.array(statistics, "f4")
        arrays[f"{feature.name}_planes"] = np.array([_mean_planes(feature, alike) for alike in showing.values()])
    return learnt


def odd_features(examples: Sequence[Example]) -> dict[Example, str]:
    """Forgeries among one face's notes that are labelled genuine. Medians, as a mean would stretch to cover them."""
    odd: dict[Example, str] = {}
    for feature in FEATURES:
        if len(showing := _showing(feature, examples)) >= FEWEST_A_FACE:
            measured = _measured(feature, showing)[:, 0]
            apart = np.abs(measured - np.median(measured, axis=0))
            worst = (apart / np.maximum(1.48 * np.median(apart, axis=0), _least_spreads(feature))).max(axis=1)
            usual = max(float(np.quantile(worst, 0.75)), LEAST_USUAL)
            odd |= {x: feature.name for x, score in zip(showing, worst, strict=True) if score > ODD_BEYOND * usual}
    return odd


def thickest_paper(sides: Mapping[Side, Sequence[Example]]) -> float | None:
    levels = [
        [typical_level(x.views[0]["thick"]) for x in _showing(FEATURE_NAMED["thickness"], alike)]
        for alike in sides.values()
    ]
    return max((float(np.median(each)) for each in levels if each), default=0) or None


def _showing(feature: Feature, examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.views and set(feature.needs) <= example.views[0].keys()]


def _measured(feature: Feature, examples: Sequence[Example]) -> Array:
    """[note, copy, statistic]"""
    return np.array([[feature.measure(view) for view in example.views] for example in examples])


def _least_spreads(feature: Feature) -> Array:
    return np.array([statistic.least_spread for statistic, _ in feature.layout])


def _mean_and_spread(feature: Feature, measured: Array) -> tuple[Array, Array]:
    every = measured.reshape(-1, measured.shape[-1])
    return every.mean(axis=0), np.maximum(every.std(axis=0, ddof=1), _least_spreads(feature))


def _mean_planes(feature: Feature, examples: Sequence[Example]) -> Array:
    planes = [[example.views[0][kind] for kind in feature.needs] for example in examples]
    return np.median(planes, axis=0).round().astype(np.uint8)
