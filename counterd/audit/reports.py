"""Printable HTML reports that need no other file."""

from base64 import b64encode
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from counterd.audit.note_pictures import defects_png
from counterd.audit.reader import Reader
from counterd.audit.rejudging import rejudge, stored_planes
from counterd.audit.summaries import calendar_day, summarise_batch, summarise_day
from counterd.imaging.channels import title_of
from counterd.ledger import records
from counterd.ledger.deposit import State
from counterd.ledger.marks import Mark, differing_by
from counterd.ledger.pockets import place_text
from counterd.ledger.tally import voided_by
from counterd.machine.advice import counted_as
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
STATES = {
    State.OPEN: "open",
    State.RECOUNT_DUE: "recount due",
    State.RECOUNTING: "recounting",
    State.WAITING: "waiting for a supervisor",
    State.CLOSED: "closed",
}


def local_time(text: str | None) -> str:
    return datetime.fromisoformat(text).isoformat(" ", "seconds") if text else ""


def describe_event(record: records.Record) -> str:
    match record:
        case records.Fault():
            return f"Fault {record.name}. {record.advice}"
        case records.RecountStarted():
            return f"Recount begun; it voids {counted_as(voided_by(record))}"
        case records.RecountFinished(before=before, after=after):
            figures = (
                f"{totals_text(x.totals)} in {x.counted}" if x.totals else f"{x.counted} pieces"
                for x in (before, after)
            )
            return "Recount finished: {} before, {} after".format(*figures)
        case records.Marked():
            return f"Marked for a supervisor. {Mark(record.cause).text}"
        case records.Settled():
            by = differing_by(record.difference, record.pieces)
            credited = f" The host is credited with {len(record.credits)} more notes." if record.credits else ""
            return f"{f'Difference of {by} settled' if by else 'Settled'}: {record.comment}{credited}"
        case records.Manual(tray=str(kind)):
            return f"{record.count} x {record.denomination} {kind} from the tray, not authenticated"
        case records.Manual():
            unknown = ", a value that the pack lacks" if record.outside_pack else ""
            return f"{record.count} x {record.denomination} keyed in{unknown}, not authenticated"
        case records.Adjustment():
            return f"Adjusted by {totals_text({record.currency: record.amount})}: {record.comment}"
        case records.Voided():
            return f"Record {record.about} voided. {record.comment}"
        case records.SecondPass():
            return "A second pass begun, which adds nothing" if record.on else "The notes that follow are new ones"
        case records.Review():
            return f"Record {record.about} {record.outcome.replace('_', ' ')}. {record.comment}"
        case records.CreditsInDoubt():
            whose = f"of the host's customer {record.customer} " if record.customer else ""
            return f"{len(record.credits)} credits {whose}may not have reached the host ({record.cause})"
        case records.CreditsReconciled():
            return f"{len(record.credits)} credits in doubt reconciled: {record.outcome}"
        case records.SerialCorrected():
            watched = f", which is {record.watched} of the watch list" if record.watched else ""
            return f"Serial of record {record.note} corrected from {record.read} to {record.serial}{watched}"
        case records.Restored():
            return "The log was restored from a backup; what came between is lost"
        case records.ClockStep():
            return f"The clock was stepped by {record.seconds} s"
        case records.PackLoaded():
            return f"Pack {record.name} loaded"
    return record.kind


_templates = Environment(loader=PackageLoader("counterd.audit"), autoescape=True, undefined=StrictUndefined)
_templates.filters |= {
    "amounts": totals_text,
    "state": STATES.get,
    "place": place_text,
    "time": local_time,
    "defect": describe,
    "event": describe_event,
    "png": lambda content: "data:image/png;base64," + b64encode(content).decode(),
}


def _render(template: str, log: Reader, **values: Any) -> str:
    page = _templates.get_template(template)
    return page.render(log=log.identity, checkpoint=log.checkpoint(), voided_by=log.voided_by, **values)


def batch_report(log: Reader, batch: int) -> str:
    deposit, listing = summarise_batch(log, batch)
    return _render("batch.html", log, deposit=deposit, tally=deposit.tally, listing=listing, unfinished=[deposit])


def day_report(log: Reader, day: str) -> str:
    day = calendar_day(day)
    return _render("day.html", log, day=day, **summarise_day(log, day))


def note_report(log: Reader, seq: int) -> str:
    note = log.note(seq)
    again, full = rejudge(log, note), stored_planes(log, note, "full")
    return _render(
        "note.html",
        log,
        note=note,
        advice=note.record.reason and Reason(note.record.reason).advice,
        corrections=log.corrections(note),
        serial_picture=log.evidence(note, "serial"),
        defects_picture=defects_png(log, note),
        category=CATEGORIES.get(note.record.category or "", "none"),
        reference=log.outline(note.record.batch).reference,
        reviews=log.reviews(seq),
        again=again,
        maps=again and draw(again.explanation, []),
        pictures=[(title_of(name), to_png(plane)) for name, plane in (full or {}).items()],
    )
