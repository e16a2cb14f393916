"""Deposits and days. These routes ask only a LogView, so an office serves them too."""

from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse

from counterd.audit.figures import closing_row, deposit_in_full, deposit_row, event_row, listed_note, totals_row
from counterd.audit.log_view import LogView, folded, of_kind, serial_pattern
from counterd.audit.receipts import Receipt, deposit_receipt
from counterd.audit.reports import batch_report, day_report
from counterd.audit.summaries import add_up, calendar_day, summarise_batch, summarise_day, today
from counterd.audit.wording import remarks_on, why_unfinished
from counterd.errors import InputError
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Note
from counterd.panel.context import Anyone, Log, needs
from counterd.panel.sessions import Person

router = APIRouter(prefix="/api", dependencies=[needs("operator", "supervisor", "auditor")])
REPORT_POLICY = {
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
}
MOST_FOUND = 50
MOST_LOOKED_AT = 500
MOST_REJECTS = 200
Json = dict[str, Any]


def _may_see(person: Person, deposit: Deposit) -> bool:
    """An operator sees the deposits that they worked on, and the open one, which they may be taking over."""
    return person.role != "operator" or person.name in deposit.operators or deposit.is_open


@router.get("/doubt")
def doubt(log: Log) -> Json:
    """What the last check found wrong with the log, or null."""
    return {"problem": log.doubt()}


@router.get("/days/{date}")
def day(date: str, log: Log, person: Anyone) -> Json:
    """A day's deposits and their sum. The date may be `today`. An operator is given their own alone."""
    if person.role == "operator":
        return _shift(log, calendar_day(date), person.name)
    whole = summarise_day(log, date)
    return {
        "date": whole.date,
        "today": today(),
        "deposits": [deposit_row(x, share) | {"after_close": x.batch in whole.changed} for x, share in whole.shares],
        "figures": totals_row(whole.totals),
        "unfinished": [deposit_row(each) | {"why": why_unfinished(each)} for each in whole.unfinished],
        "day_state": whole.state,
        "closings": [closing_row(entry) for entry in whole.closings],
    }


def _shift(log: LogView, date: str, name: str) -> Json:
    own = [(x, share) for x, share in log.deposits_of(date) if name in x.operators and name in share.operators]
    return {
        "date": date,
        "today": today(),
        "operator": name,
        "deposits": [deposit_row(deposit, share) for deposit, share in own],
        "figures": totals_row(add_up(date, own)),
        "unfinished": [deposit_row(x) | {"why": why_unfinished(x)} for x, _ in own if x.is_open or x.marks],
    }


def batch_numbers_in(text: str) -> list[int]:
    """One, or none."""
    number = folded(text).removeprefix("batch").lstrip(" #")
    return [int(number)] if number.isdecimal() and len(number) < 18 else []


@router.get("/deposits")
def find(text: Annotated[str, Query(pattern=r"\S", max_length=100)], log: Log, person: Anyone) -> Json:
    """The deposits with this text in their reference, or this batch number, and the notes with this serial."""
    numbered = batch_numbers_in(text)
    found = map(log.deposit, dict.fromkeys([*numbered, *log.batches_named(text, MOST_LOOKED_AT)]))
    deposits = list(islice((each for each in found if each.opened and _may_see(person, each)), MOST_FOUND + 1))
    notes = []
    if person.role != "operator":
        with suppress(InputError):  # most references cannot be serials
            notes = log.notes_numbered(serial_pattern(text), MOST_FOUND + 1)
    return {
        "deposits": [deposit_row(deposit) for deposit in deposits[:MOST_FOUND]],
        "notes": [listed_note(log, note) for note in notes[:MOST_FOUND]],
        "more": max(len(deposits), len(notes)) > MOST_FOUND,
    }


@router.get("/deposits/{batch}")
def one_deposit(batch: int, log: Log, person: Anyone) -> Json:
    """Its figures, its history with every correction, its rejected notes and its receipt."""
    deposit, listing = summarise_batch(log, batch)
    if not _may_see(person, deposit):
        raise HTTPException(403, f"batch {batch} was counted by someone else; ask a supervisor")
    history = sorted([*listing.milestones, *listing.events], key=lambda entry: entry.seq)
    rejected = of_kind(Note, [*listing.suspects, *listing.rejects])
    return deposit_in_full(deposit) | {
        "history": [event_row(log, entry) for entry in history],
        "remarks": remarks_on(deposit),
        "unlisted": listing.unlisted,
        "suspects": str(listing.suspected) if listing.suspected.times else None,
        "rejected_notes": [listed_note(log, note) for note in rejected[:MOST_REJECTS]],
        "receipt": _shown(deposit_receipt(log, deposit, listing)),
    }


def _shown(receipt: Receipt) -> Json:
    return {"title": receipt.title, "rows": [row and row._asdict() for row in receipt.rows]}


@router.get("/reports/batch/{batch}", response_class=HTMLResponse)
def report_of_batch(batch: int, log: Log) -> HTMLResponse:
    return HTMLResponse(batch_report(log, batch), headers=REPORT_POLICY)


@router.get("/reports/day/{day}", response_class=HTMLResponse, dependencies=[needs("supervisor", "auditor")])
def report_of_day(day: str, log: Log) -> HTMLResponse:
    return HTMLResponse(day_report(log, day), headers=REPORT_POLICY)
