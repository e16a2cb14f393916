"""Adds fitness to a verdict. Damage that has been measured may earn the note a second judging."""

from dataclasses import replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes, as_channels, joint_input, seen_from, sources, turned, view_of
from counterd.imaging.observation import Observation
from counterd.verdict.fitness import allowances
from counterd.verdict.fitness.grading import Grader, Survey
from counterd.verdict.fitness.marks import MeanNote
from counterd.verdict.judge import Judge
from counterd.verdict.manifest import DIRECTIONS, FACES, Side
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

Judged = tuple[Observation, Verdict]


def graded(judge: Judge, grader: Grader, scan: Observation, verdict: Verdict, *, trusted: bool) -> Judged:
    assert verdict.seen_as
    design, direction = verdict.seen_as
    face, is_turned = DIRECTIONS.index(direction) // 2, bool(DIRECTIONS.index(direction) % 2)
    has_infrared = trusted and {"irr", "irt"} <= sources(scan.planes, "upper").keys()
    mean = grader.mean_note(design, face) if has_infrared else None
    recuts = allowances.at_full_size(scan, design.size_mm) if design.size_mm and scan.stream.to_scale else []
    if recuts and (mean or verdict.reason):
        scan, verdict = _best_recut(judge, recuts, mean, is_turned=is_turned, trusted=trusted)
    survey = grader.survey(scan, design, mean, turned=is_turned)
    if mean and verdict.reason not in (None, Reason.WRONG_SIZE) and verdict.seen_as == (design, direction):
        verdict = _passed_once_mended(judge, scan, verdict, survey, is_turned=is_turned) or verdict
    if verdict.seen_as != (design, direction) or verdict.reason is Reason.UNRECOGNISED:
        return scan, verdict
    fitness = grader.grade(survey, design)
    # A refused note is never called fit, but its defects may be why it was refused.
    return scan, replace(verdict, fitness=fitness) if verdict.reason is None or fitness.grade == "unfit" else verdict


def _best_recut(
    judge: Judge, recuts: list[Observation], mean: MeanNote | None, *, is_turned: bool, trusted: bool
) -> Judged:
    """Chosen by how well the print fits, and never by which verdict is the kindest."""
    if mean:
        views = [view_of(turned(each.planes) if is_turned else each.planes, "upper") for each in recuts]
        recuts = [recuts[int(np.argmax([mean.likeness(joint_input(view)) for view in views]))]]
    tries = [(each, judge.judge(each, trusted=trusted)) for each in recuts]
    return max(tries, key=lambda each: each[1].scores.get("likeness", 0))


def _passed_once_mended(
    judge: Judge, scan: Observation, verdict: Verdict, survey: Survey, *, is_turned: bool
) -> Verdict | None:
    if survey.usable is None or not allowances.can_be_mended(survey.usable, survey.defects):
        return None
    tape = allowances.drawn(survey.defects, "tape", (scan.outline.length_mm, scan.outline.width_mm))
    if survey.usable.all() and not tape.any():
        return None
    masks = {"usable": survey.usable.view(np.uint8), "taped": cv2.dilate(tape, np.ones((3, 3), np.uint8))}
    masks = turned(masks) if is_turned else masks
    again = judge.judge(
        replace(scan, planes=_mended(judge, scan.planes, verdict, masks["usable"])), taped=masks["taped"]
    )
    return again if again.reason is None else None


def _mended(judge: Judge, planes: Planes, verdict: Verdict, usable: Array) -> Planes:
    assert verdict.seen_as
    design, whole = judge.pack.manifest.designs.index(verdict.seen_as[0]), dict(planes)
    for where, direction in reversed(verdict.directions.items()):  # what both faces show is mended from above
        face, is_turned = divmod(DIRECTIONS.index(direction), 2)
        mean = judge.pack.mean_view(Side(design=design, face=FACES[face]))
        view = allowances.mended(
            view_of(planes, where), turned(mean) if is_turned else mean, seen_from(usable, "upper", where)
        )
        whole |= as_channels(view, where, planes)
    return whole
