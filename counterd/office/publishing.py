"""A pack or a watch list for every machine, and what became of it on each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from counterd.errors import InputError
from counterd.office import files, logs, orders, tables
from counterd.office.parcels import Order
from counterd.verdict.pack_set import PackSet, unpack_set
from counterd.verdict.serials.layout import Layout
from counterd.verdict.serials.watch_list import parse_watch_list
from counterd.verdict.tables import read_table

MOST_LISTED = 10


def publish_pack(db: Connection, packs: PackSet, by: str) -> Order:
    return orders.give(db, None, packs.content, what="pack", by=by, title=packs.name)


def publish_watch_list(db: Connection, path: Path, title: str, by: str) -> Order:
    """It is tried against the machines' packs first, so that a slip is found by the person who made it."""
    text, title = read_table(path), "".join(filter(str.isprintable, title))[:80]
    if layouts := _layouts_in_use(db):
        try:
            title += f", {len(parse_watch_list(text, layouts).entries):,} listed"
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
    elif not text.strip():
        raise InputError(f"{path}: it lists no serial numbers")
    return orders.give(db, None, text.encode(), what="watch_list", by=by, title=title)


def withdraw_watch_list(db: Connection, by: str) -> Order:
    return orders.give(db, None, what="watch_list", by=by, title="No list")


def held_packs(db: Connection, sha256: str) -> PackSet | None:
    content = files.content_of(db, sha256)
    try:
        return unpack_set(content, "a machine's pack") if content else None
    except InputError:
        return None


def _layouts_in_use(db: Connection) -> list[Layout]:
    hashes = {log.condition.pack for log in logs.every(db) if not log.retired}
    hashes |= {order.file for order in _latest(db) if order.what == "pack"}
    return [layout for sha256 in hashes if sha256 and (packs := held_packs(db, sha256)) for layout in packs.serials]


def _latest(db: Connection) -> list[Order]:
    given = tables.orders.c
    query = select(given.content).where(given.log.is_(None)).order_by(given.number.desc()).limit(MOST_LISTED)
    return [Order.model_validate_json(content) for content in db.scalars(query)]


def published(db: Connection, machines: Sequence[logs.Log]) -> list[dict[str, Any]]:
    """The newest first, each with the machines that took it, declined it, or have yet to answer."""
    latest, names = _latest(db), {log.id: log.name for log in machines if not log.retired}
    answers = db.execute(select(tables.answers).where(tables.answers.c.number.in_(x.number for x in latest))).all()
    done: dict[str, set[int]] = {what: set() for what in orders.PUBLISHED}  # by this order or a later one
    shown = []
    for order in latest:
        own = {row.log: row.declined for row in answers if row.number == order.number and row.log in names}
        waiting = [log for log in names if log not in own and log not in done[order.what]]
        done[order.what] |= {log for log in names if order.what == "watch_list" or not own.get(log)}
        shown.append(
            order.model_dump(include={"number", "what", "title", "by", "time"})
            | {
                "taken": [name for log, name in names.items() if log in own and not own[log]],
                "declined": {name: own[log] for log, name in names.items() if own.get(log)},
                "waiting": [names[log] for log in waiting],
            }
        )
    return shown
