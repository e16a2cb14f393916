import torch
from torch import Tensor, nn
from torch.nn import functional


class Pointwise(nn.Conv2d):
    """A 1x1 convolution. On a processor it learns a third faster as a matrix product."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = False) -> None:
        super().__init__(inputs, outputs, 1, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return super().forward(input)
        return functional.linear(input.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """With batch normalisation and a leaky rectifier, as throughout YOLO v3."""
    wide = kernel > 1
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False) if wide else Pointwise(inputs, outputs)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


class Backbone(nn.Module):
    """Stages that each halve the picture. A detector's last four have strides 8, 16, 32 and 64."""

    stages: nn.ModuleList
    channels: list[int]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [pictures]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
