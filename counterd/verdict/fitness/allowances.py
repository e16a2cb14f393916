"""Lets a note be authenticated in spite of small damage that has been measured, where it can hide no feature."""

import math
from dataclasses import replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.imaging.observation import Observation
from counterd.verdict.fitness.limits import Defect

LEAST_LOST_MM, MOST_LOST_MM = 2, 10
LARGEST_MENDED = {"hole": 30, "tear": 25, "missing": 300, "folded": 300}  # by the first word of a defect's kind
MOST_MENDED = 0.17
MOST_OF_A_COLUMN, END_COLUMNS = 0.45, 12  # a thread runs down the note, and most of it must be seen


def at_full_size(scan: Observation, size_mm: tuple[float, float]) -> list[Observation]:
    """A note that has lost a strip, cut out as if it were whole: once for each end that the strip may be from.

    A note that is small both ways is a reduced copy, and gets no such allowance.
    """
    outline = scan.outline
    lost = size_mm[0] - outline.length_mm, size_mm[1] - outline.width_mm
    if not min(map(abs, lost)) < LEAST_LOST_MM <= max(lost) <= MOST_LOST_MM:
        return []
    along, across = (lack if lack >= LEAST_LOST_MM else 0 for lack in lost)
    cos, sin = math.cos(math.radians(outline.angle_degrees)), math.sin(math.radians(outline.angle_degrees))
    scans = []
    for end in (-0.5, 0.5):
        centre = (
            outline.centre[0] + end * (along * cos - across * sin),
            outline.centre[1] + end * (along * sin + across * cos),
        )
        whole = replace(outline, centre=centre, length_mm=outline.length_mm + along, width_mm=outline.width_mm + across)
        scans.append(scan.within(whole))
    return scans


def can_be_mended(usable: Array, defects: list[Defect]) -> bool:
    lost = ~usable
    too_large = any(each.size > LARGEST_MENDED.get(each.kind.split("_")[0], math.inf) for each in defects)
    hides_a_thread = lost[:, END_COLUMNS:-END_COLUMNS].mean(0).max() > MOST_OF_A_COLUMN
    return not (too_large or hides_a_thread or lost.mean() > MOST_MENDED)


def mended(view: Planes, mean: Planes, usable: Array) -> Planes:
    """The kinds that both have, with the mean note's pixels where paper is lost or folded over. `usable` is uint8."""
    whole = {}
    for kind in view.keys() & mean.keys():
        tone = cv2.mean(view[kind], usable)[0] / max(cv2.mean(mean[kind], usable)[0], 1)
        whole[kind] = np.where(usable, view[kind], cv2.convertScaleAbs(mean[kind], alpha=tone))
    return whole


def drawn(defects: list[Defect], kind: str, size_mm: tuple[float, float]) -> Array:
    """Where defects of one kind lie on the 60x120 planes, as uint8."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for defect in defects:
        if defect.kind == kind:
            cv2.fillPoly(mask, [(np.array(defect.outline) * (WIDTH, HEIGHT) / size_mm).astype(np.int32)], (1,))
    return mask
