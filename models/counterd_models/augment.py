"""Other ways in which the same note might have been lit, scanned, worn and cropped."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH

# Training pictures are kept at three times the network's size, enough to imitate aliasing and thresholding.
ZOOM = 3
SOURCE_SIZE = (WIDTH * ZOOM, HEIGHT * ZOOM)
CORNERS = np.array([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]], np.float32)
IDENTITY = np.eye(3)
HALF_TURN = np.array([[-1, 0, WIDTH - 1], [0, -1, HEIGHT - 1], [0, 0, 1]], np.float64)
TO_SOURCE = np.array([[ZOOM, 0, (ZOOM - 1) / 2], [0, ZOOM, (ZOOM - 1) / 2], [0, 0, 1]])
LUMA = np.array([0.299, 0.587, 0.114])
_NOISE = np.random.default_rng(0).standard_normal((512, 768), np.float32)


def to_source(picture: Array) -> Array:
    shrinking = picture.shape[1] > SOURCE_SIZE[0]
    return cv2.resize(picture, SOURCE_SIZE, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def grey(source: Array, weights: Array = LUMA) -> Array:
    return source if source.ndim == 2 else cv2.transform(source, weights[None])


def shift(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def random_frame(rng: Generator, strength: float = 1.0) -> Array:
    """Another crop of the note, as a homography from the new 60x120 frame to the old."""
    left, right = rng.normal(0.5, 2.0, 2)
    top, bottom = rng.normal(0.5, 1.5, 2)
    margins = np.array([[-left, -top], [right, -top], [right, bottom], [-left, bottom]])
    # Most pictures of dollars are cut at the printed frame, while a sensor sees the paper around it.
    paper = (CORNERS - CORNERS.mean(axis=0)) * (0.09, 0.17) * rng.random() * (rng.random() < 0.3)
    moved = CORNERS + strength * (margins + paper + rng.normal(0, 0.7, (4, 2)))
    return cv2.getPerspectiveTransform(CORNERS, moved.astype(np.float32))


def paper_level(source: Array) -> float:
    return float(np.sort(source[::12, ::12], axis=None)[-50])


def view(source: Array, frame: Array, fill: float | None = None, size: tuple[int, int] = (WIDTH, HEIGHT)) -> Array:
    """One grey source seen through a frame, as sharp as the scanner would deliver it."""
    return cv2.warpPerspective(
        cv2.blur(source, (ZOOM, ZOOM)),
        TO_SOURCE @ frame,
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(paper_level(source) if fill is None else fill,),
    )


def noise(rng: Generator, shape: tuple[int, ...]) -> Array:
    top, left = (rng.integers(room - size) for room, size in zip(_NOISE.shape, shape, strict=True))
    return _NOISE[top : top + shape[0], left : left + shape[1]]


def black_and_white(source: Array, rng: Generator) -> Array:
    """An office scanner's threshold; fine engraving, lost at this size, is imitated by noise."""
    low, high = np.percentile(source[::6, ::6], (3, 92))
    level = low + (high - low) * rng.uniform(0.5, 0.85)
    grain = noise(rng, source.shape) * np.float32((high - low) * rng.uniform(0.03, 0.25))
    return (source + grain > level).astype(np.uint8) * np.uint8(255)


def add_streaks(source: Array, rng: Generator) -> Array:
    streaked = source.copy()
    lines = streaked if rng.random() < 0.5 else streaked.T
    for _ in range(rng.integers(1, 9)):
        start, opacity = rng.integers(lines.shape[1]), rng.uniform(0.3, 1)
        streak = lines[:, start : start + rng.integers(1, 3)]
        streak[:] = streak * (1 - opacity) + rng.choice((0, 0, 255)) * opacity
    return streaked


def _aliased(source: Array, rng: Generator) -> Array:
    sharp = cv2.addWeighted(source, 2.0, cv2.blur(source, (3, 3)), -1.0, 0)
    sharp = cv2.add(sharp, noise(rng, source.shape) * np.float32(rng.uniform(0, 0.35) * source.std()), dtype=cv2.CV_8U)
    size = (int(rng.integers(135, 200)), int(rng.integers(58, 85)))
    return to_source(cv2.resize(sharp, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _scribbled(source: Array, rng: Generator) -> Array:
    marked = source.copy()
    for _ in range(rng.integers(1, 4)):
        stroke = rng.uniform((0, 0), SOURCE_SIZE) + rng.normal(0, rng.choice((6, 12, 40)), (5, 2)).cumsum(axis=0)
        cv2.polylines(marked, [stroke.astype(np.int32)], False, (int(rng.integers(256)),), int(rng.integers(1, 3)))
    opacity = rng.uniform(0.3, 0.9)
    return cv2.addWeighted(marked, opacity, source, 1 - opacity, 0)


def restyle(source: Array, rng: Generator) -> Array:
    """The same note from another camera or scanner, in grey."""
    styled = grey(source, rng.dirichlet(LUMA * 8 + 0.5))
    style = rng.random()
    if style < 0.15:
        styled = _aliased(styled, rng)
    elif style < 0.33:
        styled = black_and_white(styled, rng)
    elif style < 0.45:
        styled = cv2.GaussianBlur(styled, (0, 0), rng.uniform(0.8, 2.2))
    if rng.random() < (0.7 if 0.15 <= style < 0.33 else 0.08):
        styled = add_streaks(styled, rng)
    return _scribbled(styled, rng) if rng.random() < 0.15 else styled


def relight(plane: Array, rng: Generator) -> Array:
    lit = (plane / np.float32(255)) ** np.float32(np.exp(rng.normal(0, 0.35)))
    for cells, depth in (((2, 3), 0.15), ((6, 12), 0.05 * rng.random())):
        lit *= cv2.resize(np.exp(noise(rng, cells) * np.float32(depth)), plane.shape[::-1])
    lit *= np.float32(rng.uniform(130, 290) / max(float(lit.max()), 0.05))
    return (lit + noise(rng, plane.shape) * np.float32(rng.uniform(0, 2))).clip(0, 255).astype(np.uint8)


def random_view(source: Array, frame: Array, rng: Generator) -> Array:
    fill = rng.uniform(0, 255) if rng.random() < 0.15 else None
    return relight(view(restyle(source, rng), frame, fill), rng)
