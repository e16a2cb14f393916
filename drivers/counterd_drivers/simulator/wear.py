"""What circulation does to a note: soil, stains, creases, writing, pinholes and lost corners."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.imaging.channels import Planes, view_of
from counterd_drivers.simulator.marking import cut_away, darken, in_light

DIRT = in_light(1.0, 0.6, 0.7, red=0.85, blue=1.25)  # it is brown
PEN = in_light(1.0, 0.05, 0.05, blue=0.4)
PENCIL = in_light(1.0, 0.9, 0.8)


def wear_out(planes: Planes, amount: float, pixel_mm: float, rng: Generator) -> None:
    """In place; `amount` runs from 0 for a new note to 1. `pixel_mm` is the visible plane's."""
    rows, columns = view_of(planes, "upper")["vis"].shape
    corner = np.array([columns, rows])
    per_mm = 1 / pixel_mm

    soil = cv2.resize(rng.random((6, 12), np.float32), (columns // 4, rows // 4), interpolation=cv2.INTER_CUBIC)
    soil = amount * (0.08 + 0.14 * soil)
    for _ in range(rng.poisson(1.2 * amount)):
        stain = np.zeros_like(soil)
        axes = (rng.uniform(1.5, 7, 2) * per_mm / 4).astype(int).tolist()
        centre = (rng.random(2) * corner / 4).astype(int).tolist()
        cv2.ellipse(stain, centre, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.08, 0.3),), -1)
        soil += cv2.blur(stain, (4, 4))
    darken(planes, (soil * 255).clip(0, 255).astype(np.uint8), DIRT)

    creases = np.zeros((rows, columns), np.uint8)
    folds = [((x, 0), (x, 1)) for x in (0.5, 0.25, 0.75)] + [((0, 0.5), (1, 0.5))]
    ends = [np.array(fold) + rng.normal(0, 0.012, (2, 2)) for fold in folds if rng.random() < 0.8 * amount]
    ends += [rng.random(2) + rng.normal(0, 0.2, (2, 2)) for _ in range(rng.poisson(10 * amount))]
    for line in ends:
        points = (line * corner).astype(np.int32)
        cv2.polylines(creases, [points], False, (rng.uniform(20, 30 + 50 * amount),), round(0.5 * per_mm))
    # Broken fibres let more light through; dirt lodged in the fold lets less.
    darken(planes, cv2.blur(creases, (3, 3)), in_light(1.0, 0.8, rng.uniform(-0.6, 1.0)))

    if rng.random() < 0.15 * amount:
        writing = np.zeros((rows, columns), np.uint8)
        stroke = rng.random(2) * corner + (rng.normal((0.8, 0), 2, (14, 2)) * per_mm).cumsum(axis=0)
        cv2.polylines(writing, [stroke.astype(np.int32)], False, (rng.uniform(70, 150),), round(0.4 * per_mm))
        darken(planes, writing, PEN if rng.random() < 0.7 else PENCIL)

    if rng.random() < 0.1 * amount:
        centre, radius = (rng.random(2) * corner).astype(int).tolist(), round(rng.uniform(0.4, 1.6) * per_mm)
        cut_away(planes, cv2.circle(np.zeros_like(creases), centre, radius, (255,), -1))
    if rng.random() < 0.15 * amount:
        side = rng.integers(0, 2, 2)
        legs = np.diag(rng.uniform(2, 8, 2) * per_mm * (1 - 2 * side))
        triangle = (side * corner + np.vstack([(0, 0), legs])).astype(np.int32)
        cut_away(planes, cv2.fillConvexPoly(np.zeros_like(creases), triangle, (255,)))
