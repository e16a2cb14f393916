"""What the office has witnessed of a log. An alert stands until a person has answered it."""

import time
from typing import Any, Literal

from sqlalchemy import Connection, func, select, update

from counterd.errors import InputError
from counterd.machine.clerk import local_time
from counterd.office import tables
from counterd.office.database import add_new
from counterd.office.logs import Log

Kind = Literal[
    "forged", "shortened", "forked", "rebuilt", "restored_short", "restored", "lost_part", "misplaced", "unknown_record"
]
# In these the machine's log is sound in itself, so a supervisor may let it go on.
PARTINGS = ("forked", "rebuilt", "restored_short")
MOST_STANDING = 20  # for one log
_alerts = tables.alerts.c


class AlertError(Exception):
    def __init__(self, kind: Kind, mark: object, text: str) -> None:
        super().__init__(text)
        self.kind, self.mark = kind, str(mark)


def record(db: Connection, log: Log, alert: AlertError) -> None:
    standing = db.scalar(select(func.count()).where(_alerts.log == log.id, _alerts.outcome.is_(None))) or 0
    if standing < MOST_STANDING:
        values = {"kind": alert.kind, "mark": alert.mark, "text": str(alert), "time": local_time(time.time())}
        add_new(db, tables.alerts, [{"log": log.id, **values}])


def is_accepted(db: Connection, log: Log, alert: AlertError) -> bool:
    same = (_alerts.log == log.id, _alerts.kind == alert.kind, _alerts.mark == alert.mark)
    return db.scalar(select(_alerts.outcome).where(*same)) == "accepted"


def spend_acceptances(db: Connection, log: Log) -> None:
    """Or two copies of a machine could take turns for ever on one supervisor's word."""
    accepted = update(tables.alerts).where(_alerts.log == log.id, _alerts.outcome == "accepted")
    db.execute(accepted.values(outcome="followed", mark=_alerts.mark + " " + _alerts.id.cast(_alerts.mark.type)))


def answer(db: Connection, number: int, outcome: Literal["seen", "accepted"], by: str, comment: str) -> None:
    query = select(tables.alerts).where(_alerts.id == number).with_for_update()
    alert = db.execute(query).first() if 0 < number < 2**31 else None
    if alert is None:
        raise InputError(f"there is no alert {number}")
    if outcome == "accepted" and alert.kind not in PARTINGS:
        raise InputError(f"alert {number} is not of a log that the office could go on with")
    if alert.outcome in ("accepted", "followed", outcome):
        raise InputError(f"{alert.by} has answered alert {number} already")
    if alert.comment:
        comment += f" (Earlier, {alert.by}: {alert.comment})"
    db.execute(update(tables.alerts).where(_alerts.id == number).values(outcome=outcome, by=by, comment=comment))
    # Only the next delivery ends a refusal, and a log that was imported may never have one.
    imported = (tables.logs.c.id == alert.log) & tables.logs.c.credential.is_(None)
    db.execute(update(tables.logs).where(imported).values(refusal=None))


def listed(db: Connection, limit: int = 500) -> list[dict[str, Any]]:
    """Those that stand come first, and then the newest."""
    query = select(tables.alerts, tables.logs.c.name.label("machine")).join(
        tables.logs, tables.logs.c.id == _alerts.log
    )
    rows = db.execute(query.order_by(_alerts.outcome.is_not(None), _alerts.id.desc()).limit(limit))
    shown = ("id", "machine", "kind", "text", "time", "outcome", "by", "comment")
    return [
        {name: getattr(row, name) for name in shown}
        | {"may_be_accepted": row.kind in PARTINGS and row.outcome in (None, "seen")}
        for row in rows
    ]
