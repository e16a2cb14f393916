"""Grad-CAM and pGrad-CAM without torch.

Only two dense layers lie between the last feature maps and a logit, so its gradient is one product of their weights.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.verdict.network_shapes import MAPS_SHAPE, heads
from counterd.verdict.pack import Pack

SIGMA = 1.0  # in cells of the feature map; the paper gives none


@dataclass(frozen=True)
class HeadMaps:
    """For the class that one head chose. Both maps are 13x28."""

    choice: int
    gradient: Array
    grad_cam: Array
    pgrad_cam: Array


def grad_cam(maps: Array, gradient: Array) -> Array:
    """Equations 1 and 2. Gradients of both signs cancel in the mean, which can leave the map empty."""
    return np.tensordot(gradient.mean(axis=(1, 2)), maps, 1).clip(min=0)


def pgrad_cam(maps: Array, gradient: Array) -> Array:
    """Equations 10 to 12."""
    weights = np.array([cv2.GaussianBlur(plane, (0, 0), SIGMA) for plane in gradient]).clip(min=0)
    return (weights * maps).sum(axis=0)


def explain_heads(pack: Pack, planes: Array) -> dict[str, HeadMaps]:
    logits, maps, hidden = pack.network.run(planes, ["logits", "maps", "hidden"])
    hidden_weight = pack.arrays["hidden_weight"].astype(np.float32)
    explained = {}
    for head, place in heads(pack.manifest.named_designs).items():
        choice = int(logits[place].argmax())
        gradient = ((pack.arrays["head_weight"][place][choice] * (hidden > 0)) @ hidden_weight).reshape(MAPS_SHAPE)
        explained[head] = HeadMaps(choice, gradient, grad_cam(maps, gradient), pgrad_cam(maps, gradient))
    return explained
