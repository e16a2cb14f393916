"""Puts a mark on every channel of a sheet. A mark is uint8, of the whole sheet from above, at any resolution."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import EMPTY_LEVELS, Planes, face_of, kind_of, seen_from

Strengths = Mapping[str, float]  # how strongly a mark darkens each kind of channel; a negative one adds


def in_light(visible: float, reflected: float, through: float, *, blue: float = 1, red: float = 1) -> dict[str, float]:
    """`blue` and `red` are against green."""
    colours = {"vis": visible, "green": visible, "red": red * visible, "blue": blue * visible, "uv": visible}
    return colours | {"irr": reflected, "irt": through}


def laid_on(planes: Planes, mark: Array) -> Iterator[tuple[str, Array, Array]]:
    """Each plane's kind, the plane, and the mark as that channel sees it."""
    fitted = {mark.shape: mark}
    for name, plane in planes.items():
        if plane.shape not in fitted:
            fitted[plane.shape] = resized(mark, plane.shape[::-1])
        yield kind_of(name), plane, seen_from(fitted[plane.shape], "upper", face_of(name))


def resized(plane: Array, size: tuple[int, ...]) -> Array:
    # Averaging is slow at odd ratios, and needed only beyond a half.
    method = cv2.INTER_AREA if plane.shape[1] > 2.1 * size[0] else cv2.INTER_LINEAR
    return plane if plane.shape[::-1] == size else cv2.resize(plane, size, interpolation=method)


def darken(planes: Planes, mark: Array, strengths: Strengths) -> None:
    for kind, plane, seen in laid_on({x: planes[x] for x in planes if kind_of(x) in strengths}, mark):
        cv2.addWeighted(plane, 1, cv2.multiply(plane, seen, scale=1 / 255), -strengths[kind], 0, plane)


def cut_away(planes: Planes, mark: Array) -> None:
    for kind, plane, seen in laid_on(planes, mark):
        left, top, width, height = cv2.boundingRect(seen)
        area = np.s_[top : top + height, left : left + width]
        plane[area] = plane[area] + seen[area] / np.float32(255) * (np.float32(EMPTY_LEVELS[kind]) - plane[area])


def cropped(planes: Planes, columns: tuple[float, float], rows: tuple[float, float] = (0, 1)) -> Planes:
    """To these shares of the sheet's length and width."""
    kept = {}
    for name, plane in planes.items():
        (left, right), (top, bottom) = (
            [round(share * side) for share in shares]
            for shares, side in zip((columns, rows), plane.shape[::-1], strict=True)
        )
        if face_of(name) == "lower":
            left, right = plane.shape[1] - right, plane.shape[1] - left
        kept[name] = plane[top : max(bottom, top + 1), left : max(right, left + 1)].copy()
    return kept
