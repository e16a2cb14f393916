"""Runs the detector, and merges its many boxes into one for each piece."""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.tray.boxes import PADDING_GREY, overlaps, resized
from counterd.tray.model_file import Model

COARSEST_STRIDE = 64
# The longer side of each copy of the photo, and the sizes of box in it that count. Bills fill the small copy as
# they did in training, and small coins get enough pixels in the large one.
WHOLE_SIDE = 256
PASSES = ((WHOLE_SIDE, 14, 1000), (448, 9, 90))
LEAST_OBJECTNESS = 0.28
SAME_COIN_ABOVE, SAME_BILL_ABOVE, VOTES_ABOVE = 0.35, 0.6, 0.6  # intersection over union; bills lie on one another
MOST_BOXES, MOST_PIECES = 3000, 150


@dataclass(frozen=True)
class Found:
    boxes: Array  # in pixels of the photo
    objectness: Array
    classes: Array  # probabilities, which add up to 1 for each box


def fitted(picture: Array, side: int) -> tuple[Array, Array]:
    """Shrunk and padded for the detector, with the factors that take boxes back."""
    extent = np.array(picture.shape[1::-1])
    size = np.maximum(np.round(extent * side / extent.max()), 1).astype(int)
    right, below = (-size % COARSEST_STRIDE).tolist()
    small = resized(picture, *size.tolist())
    padded = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
    return padded, np.tile(extent / size, 2)


def find(detector: Model, picture: Array) -> Found:
    passes = []
    for side, smallest, largest in PASSES:
        padded, factors = fitted(picture, side)
        boxes, objectness, classes = (output[0] for output in detector.run([padded]))
        sizes = (boxes[:, 2:] - boxes[:, :2]).max(1)
        kept = (objectness > LEAST_OBJECTNESS) & (sizes >= smallest) & (sizes <= largest)
        passes.append(
            ((boxes[kept] * factors).clip(0, np.tile(picture.shape[1::-1], 2)), objectness[kept], classes[kept])
        )
    boxes, objectness, classes = (np.concatenate(each) for each in zip(*passes, strict=True))
    order = np.argsort(-objectness)[:MOST_BOXES]
    order = order[(boxes[order, 2:] - boxes[order, :2]).min(1) >= 2]
    coins = np.array([piece.kind == "coin" for piece in detector.pieces])
    return _merged(Found(boxes[order], objectness[order], classes[order] + 1e-6), coins)


def _merged(found: Found, coins: Array) -> Found:
    is_coin = found.classes[:, coins].sum(1) > found.classes[:, ~coins].sum(1)
    left = np.ones(len(found.boxes), bool)
    boxes, objectness, classes = list[Array](), list[float](), list[Array]()
    while left.any() and len(boxes) < MOST_PIECES:
        best = int(left.argmax())
        overlap = overlaps(found.boxes[best, None], found.boxes)[0]
        votes = (left & (overlap > VOTES_ABOVE)) * found.objectness**2
        boxes.append(votes @ found.boxes / votes.sum())
        objectness.append(found.objectness[best])
        classes.append((voted := votes @ found.classes) / voted.sum())
        left &= overlap <= np.where(is_coin & is_coin[best], SAME_COIN_ABOVE, SAME_BILL_ABOVE)
    return Found(np.reshape(boxes, (-1, 4)), np.array(objectness), np.reshape(classes, (-1, len(coins))))
