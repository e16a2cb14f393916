"""Where a note lies on the path.

Places are in millimetres, seen from above: x to the right of the path's middle, and y behind the note's first line.
"""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from counterd.arrays import Array

SPECK_MM2 = 40
WIDEST_WINDOW_MM = 25  # of clear polymer, from edge to edge
LeadingEdge = Literal["long", "short"]
FROM_BELOW = np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])  # of shares of the note


@dataclass(frozen=True, slots=True)
class Outline:
    centre: tuple[float, float]
    length_mm: float  # the side that should be the long one
    width_mm: float
    angle_degrees: float  # of that side: 0 lies across the path
    pieces: int
    filled: float  # the share of the rectangle that is paper
    off_edge: bool

    @property
    def skew_degrees(self) -> float:
        return (self.angle_degrees + 45) % 90 - 45

    def on_path(self) -> Array:
        """The affine map from shares of the note's length and width to places."""
        turn = math.radians(self.angle_degrees)
        cos, sin, length, width = math.cos(turn), math.sin(turn), self.length_mm, self.width_mm
        left, top = self.centre[0] - (cos * length - sin * width) / 2, self.centre[1] - (sin * length + cos * width) / 2
        return np.array([[cos * length, -sin * width, left], [sin * length, cos * width, top], [0, 0, 1]])

    def grid(self, size: tuple[int, int], trim_mm: float) -> Array:
        """The affine map from the pixels of a picture of this size to shares of the note."""
        left, top = trim_mm / max(self.length_mm, 1), trim_mm / max(self.width_mm, 1)
        across, down = (1 - 2 * left) / size[0], (1 - 2 * top) / size[1]
        return np.array([[across, 0, left + across / 2], [0, down, top + down / 2], [0, 0, 1]])


def find_outline(
    paper: Array, first_mm: float, pixel_mm: float, row_mm: float, usable: range, leading_edge: LeadingEdge
) -> Outline | None:
    """None for dust. The smallest enclosing rectangle is not misled by a torn corner or by dark print at the edge.

    The first pixel begins at `first_mm`, and `pixel_mm` is negative if the rest lie to its left.
    """
    contours, _ = cv2.findContours(paper, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas_mm2 = [cv2.contourArea(contour) * abs(pixel_mm) * row_mm for contour in contours]
    pieces = [contour for contour, area in zip(contours, areas_mm2, strict=True) if area > SPECK_MM2]
    if not pieces:
        return None
    hull = cv2.convexHull(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
    left, _, span, _ = cv2.boundingRect(hull)
    (x, y), (across, along), angle = cv2.minAreaRect(hull.astype(np.float32) * np.array([pixel_mm, row_mm], "f4"))
    quarter_turns = round(angle / 90)
    if quarter_turns % 2:
        across, along = along, across
    # A bin that is only partly paper counts as paper, which adds most of one to each side's length.
    length, width, angle = across - 0.7 * abs(pixel_mm), along - 0.7 * row_mm, angle - 90 * quarter_turns
    if leading_edge == "short":
        length, width, angle = width, length, angle + 90
    return Outline(
        centre=(first_mm + x + pixel_mm / 2, y + row_mm / 2),
        length_mm=length,
        width_mm=width,
        angle_degrees=angle,
        pieces=len(pieces),
        filled=sum(areas_mm2) / (across * along),
        off_edge=left <= usable.start or left + span >= usable.stop,
    )


def warped(picture: Array, to_picture: Array, size: tuple[int, int]) -> Array:
    """`to_picture` maps the result's pixels to the picture's. What is shrunk is smoothed first."""
    if (shrinking := float(np.hypot(*to_picture[:2, 0]))) > 1.3:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.35 * shrinking)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, to_picture[:2], size, None, flags, cv2.BORDER_REPLICATE)
