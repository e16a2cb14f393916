"""Sets the limits of the print check by cross-validation, between genuine notes and forgeries made from them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.verdict.manifest import FACES, Design, PrintLimits, Side
from counterd.verdict.regions import Templates
from counterd_models.augment import IDENTITY, grey, paper_level, view
from counterd_models.descriptor import Descriptor
from counterd_models.examples import FOLDS, Example, assign_folds, faces_seen, grouped
from counterd_models.fitting import Progress
from counterd_models.forging import halves, raised
from counterd_models.print_templates import LookOfSide, describe, templates_without

# Least, usual and most, from cross-validation on real dollars and euros. A few pictures cannot justify more.
SHORTFALL = {1: (0.45, 0.5, 0.55), 2: (0.5, 0.5, 0.55)}  # by the faces seen, since a stain shows on both
RIVALRY = (0.15, 0.2, 0.25)
LIKENESS = (0.6, 0.72, 0.82)
CAPTURES_WITHIN = 0.08  # of the likeness of the poorest genuine ones: a sensor's own pictures vary little
FEWEST_GENUINE = 20
FEWEST_FOR_A_TAIL = 50  # with fewer, one odd picture would set the limit
GENUINE_TAIL = {1: 0.98, 2: 0.998}  # by the faces seen; each face also checks the other
FORGERIES_A_FOLD = 160
UNTAUGHT_A_FOLD = 10  # for each value
Trial = tuple[str, Array, list[Example]]  # kind, plane, and the notes whose design it might be taken for


def set_print_limits(
    looks: Sequence[LookOfSide],
    designs: Sequence[Design],
    side_of: Callable[[Example], Side],
    descriptor: Descriptor,
    progress: Progress,
) -> tuple[PrintLimits, dict[str, list[int]]]:
    """Also returns, for each kind of trial, how many passed the limits and how many there were."""
    examples = [example for look in looks for example in look.members]
    folds, rng = assign_folds(examples), np.random.default_rng(0)
    groups = {side: {x.label.group for x in alike} for side, alike in grouped(examples, side_of).items()}
    trials: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for fold in range(FOLDS):
        # A face with one group cannot be left out; it still lends its print to forgeries.
        held = {x for x in examples if folds[x] == fold and len(groups[side_of(x)]) > 1}
        lone = [x for x in examples if len(groups[side_of(x)]) == 1]
        fresh = [x for x in examples if x in held]
        templates = templates_without(looks, held, designs)
        for kind, plane, candidates in _trials(fresh, lone, side_of, rng):
            trials[kind] += _score(plane, {side_of(x) for x in candidates}, templates, descriptor)
        # A value that the pack was never taught, but of the same series, is the hardest thing to refuse.
        for money, alike in grouped(fresh + lone, lambda example: example.label.money).items():
            others = [look for look in looks if designs[look.side.design].money != money]
            templates = templates_without(others, held, designs)
            for example in (alike[index] for index in rng.permutation(len(alike))[:UNTAUGHT_A_FOLD]):
                sides = {look.side for look in others if look.side.face == example.label.face}
                trials["untaught value"] += _score(view(grey(example.source), IDENTITY), sides, templates, descriptor)
        progress("Setting limits", fold + 1, FOLDS)
    scores = defaultdict(lambda: np.empty((0, 3)), {kind: np.array(found) for kind, found in trials.items() if found})
    faces = faces_seen(examples)
    tail = GENUINE_TAIL[faces]
    shortfall = _between(
        [scores[kind][:, 1] for kind in ("genuine", "half unknown", "half blank")], SHORTFALL[faces], tail
    )
    rivalry = _between([scores[kind][:, 2] for kind in ("genuine", "composed", "raised")], RIVALRY, tail)
    strangers = np.concatenate([scores["unknown"], scores["untaught value"]])
    uncaught = strangers[(strangers[:, 1] <= shortfall) & (strangers[:, 2] <= rivalry), 0]
    least, usual, most = LIKENESS
    # Rivals catch most untaught values, so a pack with few values leans on likeness instead.
    likeness = max(uncaught.max(initial=0) + 0.02, usual if len({x.money for x in designs}) < 4 else least)
    if len(scores["genuine"]) >= FEWEST_GENUINE and all(example.scans for example in examples):
        likeness = max(likeness, np.quantile(scores["genuine"][:, 0], 0.01) - CAPTURES_WITHIN)
    limits = PrintLimits(likeness=float(min(likeness, most)), shortfall=shortfall, rivalry=rivalry)
    passed = {
        kind: (found[:, 0] >= limits.likeness) & (found[:, 1] <= limits.shortfall) & (found[:, 2] <= limits.rivalry)
        for kind, found in scores.items()
    }
    return limits, {kind: [int(each.sum()), len(each)] for kind, each in passed.items() if len(each)}


def _score(
    plane: Array, sides: set[Side], templates: Templates, descriptor: Descriptor
) -> list[tuple[float, float, float]]:
    """As the likeliest of these sides; nothing if the templates have none of them."""
    cells = describe(descriptor, [plane])[0]
    ways = sorted((side.design, 2 * FACES.index(side.face)) for side in sides)
    matches = [(match, way) for way in ways if (match := templates.match(cells, plane, *way))]
    if not matches:
        return []
    match, way = max(matches, key=lambda found: found[0].likeness)
    return [(match.likeness, match.shortfall, templates.rivalry(cells, match, *way)[0])]


def _between(scores: list[Array], bounds: tuple[float, float, float], tail: float) -> float:
    genuine, must_catch, should_catch = scores
    least, limit, most = bounds
    if len(genuine) < FEWEST_FOR_A_TAIL and len(should_catch):
        limit = min(limit, float(np.quantile(should_catch, 0.05)))
    elif len(should_catch):
        halfway = (np.quantile(genuine, tail) + np.quantile(should_catch, 0.01)) / 2
        limit = float(max(halfway, np.quantile(genuine, 0.95)))
    if len(must_catch):
        limit = min(limit, 0.95 * float(np.quantile(must_catch, 0.002)))
    return float(np.clip(limit, least, most))


def _trials(
    held: list[Example], lone: list[Example], side_of: Callable[[Example], Side], rng: Generator
) -> Iterator[Trial]:
    for example in held:
        yield "genuine", example.scans[-1][0] if example.scans else view(grey(example.source), IDENTITY), [example]
    sides = list(grouped(held + lone, side_of).values())
    for trial in range(FORGERIES_A_FOLD if sides else 0):
        drawn = [alike[rng.integers(len(alike))] for alike in (sides[index] for index in rng.permutation(len(sides)))]
        first = drawn[0]
        own = grey(first.source)
        others = [x for x in drawn if x.label.money != first.label.money and x.label.face == first.label.face]
        # Two values of one series are the hardest to tell apart.
        siblings = [x for x in others if x.label.series == first.label.series]
        if others:
            second = (siblings if siblings and rng.random() < 0.7 else others)[0]
            yield "composed", view(halves(own, grey(second.source), rng), IDENTITY), [first, second]
            low, high = sorted((first, second), key=lambda example: example.label.value)
            yield "raised", view(raised(grey(low.source), grey(high.source), rng), IDENTITY), [low]
        if trial % 4 == 0:
            # Another note, mirrored, stands in for a foreign one: no other currency takes part in setting limits.
            unknown = np.ascontiguousarray(grey(drawn[-1].source)[::-1])
            yield "unknown", view(unknown, IDENTITY), [first]
            yield "half unknown", view(halves(own, unknown, rng), IDENTITY), [first]
            yield "half blank", view(halves(own, np.full_like(own, paper_level(own)), rng), IDENTITY), [first]
