"""The optimisation loop, with checkpoints that let an interrupted run go on."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from counterd.arrays import Array

Progress = Callable[[str, int, int], None]  # stage, done, total
CHECKPOINT_EVERY = 50


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and settings: a checkpoint of another run is not resumed


def as_batch(images: list[Array]) -> Tensor:
    # Channels last makes pooling and normalisation several times faster on a CPU.
    return torch.from_numpy(np.stack(images)).contiguous(memory_format=torch.channels_last)


def fit(
    model: nn.Module,
    batch_loss: Callable[[Generator], Tensor],
    *,
    steps: int,
    rate: float,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> None:
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learning, rate, weight_decay=0.02)
    done = _resume(checkpoint, model, optimiser) if checkpoint else 0
    stage = f"Training (resumed at step {done})" if done else "Training"
    for step in range(done, steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / (0.08 * steps), (steps - step) / (0.7 * steps), 1)
        optimiser.zero_grad()
        # Seeded by step, so that a resumed run ends with the weights of an unbroken one.
        torch.manual_seed(step)
        batch_loss(np.random.default_rng(step)).backward()
        optimiser.step()
        if checkpoint and ((step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps):
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": step + 1}
            partial = checkpoint.path.with_suffix(".partial.resume")
            torch.save(state | {"fingerprint": checkpoint.fingerprint}, partial)
            partial.replace(checkpoint.path)
        progress(stage, step + 1, steps)
    model.eval()


def _resume(checkpoint: Checkpoint, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    try:
        state = torch.load(checkpoint.path, weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return 0
    if state.get("fingerprint") != checkpoint.fingerprint:
        return 0
    model.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    return int(state["done"])
