"""Where a note lies among the lines, and cutting it out straight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.lines import BACKGROUND

SPECK_MM2 = 40
WIDEST_WINDOW_MM = 25  # of clear polymer, from edge to edge
LeadingEdge = Literal["long", "short"]


@dataclass(frozen=True, slots=True)
class Outline:
    """In millimetres: x from the sensor's first pixel, y from the note's first line."""

    centre: tuple[float, float]
    length_mm: float  # the side that lies along the sensor
    width_mm: float
    skew_degrees: float
    pieces: int
    off_edge: bool


def find_outline(paper: Array, pixel_mm: float, row_mm: float) -> Outline | None:
    """None for dust. The smallest enclosing rectangle is not misled by a torn corner or by dark print at the edge."""
    contours, _ = cv2.findContours(paper, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pieces = [contour for contour in contours if cv2.contourArea(contour) * pixel_mm * row_mm > SPECK_MM2]
    if not pieces:
        return None
    hull = cv2.convexHull(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
    left, _, span, _ = cv2.boundingRect(hull)
    (x, y), (length, width), angle = cv2.minAreaRect(hull.astype(np.float32) * np.array([pixel_mm, row_mm], "f4"))
    quarter_turns = round(angle / 90)
    if quarter_turns % 2:
        length, width = width, length
    return Outline(
        centre=(x + pixel_mm / 2, y + row_mm / 2),
        # A bin that is only partly paper counts as paper, which adds most of one to each side's length.
        length_mm=length - 0.7 * pixel_mm,
        width_mm=width - 0.7 * row_mm,
        skew_degrees=angle - 90 * quarter_turns,
        pieces=len(pieces),
        off_edge=left == 0 or left + span == paper.shape[1],
    )


def straighten(
    lines: Array,
    outline: Outline,
    pitch_mm: tuple[float, float],
    lags_mm: Sequence[float],
    size: tuple[int, int],
    trim_mm: float = 0,
) -> Array:
    """[row, light, pixel] to [light, y, x]. `lags_mm` is how far the belt moved between the first light and each."""
    (pixel_mm, row_mm), (columns, rows) = pitch_mm, size
    turn = math.radians(outline.skew_degrees)
    cos, sin = math.cos(turn), math.sin(turn)
    length, width = outline.length_mm - 2 * trim_mm, outline.width_mm - 2 * trim_mm
    step_x, step_y = length / columns, width / rows
    first_x, first_y = (step_x - length) / 2, (step_y - width) / 2
    left = outline.centre[0] + cos * first_x - sin * first_y
    top = outline.centre[1] + sin * first_x + cos * first_y
    warp = np.array(
        [
            [cos * step_x / pixel_mm, -sin * step_y / pixel_mm, left / pixel_mm - 0.5],
            [sin * step_x / row_mm, cos * step_y / row_mm, 0],
        ]
    )
    planes = np.empty((lines.shape[1], rows, columns), np.uint8)
    for light, plane in enumerate(planes):
        warp[1, 2] = (top - lags_mm[light]) / row_mm - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(lines[:, light], warp, size, plane, flags, cv2.BORDER_CONSTANT, (BACKGROUND[light],))
    return planes


def note_on_lines(outline: Outline, pitch_mm: tuple[float, float]) -> Array:
    """The affine map from shares of the note's length and width to the pixel and row of the first light."""
    turn = math.radians(outline.skew_degrees)
    linear = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
    linear *= (outline.length_mm, outline.width_mm)
    in_mm = np.column_stack([linear, outline.centre - linear.sum(1) / 2])
    return in_mm / np.array(pitch_mm)[:, None] - [[0, 0, 0.5], [0, 0, 0.5]]


def warped(picture: Array, to_picture: Array, size: tuple[int, int]) -> Array:
    """`to_picture` maps the result's pixels to the picture's. What is shrunk is smoothed first."""
    if (shrinking := float(np.hypot(*to_picture[:, 0]))) > 1.3:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.35 * shrinking)
    return cv2.warpAffine(
        picture, to_picture, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    )
