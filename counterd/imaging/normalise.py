"""The 60x120 planes of a note, scaled for the network."""

import cv2
import numpy as np

from counterd import _kernels
from counterd.arrays import Array

HEIGHT, WIDTH = 60, 120


def turn(planes: Array) -> Array:
    """By half a circle."""
    return cv2.flip(planes.reshape(len(planes), -1), 1).reshape(planes.shape)


def flatten_contrast(visible: Array) -> Array:
    """Keep the print and lose the lighting: subtract the local mean, divide by the local contrast."""
    rows, columns = visible.shape
    flat = _kernels.flatten_contrast(np.ascontiguousarray(visible), rows, columns)
    return np.frombuffer(flat, np.float32).reshape(rows, columns)


def network_input(planes: Array, channels: int) -> Array:
    """Infrared keeps its absolute level, which is evidence. A channel that was not measured is all zeros."""
    scaled = np.zeros((channels, *planes.shape[1:]), np.float32)
    scaled[0] = flatten_contrast(planes[0])
    if channels > 1 and len(planes) > 1:
        np.multiply(planes[1:], np.float32(1 / 64), out=scaled[1:])
        scaled[1:] -= 2
    return scaled
