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
CHECKPOINT_EVERY = 25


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
    finished: Callable[[float], bool] | None = None,
) -> int:
    """Returns the steps taken. With `finished`, plain Adam runs at a fixed rate until that says yes to the loss."""
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learning, rate, weight_decay=0 if finished else 0.02)
    done, over = _resume(checkpoint, model, optimiser) if checkpoint else (0, False)
    stage = f"Training (resumed at step {done})" if done else "Training"
    while done < steps and not over:
        if finished is None:
            optimiser.param_groups[0]["lr"] = rate * min((done + 1) / (0.08 * steps), (steps - done) / (0.7 * steps), 1)
        optimiser.zero_grad()
        # Seeded by step, so that a resumed run ends with the weights of an unbroken one.
        torch.manual_seed(done)
        loss = batch_loss(np.random.default_rng(done))
        loss.backward()
        optimiser.step()
        done, over = done + 1, finished is not None and finished(loss.item())
        if checkpoint and (done % CHECKPOINT_EVERY == 0 or done == steps or over):
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": done, "over": over}
            partial = checkpoint.path.with_suffix(".partial.resume")
            torch.save(state | {"fingerprint": checkpoint.fingerprint}, partial)
            partial.replace(checkpoint.path)
        progress(stage, done, steps)
    model.eval()
    return done


def _resume(checkpoint: Checkpoint, model: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[int, bool]:
    try:
        state = torch.load(checkpoint.path, weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return 0, False
    if state.get("fingerprint") != checkpoint.fingerprint:
        return 0, False
    model.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    return state["done"], state["over"]
