"""Goes on with a log that has parted from the office's copy. Nothing is thrown away, and each deposit counts once.

What the machine no longer has moves to a retired log, named NAME~1. A deposit that only that log has counts there. One
that the machine has too counts as the machine has it, since that is where a supervisor can put it right.
"""

from collections.abc import Collection

from sqlalchemy import Connection, Table, delete, insert, literal, or_, select, update

from counterd.audit.wording import name_of
from counterd.money import totals_text
from counterd.office import alerts, books, filing, logs, orders, serials, tables
from counterd.office.alerts import AlertError
from counterd.office.held_log import HeldLog
from counterd.office.logs import Log

MOST_NAMED = 20
_records, _deposits = tables.records.c, tables.deposits.c


def retire_after(db: Connection, log: Log, kept: int) -> tuple[Log, list[int]]:
    """Returns the log with its first `kept` records, and the batches that have lost some. It needs a new tree."""
    retired, own, lost = _retired_entry(db, log, kept), _records.log == log.id, _records.seq > kept
    touched = select(_records.batch).where(own, lost, _records.batch > 0).distinct()
    shared = list(db.scalars(select(_records.batch).where(own, ~lost, _records.batch.in_(touched)).distinct()))
    # Their earlier records are copied, so that the retired log can show them whole.
    needed = or_(_records.seq == 1, _records.batch.in_(shared))
    copied = select(literal(retired.id), *list(_records)[1:]).where(own, ~lost, needed)
    db.execute(insert(tables.records).from_select(list(_records), copied))
    db.execute(update(tables.records).where(_records.log == retired.id).values(serials.NOT_INDEXED))
    _move(db, tables.records, "seq", log, retired, kept)
    _move(db, tables.checkpoints, "size", log, retired, kept)
    db.execute(delete(tables.wanted).where(tables.wanted.c.log == log.id, tables.wanted.c.seq > kept))
    orders.forget_after(db, log, kept, retired)
    logs.change(db, log, twins_checked=min(log.twins_checked, kept))
    alerts.spend_acceptances(db, log)
    left = logs.named(db, log.name)
    for each in (left, retired):
        filing.derive_afresh(db, each)
    count_once(db, left)
    return left, shared


def count_once(db: Connection, log: Log, batches: Collection[int] | None = None) -> None:
    """Takes a deposit out of a retired log's totals if a later log of that machine has it too."""
    later, other = [log.id], tables.deposits.alias().c
    for retired in reversed(logs.retired_from(db, log.name)):
        same = (other.batch == _deposits.batch) & (other.opened == _deposits.opened) & other.log.in_(later)
        query = select(_deposits.batch).where(_deposits.log == retired, _deposits.day.is_not(None), same)
        if batches is not None:
            query = query.where(_deposits.batch.in_(batches))
        for batch in set(db.scalars(query)):
            _withdraw(db, retired, batch, later)
        later = [*later, retired]


def _withdraw(db: Connection, retired: int, batch: int, later: list[int]) -> None:
    books.withdraw(db, retired, batch)
    own, other, suspects = (
        (_records.log == retired, _records.batch == batch),
        tables.records.alias().c,
        tables.suspects.c,
    )
    db.execute(update(tables.records).where(*own, _records.counted_as.is_not(None)).values(counted_as=None))
    twice = select(_records.seq).where(
        *own, other.log.in_(later), other.seq == _records.seq, other.time == _records.time
    )
    db.execute(delete(tables.suspects).where(suspects.log == retired, suspects.seq.in_(twice)))


def name_differences(db: Connection, log: Log, shared: list[int]) -> None:
    """Once the machine's own next records are in, since it may have put a deposit right already."""
    retired = logs.named(db, f"{log.name}~{len(logs.retired_from(db, log.name))}")
    pairs = [(HeldLog(db, retired).deposit(batch), HeldLog(db, log).deposit(batch)) for batch in sorted(shared)]
    differing = [
        f"{name_of(seen)} had {totals_text(seen.tally.totals)} at the office, and has {totals_text(left.tally.totals)}"
        for seen, left in pairs
        if seen.tally.totals != left.tally.totals
    ]
    if differing:
        more = f"; and {len(differing) - MOST_NAMED:,} more" if len(differing) > MOST_NAMED else ""
        text = (
            f"it has lost part of a deposit. {'; '.join(differing[:MOST_NAMED])}{more}. The totals have the machine's"
            f" figure. If that is wrong, recount or adjust it there. {retired.name} shows what the office saw"
        )
        alerts.record(db, log, AlertError("lost_part", retired.name, text))


def _retired_entry(db: Connection, log: Log, kept: int) -> Log:
    name = f"{log.name}~{len(logs.retired_from(db, log.name)) + 1}"
    same = {each: getattr(log, each) for each in ("origin", "size", "peaks", "checkpoint", "heard_s")}
    if not kept:
        same["founding"] = log.founding
    db.execute(insert(tables.logs).values(name=name, retired=True, **same))
    return logs.named(db, name)


def _move(db: Connection, table: Table, place: str, source: Log, target: Log, kept: int) -> None:
    db.execute(update(table).where(table.c.log == source.id, table.c[place] > kept).values(log=target.id))
