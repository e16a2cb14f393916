"""Misfeeds that show in a scan before anything is known of the note."""

from collections.abc import Sequence

import numpy as np

from counterd.arrays import Array
from counterd.imaging.observation import Observation
from counterd.verdict.manifest import Design
from counterd.verdict.reasons import Reason

MAX_SKEW_DEGREES = 12
SIZE_TOLERANCE_MM = 4
ANY_NOTE_MM = ((105, 50), (185, 92))  # smallest and largest, for packs that know no sizes
LAMP_DARK_BELOW = 24


def paper_transmission(planes: Array) -> float:
    sample = planes[2, 3::6, 3::6].flatten()
    sample.sort(kind="stable")  # a radix sort, for bytes
    return int(sample[len(sample) // 2]) / 255


class FeedCheck:
    def __init__(self, designs: Sequence[Design], single_sheet: float) -> None:
        """`single_sheet` is the share of infrared that one note lets through."""
        known = [design.size_mm for design in designs if design.size_mm]
        sizes = np.array(known if known and len(known) == len(designs) else [*known, *ANY_NOTE_MM])
        self._smallest, self._largest = (0.8 * sizes.min(axis=0)).tolist(), (sizes.max(axis=0) + 18).tolist()
        # Two sheets pass the square of one sheet's share; the limit lies halfway, in density.
        self._double_below = single_sheet**1.5

    def fault(self, scan: Observation) -> Reason | None:
        outline, planes = scan.outline, scan.planes
        if scan.lines_dropped:
            return Reason.DROPPED_LINES
        # Black paper is dark under both reflected lights; only a dead lamp leaves one of them dark.
        if len(planes) == 3 and (planes[0].max() < LAMP_DARK_BELOW) != (planes[1].max() < LAMP_DARK_BELOW):
            return Reason.LAMP
        if scan.stream.to_scale:
            if outline.pieces > 1 or outline.width_mm > self._largest[1]:
                return Reason.CHAINED
            if outline.length_mm < self._smallest[0] or outline.width_mm < self._smallest[1]:
                return Reason.HALF
        if outline.off_edge or abs(outline.skew_degrees) > MAX_SKEW_DEGREES:
            return Reason.SKEWED
        if len(planes) == 3 and paper_transmission(planes) < self._double_below:
            return Reason.DOUBLE
        return None


def fits_size(scan: Observation, design: Design) -> bool:
    if not scan.stream.to_scale or design.size_mm is None:
        return True
    length, width = design.size_mm
    return max(abs(scan.outline.length_mm - length), abs(scan.outline.width_mm - width)) <= SIZE_TOLERANCE_MM
