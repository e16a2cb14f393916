"""Trains the comparer on good and altered notes of several currencies."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from counterd.arrays import Array
from counterd.verdict.alterations import FINDINGS
from counterd_models.comparer import Comparer
from counterd_models.descriptor import Descriptor
from counterd_models.examples import grouped
from counterd_models.fitting import Checkpoint, Progress, as_batch, fit
from counterd_models.trials import GOOD, OTHER_VALUE, Fold, SideOf, altered, draw_notes, run_trial, untouched

SHARES = {
    GOOD: 0.4,
    "raised": 0.22,
    "composed": 0.03,
    "foreign piece": 0.06,
    "dyed": 0.11,
    "darkened": 0.07,
    "partly blank": 0.08,
    "unknown": 0.03,
}
BATCH = 64
A_HIT_WEIGHS = {"altered": 1, "other_value": 0.5, "dye": 0.5, "blank": 1}  # against a false alarm
Sample = tuple[str, Array, Array]  # kind, maps, region


def samples(fold: Fold, side_of: SideOf, count: int, descriptor: Descriptor, rng: Generator) -> Iterator[Sample]:
    fresh, donors = (list(grouped(notes, side_of).values()) for notes in (fold.fresh, fold.fresh + fold.lone))
    for kind in rng.choice(list(SHARES), count if fresh else 0, p=list(SHARES.values())).tolist():
        own = draw_notes(fresh, rng)[0] if rng.random() < 0.6 else fold.fresh[rng.integers(len(fold.fresh))]
        drawn = [own, *draw_notes(donors, rng)]
        trial = untouched(drawn[0]) if kind == GOOD else altered(kind, drawn, rng)
        roughly = rng.random() < (0.9 if kind == GOOD else 0.7)
        if trial and (tried := run_trial(trial, [side_of(drawn[0])], fold.templates, descriptor, rng, roughly=roughly)):
            # A photo in black and white hides a dye.
            hidden = trial.kind == "dyed" and not trial.example.channels and not tried.coloured
            if not hidden:
                yield trial.kind, tried.comparison.maps.astype(np.float16), tried.region.astype(np.float16)


def findings_in(kind: str) -> list[float]:
    found = {"altered": kind != GOOD, "other_value": kind in OTHER_VALUE, "dye": kind == "dyed"}
    return [float((found | {"blank": kind == "partly blank"})[name]) for name in FINDINGS]


def train_comparer(made: Sequence[Sample], steps: int, progress: Progress, checkpoint: Checkpoint | None) -> Comparer:
    torch.manual_seed(0)
    model, hits = Comparer(), torch.tensor([A_HIT_WEIGHS[name] for name in FINDINGS])

    def batch_loss(rng: Generator) -> Tensor:
        kinds, maps, regions = zip(*(made[index] for index in rng.integers(len(made), size=BATCH)), strict=True)
        down, across = rng.choice((1, -1), 2)
        findings, where = model(as_batch([each[:, ::down, ::across] for each in maps]).float())
        wanted = torch.tensor([findings_in(kind) for kind in kinds])
        marked = torch.from_numpy(np.stack([each[::down, ::across] for each in regions])).float().clip(0, 1)
        losses = functional.binary_cross_entropy_with_logits(findings, wanted, reduction="none", pos_weight=hits)
        losses = losses.mean(dim=0)
        return losses[0] + 0.5 * losses[1:].sum() + 2 * functional.binary_cross_entropy_with_logits(where, marked)

    fit(model, batch_loss, steps=steps, rate=4e-3, progress=progress, checkpoint=checkpoint)
    return model
