"""What a note's record says."""

import math
from dataclasses import dataclass
from typing import Any

from counterd.arrays import Array
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import Card, Note
from counterd.machine.passage import Passage
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.verdict import Verdict

TRANSPORT_ERRORS = (Reason.TOO_CLOSE, Reason.LATE, Reason.JAM, Reason.MISROUTED, Reason.COVERING, Reason.UNCLAIMED)


def category(verdict: Verdict) -> str | None:
    """By Annex IIa of decision ECB/2010/14. 4 is divided where fitness is known; what was not examined has none."""
    if verdict.reason in SUSPICIONS:
        return "2"
    if verdict.reason in (*TRANSPORT_ERRORS, Reason.DAMAGED) or (verdict.reason and not verdict.design):
        return "1"
    if verdict.authenticity == "genuine":
        return "4" + {"fit": "a", "unfit": "b"}.get(verdict.fitness.grade if verdict.fitness else "", "")
    return "3" if verdict.reason in (Reason.UNAUTHENTICATED, Reason.VETOED) else None


@dataclass(frozen=True)
class JudgedWith:
    """Hashes of the files in force. A rejected note's record has them all."""

    pack: str | None = None
    config: str | None = None
    calibration: str | None = None


def note_record(passage: Passage, ledger: Ledger, judged_with: JudgedWith, *, crediting: bool) -> Note:
    verdict, design, scan = passage.verdict, passage.verdict.design, passage.scan
    measured = scan.measured if scan and scan.stream.to_scale else None
    batch, recount = ledger.taking_notes if passage.batch is None else passage.batch, ledger.deposit.recount
    second_pass = bool(batch) and ledger.deposit.second_pass is not None
    if recount and batch and verdict.reason is None:
        denomination = design.denomination if design else None
        second_pass = recount.others_lack(denomination) > 0
        if not second_pass:  # notes that were ahead of a header card lie under those that came behind it
            batch = next((x.batch for x in ledger.ending if (denomination or "pieces") in x.ahead.values()), batch)
    counted = verdict.reason is None and not second_pass
    fields: dict[str, Any] = {
        "batch": batch,
        "counted": counted,
        "currency": design.currency if design else None,
        "value": design.value if design else None,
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
        "pack": judged_with.pack,
    }
    if verdict.reason:
        fields |= vars(judged_with) | {"limits": {name: round(limit, 4) for name, limit in verdict.limits.items()}}
    if verdict.fitness:
        fields |= {"defects": verdict.fitness.defects, "unchecked": verdict.fitness.unchecked}
    if verdict.watched:
        fields["watched"] = verdict.watched
    if passage.landed:
        load = ledger.load(passage.landed)
        fields |= {"place": load.pieces + 1} if load.exact else {"place": None, "lowest_place": load.pieces + 1}
    if passage.put_back:
        fields["put_back"] = True
    if second_pass:
        fields["second_pass"] = True
    elif recount:
        fields["recount"] = True
    elif crediting and counted and design:
        fields["credit"] = ledger.credits.issued + 1
    return Note(**fields)


def card_record(passage: Passage, ledger: Ledger) -> Card:
    load = ledger.load(passage.landed) if passage.landed else None
    return Card(
        batch=passage.batch or 0,
        reference=passage.verdict.card,
        pocket=passage.landed,
        place=load.pieces + 1 if load and load.exact else None,
        tick=passage.lead_tick,
        put_back=passage.put_back and passage.landed is not None,
    )


def note_pictures(verdict: Verdict) -> dict[str, Array]:
    """Kept whether or not the note is counted."""
    # Sixteen greys are plenty for print, and a third of the size.
    pictures = {"serial": verdict.serial.crops & 0xF0 | 8} if verdict.serial else {}
    if verdict.fitness and verdict.fitness.grade == "unfit" and verdict.fitness.picture is not None:
        pictures["surface"] = verdict.fitness.picture[None]
    return pictures
