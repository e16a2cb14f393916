"""Rooms and cameras: what differs between two photos of the same money."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array

LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, width: int, height: int, knots: int, channels: int = 1) -> Array:
    coarse = rng.standard_normal((knots, knots, channels), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).reshape(height, width, channels)


def to_bytes(picture: Array) -> Array:
    return picture.clip(0, 255).astype(np.uint8)


def recoloured(picture: Array, rng: Generator, strength: float = 1) -> Array:
    """Saturation, white balance, exposure and haze. Never hue: colour tells copper from brass."""
    saturation = np.exp(rng.normal(-0.05, 0.22) * strength)
    picture = cv2.transform(picture, saturation * np.eye(3) + (1 - saturation) / 3)
    warmth, tint, exposure, gamma = rng.normal(0, (0.07, 0.025, 0.2, 0.2)) * strength
    gains = np.exp(np.array([warmth, tint, -warmth]) + exposure - 0.04 * strength)
    haze = rng.uniform(0, 0.18 * strength) * (rng.random() < 0.3)
    curves = (LEVELS ** np.exp(gamma) * (1 - haze) + haze * 0.8) * gains * 255
    return cv2.LUT(picture, to_bytes(curves)[:, None])


def photographed(picture: Array, rng: Generator) -> Array:
    height, width = picture.shape[:2]
    if rng.random() < 0.5:
        field = smooth_noise(rng, width, height, int(rng.integers(2, 5)))[..., 0]
        shade = 1 + 0.12 * field if rng.random() < 0.7 else 1 - rng.uniform(0.2, 0.5) * (6 * field).clip(0, 1)
        picture = cv2.multiply(picture, cv2.merge([shade] * 3), dtype=cv2.CV_8U)
    picture = recoloured(picture, rng)
    if rng.random() < 0.2:  # unequal along the axes, as in a stretched photo
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.2, 1), sigmaY=rng.uniform(0.2, 1))
    elif rng.random() < 0.3:
        picture = cv2.addWeighted(picture, 1.7, cv2.blur(picture, (3, 3)), -0.7, 0)
    if rng.random() < 0.12:
        picture = to_bytes(picture + rng.uniform(1, 7) * rng.standard_normal((height, width, 1), np.float32))
    if rng.random() < 0.2:
        stored = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])[1]
        picture = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))
    return picture
