"""Measures a recognised note, and grades it."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes, joint_input, sources, view_of
from counterd.imaging.channels import turned as turn
from counterd.imaging.geometry import Outline
from counterd.imaging.observation import Observation
from counterd.verdict.fitness.allowances import drawn
from counterd.verdict.fitness.limits import KINDS, UNITS, Defect, Limits, Polygon
from counterd.verdict.fitness.marks import MeanNote, marks_on, tape_by_thickness
from counterd.verdict.fitness.paper import PIXEL_MM, RIM_MM, missing_paper_defects
from counterd.verdict.infrared import missing_paper, window_of
from counterd.verdict.manifest import FACES, Design
from counterd.verdict.pack import Pack

Grade = Literal["fit", "unfit", "unchecked"]
MOST_LISTED = 12
TRACK_REACH = np.ones((31, 31), np.uint8)  # how far a folded corner lifts the thickness tracks
LEAST_SHORTER_MM, LEAST_SOIL = 1.5, 0.02
MISSING_PAPER = ("hole", "tear_vertical", "tear_horizontal", "tear_diagonal", "missing_corner", "folded_corner")
MARKS = ("tape", "stain_on_paper", "stain_on_print", "writing")


@dataclass(frozen=True)
class Fitness:
    grade: Grade
    defects: list[dict[str, Any]]  # as a record holds them, the worst first
    unchecked: list[str]
    picture: Array | None = None  # the upright note in visible light, less RIM_MM, in pixels of PIXEL_MM


@dataclass(frozen=True)
class Survey:
    defects: list[Defect]
    measured: set[str]  # the kinds that were looked for
    picture: Array | None
    usable: Array | None  # where the upright planes show one sheet of the note's own paper
    lost_mm: tuple[float, float] = (0, 0)  # at the left and top; marks are placed on the whole note


class Grader:
    def __init__(self, pack: Pack, limits: Limits) -> None:
        self._limits = limits
        self._means: dict[tuple[Design, int], MeanNote] = {}
        if infrared := pack.manifest.infrared:
            for side, planes, tone in zip_longest(infrared.sides, pack.arrays["reference_planes"], infrared.new_paper):
                window = window_of(planes) if pack.manifest.knows_windows else None
                self._means[pack.manifest.designs[side.design], FACES.index(side.face)] = MeanNote(planes, tone, window)

    def mean_note(self, design: Design, face: int) -> MeanNote | None:
        return self._means.get((design, face))

    def survey(self, scan: Observation, design: Design, mean: MeanNote | None, *, turned: bool) -> Survey:
        if not scan.stream.to_scale:
            return Survey([], set(), None, None)
        own = scan.measured
        size = round((own.length_mm - 2 * RIM_MM) / PIXEL_MM), round((own.width_mm - 2 * RIM_MM) / PIXEL_MM)
        lights = [name for kind, name in sources(scan.planes, "upper").items() if kind in ("vis", "irt")]
        fine = _upright(scan.cut(own, size, RIM_MM, needed=lights), turned=turned)
        view, size_mm = _upright(scan.planes, turned=turned), (scan.outline.length_mm, scan.outline.width_mm)
        defects, measured, usable, window = [], set(), None, mean.window if mean else None
        # In reflection alone a hole shows only against black, and a clear window must be known to be told from one.
        if ("irt" in fine or scan.black_backing) and (window is not None or not design.split_by_window):
            defects, measured = missing_paper_defects(fine, window), set(MISSING_PAPER)
        folded = drawn(defects, "folded_corner", size_mm)
        if design.size_mm:
            defects += _shortened(own, design.size_mm)
            measured |= {"shorter", "narrower"}
        if mean:
            planes = joint_input(view)
            hole = missing_paper(planes, window)
            lost: Array = folded if hole is None else folded | hole
            usable = cv2.dilate(lost, np.ones((3, 3), np.uint8)) == 0
            defects += marks_on(planes, mean, usable if window is None else usable & ~window, size_mm)
            measured |= set(MARKS)
            if mean.new_paper is not None:
                soil = mean.tone(planes, usable) - mean.new_paper
                if soil >= LEAST_SOIL:
                    defects.append(Defect("soil", soil, []))
                measured.add("soil")
        if "thick" in view:
            # Light gives the truer size of tape that it can see.
            if all(defect.kind != "tape" for defect in defects):
                defects += tape_by_thickness(view["thick"], cv2.dilate(folded, TRACK_REACH) == 0, size_mm)
            measured.add("tape")
        return Survey(defects, measured, fine["vis"], usable, _lost_before(scan, turned=turned))

    def grade(self, survey: Survey, design: Design) -> Fitness:
        listed: list[dict[str, Any]] = [
            {
                "kind": defect.kind,
                "size": round(float(defect.size), 3 if defect.kind == "soil" else 1),
                "unit": UNITS[defect.kind],
                "limit": (limit := self._limits.of(defect.kind, design)),
                "unfit": bool(defect.exceeds(limit, self._limits)),
                "outline": _moved(defect.outline, survey.lost_mm) if defect.kind in MARKS else defect.outline,
            }
            for defect in survey.defects
        ]
        listed.sort(key=lambda each: (each["unfit"], each["size"] / (each["limit"] or np.inf)), reverse=True)
        unchecked = [
            kind for kind in KINDS if kind not in survey.measured and self._limits.of(kind, design) is not None
        ]
        grade: Grade = "unfit" if any(each["unfit"] for each in listed) else "unchecked" if unchecked else "fit"
        return Fitness(grade, listed[:MOST_LISTED], unchecked, survey.picture)


def _upright(planes: Planes, *, turned: bool) -> Planes:
    return turn(view_of(planes, "upper")) if turned else view_of(planes, "upper")


def _lost_before(scan: Observation, *, turned: bool) -> tuple[float, float]:
    whole, own = scan.outline, scan.measured
    apart = np.subtract(own.centre, whole.centre) * (-1 if turned else 1)
    return (whole.length_mm - own.length_mm) * (apart[0] > 0), (whole.width_mm - own.width_mm) * (apart[1] > 0)


def _moved(outline: Polygon, back_mm: tuple[float, float]) -> Polygon:
    return [(x, y) for x, y in np.subtract(outline, back_mm).round(1).tolist()]


def _shortened(outline: Outline, size_mm: tuple[float, float]) -> list[Defect]:
    lacks = {"shorter": size_mm[0] - outline.length_mm, "narrower": size_mm[1] - outline.width_mm}
    length, width = round(outline.length_mm, 1), round(outline.width_mm, 1)
    whole = [(0.0, 0.0), (length, 0.0), (length, width), (0.0, width)]
    return [Defect(kind, lack, whole) for kind, lack in lacks.items() if lack >= LEAST_SHORTER_MM]
