"""The joint network: two convolutions of 32 maps, 32 hidden units, and heads for value, direction and authenticity."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from counterd.verdict.network_shapes import HIDDEN, MAPS_SHAPE, heads, logit_count
from counterd_models import descriptor as shared
from counterd_models.descriptor import Descriptor, Stage

LOSS_WEIGHTS = {"authenticity": 2.0, "value": 1.0, "direction": 1.0}
NO_LABEL = -100


class JointNetwork(nn.Module):
    """With a descriptor, 24 maps of each convolution are its frozen ones and 8 learn; without, it is the paper's."""

    def __init__(self, channels: int, designs: int, descriptor: Descriptor | None = None) -> None:
        super().__init__()
        maps, rows, columns = MAPS_SHAPE
        own = maps - shared.MAPS if descriptor else maps
        self.channels, self.designs, self.descriptor = channels, designs, descriptor
        self.first, self.second = Stage(channels, own), Stage(own, own)
        self.dropout = nn.Dropout(0.5)
        self.hidden = nn.Linear(maps * rows * columns, HIDDEN, bias=descriptor is None)
        # Keeps 32 units with 11,648 inputs each from dying; export folds it into the layer before.
        self.hidden_normalisation = nn.BatchNorm1d(HIDDEN) if descriptor else nn.Identity()
        self.head = nn.Linear(HIDDEN, logit_count(designs))

    def train(self, mode: bool = True) -> "JointNetwork":
        super().train(mode)
        if self.descriptor:
            self.descriptor.eval()
        return self

    def maps(self, note: Tensor) -> Tensor:
        own = self.second(self.first(note))
        if self.descriptor is None:
            return own
        visible = note[:, :1].clone(memory_format=torch.channels_last)
        return torch.cat([self.descriptor.second(self.descriptor.first(visible)), own], dim=1)

    def logits(self, maps: Tensor) -> Tensor:
        return self.head(self.hidden_normalisation(self.hidden(self.dropout(maps.flatten(1)))).relu())

    def forward(self, note: Tensor) -> Tensor:
        return self.logits(self.maps(note))

    def loss(self, logits: Tensor, targets: dict[str, Tensor]) -> Tensor:
        total = logits.new_zeros(())
        for head, place in heads(self.designs).items():
            if head in targets and (targets[head] != NO_LABEL).any():
                total = total + LOSS_WEIGHTS[head] * functional.cross_entropy(logits[:, place], targets[head])
        return total
