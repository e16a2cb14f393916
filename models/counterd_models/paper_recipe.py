"""Training as in the paper: Adam at 1e-4, batches of 512, a split of 9:0.5:0.5, and flipped counterfeits."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from counterd.imaging.normalise import network_input, turn
from counterd.verdict.manifest import FACES, Side
from counterd_models.augment import IDENTITY, grey, view
from counterd_models.examples import Example, split_by_group
from counterd_models.fitting import Checkpoint, Progress, as_batch, fit
from counterd_models.joint import NO_LABEL, JointNetwork

RATE = 1e-4
BATCH = 512
STOP_BELOW = 0.005
TEST_SHARE = 0.05
VALIDATION_SHARE = 0.05 / 0.95
HEADS = ("value", "direction", "authenticity")


def as_tensors(
    examples: Sequence[Example], side_of: Callable[[Example], Side], channels: int, *, flip_counterfeits: bool = False
) -> tuple[Tensor, dict[str, Tensor]]:
    """Every note upright and turned, and each head's targets."""
    notes, targets = [], []
    for example in examples:
        planes = example.scans[0] if example.scans else view(grey(example.source), IDENTITY)[None]
        design, upright = side_of(example).design, 2 * FACES.index(example.label.face)
        ways = [(planes, upright), (turn(planes), upright + 1)]
        if flip_counterfeits and example.label.counterfeit:
            # No sensor sees a mirror image, so it has no direction.
            ways += [(planes[:, ::-1], NO_LABEL), (planes[:, :, ::-1], NO_LABEL)]
        for seen, direction in ways:
            notes.append(network_input(seen, channels))
            targets.append((design, direction, int(example.label.counterfeit) if example.scans else NO_LABEL))
    return as_batch(notes), dict(zip(HEADS, torch.tensor(targets).T, strict=True))


def train_by_paper(
    model: JointNetwork,
    examples: Sequence[Example],
    side_of: Callable[[Example], Side],
    steps: int,
    progress: Progress,
    checkpoint: Checkpoint | None,
    heads: Sequence[str] = HEADS,
) -> int:
    """Until training and validation loss are both under 0.005, or `steps` are spent. Returns the steps taken."""
    held_out = set(split_by_group([example.label for example in examples], VALIDATION_SHARE)[1])
    training = [example for example in examples if example.label not in held_out]
    validation = [example for example in examples if example.label in held_out] or training
    notes, targets = as_tensors(training, side_of, model.channels, flip_counterfeits=True)
    checks, answers = as_tensors(validation, side_of, model.channels)

    def batch_loss(rng: Generator) -> Tensor:
        chosen = torch.from_numpy(rng.permutation(np.arange(len(notes)))[:BATCH])
        batch = notes[chosen].contiguous(memory_format=torch.channels_last)
        return model.loss(model(batch), {head: targets[head][chosen] for head in heads})

    @torch.no_grad()
    def finished(training_loss: float) -> bool:
        if training_loss >= STOP_BELOW:
            return False
        loss = model.loss(model.eval()(checks), {head: answers[head] for head in heads})
        model.train()
        return loss.item() < STOP_BELOW

    return fit(model, batch_loss, steps=steps, rate=RATE, progress=progress, checkpoint=checkpoint, finished=finished)
