"""Grad-CAM of a detector, for each stage of its backbone."""

import cv2
import numpy as np
import torch

from counterd.arrays import Array
from counterd.tray.finding import WHOLE_SIDE, fitted
from counterd_models.tray.networks import Detector
from counterd_models.tray.training import as_tensor

FIRST_STAGE = 1  # with the four after it: the paper's conv_8, conv_12, conv_16, conv_20 and conv_24
STRONG_SHARE = 0.5


def grad_cam(model: Detector, picture: Array) -> dict[int, Array]:
    """By stride: a map from 0 to 1 over the photo, of what spoke for the strongest detections and their classes."""
    padded, factors = fitted(picture, WHOLE_SIDE)
    features = model.eval().features(as_tensor([padded]).requires_grad_())
    predicted = torch.cat([each.flatten(0, 3) for each in model.head(features)])
    objectness = predicted[:, 4].detach().sigmoid()
    strong = predicted[objectness >= STRONG_SHARE * objectness.max()]
    gradients = torch.autograd.grad((strong[:, 4] + strong[:, 5:].amax(1)).sum(), features)
    width, height = np.round(np.array(picture.shape[1::-1]) / factors[:2]).astype(int)
    maps = {}
    for stage, gradient in list(zip(features, gradients, strict=True))[FIRST_STAGE:]:
        heat = (gradient.mean((2, 3), keepdim=True) * stage).sum(1)[0].relu().detach().numpy()
        over_photo = cv2.resize(heat, padded.shape[1::-1])[:height, :width]
        maps[padded.shape[0] // len(heat)] = over_photo / max(over_photo.max(), 1e-12)
    return maps


def draw_maps(picture: Array, maps: dict[int, Array]) -> bytes:
    """A PNG of the photo and each stage's map, three to a row."""
    size = [2 * extent for extent in next(iter(maps.values())).shape[::-1]]
    photo = cv2.cvtColor(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    panels = {"photo": photo}
    for stride, heat in maps.items():
        colours = cv2.applyColorMap(cv2.convertScaleAbs(cv2.resize(heat, size), alpha=255), cv2.COLORMAP_JET)
        panels[f"stride {stride}"] = cv2.addWeighted(photo, 0.5, colours, 0.5, 0)
    titled = [cv2.copyMakeBorder(panel, 26, 4, 2, 2, cv2.BORDER_CONSTANT) for panel in panels.values()]
    for title, panel in zip(panels, titled, strict=True):
        cv2.putText(panel, title, (6, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return cv2.imencode(".png", np.vstack([np.hstack(titled[:3]), np.hstack(titled[3:])]))[1].tobytes()
