"""The joint-network paper, reproduced. Training resumes from checkpoints in --work."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import typer
from torch import Tensor

from benchmarks.googlenet import joint_googlenet
from counterd.cli.output import json_line, progress_bars
from counterd.imaging.channels import joint_input
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.heatmaps import grad_cam, pgrad_cam
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.manifest import Side
from counterd.verdict.network_shapes import heads, logit_count
from counterd_drivers.simulator.xts.folder import write_training_folder
from counterd_drivers.simulator.xts.mint import Mint
from counterd_models.examples import Example, load_examples, split_by_group
from counterd_models.fitting import Checkpoint, Progress
from counterd_models.joint import JointNetwork
from counterd_models.paper_pipeline import PaperPipeline
from counterd_models.paper_recipe import HEADS, TEST_SHARE, as_tensors, train_by_paper

REMOVED_SHARE = 0.1


def reproduce(name: str, labels: Sequence[Label], steps: int, work: Path, progress: Progress) -> dict[str, Any]:
    training, testing = (load_examples(part, progress) for part in split_by_group(labels, TEST_SHARE))
    designs = sorted({label.design for label in labels})
    channels = 3 if training[0].scans else 1

    def side_of(example: Example) -> Side:
        return Side(design=designs.index(example.label.design), face=example.label.face)

    notes, targets = as_tensors(testing, side_of, channels)
    # Without counterfeits the second of the sequential networks has nothing to learn, and the first is the joint one.
    networks = (
        {"joint": HEADS, "recognition": HEADS[:2], "detection": HEADS[2:]} if channels == 3 else {"joint": HEADS[:2]}
    )
    result: dict[str, Any] = {"data": name, "training": len(training), "test_images": len(notes)}
    for network, taught in networks.items():
        torch.manual_seed(0)
        model = JointNetwork(channels, len(designs))
        checkpoint = Checkpoint(work / f"{name}-{network}.resume", f"{len(training)}")
        taken = train_by_paper(model, training, side_of, steps, progress, checkpoint, taught)
        with torch.no_grad():
            logits = model(notes)
        right = {head: int((logits[:, heads(len(designs))[head]].argmax(1) == targets[head]).sum()) for head in taught}
        loss = model.loss(logits, {head: targets[head] for head in taught}).item()
        result[network] = {"steps": taken, "right": right, "test_loss": round(loss, 4)}
        if network == "joint":
            result["maps"] = {head: judge_maps(model, notes, head) for head in taught}
    return result


def judge_maps(model: JointNetwork, notes: Tensor, head: str) -> dict[str, Any]:
    """How often each map is empty, and what blanking its top tenth costs, beside the same shape moved at random."""
    rng, place = np.random.default_rng(0), heads(model.designs)[head]
    maps = model.maps(notes).detach().requires_grad_()
    best = model.logits(maps)[:, place].max(dim=1)
    gradients = torch.autograd.grad(best.values.sum(), maps)[0].numpy()

    @torch.no_grad()
    def log_odds(batch: Tensor, chosen: Tensor) -> Tensor:
        logits = model(batch)[:, place]
        return logits.gather(1, chosen[:, None])[:, 0] - logits.scatter(1, chosen[:, None], -1e9).logsumexp(dim=1)

    result = {}
    for method in (grad_cam, pgrad_cam):
        heats = np.array(
            [cv2.resize(method(*pair), (WIDTH, HEIGHT)) for pair in zip(maps.detach().numpy(), gradients, strict=True)]
        )
        shown = heats.any(axis=(1, 2))
        result[method.__name__] = {"empty": int((~shown).sum())}
        if shown.any():
            masks = heats[shown] > np.quantile(heats[shown], 1 - REMOVED_SHARE, axis=(1, 2), keepdims=True)
            moved = np.array([np.roll(mask, rng.integers((HEIGHT, WIDTH)), (0, 1)) for mask in masks])
            kept, chosen = notes[shown], best.indices[shown]
            drops = [
                log_odds(kept, chosen) - log_odds(kept * torch.from_numpy(~m)[:, None], chosen) for m in (masks, moved)
            ]
            result[method.__name__] |= {
                "drop": round(drops[0].mean().item(), 2),
                "random_drop": round(drops[1].mean().item(), 2),
                "beats_random": int((drops[0] > drops[1]).sum()),
            }
    return result


def time_pipelines(calls: int) -> dict[str, float]:
    """Mean milliseconds a note, preprocessing included, taking turns."""
    planes = joint_input(Mint(np.random.default_rng(0)).note("10").planes)
    pipelines: dict[str, Callable[[Any], object]] = {
        "joint": PaperPipeline(JointNetwork(3, 7)),
        "sequential": PaperPipeline(JointNetwork(3, 7), JointNetwork(3, 7)),
        "googlenet": PaperPipeline(joint_googlenet(logit_count(7))),
    }
    spent = dict.fromkeys(pipelines, 0.0)
    for _ in range(10):
        for name, pipeline in pipelines.items():
            pipeline(planes)
            started = time.perf_counter()
            for _ in range(calls // 10):
                pipeline(planes)
            spent[name] += time.perf_counter() - started
    return {name: round(seconds / calls * 1000, 2) for name, seconds in spent.items()}


def main(notes: Path = Path("../shared/data/notes"), work: Path = Path("build/paper"), steps: int = 150) -> None:
    work.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress, tempfile.TemporaryDirectory() as folder:
        write_training_folder(Path(folder), np.random.default_rng(2), genuine=160, counterfeits=40)
        json_line(**reproduce("XTS", read_labels(Path(folder)), steps, work, progress))
        for currency in ("USD", "EUR"):
            json_line(**reproduce(currency, read_labels(notes / currency), steps, work, progress))
    json_line(milliseconds=time_pipelines(1000))


if __name__ == "__main__":
    typer.run(main)
