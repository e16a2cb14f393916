"""Misfeeds that show before anything is known of the note, and its size once something is."""

from collections.abc import Sequence

import numpy as np

from counterd.imaging.channels import REFLECTED, kind_of, sources, titles_of
from counterd.imaging.normalise import brightest
from counterd.verdict.case import Case, SeenFace
from counterd.verdict.features import typical_level
from counterd.verdict.manifest import Design
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

MAX_SKEW_DEGREES = 12
SIZE_TOLERANCE_MM = 4
ANY_NOTE_MM = ((105, 50), (185, 92))  # smallest and largest, for packs that know no sizes
LAMP_DARK_BELOW = 24
DEAD_BELOW = {"irt": LAMP_DARK_BELOW, "thick": 12}  # the lamp shines past any note, and any paper has a thickness
LEAST_FILLED = 0.7  # of its outline, by a note with a clear window
DOUBLE_THICKNESS = 1.6  # of one sheet


def lost_lines(case: Case, _: SeenFace) -> Verdict | None:
    return Verdict(Reason.DROPPED_LINES) if case.observed.lines_dropped else None


def dead_channels(case: Case, _: SeenFace) -> Verdict | None:
    scan = case.observed
    lights = [name for name in scan.planes if kind_of(name) in REFLECTED]
    dead = [name for name in lights if brightest(scan.planes[name]) < LAMP_DARK_BELOW]
    if dead == lights:  # black paper is dark under every light; only a dead lamp leaves some of them dark
        dead = []
    dead += [x for x in scan.planes if kind_of(x) in DEAD_BELOW and scan.brightest(x) < DEAD_BELOW[kind_of(x)]]
    return Verdict(Reason.LAMP, detail=f"nothing shows in {titles_of(dead)}") if dead else None


class Shape:
    def __init__(self, designs: Sequence[Design]) -> None:
        """With no designs, as for a capture, any note will do."""
        known = [design.size_mm for design in designs if design.size_mm]
        sizes = np.array(known if known and len(known) == len(designs) else [*known, *ANY_NOTE_MM])
        self._smallest, self._largest = (0.8 * sizes.min(axis=0)).tolist(), (sizes.max(axis=0) + 18).tolist()
        self._windows = not designs or any(design.split_by_window for design in designs)

    def __call__(self, case: Case, _: SeenFace) -> Verdict | None:
        outline = case.observed.outline
        if case.observed.stream.to_scale:
            apart = outline.pieces > 1 and not (self._windows and outline.filled > LEAST_FILLED)
            along = abs(outline.angle_degrees) > 45 and outline.length_mm > self._largest[0]
            if apart or along or outline.width_mm > self._largest[1]:
                return Verdict(Reason.CHAINED)
            if outline.length_mm < self._smallest[0] or outline.width_mm < self._smallest[1]:
                return Verdict(Reason.HALF)
        if outline.off_edge or abs(outline.skew_degrees) > MAX_SKEW_DEGREES:
            return Verdict(Reason.SKEWED)
        return None


class DoubleByLight:
    def __init__(self, single_sheet: float) -> None:
        """`single_sheet` is the share of infrared that one note lets through."""
        # Two sheets pass the square of one sheet's share; the limit lies halfway, in density.
        self._below = 255 * single_sheet**1.5

    def __call__(self, case: Case, _: SeenFace) -> Verdict | None:
        planes = case.observed.planes
        through = planes[sources(planes, "upper")["irt"]]
        return Verdict(Reason.DOUBLE) if typical_level(through) < self._below else None


class DoubleByThickness:
    def __init__(self, single_sheet: float) -> None:
        self._above = DOUBLE_THICKNESS * single_sheet

    def __call__(self, _: Case, face: SeenFace) -> Verdict | None:
        if typical_level(face.planes["thick"]) > self._above:
            return Verdict(Reason.DOUBLE, detail="by its thickness")
        return None


def wrong_size(case: Case, _: SeenFace) -> Verdict | None:
    design, outline = case.design, case.observed.outline
    assert design
    if not case.observed.stream.to_scale:
        return None
    if outline.pieces > 1 and not design.split_by_window:
        return Verdict(Reason.CHAINED)
    length, width = design.size_mm or (outline.length_mm, outline.width_mm)
    if max(abs(outline.length_mm - length), abs(outline.width_mm - width)) <= SIZE_TOLERANCE_MM:
        return None
    measured = f"{outline.length_mm:.0f} x {outline.width_mm:.0f} mm"
    return case.unvalued(Reason.WRONG_SIZE, design, f"{measured} for a {design.name}")
