"""Adds fitness to a verdict. Damage that has been measured may earn the note a second judging."""

from dataclasses import replace

import cv2
import numpy as np

from counterd.imaging.normalise import turn
from counterd.imaging.observation import Observation
from counterd.verdict.fitness import allowances
from counterd.verdict.fitness.grading import Grader, Survey
from counterd.verdict.fitness.marks import MeanNote
from counterd.verdict.judge import Judge
from counterd.verdict.manifest import DIRECTIONS
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict


def graded(
    judge: Judge, grader: Grader, scan: Observation, verdict: Verdict, *, infrared: bool
) -> tuple[Observation, Verdict]:
    assert verdict.seen_as
    design, direction = verdict.seen_as
    face, turned = DIRECTIONS.index(direction) // 2, bool(DIRECTIONS.index(direction) % 2)
    mean = grader.mean_note(design, face) if infrared and len(scan.planes) == 3 else None
    recuts = allowances.at_full_size(scan, design.size_mm) if design.size_mm and scan.stream.to_scale else []
    if recuts and (mean or verdict.reason):
        scan, verdict = _best_recut(judge, recuts, mean, turned=turned, infrared=infrared)
    survey = grader.survey(scan, design, mean, turned=turned)
    if mean and verdict.reason not in (None, Reason.WRONG_SIZE):
        verdict = _passed_once_mended(judge, scan, mean, survey, turned=turned) or verdict
    if verdict.seen_as != (design, direction) or verdict.reason is Reason.UNRECOGNISED:
        return scan, verdict
    fitness = grader.grade(survey, design)
    # A refused note is never called fit, but its defects may be why it was refused.
    return scan, replace(verdict, fitness=fitness) if verdict.reason is None or fitness.grade == "unfit" else verdict


def _best_recut(
    judge: Judge, recuts: list[Observation], mean: MeanNote | None, *, turned: bool, infrared: bool
) -> tuple[Observation, Verdict]:
    """Chosen by how well the print fits, and never by which verdict is the kindest."""
    if mean:
        recuts = [max(recuts, key=lambda each: mean.likeness(turn(each.planes) if turned else each.planes))]
    tries = [(each, judge.judge(each, infrared=infrared)) for each in recuts]
    return max(tries, key=lambda each: each[1].scores.get("likeness", 0))


def _passed_once_mended(
    judge: Judge, scan: Observation, mean: MeanNote, survey: Survey, *, turned: bool
) -> Verdict | None:
    if survey.usable is None:
        return None
    whole = allowances.mended(turn(scan.planes) if turned else scan.planes, mean.planes, survey.usable, survey.defects)
    tape = allowances.drawn(survey.defects, "tape", (scan.outline.length_mm, scan.outline.width_mm))
    if whole is None or (survey.usable.all() and not tape.any()):
        return None
    taped = cv2.dilate(tape, np.ones((3, 3), np.uint8))
    again = judge.judge(replace(scan, planes=turn(whole) if turned else whole), taped=taped)
    return again if again.reason is None else None
