"""The part of the network that every pack shares: it describes each small patch of visible print in 16 numbers.

It is trained once, to give the same patch of the same design the same description whatever the light, scanner or
wear, and to tell it from what a composed note would show there: the same place on another design. It knows no
currency, so a pack needs only the mean descriptions of its own notes.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

MAPS = 24
HIDDEN = 32
DIMENSIONS = 16
SHIPPED = Path(__file__).with_name("descriptor.npz")


class Stage(nn.Module):
    """Convolution, batch normalisation, ReLU, and the paper's 2x2 max-pooling."""

    def __init__(self, inputs: int, outputs: int, *, pool: bool = True) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, 3, padding=0 if pool else 1, bias=False)
        self.normalisation = nn.BatchNorm2d(outputs)
        self.pool = nn.MaxPool2d(2) if pool else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        # ReLU and max-pooling commute; pooling first leaves a quarter of the work.
        return self.pool(self.normalisation(self.convolution(maps))).relu()

    def folded(self) -> tuple[Tensor, Tensor]:
        """One convolution's weight and bias that do the normalisation too."""
        norm = self.normalisation
        assert norm.running_mean is not None
        assert norm.running_var is not None
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        return self.convolution.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale


class Descriptor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = Stage(1, MAPS)
        self.second = Stage(MAPS, MAPS)
        self.context = Stage(MAPS, HIDDEN, pool=False)
        self.projection = nn.Conv2d(HIDDEN, DIMENSIONS, 1)

    def describe(self, maps: Tensor) -> Tensor:
        return nn.functional.normalize(self.projection(self.context(maps)), dim=1)

    def forward(self, visible: Tensor) -> Tensor:
        return self.describe(self.second(self.first(visible)))

    def save(self, path: Path) -> None:
        np.savez(path, **{name: tensor.numpy() for name, tensor in self.state_dict().items()})


def load_descriptor(path: Path = SHIPPED) -> Descriptor:
    descriptor = Descriptor()
    with np.load(path) as arrays:
        descriptor.load_state_dict({name: torch.from_numpy(arrays[name]) for name in arrays})
    return descriptor.eval().requires_grad_(False)
