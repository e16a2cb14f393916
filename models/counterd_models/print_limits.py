"""Sets the limits of the print check by cross-validation, between genuine notes and forgeries made from them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.verdict.manifest import FACES, Design, PrintLimits, Side
from counterd_models.augment import IDENTITY, grey, paper_level, view
from counterd_models.descriptor import Descriptor
from counterd_models.examples import FOLDS, Example, assign_folds, grouped
from counterd_models.fitting import Progress
from counterd_models.forging import halves, raised
from counterd_models.print_templates import LookOfSide, describe, templates_without

# Least, usual and most, from cross-validation on real dollars and euros. A few pictures cannot justify more.
SHORTFALL = (0.45, 0.5, 0.55)
RIVALRY = (0.15, 0.2, 0.25)
LIKENESS = (0.6, 0.7)
FEWEST_GENUINE = 20
FORGERIES_A_FOLD = 160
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
        templates = templates_without(looks, held, designs)
        for kind, plane, candidates in _trials([x for x in examples if x in held], lone, side_of, rng):
            cells = describe(descriptor, [plane])[0]
            ways = [(side_of(x).design, 2 * FACES.index(x.label.face)) for x in candidates]
            matches = [(match, way) for way in ways if (match := templates.match(cells, plane, *way))]
            if matches:
                match, way = max(matches, key=lambda found: found[0].likeness)
                trials[kind].append((match.likeness, match.shortfall, templates.rivalry(cells, match, *way)[0]))
        progress("Setting limits", fold + 1, FOLDS)
    scores = defaultdict(lambda: np.empty((0, 3)), {kind: np.array(found) for kind, found in trials.items()})
    limits = PrintLimits(
        likeness=float(np.clip(np.quantile(scores["unknown"][:, 0], 0.95) + 0.05, *LIKENESS)),
        shortfall=_between([scores[kind][:, 1] for kind in ("genuine", "half unknown", "half blank")], SHORTFALL),
        rivalry=_between([scores[kind][:, 2] for kind in ("genuine", "composed", "raised")], RIVALRY),
    )
    passed = {
        kind: (found[:, 0] >= limits.likeness) & (found[:, 1] <= limits.shortfall) & (found[:, 2] <= limits.rivalry)
        for kind, found in scores.items()
    }
    return limits, {kind: [int(each.sum()), len(each)] for kind, each in passed.items() if len(each)}


def _between(scores: list[Array], bounds: tuple[float, float, float]) -> float:
    genuine, must_catch, should_catch = scores
    least, limit, most = bounds
    if len(genuine) >= FEWEST_GENUINE and len(should_catch):
        halfway = (np.quantile(genuine, 0.98) + np.quantile(should_catch, 0.01)) / 2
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
