"""The API of the pages that span machines."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request
from fastapi.responses import HTMLResponse, StreamingResponse
from sqlalchemy import Row

from counterd.audit.figures import deposit_row, listed_note
from counterd.audit.log_view import serial_pattern
from counterd.audit.summaries import calendar_day, today
from counterd.errors import InputError
from counterd.ledger.deposit import Deposit
from counterd.machine.commands.base import Comment, Text
from counterd.office import alerts, day_end, publishing, serials
from counterd.office.health import fleet
from counterd.office.logs import Log
from counterd.office.overview import Overview, Wanted
from counterd.office.site import AllMachines, TheDatabase
from counterd.panel.context import Anyone, needs
from counterd.panel.deposit_routes import REPORT_POLICY, batch_numbers_in
from counterd.panel.downloads import streamed_lines
from counterd.panel.uploads import uploaded
from counterd.verdict.pack import shipped_names
from counterd.verdict.pack_set import load_packs

router = APIRouter(prefix="/api", dependencies=[needs("supervisor", "auditor")])
SUPERVISOR = [needs("supervisor")]
PAGE = 50
Skip = Annotated[int, Query(ge=0, le=10**7)]
Only = Literal["unfinished", "differing"] | None
Json = dict[str, Any]


@router.get("/standing")
def standing(office: AllMachines) -> Json:
    """What every page shows: the alerts that nobody has answered, and how many suspects wait."""
    return {
        "alerts": [alert for alert in alerts.listed(office.db) if alert["outcome"] is None],
        "refused": [log.name for log in office.logs.values() if log.refusal],
        "suspects": office.count_waiting_suspects(),
        "simulated": any(log.source not in ("hardware", None) for log in office.logs.values()),
    }


@router.get("/days/{date}")
def day(date: str, office: AllMachines) -> Json:
    """The day's sum, and each machine's part. The date may be `today`."""
    return day_end.figures(office, date)


@router.get("/reports/day/{date}", response_class=HTMLResponse)
def day_report(date: str, office: AllMachines) -> HTMLResponse:
    return HTMLResponse(day_end.report(office, date), headers=REPORT_POLICY)


@router.post("/days/{date}/close", dependencies=SUPERVISOR)
def close_day(
    date: str, database: TheDatabase, person: Anyone, comment: Annotated[Comment, Body(embed=True)] = ""
) -> Json:
    """Ask every machine that has not closed this day to close it."""
    with database.writing() as db:
        return {"asked": day_end.close(Overview(db), date, person.name, comment)}


@router.get("/table")
def table(office: AllMachines, day: str = "today", only: Only = None, skip: Skip = 0) -> Json:
    """A page of the deposits that were opened on a day, the newest first."""
    found = office.newest(Wanted(day, day, only=only), PAGE + 1, skip)
    return {"date": calendar_day(day), "today": today(), "deposits": _deposits(found), "more": len(found) > PAGE}


@router.get("/deposits")
def find(text: Annotated[str, Query(pattern=r"\S", max_length=100)], office: AllMachines) -> Json:
    """The deposits with this text in their reference or this batch number, and the notes with this serial."""
    numbered = [each for batch in batch_numbers_in(text) for each in office.numbered(batch, PAGE + 1)]
    named = office.newest(Wanted(reference=text), PAGE + 1)
    deposits, notes = numbered + [each for each in named if each not in numbered], []
    with suppress(InputError):  # most references cannot be serials
        notes = sorted(
            serials.search(office.db, serial_pattern(text), PAGE + 1), key=lambda row: row.time, reverse=True
        )
    more = max(len(deposits), len(notes)) > PAGE
    return {"deposits": _deposits(deposits), "notes": _notes(office, notes[:PAGE]), "more": more}


@router.get("/twins/{date}")
def twins(date: str, office: AllMachines, skip: Skip = 0) -> Json:
    """Each serial that stands more than once in the day's totals, with its notes."""
    found = serials.twins_of(office.db, date := calendar_day(date), PAGE + 1, skip)
    shown = [{"times": len(notes), "notes": _notes(office, notes[:6])} for notes in found[:PAGE]]
    return {"date": date, "today": today(), "twins": shown, "more": len(found) > PAGE}


@router.get("/suspects")
def suspects(office: AllMachines, skip: Skip = 0) -> Json:
    """Those that nobody has reviewed, the oldest first."""
    found = office.waiting_suspects(PAGE + 1, skip)
    return {"notes": _notes(office, found[:PAGE]), "more": len(found) > PAGE}


@router.get("/machines")
def machines(office: AllMachines) -> Json:
    """Each machine's health and pack, the alerts, and what became of all that was published."""
    return fleet(office.db) | {"shipped_packs": shipped_names(), "today": today()}


@router.post("/alerts/{number}", dependencies=SUPERVISOR)
def answer_alert(
    number: int,
    outcome: Annotated[Literal["seen", "accepted"], Body()],
    comment: Annotated[Comment, Body(min_length=1)],
    database: TheDatabase,
    person: Anyone,
) -> None:
    """`accepted` lets a forked, rebuilt or restored log go on."""
    with database.writing() as db:
        alerts.answer(db, number, outcome, person.name, comment)


@router.post("/publish/file", dependencies=SUPERVISOR)
async def publish_file(
    what: Literal["pack", "watch_list"], name: Text, request: Request, database: TheDatabase, person: Anyone
) -> Json:
    """The body is the file itself."""

    def publish(content: bytes) -> Json:
        with uploaded(content) as path, database.writing() as db:
            if what == "pack":
                return {"title": publishing.publish_pack(db, load_packs([path]), person.name).title}
            return {"title": publishing.publish_watch_list(db, path, name, person.name).title}

    return await asyncio.to_thread(publish, await request.body())


@router.post("/publish/shipped/{name}", dependencies=SUPERVISOR)
def publish_shipped(name: str, database: TheDatabase, person: Anyone) -> Json:
    if name not in shipped_names():
        raise InputError(f"the shipped packs are {', '.join(shipped_names())}")
    with database.writing() as db:
        return {"title": publishing.publish_pack(db, load_packs([name]), person.name).title}


@router.delete("/publish/watch_list", dependencies=SUPERVISOR)
def withdraw_watch_list(database: TheDatabase, person: Anyone) -> Json:
    with database.writing() as db:
        return {"title": publishing.withdraw_watch_list(db, person.name).title}


@router.get("/export/deposits.csv", response_class=StreamingResponse)
def export(
    database: TheDatabase,
    since: str | None = None,
    until: str | None = None,
    machine: str | None = None,
    only: Only = None,
) -> StreamingResponse:
    """A row for each machine, batch and currency."""

    def lines() -> Iterator[str]:
        with database.reading() as db:
            yield from Overview(db).sheet(Wanted(since, until, machine, only=only))

    return streamed_lines(lines(), "deposits.csv")


def _deposits(found: list[tuple[Log, Deposit]]) -> list[Json]:
    return [deposit_row(deposit) | {"machine": log.name} for log, deposit in found[:PAGE]]


def _notes(office: Overview, rows: Iterable[Row[Any]]) -> list[Json]:
    shown = []
    for row in rows:
        held = office.held(row.log)
        listed = listed_note(held, held.note(row.seq))
        shown.append(listed | {"machine": held.log.name, "thumbnail": listed["thumbnail"] and listed["suspicious"]})
    return shown
