"""Keeps the ledger's fold of each deposit and each day in the database, so that no report reads a note."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, select

from counterd.audit.log_view import folded
from counterd.audit.summaries import is_a_change
from counterd.ledger.day import IN_A_SHARE, DayTotals, Share, day_of
from counterd.ledger.deposit import Deposit, State
from counterd.ledger.ledger import SNAPSHOT_VERSION
from counterd.ledger.records import Entry, Note, Record
from counterd.office import tables
from counterd.office.database import Values, put

# Raise the second part with any change to what the office derives from records. It then derives all of it afresh.
FOLD_VERSION = f"{SNAPSHOT_VERSION}.1"
DEPOSIT, SHARE, TOTALS = TypeAdapter(Deposit), TypeAdapter(Share), TypeAdapter(DayTotals)
_deposits, _shares, _totals = tables.deposits.c, tables.shares.c, tables.days.c
# What every parcel asks is built once: building it takes longer than the database does to answer.
_SHEETS = (
    select(_deposits.batch, _deposits.books, _shares.day, _shares.share, _shares.last_change)
    .outerjoin_from(tables.deposits, tables.shares, (_shares.log == _deposits.log) & (_shares.batch == _deposits.batch))
    .where(_deposits.log == bindparam("log"), _deposits.batch.in_(bindparam("batches")))
)
_DAYS = select(_totals.day, _totals.totals).where(_totals.log == bindparam("log"), _totals.day.in_(bindparam("days")))


@dataclass
class _Sheet:
    deposit: Deposit
    shares: dict[str, Share] = field(default_factory=dict)  # by day
    last_changes: dict[str, int] = field(default_factory=dict)

    def apply(self, entry: Entry[Record]) -> None:
        deposit, day, closed_before = self.deposit, day_of(entry.time), self.deposit.closed
        deposit.apply(entry)
        if isinstance(entry.record, IN_A_SHARE):
            if day not in self.shares:
                self.shares[day] = Share(entry.time)
            self.shares[day].apply(entry)
        if not isinstance(entry.record, Note) and is_a_change(entry.record):
            self.last_changes |= {day_of(time): entry.seq for time in (entry.time, closed_before) if time}


def fold(db: Connection, log: int, entries: Sequence[Entry[Record]]) -> dict[int, Deposit]:
    """Returns the deposits that they touched."""
    sheets = _sheets(db, log, {entry.record.batch for entry in entries} - {0})
    if not sheets:
        return {}
    touched = {day for sheet in sheets.values() for day in sheet.shares} | {day_of(entry.time) for entry in entries}
    days = _days(db, log, touched)
    _add(days, sheets.values(), -1)
    for entry in entries:
        if sheet := sheets.get(entry.record.batch):
            sheet.apply(entry)
    _add(days, sheets.values(), 1)
    put(db, tables.deposits, [_deposit_row(log, sheet) for sheet in sheets.values()])
    put(db, tables.shares, [row for sheet in sheets.values() for row in _share_rows(log, sheet)])
    _keep(db, log, days)
    return {batch: sheet.deposit for batch, sheet in sheets.items()}


def withdraw(db: Connection, log: int, batch: int) -> None:
    """It leaves every total and list, and is still found by its number."""
    sheet = _sheets(db, log, {batch})[batch]
    days = _days(db, log, set(sheet.shares))
    _add(days, [sheet], -1)
    _keep(db, log, days)
    db.execute(delete(tables.shares).where(_shares.log == log, _shares.batch == batch))
    put(db, tables.deposits, [_deposit_row(log, _Sheet(sheet.deposit))])


def _keep(db: Connection, log: int, days: dict[str, DayTotals]) -> None:
    put(db, tables.days, [{"day": day, "log": log, "totals": TOTALS.dump_json(days[day]).decode()} for day in days])


def _sheets(db: Connection, log: int, batches: set[int]) -> dict[int, _Sheet]:
    sheets = {batch: _Sheet(Deposit(batch)) for batch in sorted(batches)}
    if not sheets:
        return {}
    for batch, books, day, share, last_change in db.execute(_SHEETS, {"log": log, "batches": list(batches)}):
        sheets[batch].deposit = DEPOSIT.validate_json(books)
        if day:
            sheets[batch].shares[day] = SHARE.validate_json(share)
            sheets[batch].last_changes[day] = last_change
    return sheets


def _days(db: Connection, log: int, wanted: set[str]) -> dict[str, DayTotals]:
    stored = db.execute(_DAYS, {"log": log, "days": list(wanted)})
    return {day: DayTotals() for day in wanted} | {day: TOTALS.validate_json(totals) for day, totals in stored}


def _add(days: dict[str, DayTotals], sheets: Iterable[_Sheet], sign: int) -> None:
    for sheet in sheets:
        for day, share in sheet.shares.items():
            days[day].add(day, sheet.deposit, share, sign)


def _deposit_row(log: int, sheet: _Sheet) -> Values:
    deposit = sheet.deposit
    first = min(sheet.shares, default=None)
    return {
        "log": log,
        "batch": deposit.batch,
        "day": first,
        "opened": deposit.opened,
        "reference": folded(deposit.reference) if deposit.reference and first else None,
        "differs_on": day_of(deposit.closed) if first and deposit.closed and any(deposit.difference.values()) else None,
        "unfinished_since": None if deposit.state is State.CLOSED else first,
        "books": DEPOSIT.dump_json(deposit).decode(),
    }


def _share_rows(log: int, sheet: _Sheet) -> list[Values]:
    return [
        {
            "log": log,
            "batch": sheet.deposit.batch,
            "day": day,
            "share": SHARE.dump_json(share).decode(),
            "last_change": sheet.last_changes.get(day, 0),
        }
        for day, share in sheet.shares.items()
    ]
