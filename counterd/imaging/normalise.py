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
    return network_input(visible[None], 1)[0]


def network_input(planes: Array, channels: int) -> Array:
    """Visible light is flattened. Infrared keeps its level, which is evidence, or is zero if not measured."""
    _, rows, columns = planes.shape
    scaled = _kernels.network_input(np.ascontiguousarray(planes), rows, columns, channels)
    return np.ndarray((channels, rows, columns), np.float32, scaled)
