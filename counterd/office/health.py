"""How each machine is doing, in the words that the pages and the command line share."""

import time
from typing import Any, Literal

from sqlalchemy import Connection

from counterd.ledger.day import day_of
from counterd.machine.clerk import local_time
from counterd.office import alerts, logs
from counterd.office.logs import Log
from counterd.office.publishing import held_packs, published

SILENT_AFTER_S = 60
LITTLE_ROOM_MB = 500
CLOCK_OUT_S = 300  # a slow parcel makes a clock seem behind, but not by as much
State = Literal["counting", "ready", "fault", "off", "behind", "silent", "imported", "new", "refused", "kept"]
_pack_names: dict[str, str] = {}


def fleet(db: Connection) -> dict[str, Any]:
    every = [log for log in logs.every(db) if log.size or log.credential or log.refusal]
    return {
        "machines": [health(db, log) for log in every],
        "alerts": alerts.listed(db),
        "published": published(db, every),
    }


def health(db: Connection, log: Log) -> dict[str, Any]:
    state, condition = _state(log), log.condition
    return {
        "machine": log.name,
        "source": log.source,
        "state": state,
        "problems": _problems(log, state),
        "heard": log.heard_s and local_time(log.heard_s),
        "records": log.size,
        "last_record": condition.last_record,
        "enrolled": log.credential is not None,
        "version": condition.version,
        "sensor": condition.sensor,
        "pack": condition.pack and {"name": _pack_name(db, condition.pack), "sha256": condition.pack},
    }


def _state(log: Log) -> State:
    if log.retired:
        return "kept"
    if log.refusal:
        return "refused"
    if log.heard_s is None:
        return "new"
    if log.report is None:
        return "imported"
    if time.time() - log.heard_s > SILENT_AFTER_S:
        return "silent"
    if log.report.records > log.size:
        return "behind"
    if not log.report.running:
        return "off"
    if log.condition.faults:
        return "fault"
    return "counting" if log.condition.feeding else "ready"


def incompleteness(log: Log, day: str) -> str | None:
    """Why the office may lack some of what this machine counted on that day."""
    state, last = _state(log), log.condition.last_record
    if state in ("kept", "counting", "ready", "fault", "off") or (last and day_of(last) > day):
        return None
    if state == "refused":
        return "Its log is refused, so its figures may be incomplete."
    if log.report and log.report.records > log.size:
        return "It has not caught up, so its figures may be incomplete."
    if log.heard_s is None:
        return "It has never been heard from." if log.credential else None
    # A backup is as old as its last record, whenever it was imported.
    until = last if state == "imported" else local_time(log.heard_s)
    if until is None or day_of(until) > day or (state == "silent" and log.credential is None):
        return None
    return f"The office knows nothing of it after {until[:10]} {until[11:16]}."


def _problems(log: Log, state: State) -> list[str]:
    problems = [f"Refused: {log.refusal}."] if log.refusal else []
    if state == "fault":
        problems += [
            f"{name.replace('_', ' ').capitalize()}. {advice}" for name, advice in log.condition.faults.items()
        ]
    if log.report and log.heard_s:
        if log.report.free_mb < LITTLE_ROOM_MB:
            problems.append(f"Its disk has {log.report.free_mb:,} MB free.")
        if abs(ahead_s := log.report.clock_s - log.heard_s) > CLOCK_OUT_S:
            out = f"{abs(ahead_s) / 60:,.0f} minutes {'ahead' if ahead_s > 0 else 'behind'}"
            problems.append(f"Its clock is {out}, so its notes may be put down to the wrong day.")
    return problems


def _pack_name(db: Connection, sha256: str) -> str | None:
    if sha256 not in _pack_names and (packs := held_packs(db, sha256)):
        _pack_names[sha256] = packs.name
    return _pack_names.get(sha256)
