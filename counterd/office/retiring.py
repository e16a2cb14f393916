"""Goes on with a log that has parted from the office's copy, and loses none of the money that the office had seen.

What the machine no longer has moves to a retired log, named NAME~1, with every deposit that it touched. Those deposits
count there. If the machine adds to one of them, its own log counts only what it adds.
"""

from sqlalchemy import Connection, Table, delete, func, insert, literal, or_, select, update

from counterd.office import alerts, filing, logs, serials, tables
from counterd.office.logs import Log


def retire_after(db: Connection, log: Log, kept: int) -> Log:
    """Returns the log as it is left, with its first `kept` records. The caller gives it its new tree."""
    rows, retired = tables.records.c, _retired_entry(db, log, kept)
    own, lost = rows.log == log.id, rows.seq > kept
    touched = select(rows.batch).where(own, lost, rows.batch > 0).distinct()
    shared = list(db.scalars(select(rows.batch).where(own, ~lost, rows.batch.in_(touched)).distinct()))
    copied = select(literal(retired.id), *list(rows)[1:]).where(own, ~lost, or_(rows.seq == 1, rows.batch.in_(shared)))
    db.execute(insert(tables.records).from_select(list(rows), copied))
    db.execute(update(tables.records).where(own, ~lost, rows.batch.in_(shared)).values(serials.NOT_INDEXED))
    _move(db, tables.records, "seq", log, retired, kept)
    _move(db, tables.checkpoints, "size", log, retired, kept)
    db.execute(delete(tables.wanted).where(tables.wanted.c.log == log.id, tables.wanted.c.seq > kept))
    given = tables.orders.c
    for number, record in db.execute(
        select(given.number, given.subject).where(given.log == log.id, given.what == "review")
    ).all():
        if int(record) > kept:  # that number is now another note's
            db.execute(update(tables.orders).where(given.number == number).values(log=retired.id))
    carried = {batch: min(seq, kept) for batch, seq in log.carried.items()} | {str(batch): kept for batch in shared}
    logs.change(db, log, carried=carried if kept else {}, twins_checked=min(log.twins_checked, kept))
    alerts.spend_acceptances(db, log)
    left = logs.named(db, log.name)
    for each in (retired, left):
        filing.derive_afresh(db, each)
    return left


def _retired_entry(db: Connection, log: Log, kept: int) -> Log:
    name = tables.logs.c.name
    earlier = db.scalar(select(func.count()).where(name.startswith(f"{log.name}~", autoescape=True))) or 0
    same = {each: getattr(log, each) for each in ("origin", "size", "peaks", "checkpoint", "carried", "heard_s")}
    if not kept:
        same["founding"] = log.founding
    db.execute(insert(tables.logs).values(name=f"{log.name}~{earlier + 1}", retired=True, **same))
    return logs.named(db, f"{log.name}~{earlier + 1}")


def _move(db: Connection, table: Table, place: str, source: Log, target: Log, kept: int) -> None:
    db.execute(update(table).where(table.c.log == source.id, table.c[place] > kept).values(log=target.id))
