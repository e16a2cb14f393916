"""Trains the joint network on endless variations of the examples."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH, network_input
from counterd.verdict.manifest import FACES, Side
from counterd_models.augment import noise, random_frame, random_view
from counterd_models.examples import Example, grouped
from counterd_models.fitting import Checkpoint, Progress, as_batch, fit
from counterd_models.joint import NO_LABEL, JointNetwork

BATCH = 32
COUNTERFEIT_SHARE = 0.3
# A three-channel pack must also value plain pictures.
VISIBLE_ONLY_SHARE = 0.3


def train_joint(
    model: JointNetwork,
    examples: Sequence[Example],
    side_of: Callable[[Example], Side],
    steps: int,
    progress: Progress,
    checkpoint: Checkpoint | None,
) -> None:
    # Drawing a face first and then one of its notes keeps a class of two pictures level with one of two hundred.
    genuine, forged = (
        list(grouped([x for x in examples if x.label.counterfeit == kind], side_of).items()) for kind in (False, True)
    )

    def batch_loss(rng: Generator) -> Tensor:
        notes, targets = [], []
        for _ in range(BATCH):
            pool = forged if forged and rng.random() < COUNTERFEIT_SHARE else genuine
            side, alike = pool[rng.integers(len(pool))]
            example = alike[rng.integers(len(alike))]
            planes, turned = _variation(example, rng), int(rng.integers(2))
            notes.append(network_input(planes[:, ::-1, ::-1] if turned else planes, model.channels))
            authenticity = int(example.label.counterfeit) if forged and len(planes) == 3 else NO_LABEL
            targets.append((side.design, 2 * FACES.index(side.face) + turned, authenticity))
        columns = torch.tensor(targets).T
        return model.loss(
            model(as_batch(notes)), dict(zip(("value", "direction", "authenticity"), columns, strict=True))
        )

    fit(model, batch_loss, steps=steps, rate=3e-3, progress=progress, checkpoint=checkpoint)


def _variation(example: Example, rng: Generator) -> Array:
    if not example.scans or (not example.label.counterfeit and rng.random() < VISIBLE_ONLY_SHARE):
        return random_view(example.source, random_frame(rng), rng)[None]
    frame, flags = random_frame(rng, 0.2), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    planes = [
        cv2.warpPerspective(plane, frame, (WIDTH, HEIGHT), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        * rng.uniform(0.9, 1.1)
        + noise(rng, plane.shape)
        for plane in example.scans[rng.integers(len(example.scans))]
    ]
    return np.clip(planes, 0, 255).astype(np.uint8)
