"""The 60x120 planes of a note, scaled for the network."""

import cv2
import numpy as np

from counterd.arrays import Array

HEIGHT, WIDTH = 60, 120
LIGHTING_OVER, CONTRAST_OVER = (13, 13), (21, 21)


def brightest(plane: Array) -> int:
    """As its max(), in a fraction of the time."""
    return int(cv2.norm(plane, cv2.NORM_INF))


def turn(planes: Array) -> Array:
    """By half a circle."""
    return cv2.flip(planes.reshape(len(planes), -1), 1).reshape(planes.shape)


def flatten_contrast(visible: Array) -> Array:
    """Keep the print and lose the lighting: subtract the local mean, divide by the local contrast."""
    detail = visible.astype(np.float32)
    detail -= cv2.boxFilter(visible, cv2.CV_32F, LIGHTING_OVER)
    contrast: Array = cv2.blur(np.abs(detail), CONTRAST_OVER)
    # Stops blank paper's noise from being stretched into print.
    contrast += 0.6 * cv2.mean(contrast)[0] + 0.5
    detail /= contrast
    return detail


def network_input(planes: Array, channels: int, out: Array | None = None) -> Array:
    """Visible light is flattened. Infrared keeps its level, which is evidence, or is zero if not measured."""
    scaled = np.empty((channels, *planes.shape[1:]), np.float32) if out is None else out
    scaled[0] = flatten_contrast(planes[0])
    if channels > 1 and len(planes) > 1:
        infrared = scaled[1:]
        infrared[:] = planes[1:]
        infrared *= 1 / 64
        infrared -= 2
    else:
        scaled[1:] = 0
    return scaled
