"""Serial numbers across machines: their index, the search in it, and those that were counted twice on one day."""

import re
from collections.abc import Sequence
from itertools import combinations, groupby
from typing import Any

from sqlalchemy import Connection, Row, and_, bindparam, func, select, update

from counterd.ledger.day import day_of
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Note, SerialCorrected, read_entry
from counterd.office import tables
from counterd.office.database import Values, add_new, begins
from counterd.verdict.serials.layout import UNSURE

MOST_UNSURE = 3
LONGEST_GUESSED = 14  # the readings of a longer serial would be too many to list
NOT_INDEXED: Values = {"serial": None, "backwards": None, "counted_as": None}
_records, _other = tables.records.c, tables.records.alias().c
_SPAN = and_(_records.log == bindparam("log"), _records.seq > bindparam("after"), _records.seq <= bindparam("last"))
_CORRECTED = select(_records.about).where(_SPAN, _records.kind == SerialCorrected.kind)
_ALIKE = select(func.count()).where(_other.serial == _records.serial, _other.counted_as == _records.counted_as)
_SEEN_TWICE = select(_records.counted_as, _records.serial).where(_SPAN, _ALIKE.scalar_subquery() > 1)


def columns(time: str, note: Note) -> Values:
    if not note.serial:
        return NOT_INDEXED
    counted_as = f"{day_of(time)} {note.denomination}" if note.counted and note.value else None
    return {"serial": note.serial, "backwards": note.serial[::-1], "counted_as": counted_as}


def correct(db: Connection, log: int, record: SerialCorrected) -> None:
    note = and_(_records.log == log, _records.seq == record.note, _records.serial.is_not(None))
    db.execute(update(tables.records).where(note).values(serial=record.serial, backwards=record.serial[::-1]))


def strike_voided(db: Connection, log: int, deposit: Deposit) -> None:
    """A note that a recount voided will come again, and is not its own twin."""
    counted = (_records.log == log, _records.batch == deposit.batch, _records.counted_as.is_not(None))
    notes = db.execute(select(_records.seq, _records.time, _records.kind, _records.body).where(*counted)).all()
    voided = [note.seq for note in notes if deposit.voided_by(read_entry(*note))]
    for start in range(0, len(voided), 1000):
        these = _records.seq.in_(voided[start : start + 1000])
        db.execute(update(tables.records).where(_records.log == log, these).values(counted_as=None))


def find_twins(db: Connection, log: int, after: int, last: int) -> None:
    """Only among records that are committed already: two machines' open transactions cannot see each other's."""
    span = {"log": log, "after": after, "last": last}
    corrected = [{"log": log, "after": seq - 1, "last": seq} for seq in db.scalars(_CORRECTED, span).all()]
    found = {
        (counted_as, serial) for notes in (span, *corrected) for counted_as, serial in db.execute(_SEEN_TWICE, notes)
    }
    sure = [
        {"counted_as": counted_as, "serial": serial} for counted_as, serial in sorted(found) if UNSURE not in serial
    ]
    add_new(db, tables.twins, sure)


def twins_of(db: Connection, day: str, limit: int, skip: int = 0) -> list[list[Row[Any]]]:
    """The notes of each serial that is still in that day's totals more than once."""
    twins = tables.twins.c
    times = select(func.count()).where(_other.serial == twins.serial, _other.counted_as == twins.counted_as)
    standing = select(tables.twins).where(begins(twins.counted_as, day), times.scalar_subquery() > 1)
    page = standing.order_by(twins.counted_as, twins.serial).limit(limit).offset(skip).subquery()
    alike = and_(_records.serial == page.c.serial, _records.counted_as == page.c.counted_as)
    notes = db.execute(
        select(tables.records).join(page, alike).order_by(_records.serial, _records.counted_as, _records.time)
    )
    return [list(group) for _, group in groupby(notes, lambda note: (note.serial, note.counted_as))]


def search(db: Connection, pattern: str, limit: int, log: int | None = None) -> Sequence[Row[Any]]:
    """With ? and * as wildcards. A note read with up to three ? is found by any serial that it may have."""
    # As a sum, so that the database does not think of reading that log whole.
    within = [_records.log + 0 == log] if log else []
    notes = select(tables.records).where(*within).limit(limit)
    head, *rest = re.split(r"[?*]", pattern)
    if not rest:
        return db.execute(notes.where(_records.serial.in_(_readings(pattern)))).all()
    # The index that knows more of the serial is asked, and all that it gives is then matched within it.
    column = _records.serial
    if len(rest[-1]) > len(head):
        column, pattern, head = _records.backwards, pattern[::-1], rest[-1][::-1]
    like = column.like(pattern.replace("?", "_").replace("*", "%"))
    matching = select(column).where(begins(column, head), like, *within).order_by(column).limit(limit)
    return db.execute(notes.where(column.in_(set(db.scalars(matching))))).all()


def _readings(serial: str) -> list[str]:
    most = MOST_UNSURE if len(serial) <= LONGEST_GUESSED else 1
    return [
        "".join(UNSURE if place in unsure else character for place, character in enumerate(serial))
        for count in range(most + 1)
        for unsure in combinations(range(len(serial)), count)
    ]
