"""Printable HTML reports that need no other file."""

import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from counterd.audit import wording
from counterd.audit.log_view import LogView
from counterd.audit.note_pictures import defects_png
from counterd.audit.rejudging import rejudge_once, stored_planes
from counterd.audit.scores import scores_of
from counterd.audit.summaries import Listing, day_listing, summarise_batch, summarise_day
from counterd.imaging.channels import title_of
from counterd.ledger.day import DayTotals
from counterd.ledger.deposit import Deposit
from counterd.ledger.pockets import place_text
from counterd.machine.clerk import local_time
from counterd.money import totals_text
from counterd.verdict.drawing import draw, to_png
from counterd.verdict.fitness.limits import describe
from counterd.verdict.reasons import Reason

_templates = Environment(loader=PackageLoader("counterd.audit"), autoescape=True, undefined=StrictUndefined)
_templates.filters |= {
    "amounts": totals_text,
    "state": wording.STATES.get,
    "place": place_text,
    "time": wording.local_time,
    "defect": describe,
    "event": wording.describe_event,
    "pieces": wording.pieces_text,
    "remarks": wording.remarks_on,
    "name": wording.name_of,
    "why_unfinished": wording.why_unfinished,
    "png": lambda content: "data:image/png;base64," + b64encode(content).decode(),
}


def _render(template: str, log: LogView, **values: Any) -> str:
    of_the_log = {"log": log.identity, "checkpoint": log.checkpoint(), "doubt": log.doubt(), "voided_by": log.voided_by}
    return _templates.get_template(template).render(**of_the_log, **values)


def batch_report(log: LogView, batch: int) -> str:
    deposit, listing = summarise_batch(log, batch)
    unfinished = [deposit] if deposit.marks or deposit.in_recount else []
    return _render("batch.html", log, deposit=deposit, tally=deposit.tally, listing=listing, unfinished=unfinished)


def day_report(log: LogView, date: str) -> str:
    day = summarise_day(log, date)
    figures = {"totals": day.totals, "tally": day.totals.tally, "listing": day_listing(log, day.date)}
    return _render("day.html", log, day=day, unfinished=day.unfinished, **figures)


@dataclass(frozen=True)
class MachineDay:
    """One line of a day's report across machines."""

    machine: str
    totals: DayTotals
    state: str  # in words, such as "closed at 17:02 by sam"
    unfinished: Sequence[Deposit] = ()
    warnings: Sequence[str] = ()  # whole sentences, such as that its log is in doubt or is not up to date


def machines_report(
    day: str, machines: Sequence[MachineDay], differing: Sequence[tuple[str, Deposit]] = (), *, more: bool = False
) -> str:
    """`differing` are the deposits that are over or short, with their machines. There may be `more`."""
    totals = DayTotals()
    for each in machines:
        totals.merge(each.totals)
    page = _templates.get_template("machines.html")
    return page.render(
        date=day,
        machines=machines,
        totals=totals,
        tally=totals.tally,
        listing=Listing(),
        differing=differing,
        more=more,
        made=local_time(time.time()),
    )


def note_report(log: LogView, seq: int) -> str:
    note = log.note(seq)
    again, full = rejudge_once(log, note), stored_planes(log, note, "full") or {}
    if again:
        full = again.turn_upright(full)
    return _render(
        "note.html",
        log,
        note=note,
        advice=note.record.reason and Reason(note.record.reason).advice,
        corrections=log.corrections(note),
        serial_picture=log.evidence(note, "serial"),
        defects_picture=defects_png(log, note),
        category=wording.CATEGORIES.get(note.record.category or "", "none"),
        reference=log.outline(note.record.batch).reference,
        reviews=log.reviews(seq),
        scores=scores_of(note.record),
        again=again,
        maps=again and draw(again.upright, []),
        pictures=[(title_of(name), to_png(plane)) for name, plane in full.items()],
    )
