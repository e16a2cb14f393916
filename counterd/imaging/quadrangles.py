"""Guesses where a note may lie in a photo, from its colours and edges alone. Most of the guesses are wrong.

A quadrangle is four corners, clockwise, in pixels.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from counterd.arrays import Array

SEARCH_SIDE = 240
LEAST_SHARE, LEAST_FILLED = 0.015, 0.6  # of the photo, and of a region's own quadrangle
USUAL_ASPECT, MOST_STRETCH = 2.2, 1.3
SAME_WITHIN = 0.04  # of a quadrangle's size
_SPECK, _GAP = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)


def rectangle(width: float, height: float) -> Array:
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32) - 0.5


def quadrangles(picture: Array) -> list[Array]:
    scale = SEARCH_SIDE / max(picture.shape)
    guesses = [rectangle(*picture.shape[1::-1])]
    if min(picture.shape[:2]) * scale < 16:
        return guesses
    for mask in _masks(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)):
        for corners in _around_regions(mask):
            guess = _clockwise((corners + 0.5) / scale - 0.5)
            size = np.sqrt(cv2.contourArea(guess))
            if all(np.abs(guess - other).max() > SAME_WITHIN * size for other in guesses):
                guesses.append(guess)
    return guesses


def in_box(picture: Array, box: Array) -> list[Array]:
    """For a note that roughly fills this box: slanted rectangles that would, and what its surroundings show."""
    size, middle = box[2:] - box[:2], (box[:2] + box[2:]) / 2
    guesses = []
    for degrees in range(0, 180, 10):
        corners = cv2.boxPoints(((0, 0), (USUAL_ASPECT, 1), degrees))
        scales = size / np.ptp(corners, axis=0)
        if scales.max() < MOST_STRETCH * scales.min():
            guesses += [_clockwise(middle + corners * scale) for scale in (scales, scales.min(), 0.92 * scales)]
    (left, top), (right, bottom) = (middle + np.outer((-0.6, 0.6), size)).clip(0).astype(int)
    return guesses + [
        guess + np.array((left, top), np.float32) for guess in quadrangles(picture[top : bottom + 1, left : right + 1])
    ]


def _masks(small: Array) -> Iterator[Array]:
    lab = cv2.cvtColor(cv2.GaussianBlur(small, (0, 0), 0.8), cv2.COLOR_RGB2LAB)
    lightness = np.ascontiguousarray(lab[..., 0])
    for plane in (*cv2.split(lab), cv2.cvtColor(small, cv2.COLOR_RGB2HSV)[..., 1]):
        above = cv2.threshold(plane, 0, 1, cv2.THRESH_OTSU)[1]
        yield from (above, 1 - above)

    # Unlike every colour on the photo's rim, which is mostly table.
    colours = lab.astype(np.float32) * np.array([0.4, 1, 1], np.float32)
    rim = np.concatenate([colours[1], colours[:, -2], colours[-2], colours[:, 1]])
    common = [colour for colour in rim[::24] if (np.abs(rim - colour).max(axis=1) < 6).mean() > 0.1]
    if common:
        apart = np.min([cv2.transform(np.abs(colours - colour), np.ones((1, 3))) for colour in common], axis=0)
        yield from ((apart > least).view(np.uint8) for least in (7, 13, 24))

    for least in (30, 90):
        yield cv2.morphologyEx(cv2.Canny(lab, least, 2 * least) // 255, cv2.MORPH_CLOSE, _GAP)
    busy = cv2.blur(cv2.absdiff(lightness, cv2.medianBlur(lightness, 7)), (9, 9))
    yield cv2.threshold(busy, 0, 1, cv2.THRESH_OTSU)[1]


def _around_regions(mask: Array) -> Iterator[Array]:
    filled = np.zeros_like(mask)
    joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _SPECK)
    cv2.drawContours(filled, cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), -1)
    # Opening cuts off the grain of the table and thin fingers.
    regions, _ = cv2.findContours(
        cv2.morphologyEx(filled, cv2.MORPH_OPEN, _GAP), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    large = sorted((x for x in regions if cv2.contourArea(x) > LEAST_SHARE * mask.size), key=cv2.contourArea)[-2:]
    # A pale band of print can cut a note in two.
    for points in (*large, *([np.concatenate(large)] if len(large) > 1 else ())):
        hull = cv2.convexHull(points)
        shapes = [cv2.boxPoints(cv2.minAreaRect(hull))]
        if len(hull) >= 4:
            shapes.append(cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2))
        yield from (x for x in shapes if len(x) == 4 and cv2.contourArea(hull) > LEAST_FILLED * cv2.contourArea(x))


def _clockwise(corners: Array) -> Array:
    """From the one nearest the top left."""
    x, y = (corners - corners.mean(axis=0)).T
    ordered = corners[np.argsort(np.arctan2(y, x))]
    return np.roll(ordered, -int(ordered.sum(axis=1).argmin()), axis=0).astype(np.float32)


def straightened(picture: Array, corners: Array, size: tuple[int, int]) -> Array:
    """What lies beyond the photo's edge is filled with the nearest pixels."""
    to_picture = cv2.getPerspectiveTransform(rectangle(*size), corners.astype(np.float32))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, to_picture, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
