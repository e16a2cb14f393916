"""The office's entry for each machine's log."""

import re
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Row, select, update

from counterd.audit.checkpoints import MACHINE_PATTERN
from counterd.errors import InputError
from counterd.office import tables
from counterd.office.books import FOLD_VERSION
from counterd.office.condition import Condition
from counterd.office.database import add_new
from counterd.office.parcels import Report

_RETIRED = select(tables.logs.c.id, tables.logs.c.name).where(tables.logs.c.retired).order_by(tables.logs.c.id)


@dataclass
class Log:
    """A row of the table `logs`."""

    id: int
    name: str
    credential: str | None
    retired: bool
    founding: str | None
    origin: str | None
    size: int
    peaks: bytes
    checkpoint: str | None
    fold_version: str | None
    twins_checked: int
    condition: Condition
    report: Report | None
    heard_s: float | None
    refusal: str | None

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        condition = Condition.model_validate_json(row.condition)
        report = row.report and Report.model_validate_json(row.report)
        columns: dict[str, Any] = row._asdict() | {"condition": condition, "report": report}
        return cls(**columns)

    @property
    def source(self) -> str | None:
        return self.origin and self.origin.split("/")[2]


def find(db: Connection, condition: ColumnElement[bool], *, lock: bool = False) -> Log | None:
    """With `lock`, whoever else would change that log waits for this transaction."""
    query = select(tables.logs).where(condition)
    row = db.execute(query.with_for_update() if lock else query).first()
    return Log.of(row) if row else None


def named(db: Connection, name: str, *, lock: bool = False) -> Log:
    if name.isprintable() and (log := find(db, tables.logs.c.name == name, lock=lock)):
        return log
    raise InputError(f"the office has no machine {name!r}")


def every(db: Connection) -> list[Log]:
    return sorted(map(Log.of, db.execute(select(tables.logs))), key=lambda log: _as_people_sort(log.name))


def retired_from(db: Connection, name: str) -> list[int]:
    """The ids of the logs that hold what this machine no longer has, the oldest first."""
    retired = db.execute(_RETIRED)
    return [number for number, own in retired if own.rpartition("~")[0] == name]


def enter(db: Connection, name: str) -> Log:
    """Locked, and new if there was none of that name."""
    if not re.fullmatch(MACHINE_PATTERN, name):
        raise InputError(f"{name!r} is not a machine's name: up to 63 letters, digits and . _ -")
    if find(db, tables.logs.c.name == name) is None:
        add_new(db, tables.logs, [{"name": name, "fold_version": FOLD_VERSION}])
    return named(db, name, lock=True)


def change(db: Connection, log: Log, **values: Any) -> None:
    db.execute(update(tables.logs).where(tables.logs.c.id == log.id), values)


def _as_people_sort(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())
