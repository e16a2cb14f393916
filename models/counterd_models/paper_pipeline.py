"""The paper's own per-note work, as a yardstick: resize, normalise, and the network in PyTorch eager."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd_models.joint import JointNetwork


def preprocess(planes: Array) -> Array:
    small = np.stack([cv2.resize(plane, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for plane in planes])
    small = small.astype(np.float32)
    return (small - small.mean(axis=(1, 2), keepdims=True)) / (small.std(axis=(1, 2), keepdims=True) + 1e-3)


class PaperPipeline:
    """It is handed the note already corrected, cut out and straight. Its weights are random: only its time counts."""

    def __init__(self, *networks: nn.Module) -> None:
        torch.set_num_threads(1)
        self._networks = [network.eval() for network in networks or [JointNetwork(3, 7)]]

    @torch.inference_mode()
    def __call__(self, planes: Array) -> list[Tensor]:
        note = torch.from_numpy(preprocess(planes))[None]
        return [network(note) for network in self._networks]
