"""Puts verified records into the tables, with all that is derived from them."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from counterd.audit.log_view import ROUTINE
from counterd.ledger import records
from counterd.ledger.day import day_of
from counterd.ledger.records import Entry, Note, Record, read_entry
from counterd.office import books, orders, serials, tables
from counterd.office.condition import Condition
from counterd.office.database import Values, add_new, put
from counterd.office.held_log import HeldLog, rows_after
from counterd.office.logs import Log, change
from counterd.office.parcels import RECORDS_IN_A_PARCEL
from counterd.verdict.reasons import TO_REVIEW

DERIVED = (tables.deposits, tables.shares, tables.days, tables.closings, tables.suspects, tables.answers)


def file_records(db: Connection, log: Log, entries: Sequence[Entry[Record]], bodies: Sequence[str]) -> None:
    """`bodies` are the entries' own text, as it was signed."""
    rows = [_row(log, entry, body) for entry, body in zip(entries, bodies, strict=True)]
    db.execute(insert(tables.records), rows)
    _want_files(db, log, entries)
    _derive(db, log, entries)


def derive_afresh(db: Connection, log: Log) -> None:
    for table in DERIVED:
        db.execute(delete(table).where(table.c.log == log.id))
    log.condition, after = Condition(), 0
    while rows := rows_after(db, log.id, after, RECORDS_IN_A_PARCEL):
        _derive(db, log, [read_entry(*row) for row in rows])
        after = rows[-1][0]
    change(db, log, fold_version=books.FOLD_VERSION, condition=log.condition.model_dump_json())


def _row(log: Log, entry: Entry[Record], body: str) -> Values:
    record = entry.record
    row = {
        "log": log.id,
        "seq": entry.seq,
        "batch": record.batch,
        "time": entry.time,
        "kind": record.kind,
        "body": body,
    }
    if isinstance(record, Note):
        day = day_of(entry.time) if record.reason in TO_REVIEW else None
        return row | {"about": None, "event_day": day} | serials.columns(entry.time, record)
    about = record.note if isinstance(record, records.SerialCorrected) else getattr(record, "about", None)
    day = None if record.kind in ROUTINE else day_of(entry.time)
    return row | {"about": about, "event_day": day} | serials.NOT_INDEXED


def _want_files(db: Connection, log: Log, entries: Sequence[Entry[Record]]) -> None:
    """Packs, settings and lists, and the pictures of the notes that a person must look at."""
    named: dict[str, tuple[int, str | None]] = {}
    for entry in entries:
        if not isinstance(entry.record, Note):
            named |= dict.fromkeys(getattr(entry.record, "files", {}).values(), (entry.seq, None))
        elif entry.record.reason in TO_REVIEW:
            named |= {sha256: (entry.seq, picture) for picture, sha256 in entry.record.evidence.items()}
    files = [sha256 for sha256, (_, picture) in named.items() if picture is None]
    held = set(db.scalars(select(tables.files.c.sha256).where(tables.files.c.sha256.in_(files)))) if files else set()
    lacking = [(sha256, *place) for sha256, place in named.items() if sha256 not in held]
    add_new(db, tables.wanted, [{"log": log.id, "sha256": x, "seq": seq, "picture": name} for x, seq, name in lacking])


def _derive(db: Connection, log: Log, entries: Sequence[Entry[Record]]) -> None:
    deposits = books.fold(db, log.id, entries)
    suspects = [x for x in entries if isinstance(x.record, Note) and x.record.reason in TO_REVIEW]
    put(db, tables.suspects, [{"log": log.id, "seq": x.seq, "waiting_since_s": _moment(x)} for x in suspects])
    for entry in entries:
        if isinstance(entry.record, Note):
            continue
        pack = log.condition.pack
        log.condition.apply(entry)
        if log.condition.pack != pack:
            orders.offer_lists_again(db, log)
        match record := entry.record:
            case records.SerialCorrected():
                serials.correct(db, log.id, record)
            case records.RecountStarted() if record.batch:
                serials.strike_voided(db, log.id, deposits[record.batch])
            case records.Review() | records.Voided(was="review"):
                _take_finding(db, log, record.about)
            case records.DayClosed():
                add_new(db, tables.closings, [{"day": record.day, "log": log.id, "seq": entry.seq}])
            case records.OrderAnswered():
                put(db, tables.answers, [{"log": log.id, "number": record.number, "declined": record.declined}])
    log.condition.last_record = entries[-1].time


def _take_finding(db: Connection, log: Log, about: int) -> None:
    held, suspects = HeldLog(db, log), tables.suspects.c
    entry = held.entry(about)
    if entry and isinstance(entry.record, records.Review):
        entry = held.entry(entry.record.about)
    if entry:
        note = update(tables.suspects).where(suspects.log == log.id, suspects.seq == entry.seq)
        db.execute(note.values(waiting_since_s=None if held.reviews(entry.seq) else _moment(entry)))


def _moment(entry: Entry[Record]) -> float:
    return datetime.fromisoformat(entry.time).timestamp()
