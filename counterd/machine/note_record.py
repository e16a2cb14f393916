"""What a note's record says."""

import math
from typing import Any

from counterd.machine.tracker import Passage
from counterd.money import amount_text
from counterd.verdict.judge import Verdict
from counterd.verdict.reasons import Reason


def category(verdict: Verdict) -> str | None:
    """Of decision ECB/2010/14. Fitness is not measured, so 4 is not divided; what was not authenticated has none."""
    if verdict.authenticity in ("suspect", "counterfeit"):
        return "2"
    if verdict.authenticity == "genuine":
        return "4"
    if verdict.reason is Reason.DAMAGED:
        return "3"
    return "1" if verdict.reason and not verdict.design else None


def note_body(passage: Passage) -> dict[str, Any]:
    verdict, design, scan = passage.verdict, passage.verdict.design, passage.scan
    measured = scan.outline if scan and scan.stream.to_scale else None
    return {
        "counted": verdict.reason is None,
        "currency": design.currency if design else None,
        "value": amount_text(design.value) if design else None,
        "series": design.series or None if design else None,
        "direction": verdict.direction,
        "authenticity": verdict.authenticity,
        "category": category(verdict),
        "fitness": "unchecked",
        "serial": None,
        "pocket": passage.landed,
        "reason": verdict.reason.value if verdict.reason else None,
        "detail": verdict.detail,
        "size_mm": [round(measured.length_mm, 1), round(measured.width_mm, 1)] if measured else None,
        "scores": {name: round(score, 4) for name, score in verdict.scores.items() if math.isfinite(score)},
        "tick": passage.lead_tick,
        "latency_ms": None if passage.latency_ms is None else round(passage.latency_ms, 3),
    }
