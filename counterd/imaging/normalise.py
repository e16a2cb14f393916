"""The 60x120 planes of a note, scaled for the network."""

import cv2
import numpy as np

from counterd.arrays import Array

HEIGHT, WIDTH = 60, 120


def turn(planes: Array) -> Array:
    """By half a circle."""
    return cv2.flip(planes.reshape(len(planes), -1), 1).reshape(planes.shape)


def flatten_contrast(visible: Array) -> Array:
    """Keep the print and lose the lighting: subtract the local mean, divide by the local contrast."""
    plane = visible.astype(np.float32)
    plane -= cv2.blur(plane, (13, 13))
    contrast: Array = cv2.blur(np.abs(plane), (21, 21))
    # The floor stops blank paper's noise from being stretched into print.
    contrast += 0.6 * cv2.mean(contrast)[0] + 0.5
    plane /= contrast
    return plane


def network_input(planes: Array, channels: int) -> Array:
    """Infrared keeps its absolute level, which is evidence. A channel that was not measured is all zeros."""
    scaled = np.zeros((channels, *planes.shape[1:]), np.float32)
    scaled[0] = flatten_contrast(planes[0])
    if channels > 1 and len(planes) > 1:
        np.multiply(planes[1:], np.float32(1 / 64), out=scaled[1:])
        scaled[1:] -= 2
    return scaled
