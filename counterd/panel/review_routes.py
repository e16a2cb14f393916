"""The review desk's search, statistics and exports, which need the machine's own database."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from counterd.audit.export import csv_lines, deposit_lines, json_lines
from counterd.audit.fsn import fsn_chunks
from counterd.audit.reader import Filter, Reader, read_log
from counterd.audit.training_set import training_zip
from counterd.ledger.records import Note
from counterd.panel.context import Log, PanelContext, needs
from counterd.panel.downloads import download, streamed_lines
from counterd.panel.note_routes import annotated
from counterd.verdict.reasons import Reason

router = APIRouter(prefix="/api", dependencies=[needs("supervisor", "auditor")])
Wanted = Annotated[Filter, Depends()]


@router.get("/records")
def records(
    log: Log,
    wanted: Wanted,
    before: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[dict[str, Any]]:
    """A page of records, the newest first. For the next page, pass the last `seq` as `before`."""
    return [_listed(log, seq) for seq in log.numbers(wanted, before=before, limit=limit)]


def _listed(log: Reader, seq: int) -> dict[str, Any]:
    """A record that cannot be read does not hide the others."""
    try:
        entry = log.entry(seq)
        if entry is None:
            raise sqlite3.DatabaseError("it is missing")
        if not isinstance(entry.record, Note):
            return log.shown(entry) | {"reviews": [], "corrections": []}
        return annotated(log, log.note(seq))
    except sqlite3.DatabaseError as error:
        return {"seq": seq, "unreadable": str(error)}


@router.get("/statistics")
def statistics(log: Log, wanted: Wanted, by: Literal["day", "hour"] = "hour") -> dict[str, Any]:
    """Rejects by reason and period of the machine's local time."""
    counts = log.rejects(wanted, 10 if by == "day" else 13)
    return {
        "now": datetime.now().astimezone().isoformat(timespec="seconds"),
        "reasons": sorted(Reason),
        "unreviewed": log.count(Filter(unreviewed=True)),
        "rejects": [{"period": period, "reason": reason, "count": count} for period, reason, count in counts],
    }


@router.get("/checkpoint", response_class=Response)
def checkpoint(log: Log) -> Response:
    return Response(log.checkpoint(), headers=download("checkpoint.txt"), media_type="text/plain")


@router.get("/export/training.zip", response_class=Response)
def export_training(log: Log) -> Response:
    """Overturned notes and confirmed counterfeits, as a training folder."""
    return Response(training_zip(log), headers=download("training.zip"), media_type="application/zip")


@router.get("/export/notes.fsn", response_class=Response)
def export_fsn(log: Log, wanted: Wanted) -> Response:
    return Response(
        b"".join(fsn_chunks(log, wanted)), headers=download("notes.fsn"), media_type="application/octet-stream"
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
    def lines() -> Iterator[str]:
        with read_log(state) as log:
            yield from export_lines(log, wanted)

    return streamed_lines(lines(), name)
