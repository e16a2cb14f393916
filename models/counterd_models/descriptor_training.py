"""Trains the shared descriptor on pairs of lined-up pictures of one design."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from counterd.arrays import Array
from counterd.imaging.normalise import flatten_contrast
from counterd_models.augment import HALF_TURN, IDENTITY, grey, random_frame, random_view, relight, shift, view
from counterd_models.descriptor import Descriptor
from counterd_models.fitting import Checkpoint, Progress, as_batch, fit
from counterd_models.numerals import numeral_family
from counterd_models.registration import find_looks

PAIRS = 12
CELL = 4  # pixels from one description to the next
Family = list[list[list[tuple[Array, Array]]]]  # designs, their looks, their pictures as source and frame


def train_descriptor(
    designs: Mapping[tuple[Any, Any], Sequence[Array]], steps: int, progress: Progress, checkpoint: Checkpoint
) -> Descriptor:
    """`designs` maps (family, design) to sources. A family, such as dollar fronts, holds the look-alikes."""
    families: dict[Hashable, Family] = defaultdict(list)
    for done, ((family, _), sources) in enumerate(designs.items(), 1):
        looks = find_looks(sources)
        families[family].append([[(sources[i], frame) for i, frame in look.frames.items()] for look in looks])
        progress("Lining up pictures", done, len(designs))
    torch.manual_seed(0)
    descriptor = Descriptor()

    def batch_loss(rng: Generator) -> Tensor:
        # The references lie a whole cell aside, so that the picture's border teaches nothing.
        right, down = rng.integers(0, 2, 2)
        queries, references = _pairs(list(families.values()), shift(CELL * right, CELL * down), rng)
        cells = descriptor(as_batch([flatten_contrast(plane)[None] for plane in queries + references]))
        rows, columns = cells.shape[2] - down, cells.shape[3] - right
        seen, expected = cells[: len(queries), :, down:, right:], cells[len(queries) :, :, :rows, :columns]
        return _matching_loss(seen, expected)

    fit(descriptor, batch_loss, steps=steps, rate=6e-3, progress=progress, checkpoint=checkpoint)
    return descriptor


def _pairs(families: list[Family], aside: Array, rng: Generator) -> tuple[list[Array], list[Array]]:
    queries, references = [], []
    sizes = np.array(
        [len(family) * sum(len(look) for looks in family for look in looks) ** 0.25 for family in families]
    )
    chosen = [families[index] for index in rng.choice(len(families), 2, replace=False, p=sizes / sizes.sum())]
    if rng.random() < 0.4:
        background = chosen[1][rng.integers(len(chosen[1]))][0][0][0]
        chosen[1] = [[[(source, IDENTITY)]] for source in numeral_family(background, PAIRS // 2, rng)]
    for family in chosen:
        crop = random_frame(rng) @ (HALF_TURN if rng.random() < 0.5 else np.eye(3))
        for design_index in rng.permutation(len(family))[: PAIRS // 2]:
            looks = family[design_index]
            counts = np.array([len(look) for look in looks]) ** 1.5
            look = looks[rng.choice(len(looks), p=counts / counts.sum())]
            first, second = (look[index] for index in rng.choice(len(look), 2, replace=len(look) < 2))
            error = random_frame(rng, 0.1) @ shift(*rng.uniform(-1, 1, 2))
            queries.append(random_view(first[0], first[1] @ crop @ error, rng))
            references.append(relight(view(grey(second[0]), second[1] @ crop @ aside), rng))
    return queries, references


def _matching_loss(seen: Tensor, expected: Tensor) -> Tensor:
    notes, _, rows, columns = seen.shape
    same_place = torch.einsum("adyx,bdyx->abyx", seen, expected)
    own = torch.eye(notes, dtype=torch.bool)

    # A cell must find its own place among other places of its design and the same place of other designs.
    anchors = torch.randperm(rows * columns)[:64]
    elsewhere = torch.einsum("nda,ndp->nap", seen.flatten(2)[:, :, anchors], expected.flatten(2))
    others = same_place.flatten(2)[:, :, anchors].masked_fill(own[:, :, None], -2).transpose(1, 2)
    logits = torch.cat([elsewhere, others], dim=2).flatten(0, 1) / 0.12
    cell_loss = functional.cross_entropy(logits, anchors.repeat(notes))

    # The two things that the check asks of a window: to beat every other design, and to clear a fixed level.
    windows = functional.avg_pool2d(same_place, 2, 1)
    designs = torch.arange(notes)[:, None, None].expand(-1, rows - 1, columns - 1)
    rival_loss = functional.cross_entropy(windows / 0.08, designs)
    over = (windows - 0.55) / 0.08
    level_loss = functional.softplus(-over[own]).mean() + 1.5 * functional.softplus(over[~own]).mean()
    return 0.3 * cell_loss + 2 * rival_loss + level_loss
