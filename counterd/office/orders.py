"""What the office wants of its machines. A machine fetches its orders, and answers each with a signed record."""

import time
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Text,
    bindparam,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from counterd.ledger.records import digest
from counterd.machine.clerk import local_time
from counterd.office import files, tables
from counterd.office.database import add_new
from counterd.office.logs import Log
from counterd.office.parcels import Order

PUBLISHED = ("pack", "watch_list")  # a later one takes the place of an earlier one
AT_ONCE = 20
_orders, _answers = tables.orders.c, tables.answers.c
_OPEN_OR_PUBLISHED = (
    select(_orders.what, _orders.content, _answers.number, _answers.declined)
    .outerjoin_from(
        tables.orders, tables.answers, (_answers.log == bindparam("log")) & (_answers.number == _orders.number)
    )
    .where(or_(_orders.log.is_(None), (_orders.log == bindparam("log")) & _answers.number.is_(None)))
    .order_by(_orders.number.desc())
)


def give(db: Connection, to: Log | None, content: bytes | None = None, subject: object = None, **fields: Any) -> Order:
    """To one machine, or to all that there are or will be."""
    # By the clock, so that an office with a new database does not use a number that a machine has answered.
    number = max(time.time_ns() // 1000, (db.scalar(select(func.max(_orders.number))) or 0) + 1)
    order = Order(number=number, time=local_time(time.time()), file=digest(content) if content else None, **fields)
    if content:
        add_new(db, tables.files, [{"sha256": order.file, "content": content}])
    row = {"number": number, "log": to and to.id, "what": order.what, "content": order.model_dump_json()}
    db.execute(insert(tables.orders), row | {"subject": subject and str(subject)})
    return order


def about(db: Connection, what: str, subject: object) -> list[Row[Any]]:
    """Each with its `log`, its `content`, and `answered` and `declined`. The oldest first."""
    answer = (_answers.log == _orders.log) & (_answers.number == _orders.number)
    query = select(_orders.log, _orders.content, _answers.number.label("answered"), _answers.declined)
    query = query.outerjoin_from(tables.orders, tables.answers, answer).order_by(_orders.number)
    return list(db.execute(query.where(_orders.subject == str(subject), _orders.what == what)))


def is_unanswered(what: str, log: ColumnElement[int], subject: ColumnElement[int]) -> ColumnElement[bool]:
    answer = exists().where(_answers.log == _orders.log, _answers.number == _orders.number)
    return exists().where(_orders.subject == subject.cast(Text), _orders.what == what, _orders.log == log, ~answer)


def waiting_for(db: Connection, log: Log) -> list[Order]:
    """The newest list, and the newest pack that it has not declined: an older one may suit its sensor."""
    waiting, settled = [], set()
    for what, content, answer, declined in db.execute(_OPEN_OR_PUBLISHED, {"log": log.id}):
        if what not in settled and answer is None:
            waiting.append(content)
        if what == "watch_list" or (what == "pack" and not declined):
            settled.add(what)
    return [Order.model_validate_json(content) for content in reversed(waiting[-AT_ONCE:])]


def offer_lists_again(db: Connection, log: Log) -> None:
    """A list that one pack could not match may suit the next."""
    lists = select(_orders.number).where(_orders.log.is_(None), _orders.what == "watch_list")
    declined = _answers.log == log.id, _answers.declined.is_not(None), _answers.number.in_(lists)
    db.execute(delete(tables.answers).where(*declined))


def forget_after(db: Connection, log: Log, kept: int, retired: Log) -> None:
    """For a log that parts there. No day is closed twice, and no finding goes to another note of that number."""
    own, answered = _orders.log == log.id, _orders.number.in_(select(_answers.number).where(_answers.log == log.id))
    db.execute(delete(tables.orders).where(own, _orders.what == "close_day", answered))
    for number, record in db.execute(
        select(_orders.number, _orders.subject).where(own, _orders.what == "review")
    ).all():
        if int(record) > kept:
            db.execute(update(tables.orders).where(_orders.number == number).values(log=retired.id))


def file_for(db: Connection, log: Log, sha256: str) -> bytes | None:
    """A machine gets what its orders name, and no other machine's files."""
    if all(order.file != sha256 for order in waiting_for(db, log)):
        return None
    return files.content_of(db, sha256)
