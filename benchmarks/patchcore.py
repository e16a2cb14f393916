"""PatchCore (Roth and others, 2022) on ResNet-18, as a yardstick. It keeps every patch, not a sample."""

from collections.abc import Sequence

import cv2
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from counterd.arrays import Array

SIZE = (512, 224)
MEAN, SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class PatchCore:
    def __init__(self, genuine: Sequence[Array]) -> None:
        self._weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        self._memory = [self._patches(picture) for picture in genuine]

    def distances(self, picture: Array) -> Array:
        """From each patch to the nearest genuine one."""
        patches = self._patches(picture)
        return torch.stack([torch.cdist(patches, known).amin(dim=1) for known in self._memory]).amin(dim=0).numpy()

    def _patches(self, picture: Array) -> Tensor:
        pixels = (torch.from_numpy(cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)) / 255 - MEAN) / SPREAD
        maps = functional.max_pool2d(self._layer(pixels.permute(2, 0, 1)[None], "conv1", "bn1", 2).relu(), 3, 2, 1)
        stages = []
        for stage in (1, 2, 3):
            maps = self._block(self._block(maps, f"layer{stage}.0", 1 if stage == 1 else 2), f"layer{stage}.1", 1)
            stages.append(functional.avg_pool2d(maps, 3, 1, 1))
        return torch.cat([stages[1], functional.interpolate(stages[2], scale_factor=2)], dim=1)[0].flatten(1).T

    def _block(self, maps: Tensor, name: str, stride: int) -> Tensor:
        inner = self._layer(maps, f"{name}.conv1", f"{name}.bn1", stride).relu()
        if stride > 1:
            maps = self._layer(maps, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (maps + self._layer(inner, f"{name}.conv2", f"{name}.bn2", 1)).relu()

    def _layer(self, maps: Tensor, convolution: str, normalisation: str, stride: int) -> Tensor:
        weight = self._weights[f"{convolution}.weight"]
        maps = functional.conv2d(maps, weight, None, stride, weight.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(maps, *(self._weights[f"{normalisation}.{part}"] for part in parts))
