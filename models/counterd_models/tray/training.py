"""Training the detector and the second look, on a GPU if there is one."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from counterd.arrays import Array
from counterd.tray.finding import WHOLE_SIDE
from counterd.tray.model_file import Role
from counterd_models.fitting import Checkpoint, Progress, fit
from counterd_models.tray.crops import training_crop
from counterd_models.tray.loss import detection_loss, naming_loss
from counterd_models.tray.mbdm import Mbdm
from counterd_models.tray.mobilenet import MobileNet, pretrained_weights
from counterd_models.tray.networks import Detector, SecondLook
from counterd_models.tray.scenes import training_scene
from counterd_models.tray.stock import Stock

SCENES_A_STEP, CROPS_A_STEP = 12, 40
RATES = {"mbdm": 3e-3, "mobilenet": 1.5e-3, "second-look": 1e-3}


@dataclass(frozen=True)
class Recipe:
    network: str  # a key of RATES
    steps: int
    width: float = 0.125
    scales: int = 4
    mosaic: int = 4

    @property
    def role(self) -> Role:
        return "second look" if self.network == "second-look" else "detector"


def as_tensor(pictures: list[Array]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float()


def untrained(recipe: Recipe, pieces: int) -> Detector | SecondLook:
    torch.manual_seed(0)
    if recipe.network == "second-look":
        return SecondLook(pieces + 2)
    return Detector(Mbdm(recipe.width) if recipe.network == "mbdm" else MobileNet(), pieces, recipe.scales)


def begun(recipe: Recipe, pieces: int, weights: Path | None) -> Detector | SecondLook:
    """With ImageNet's weights where there is a MobileNet."""
    model = untrained(recipe, pieces)
    if isinstance(model, SecondLook):
        model.take_weights(pretrained_weights(weights))
    elif isinstance(model.backbone, MobileNet):
        model.backbone.take_weights(pretrained_weights(weights))
    return model


def train(
    model: Detector | SecondLook, stock: Stock, recipe: Recipe, progress: Progress, checkpoint: Checkpoint | None
) -> None:
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")

    def batch_loss(rng: Generator) -> Tensor:
        if isinstance(model, SecondLook):
            crops = [training_crop(stock, rng) for _ in range(CROPS_A_STEP)]
            return naming_loss(model, as_tensor([crop.picture for crop in crops]).to(device), crops)
        scenes = [training_scene(stock, rng, WHOLE_SIDE, recipe.mosaic) for _ in range(SCENES_A_STEP)]
        return detection_loss(model, as_tensor([scene.picture for scene in scenes]).to(device), scenes)

    fit(
        model.to(device),
        batch_loss,
        steps=recipe.steps,
        rate=RATES[recipe.network],
        progress=progress,
        checkpoint=checkpoint,
    )
    model.cpu()
