"""Paper that is missing or doubled. It needs nothing but a scale."""

import math

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.verdict.fitness.limits import Defect, Polygon

PIXEL_MM = 0.5
RIM_MM = 0.75  # left out all round, where the paper's edge blurs into the backing
SMALLEST_MM2 = 1.5
OPEN_ABOVE = 198  # transmission halfway between paper and none
BACKING_BELOW = 40  # just under the darkest ink
DOUBLED_SHARE = 0.72  # of the paper's usual transmission


def polygon(contour: Array, pitch_mm: Array | float, offset_mm: float = 0) -> Polygon:
    corners = cv2.approxPolyDP(contour, max(0.8, cv2.arcLength(contour, True) / 60), True)[:, 0]
    return [(x, y) for x, y in ((corners + 0.5) * pitch_mm + offset_mm).round(1).tolist()]


def missing_paper_defects(view: Planes, window: Array | None = None) -> list[Defect]:
    """`view` shows the upright note less RIM_MM, in pixels of PIXEL_MM. The design is clear in `window`."""
    through = view.get("irt")
    gone = view["vis"] < BACKING_BELOW if through is None else through > OPEN_ABOVE
    if window is not None:
        gone &= cv2.resize(window.view(np.uint8), gone.shape[::-1], interpolation=cv2.INTER_NEAREST) == 0
    contours, _ = cv2.findContours(gone.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    extent = np.array(gone.shape[::-1])
    defects = []
    for contour in contours:
        points = contour[:, 0]
        # In reflection only wholly dark pixels are found, so part of each pixel round them is missing too.
        area_mm2 = (cv2.contourArea(contour) + len(points) * (0.75 if through is None else 0.5) + 1) * PIXEL_MM**2
        if area_mm2 < SMALLEST_MM2:
            continue
        near, far = points.min(0) == 0, points.max(0) == extent - 1
        outline = polygon(contour, PIXEL_MM, RIM_MM)
        if not (near | far).any():
            defects.append(Defect("hole", area_mm2, outline))
        elif (near | far).all():
            defects.append(_corner(through, points, far, area_mm2, outline))
        else:
            axis = int((near | far).argmax())
            defects += _tear(points, axis, int(extent[axis] - 1) if far[axis] else 0, area_mm2, outline)
    return defects


def _corner(through: Array | None, points: Array, far: Array, area_mm2: float, outline: Polygon) -> Defect:
    legs = np.ptp(points, axis=0) + 1
    inner_mm = legs * PIXEL_MM
    # The triangle goes on through the rim.
    growth = 1 + RIM_MM * (1 / inner_mm).sum() if area_mm2 > 0.2 * inner_mm.prod() else 1
    kind = "missing_corner"
    if through is not None and legs.min() >= 6:
        # A flap lies where the missing triangle would be if it were mirrored in the fold.
        through = through[:: -1 if far[1] else 1, :: -1 if far[0] else 1]
        normal = 1 / legs
        inside = np.array([[0.2, 0.2], [0.5, 0.15], [0.15, 0.5], [0.3, 0.3], [0.1, 0.1]]) * legs
        mirrored = inside + 2 * (1 - inside @ normal)[:, None] * normal / (normal @ normal)
        x, y = mirrored.astype(int).clip(0, np.array(through.shape[::-1]) - 1).T
        if through[y, x].max() < DOUBLED_SHARE * np.percentile(through[::6, ::6], 70):
            kind, whole = "folded_corner", inner_mm * growth
            with_flap = np.array([(0, 0), (whole[0], 0), 2 / whole / (whole**-2.0).sum(), (0, whole[1])])
            note_mm = np.array(through.shape[::-1]) * PIXEL_MM + 2 * RIM_MM
            outline = [(x, y) for x, y in np.where(far, note_mm - with_flap, with_flap).round(1).tolist()]
    return Defect(kind, float(area_mm2 * growth**2), outline, float(inner_mm.min() * growth))


def _tear(points: Array, axis: int, edge: int, area_mm2: float, outline: Polygon) -> list[Defect]:
    """`axis` is the one across the edge that it opens on."""
    depths, along = np.abs(points[:, axis] - edge), points[:, 1 - axis]
    if depths.max() * PIXEL_MM < 1:  # a rough edge
        return []
    mouth = along[depths == 0]
    # A tear's last millimetre is narrower than a pixel.
    deep_mm = (depths.max() + 1) * PIXEL_MM + RIM_MM + 0.5
    aside_mm = abs(along[depths == depths.max()].mean() - (mouth.min() + mouth.max()) / 2) * PIXEL_MM
    aside_mm *= deep_mm / (depths.max() * PIXEL_MM)
    length_mm = math.hypot(deep_mm, aside_mm)
    way = "diagonal" if aside_mm > math.tan(math.pi / 8) * deep_mm else ("horizontal", "vertical")[axis]
    width_mm = 2 * area_mm2 / length_mm / (1 - RIM_MM / deep_mm) ** 2  # of a wedge with that area
    return [Defect(f"tear_{way}", length_mm, outline, float(width_mm))]
