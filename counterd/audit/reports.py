"""Printable HTML reports that need no other file."""

from base64 import b64encode
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from counterd.audit.note_pictures import defects_png
from counterd.audit.reader import Reader
from counterd.audit.rejudging import rejudge, stored_planes
from counterd.audit.summaries import summarise_batch, summarise_day
from counterd.errors import InputError
from counterd.imaging.lines import CHANNEL_NAMES
from counterd.machine.records import Entry
from counterd.machine.tally import Tally
from counterd.money import totals_text
from counterd.verdict.drawing import draw, to_png
from counterd.verdict.fitness.limits import describe
from counterd.verdict.reasons import Reason

CATEGORIES = {
    "1": "1: not recognised as a note",
    "2": "2: suspected counterfeit",
    "3": "3: not clearly authenticated",
    "4": "4: genuine",
    "4a": "4a: genuine and fit",
    "4b": "4b: genuine and unfit",
}


def local_time(text: str) -> str:
    return datetime.fromisoformat(text).isoformat(" ", "seconds") if text else ""


def _amounts(amounts: dict[str, Any]) -> str:
    return totals_text({code: Decimal(amount) for code, amount in amounts.items()})


def describe_event(entry: Entry) -> str:
    body = entry.body
    match entry.kind:
        case "fault":
            return f"Fault {body['name']}. {body['advice']}"
        case "recount_started":
            return f"Recount begun; it voids {_amounts(Tally(body['voided']).totals)}"
        case "recount_finished":
            before, after = (_amounts(body[when]["totals"]) for when in ("before", "after"))
            return f"Recount finished: {before} before, {after} after"
        case "settled":
            return f"Difference of {_amounts(body['difference'])} settled: {body['comment']}"
        case "manual" if "tray" in body:
            return (
                f"{body['count']} x {body['value']} {body['currency']} {body['tray']} from the tray, not authenticated"
            )
        case "manual":
            return f"{body['count']} x {body['value']} {body['currency']} keyed in, not authenticated"
        case "adjustment":
            return f"Adjusted by {body['amount']} {body['currency']}: {body['comment']}"
        case "review":
            return f"Record {body['about']} {body['outcome'].replace('_', ' ')}. {body['comment']}"
        case "credits_in_doubt":
            return f"{len(body['credits'])} credits may not have reached the host ({body['cause']})"
        case "credits_reconciled":
            return f"{len(body['credits'])} credits in doubt reconciled: {body['outcome']}"
        case "serial_corrected":
            watched = f", which is {body['watched']} of the watch list" if body["watched"] else ""
            return f"Serial of record {body['note']} corrected from {body['read']} to {body['serial']}{watched}"
        case "clock_step":
            return f"The clock was stepped by {body['seconds']} s"
    return f"Pack {body['name']} loaded"


_templates = Environment(loader=PackageLoader("counterd.audit"), autoescape=True, undefined=StrictUndefined)
_templates.filters |= {
    "amounts": totals_text,
    "time": local_time,
    "defect": describe,
    "event": describe_event,
    "png": lambda content: "data:image/png;base64," + b64encode(content).decode(),
}


def _render(template: str, log: Reader, **values: Any) -> str:
    return _templates.get_template(template).render(log=log.identity, checkpoint=log.checkpoint(), **values)


def batch_report(log: Reader, batch: int) -> str:
    return _render("batch.html", log, batch=batch, summary=summarise_batch(log, batch))


def day_report(log: Reader, day: str) -> str:
    try:
        day = date.fromisoformat(day).isoformat()
    except ValueError:
        raise InputError(f"{day!r} is not a date such as 2026-03-31") from None
    summary, batches = summarise_day(log, day)
    return _render("day.html", log, day=day, summary=summary, batches=batches)


def note_report(log: Reader, seq: int) -> str:
    note = log.note(seq)
    again, full = rejudge(log, note), stored_planes(log, note, "full")
    return _render(
        "note.html",
        log,
        note=note,
        advice=note.body["reason"] and Reason(note.body["reason"]).advice,
        corrections=log.corrections(note),
        serial_picture=log.evidence(note, "serial"),
        defects_picture=defects_png(log, note),
        category=CATEGORIES.get(note.body["category"], "none"),
        reference=summarise_batch(log, note.body["batch"]).reference if note.body["batch"] else None,
        reviews=log.reviews(seq),
        again=again,
        maps=again and draw(again.explanation, []),
        pictures=[] if full is None else list(zip(CHANNEL_NAMES.values(), map(to_png, full), strict=False)),
    )
