"""The review desk."""

import asyncio
import json
import sys
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from counterd.audit.export import csv_lines, deposit_lines, json_lines
from counterd.audit.fsn import fsn_chunks
from counterd.audit.reader import Filter, Reader, read_log
from counterd.audit.rejudging import Rejudged, rejected_note, rejudge
from counterd.audit.reports import day_report, note_report
from counterd.audit.training_set import training_zip
from counterd.imaging.channels import face_of, title_of
from counterd.ledger.records import Entry, Note
from counterd.panel.context import Log, PanelContext, needs
from counterd.panel.machine_routes import REPORT_POLICY
from counterd.verdict import drawing
from counterd.verdict.reasons import Reason

router = APIRouter(prefix="/api", dependencies=[needs("supervisor", "auditor")])
Wanted = Annotated[Filter, Depends()]
_one_judge_at_a_time = threading.Lock()
_verifying = asyncio.Lock()
_verified: dict[str, Any] = {}


@lru_cache(8)
def _judged_again(state: Path, seq: int) -> Rejudged | None:
    with read_log(state) as log:
        return rejudge(log, rejected_note(log, seq))


def _rejudged(state: Path, seq: int) -> Rejudged | None:
    with _one_judge_at_a_time:
        return _judged_again(state, seq)


@router.get("/records")
def records(
    log: Log,
    wanted: Wanted,
    before: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[dict[str, Any]]:
    """A page of records, the newest first. For the next page, pass the last `seq` as `before`."""
    return [
        _annotated(log, log.note(entry.seq))
        if isinstance(entry.record, Note)
        else log.shown(entry) | {"reviews": [], "corrections": []}
        for entry in log.page(wanted, before=before, limit=limit)
    ]


def _annotated(log: Reader, note: Entry[Note]) -> dict[str, Any]:
    return log.shown(note) | {
        "reviews": [review.flat() for review in log.reviews(note.seq)] if note.record.rejected else [],
        "corrections": [correction.flat() for correction in log.corrections(note)],
    }


@router.get("/records/{seq}")
def record(seq: int, panel: PanelContext, log: Log) -> dict[str, Any]:
    """A note. A rejected one is judged again from its evidence."""
    note = log.note(seq)
    again = _rejudged(panel.state, seq) if note.record.rejected else None
    return _annotated(log, note) | {
        "advice": note.record.reason and Reason(note.record.reason).advice,
        "conclusion": again and again.conclusion,
        "pictured": again.explanation.worst_first if again else [],
        "titles": {name: title_of(name).capitalize() for name in again.explanation.planes} if again else {},
        "referenced": list(again.explanation.reference) if again else [],
        "heads": list(again.explanation.pgrad_cam) if again else [],
        "reference": bool(again and again.explanation.reference),
    }


@router.get("/records/{seq}/pictures/{channel}", response_class=Response)
def picture(
    seq: int,
    channel: str,
    panel: PanelContext,
    show: Literal["note", "reference", "departure", "value", "direction", "authenticity"] = "note",
) -> Response:
    """One channel: plain, of a genuine note, or under the departure map or one head's pGrad-CAM."""
    again = _rejudged(panel.state, seq)
    if again is None or channel not in again.explanation.planes:
        raise HTTPException(404, "there is no such picture")
    explanation, plane = again.explanation, again.explanation.planes[channel]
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
    return Response(drawing.to_png(drawn), media_type="image/png")


@router.get("/statistics")
def statistics(log: Log, wanted: Wanted, by: Literal["day", "hour"] = "hour") -> dict[str, Any]:
    """Rejects by reason and period of the machine's local time."""
    counts = log.rejects(wanted, 10 if by == "day" else 13)
    return {
        "now": datetime.now().astimezone().isoformat(timespec="seconds"),
        "unreviewed": log.count(Filter(unreviewed=True)),
        "rejects": [{"period": period, "reason": reason, "count": count} for period, reason, count in counts],
    }


@router.get("/verification")
async def last_verification() -> dict[str, Any]:
    """The outcome of the last verification since the daemon started; empty if there was none."""
    return _verified


@router.post("/verification")
async def verify(panel: PanelContext) -> dict[str, Any]:
    """Verify the whole log now."""
    joined = _verifying.locked()
    async with _verifying:
        if not joined:
            command = (sys.executable, "-P", "-m", "counterd", "audit", "verify", "--json", "--state", panel.state)
            child = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
            outcome = json.loads((await child.communicate())[0] or '{"problem": "the log could not be opened"}')
            _verified.clear()
            _verified.update(outcome, time=datetime.now().astimezone().isoformat(timespec="seconds"))
    return _verified


@router.get("/checkpoint", response_class=Response)
def checkpoint(log: Log) -> Response:
    return Response(log.checkpoint(), headers=_download("checkpoint.txt"), media_type="text/plain")


@router.get("/reports/day/{day}", response_class=HTMLResponse)
def report_day(day: str, log: Log) -> HTMLResponse:
    return HTMLResponse(day_report(log, day), headers=REPORT_POLICY)


@router.get("/reports/note/{seq}", response_class=HTMLResponse)
def report_note(seq: int, log: Log) -> HTMLResponse:
    with _one_judge_at_a_time:
        return HTMLResponse(note_report(log, seq), headers=REPORT_POLICY)


@router.get("/export/training.zip", response_class=Response)
def export_training(log: Log) -> Response:
    """Overturned notes and confirmed counterfeits, as a training folder."""
    return Response(training_zip(log), headers=_download("training.zip"), media_type="application/zip")


@router.get("/export/notes.fsn", response_class=Response)
def export_fsn(log: Log, wanted: Wanted) -> Response:
    return Response(
        b"".join(fsn_chunks(log, wanted)), headers=_download("notes.fsn"), media_type="application/octet-stream"
    )


@router.get("/export/deposits.csv", response_class=StreamingResponse)
def export_deposits(panel: PanelContext, wanted: Wanted) -> StreamingResponse:
    """A row for each batch and currency."""
    return _streamed(panel.state, deposit_lines, wanted, "deposits.csv")


@router.get("/export/records.{form}", response_class=StreamingResponse)
def export(form: Literal["csv", "jsonl"], panel: PanelContext, wanted: Wanted) -> StreamingResponse:
    return _streamed(panel.state, csv_lines if form == "csv" else json_lines, wanted, f"records.{form}")


def _streamed(
    state: Path, export_lines: Callable[[Reader, Filter], Iterator[str]], wanted: Filter, name: str
) -> StreamingResponse:
    def chunks() -> Iterator[str]:
        with read_log(state) as log:
            lines = export_lines(log, wanted)
            yield from iter(lambda: "".join(islice(lines, 200)), "")

    content = chunks()
    first = next(content, "")  # so that a bad filter is an error, and not an empty file
    media_type = "text/csv" if name.endswith(".csv") else "application/jsonl"
    return StreamingResponse(chain([first], content), headers=_download(name), media_type=media_type)


def _download(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}
