"""What a note's record says."""

import math
from typing import Any

from counterd.arrays import Array
from counterd.machine.tracker import Passage
from counterd.money import amount_text
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict


def category(verdict: Verdict) -> str | None:
    """Of decision ECB/2010/14. 4 is divided where fitness is known; what was not authenticated has none."""
    if verdict.authenticity in ("suspect", "counterfeit"):
        return "2"
    if verdict.authenticity == "genuine":
        return "4" + {"fit": "a", "unfit": "b"}.get(verdict.fitness.grade if verdict.fitness else "", "")
    if verdict.reason is Reason.DAMAGED:
        return "3"
    return "1" if verdict.reason and not verdict.design else None


def note_body(passage: Passage) -> dict[str, Any]:
    verdict, design, scan = passage.verdict, passage.verdict.design, passage.scan
    measured = scan.measured if scan and scan.stream.to_scale else None
    return {
        "counted": verdict.reason is None,
        "currency": design.currency if design else None,
        "value": amount_text(design.value) if design else None,
        "series": design.series or None if design else None,
        "direction": verdict.direction,
        "authenticity": verdict.authenticity,
        "category": category(verdict),
        "fitness": verdict.fitness.grade if verdict.fitness else "unchecked",
        "serial": verdict.serial.text if verdict.serial else None,
        "pocket": passage.landed,
        "reason": verdict.reason.value if verdict.reason else None,
        "detail": verdict.detail,
        "size_mm": [round(measured.length_mm, 1), round(measured.width_mm, 1)] if measured else None,
        "scores": {name: round(score, 4) for name, score in verdict.scores.items() if math.isfinite(score)},
        "tick": passage.lead_tick,
        "latency_ms": None if passage.latency_ms is None else round(passage.latency_ms, 3),
    } | _findings(verdict)


def _findings(verdict: Verdict) -> dict[str, Any]:
    fitness = {"defects": verdict.fitness.defects, "unchecked": verdict.fitness.unchecked} if verdict.fitness else {}
    return fitness | ({"watched": verdict.watched} if verdict.watched else {})


def note_pictures(verdict: Verdict) -> dict[str, Array]:
    """Kept whether or not the note is counted."""
    # Sixteen greys are plenty for print, and a third of the size.
    pictures = {"serial": verdict.serial.crops & 0xF0 | 8} if verdict.serial else {}
    if verdict.fitness and verdict.fitness.grade == "unfit" and verdict.fitness.picture is not None:
        pictures["surface"] = verdict.fitness.picture[None]
    return pictures
