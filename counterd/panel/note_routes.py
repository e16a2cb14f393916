"""One note, with its pictures. These routes ask only a LogView, so an office serves them too."""

from dataclasses import asdict
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from counterd.audit.figures import listed_note
from counterd.audit.log_view import LogView
from counterd.audit.note_pictures import defects_png
from counterd.audit.rejudging import rejected_note, rejudge_once, stored_planes
from counterd.audit.reports import note_report
from counterd.audit.scores import scores_of
from counterd.imaging.channels import face_of, title_of, view_of
from counterd.ledger.pockets import place_text
from counterd.ledger.records import Entry, Note
from counterd.panel.context import Log, needs
from counterd.panel.deposit_routes import REPORT_POLICY
from counterd.verdict import drawing
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.layout import UNSURE

router = APIRouter(prefix="/api", dependencies=[needs("operator", "supervisor", "auditor")])
REVIEWERS = [needs("supervisor", "auditor")]
MOST_TWINS = 20


def annotated(log: LogView, note: Entry[Note]) -> dict[str, Any]:
    return log.shown(note) | {
        "reviews": [review.flat() for review in log.reviews(note.seq)] if note.record.rejected else [],
        "corrections": [correction.flat() for correction in log.corrections(note)],
        "row": listed_note(log, note),
    }


@router.get("/records/{seq}", dependencies=REVIEWERS)
def record(seq: int, log: Log) -> dict[str, Any]:
    """A note. A rejected one is judged again from its evidence."""
    note = log.note(seq)
    again = rejudge_once(log, note)
    return annotated(log, note) | {
        "advice": note.record.reason and Reason(note.record.reason).advice,
        "where": place_text(note.record),
        "twins": [listed_note(log, twin) for twin in _twins(log, note)],
        "explained": [asdict(score) for score in scores_of(note.record)],
        "conclusion": again and again.conclusion,
        "pictured": again.explanation.worst_first if again else [],
        "titles": {name: title_of(name).capitalize() for name in again.explanation.planes} if again else {},
        "referenced": list(again.explanation.reference) if again else [],
        "heads": list(again.explanation.pgrad_cam) if again else [],
        "reference": bool(again and again.explanation.reference),
    }


def _twins(log: LogView, note: Entry[Note]) -> list[Entry[Note]]:
    """Other notes with its serial, those of its own deposit first. Notes of two values may share one."""
    serial = log.serial_of(note)
    if not serial or UNSURE in serial:
        return []
    numbered = log.notes_numbered(serial, 10 * MOST_TWINS)
    twins = [x for x in numbered if x.seq != note.seq and x.record.denomination == note.record.denomination]
    return sorted(twins, key=lambda twin: twin.record.batch != note.record.batch)[:MOST_TWINS]


@router.get("/records/{seq}/pictures/{channel}", response_class=Response, dependencies=REVIEWERS)
def picture(
    seq: int,
    channel: str,
    log: Log,
    show: Literal["note", "reference", "departure", "value", "direction", "authenticity"] = "note",
) -> Response:
    """One channel, upright: plain, of a genuine note, or under the departure map or one head's pGrad-CAM."""
    again = rejudge_once(log, rejected_note(log, seq))
    if again is None or channel not in again.explanation.planes:
        raise HTTPException(404, "there is no such picture")
    explanation, plane = again.upright, again.upright.planes[channel]
    if show == "reference" and channel in explanation.reference:
        drawn = drawing.enlarged(explanation.reference[channel])
    elif show == "departure" and channel in explanation.departure:
        drawn = drawing.departure_overlay(plane, explanation.departure[channel])
    elif show in explanation.pgrad_cam and face_of(channel) == "upper":
        drawn = drawing.heat_overlay(plane, explanation.pgrad_cam[show])
    elif show in ("note", "departure", *explanation.pgrad_cam):
        drawn = drawing.enlarged(plane)
    else:
        raise HTTPException(404, "there is no such picture")
    return _png(drawing.to_png(drawn))


@router.get("/records/{seq}/thumbnail", response_class=Response)
def small_picture(seq: int, log: Log) -> Response:
    """A rejected note in visible light, as it lay."""
    planes = stored_planes(log, rejected_note(log, seq))
    return _png(None if planes is None else drawing.to_png(view_of(planes, "upper")["vis"]))


@router.get("/records/{seq}/serial", response_class=Response)
def picture_of_serial(seq: int, log: Log) -> Response:
    """Each copy of a note's serial number, as it was read."""
    return _png(log.evidence(log.note(seq), "serial"))


@router.get("/records/{seq}/defects", response_class=Response)
def picture_of_defects(seq: int, log: Log) -> Response:
    """An unfit note, with each defect outlined."""
    return _png(defects_png(log, log.note(seq)))


def _png(content: bytes | None) -> Response:
    if content is None:
        raise HTTPException(404, "there is no picture of this note")
    return Response(content, media_type="image/png")


@router.get("/reports/note/{seq}", response_class=HTMLResponse, dependencies=REVIEWERS)
def report_of_note(seq: int, log: Log) -> HTMLResponse:
    return HTMLResponse(note_report(log, seq), headers=REPORT_POLICY)
