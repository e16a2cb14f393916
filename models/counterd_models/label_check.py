"""Finds pictures whose label looks wrong, before a pack learns the mistake."""

from collections.abc import Callable, Sequence

import numpy as np

from counterd.verdict.manifest import FACES, Design, Side
from counterd.verdict.regions import Templates
from counterd_models.augment import IDENTITY, grey, view
from counterd_models.descriptor import Descriptor
from counterd_models.examples import FOLDS, Example, assign_folds, grouped
from counterd_models.fitting import Progress
from counterd_models.print_templates import LookOfSide, describe, templates_without

SAME_DESIGN = 0.78  # likeness that another design of the same series seldom reaches
CLEARLY_BETTER = 0.05
BEYOND_DOUBT = 0.88
STRAY_AMONG = 12  # in a class of this many groups, a picture like no other is more likely a stray than a variant


def doubt_labels(
    looks: Sequence[LookOfSide],
    designs: Sequence[Design],
    side_of: Callable[[Example], Side],
    descriptor: Descriptor,
    progress: Progress,
) -> dict[Example, str]:
    """Each picture is compared with the commonest look of every label, learnt without that picture."""
    by_side = grouped(looks, lambda look: look.side)
    commonest = [max(alike, key=lambda look: len(look.members)) for alike in by_side.values()]
    examples = [example for look in looks for example in look.members]
    folds = assign_folds(examples)
    doubts: dict[Example, str] = {}
    for fold in range(FOLDS):
        held = [example for example in examples if folds[example] == fold]
        # A look that lies wholly in this fold stays in, or its own pictures would have nothing to match.
        whole = {x for look in commonest if all(folds[x] == fold for x in look.described) for x in look.members}
        templates = templates_without(commonest, set(held) - whole, designs)
        for example in held:
            if doubt := _doubt(example, side_of(example), list(by_side), templates, designs, descriptor):
                doubts[example] = doubt
        progress("Checking labels", fold + 1, FOLDS)
    for alike in by_side.values():
        if len({example.label.group for look in alike for example in look.members}) >= STRAY_AMONG:
            for look in alike:
                if len(look.members) == 1:
                    doubts.setdefault(look.members[0], "looks like no other note with that label")
    return doubts


def _doubt(
    example: Example, own: Side, sides: list[Side], templates: Templates, designs: Sequence[Design], net: Descriptor
) -> str | None:
    plane = view(grey(example.source), IDENTITY)
    cells = describe(net, [plane])[0]

    def likeness(side: Side, turned: int) -> float:
        match = templates.match(cells, plane, side.design, 2 * FACES.index(side.face) + turned)
        return match.likeness if match else 0

    as_labelled = likeness(own, 0)
    if as_labelled > BEYOND_DOUBT:
        return None
    ways = [(side, turned) for side in sides for turned in (0, 1)]
    scores = [likeness(*way) for way in ways]
    side, _ = ways[int(np.argmax(scores))]
    if max(scores) < max(SAME_DESIGN, as_labelled + CLEARLY_BETTER):
        return None
    return "looks upside down" if side == own else f"looks like {designs[side.design].name} {side.face}"
