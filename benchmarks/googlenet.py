"""GoogLeNet with the joint network's outputs, as the paper's slow yardstick. It is timed, never trained."""

import torch
from torch import Tensor, nn

# Maps of the 1x1, 3x3 reduce, 3x3, 5x5 reduce, 5x5 and pooling branches, in three stages.
STAGES = (
    ((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)),
    (
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ),
    ((256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)),
)


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.ReLU())


class _Inception(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        one, to_three, three, to_five, five, pooled = widths
        self.outputs = one + three + five + pooled
        self.branches = nn.ModuleList(
            [
                _convolution(inputs, one, 1),
                nn.Sequential(_convolution(inputs, to_three, 1), _convolution(to_three, three, 3)),
                nn.Sequential(_convolution(inputs, to_five, 1), _convolution(to_five, five, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), _convolution(inputs, pooled, 1)),
            ]
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps) for branch in self.branches], dim=1)


def joint_googlenet(logits: int) -> nn.Module:
    layers = [_convolution(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), _convolution(64, 64, 1), _convolution(64, 192, 3)]
    maps = 192
    for stage in STAGES:
        layers.append(nn.MaxPool2d(3, 2, 1))
        for widths in stage:
            layers.append(block := _Inception(maps, widths))
            maps = block.outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(maps, logits))
