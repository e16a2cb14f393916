"""Lines up pictures of one design, and tells apart designs that share a label."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH, flatten_contrast
from counterd_models.augment import CORNERS, IDENTITY, grey, view

SAME_LOOK = 0.6  # correlation between two lined-up pictures
MAX_CORNER_SHIFT = 13
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-3)


@dataclass(frozen=True)
class Look:
    """Pictures that show the same print: each one's index, and the frame that brings it to the common position."""

    frames: dict[int, Array]


def find_looks(sources: Sequence[Array]) -> list[Look]:
    prints = [flatten_contrast(view(grey(source), IDENTITY)) for source in sources]
    waiting = list(range(len(sources)))
    looks = []
    while waiting:
        coarse: Array = np.array([cv2.GaussianBlur(prints[index], (0, 0), 1.5).ravel() for index in waiting])
        coarse /= np.linalg.norm(coarse, axis=1, keepdims=True) + 1e-6
        typical = waiting[int(np.argmax(coarse @ coarse.mean(axis=0)))]
        reference = prints[typical]
        # The second round matches against the first round's mean, which has no picture's own blemishes.
        for _ in range(2):
            found = {index: _register(reference, prints[index]) for index in waiting}
            frames = {index: frame for index, frame in found.items() if frame is not None}
            frames.setdefault(typical, IDENTITY)
            reference = np.mean([_warp(prints[index], frame) for index, frame in frames.items()], axis=0)
        looks.append(Look(_centred(frames)))
        waiting = [index for index in waiting if index not in frames]
    return looks


def _warp(plane: Array, frame: Array) -> Array:
    return cv2.warpPerspective(plane, frame, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _register(reference: Array, plane: Array) -> Array | None:
    warp: Array = np.eye(2, 3, dtype=np.float32)
    try:
        for sigma, motion in ((2.5, cv2.MOTION_AFFINE), (0.9, cv2.MOTION_HOMOGRAPHY)):
            if motion == cv2.MOTION_HOMOGRAPHY:
                warp = np.vstack([warp, [0, 0, 1]]).astype(np.float32)
            fixed, moving = (cv2.GaussianBlur(image, (0, 0), sigma) for image in (reference, plane))
            correlation, warp = cv2.findTransformECC(fixed, moving, warp, motion, _STOP, np.ones_like(fixed, "u1"), 1)
    except cv2.error:  # OpenCV's way to say that the pictures have nothing in common
        return None
    plausible = np.abs(_corners(warp) - CORNERS).max() < MAX_CORNER_SHIFT
    return warp.astype(np.float64) if plausible and correlation > SAME_LOOK else None


def _corners(frame: Array) -> Array:
    return cv2.perspectiveTransform(CORNERS[None], frame)[0]


def _centred(frames: dict[int, Array]) -> dict[int, Array]:
    """Move the common position to the pictures' average crop."""
    average = np.mean([_corners(frame) for frame in frames.values()], axis=0)
    back = cv2.getPerspectiveTransform(average.astype(np.float32), CORNERS)
    return {index: frame @ back for index, frame in frames.items()}
