"""Sets the limits of the print check by cross-validation, between genuine notes and forgeries made from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.verdict.alterations import Comparer
from counterd.verdict.manifest import Alterations, Design, PrintLimits
from counterd_models.descriptor import Descriptor
from counterd_models.examples import FOLDS, grouped
from counterd_models.fitting import Progress
from counterd_models.print_templates import LookOfSide, templates_without
from counterd_models.trials import GOOD, Fold, SideOf, Tried, altered, draw_notes, folds_of, run_trial, untouched

# Least, usual and most, from cross-validation on real notes. A few pictures cannot justify more.
LIKENESS = (0.6, 0.72, 0.82)
ALTERED = (-1.0, 1.0)  # least and most
# The comparer's log odds on which a customer's note is kept. A sensor's own pictures leave less room for doubt.
OTHER_VALUE, OTHER_VALUE_ON_A_SENSOR = 4.0, 1.5
SHORTFALL, SHORTFALL_ON_A_SENSOR = 0.7, 0.55  # a photo may have a thumb in it
RIVALRY = 0.1  # above it, even a sensor's own picture gets a closer look
CAPTURES_WITHIN = 0.08  # of the likeness of the poorest genuine ones: a sensor's own pictures vary little
FEWEST_GENUINE = 20
FEWEST_FOR_A_TAIL = 50  # with fewer, one odd picture would set the limit
A_FOLD = {"raised": 100, "composed": 20, "dyed": 20, "partly blank": 30, "unknown": 20}
UNTAUGHT_A_FOLD = 10  # for each value


def set_limits(
    looks: Sequence[LookOfSide],
    designs: Sequence[Design],
    side_of: SideOf,
    descriptor: Descriptor,
    comparer: Comparer,
    progress: Progress,
) -> tuple[PrintLimits, Alterations, dict[str, list[int]]]:
    """Also returns, for each kind of trial, how many passed the limits and how many there were."""
    rng = np.random.default_rng(0)
    trials: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for done, fold in enumerate(folds_of(looks, designs, side_of), 1):
        untaught = _untaught(fold, looks, designs, descriptor, rng)
        for tried in (*_forged(fold, side_of, descriptor, rng), *untaught):
            found = comparer.read(tried.comparison)
            trials[tried.kind].append((tried.match.likeness, tried.match.shortfall, found.altered))
        progress("Setting limits", done, FOLDS)
    scores = defaultdict(lambda: np.empty((0, 3)), {kind: np.array(found) for kind, found in trials.items()})
    forged = np.concatenate([scores[kind][:, 2] for kind in ("raised", "partly blank")])
    captured = all(example.scans for look in looks for example in look.members)
    other_value = OTHER_VALUE_ON_A_SENSOR if captured else OTHER_VALUE
    shortfall = SHORTFALL_ON_A_SENSOR if captured else SHORTFALL
    alterations = Alterations(altered=_between(scores[GOOD][:, 2], forged), other_value=other_value)

    strangers = np.concatenate([scores["unknown"], scores["untaught value"]])
    uncaught = strangers[(strangers[:, 1] <= shortfall) & (strangers[:, 2] <= alterations.altered), 0]
    least, usual, most = LIKENESS
    # Rivals catch most untaught values, so a pack with few values leans on likeness instead.
    likeness = max(uncaught.max(initial=0) + 0.02, usual if len({x.money for x in designs}) < 4 else least)
    if len(scores[GOOD]) >= FEWEST_GENUINE and captured:
        likeness = max(likeness, np.quantile(scores[GOOD][:, 0], 0.01) - CAPTURES_WITHIN)
    limits = PrintLimits(likeness=float(min(likeness, most)), shortfall=shortfall, rivalry=RIVALRY)
    passed = {
        kind: (found[:, 0] >= limits.likeness) & (found[:, 1] <= shortfall) & (found[:, 2] <= alterations.altered)
        for kind, found in scores.items()
    }
    return limits, alterations, {kind: [int(each.sum()), len(each)] for kind, each in passed.items() if len(each)}


def _between(genuine: Array, forged: Array) -> float:
    least, most = ALTERED
    if len(genuine) < FEWEST_FOR_A_TAIL or not len(forged):
        return least
    return float(np.clip((np.quantile(genuine, 0.98) + forged.min()) / 2, least, most))


def _forged(fold: Fold, side_of: SideOf, descriptor: Descriptor, rng: Generator) -> Iterator[Tried]:
    """And the genuine notes that they are made from."""
    trials = [untouched(example) for example in fold.fresh]
    sides = list(grouped(fold.fresh + fold.lone, side_of).values())
    for kind, count in A_FOLD.items() if sides else ():
        trials += filter(None, (altered(kind, draw_notes(sides, rng), rng) for _ in range(count)))
    for trial in trials:
        if tried := run_trial(trial, [side_of(trial.example)], fold.templates, descriptor, rng):
            yield tried


def _untaught(
    fold: Fold, looks: Sequence[LookOfSide], designs: Sequence[Design], descriptor: Descriptor, rng: Generator
) -> Iterator[Tried]:
    """A value that the pack was never taught, but of the same series, is the hardest thing to refuse."""
    for money, alike in grouped(fold.fresh + fold.lone, lambda example: example.label.money).items():
        others = [look for look in looks if designs[look.side.design].money != money]
        templates = templates_without(others, set(fold.fresh), designs)
        for index in rng.permutation(len(alike))[:UNTAUGHT_A_FOLD]:
            example = alike[index]
            sides = [look.side for look in others if look.side.face == example.label.face]
            if tried := run_trial(untouched(example, "untaught value"), sides, templates, descriptor, rng):
                yield tried
