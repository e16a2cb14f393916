"""Holes and lost corners, as they show in visible light: there is no print to check there."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.verdict.regions import CELL, COLUMNS, ROWS

BACKING_BELOW = 30
BLACK_BELOW = 56  # in a photograph a hole is no darker than ink, but no print is solid black for 6 mm each way
LEAST_PIXELS, MOST_SHARE = 4, 0.08
WINDOW_REACH, UNSEEN_FROM = 18, 0.08  # the pixels that a window sees, and the share of them that spoils it
MOST_UNSEEN = 0.33
_SQUARE = np.ones((5, 5), np.uint8)


def find_holes(visible: Array) -> Array | None:
    """As uint8, with a rim for the blur. None if there are none, or too much is gone to vouch for the rest."""
    black = cv2.morphologyEx((visible < BLACK_BELOW).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    # Black at a photograph's edge is the table, and excusing it would hide a pasted corner.
    framed: Array = np.pad(black[2:-2, 2:-2], 3, constant_values=1)
    cv2.floodFill(framed, None, (0, 0), (0,))
    gone = (visible < BACKING_BELOW).view(np.uint8) | framed[1:-1, 1:-1]
    return cv2.dilate(gone, _SQUARE) if LEAST_PIXELS <= cv2.countNonZero(gone) <= MOST_SHARE * gone.size else None


def much_is_gone(visible: Array) -> bool:
    return bool((visible < BACKING_BELOW).mean() > MOST_SHARE)


def filled(view: Planes, holes: Array) -> Planes:
    """With the tone of the print around them, so that their black edges are not taken for a design."""
    paper = (1 - holes).astype(np.float32)
    share = cv2.blur(paper, (31, 31)).clip(1e-3)
    around = cv2.blur(view["vis"] * paper, (31, 31)) / share
    return view | {"vis": np.where(holes, around.astype(np.uint8), view["vis"])}


def unseen_windows(holes: Array) -> Array:
    """None are excused if holes are scattered all over, which would leave little to check."""
    spoilt = cv2.blur(holes.astype(np.float32), (WINDOW_REACH, WINDOW_REACH))
    unseen = spoilt[2 * CELL - 1 :: CELL, 2 * CELL - 1 :: CELL][: ROWS - 1, : COLUMNS - 1] > UNSEEN_FROM
    return unseen if unseen.mean() <= MOST_UNSEEN else np.zeros_like(unseen)
