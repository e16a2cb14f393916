"""Boxes are rows of left, top, right, bottom."""

import cv2
import numpy as np

from counterd.arrays import Array

PADDING_GREY = 114


def areas(boxes: Array) -> Array:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def shared_areas(these: Array, those: Array) -> Array:
    low = np.maximum(these[:, None, :2], those[None, :, :2])
    high = np.minimum(these[:, None, 2:], those[None, :, 2:])
    return (high - low).clip(0).prod(-1)


def overlaps(these: Array, those: Array) -> Array:
    """Intersection over union, of each with each."""
    shared = shared_areas(these, those)
    return shared / np.maximum(areas(these)[:, None] + areas(those)[None] - shared, 1e-9)


def shares_of_smaller(boxes: Array) -> Array:
    """For each pair, how much of the smaller box lies in the other."""
    return shared_areas(boxes, boxes) / np.minimum.outer(areas(boxes), areas(boxes))


def resized(picture: Array, width: int, height: int) -> Array:
    """Halving first is as smooth as averaging areas, and many times quicker."""
    while picture.shape[1] >= 2 * width or picture.shape[0] >= 2 * height:
        rows, columns = picture.shape[:2]
        half = columns // 2 if columns >= 2 * width else columns, rows // 2 if rows >= 2 * height else rows
        picture = cv2.resize(picture, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)


def halvings(picture: Array, least_side: int) -> list[Array]:
    """The picture, then copies of half the size each, so that a large photo is shrunk only once."""
    copies = [picture]
    while max(copies[-1].shape) >= 2 * least_side and min(copies[-1].shape[:2]) >= 2:
        even = copies[-1][: len(copies[-1]) // 2 * 2, : copies[-1].shape[1] // 2 * 2]
        copies.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return copies


def cut_out(picture: Array, box: Array, side: int, margin: float) -> Array:
    """The box, `margin` times as large, as a square: the shape of the box says nothing of what is in it."""
    centre, half = (box[:2] + box[2:]) / 2, np.maximum((box[2:] - box[:2]) * margin / 2, 1)
    low, high = centre - half, centre + half
    extent = np.array(picture.shape[1::-1])
    start = np.floor(low).clip(0, extent - 1).astype(int)
    stop = np.ceil(high).clip(start + 1, extent).astype(int)
    size = np.maximum(np.round((stop - start) * side / (2 * half)), 1).astype(int)
    inside = resized(picture[start[1] : stop[1], start[0] : stop[0]], *size.tolist())
    x, y = (start - low) * side / (2 * half)
    return cv2.warpAffine(inside, np.array([[1, 0, x], [0, 1, y]]), (side, side), borderValue=(PADDING_GREY,) * 3)
