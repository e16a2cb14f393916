"""MobileNetV3-Large, with its parts named as in timm's weights."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from counterd.errors import InputError
from counterd_models.tray.layers import Backbone, Pointwise

WEIGHTS = "timm/mobilenetv3_large_100.ra_in1k"
# For each block: inner channels, outputs, kernel, stride, channels of squeeze-and-excitation.
GROUPS = (
    ((16, 16, 3, 1, 0),),
    ((64, 24, 3, 2, 0), (72, 24, 3, 1, 0)),
    ((72, 40, 5, 2, 24), (120, 40, 5, 1, 32), (120, 40, 5, 1, 32)),
    ((240, 80, 3, 2, 0), (200, 80, 3, 1, 0), (184, 80, 3, 1, 0), (184, 80, 3, 1, 0)),
    ((480, 112, 3, 1, 120), (672, 112, 3, 1, 168)),
    ((672, 160, 5, 2, 168), (960, 160, 5, 1, 240), (960, 160, 5, 1, 240)),
)
GROUPS_OF_STAGES = ((0,), (1,), (2,), (3, 4), (5,))
FIRST_HARDSWISH_GROUP = 3
FROZEN_STAGES = 2  # edges and colours need no retraining, and cost the most to retrain


class _Excitation(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = Pointwise(channels, squeezed, bias=True)
        self.conv_expand = Pointwise(squeezed, channels, bias=True)

    def forward(self, maps: Tensor) -> Tensor:
        return maps * functional.hardsigmoid(self.conv_expand(self.conv_reduce(maps.mean((2, 3), keepdim=True)).relu()))


class _Block(nn.Sequential):
    def __init__(self, inputs: int, shape: tuple[int, int, int, int, int], *, hardswish: bool) -> None:
        super().__init__()
        inner, outputs, kernel, stride, squeezed = shape
        activation = nn.Hardswish if hardswish else nn.ReLU
        depthwise = nn.Conv2d(inner, inner, kernel, stride, kernel // 2, groups=inner, bias=False)
        layers: dict[str, nn.Module]
        if inner == inputs:
            layers = {"conv_dw": depthwise, "bn1": nn.BatchNorm2d(inner), "act1": activation(inplace=True)}
            layers |= {"conv_pw": Pointwise(inner, outputs), "bn2": nn.BatchNorm2d(outputs)}
        else:
            layers = {
                "conv_pw": Pointwise(inputs, inner),
                "bn1": nn.BatchNorm2d(inner),
                "act1": activation(inplace=True),
            }
            layers |= {"conv_dw": depthwise, "bn2": nn.BatchNorm2d(inner), "act2": activation(inplace=True)}
            layers |= {"se": _Excitation(inner, squeezed)} if squeezed else {}
            layers |= {"conv_pwl": Pointwise(inner, outputs), "bn3": nn.BatchNorm2d(outputs)}
        for name, layer in layers.items():
            self.add_module(name, layer)
        depthwise.requires_grad_(False)  # a hundredth of the weights, and a fifth of the time
        self.shortcut = stride == 1 and inputs == outputs

    def forward(self, input: Tensor) -> Tensor:
        maps = input
        for layer in self:
            maps = layer(maps)
        return input + maps if self.shortcut else maps


class MobileNet(Backbone):
    def __init__(self) -> None:
        super().__init__()
        stem = {"conv_stem": nn.Conv2d(3, 16, 3, 2, 1, bias=False), "bn1": nn.BatchNorm2d(16), "act1": nn.Hardswish()}
        self._parts: dict[str, nn.Module] = dict(stem)
        stages, inputs, self.channels = [nn.Sequential() for _ in GROUPS_OF_STAGES], 16, []
        stages[0].extend(stem.values())
        for stage, groups in zip(stages, GROUPS_OF_STAGES, strict=True):
            for group in groups:
                for number, shape in enumerate(GROUPS[group]):
                    stage.append(_Block(inputs, shape, hardswish=group >= FIRST_HARDSWISH_GROUP))
                    self._parts[f"blocks.{group}.{number}"], inputs = stage[-1], shape[1]
            self.channels.append(inputs)
        self.stages = nn.ModuleList(stages)
        self.stages[:FROZEN_STAGES].requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stages[:FROZEN_STAGES].eval()
        return self

    def take_weights(self, weights: dict[str, Tensor]) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(weights_under(f"{name}.", weights))


def weights_under(prefix: str, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): values for name, values in weights.items() if name.startswith(prefix)}


def pretrained_weights(file: Path | None) -> dict[str, torch.Tensor]:
    """From a safetensors file, or else from the Hugging Face hub."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        weights = load_file(file or hf_hub_download(WEIGHTS, "model.safetensors"))
        MobileNet().take_weights(weights)
    except Exception as error:  # the hub's, the file format's and torch's errors have no common base
        cause = str(error).splitlines()[0]
        raise InputError(f"{file or WEIGHTS}: no weights of MobileNetV3-Large could be read ({cause})") from None
    return weights
