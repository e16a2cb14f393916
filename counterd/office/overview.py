"""Questions that are asked of all machines at once. Each is answered from what was folded when the records came."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, Select, func, select, tuple_

from counterd.audit.export import DEPOSIT_COLUMNS, deposit_rows, sheet
from counterd.audit.log_view import of_kind
from counterd.audit.summaries import Day, calendar_day
from counterd.ledger.day import DayTotals
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import DayClosed
from counterd.office import books, logs, orders, tables
from counterd.office.database import begins
from counterd.office.held_log import HeldLog, as_stored, entry_of
from counterd.office.logs import Log

PAGE = 1000
SEARCHED_WITHIN = 200_000  # deposits
_deposits, _suspects = tables.deposits.c, tables.suspects.c
# A finding that is still on its way to the machine takes a note out of the queue too.
_AWAITING_REVIEW = _suspects.waiting_since_s.is_not(None), ~orders.is_unanswered("review", _suspects.log, _suspects.seq)


@dataclass(frozen=True)
class Wanted:
    """`since` and `until` go by the day on which a deposit was opened, at its machine."""

    since: str | None = None
    until: str | None = None
    machine: str | None = None
    reference: str | None = None  # in any letter case
    only: Literal["unfinished", "differing"] | None = None


class Overview:
    """Of one moment, if the connection is one for reading."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.logs = {log.id: log for log in logs.every(db)}

    def held(self, log: int) -> HeldLog:
        return HeldLog(self.db, self.logs[log])

    def day(self, day: str) -> dict[int, Day]:
        """By log, for those that counted or closed on it. The deposits themselves are left out."""
        days, closings, records, shares = tables.days.c, tables.closings.c, tables.records.c, tables.shares.c
        stored = self.db.execute(select(days.log, days.totals).where(days.day == day))
        found = {log: Day(day, [], books.TOTALS.validate_json(totals), [], [], set()) for log, totals in stored}
        numbered = (records.log == closings.log) & (records.seq == closings.seq)
        closed = select(tables.records).join(tables.closings, numbered).where(closings.day == day)
        for row in self.db.execute(closed.order_by(closings.seq)):
            own = found.setdefault(row.log, Day(day, [], DayTotals(), [], [], set()))
            own.closings.extend(of_kind(DayClosed, [entry_of(row)]))
        last = select(closings.log, func.max(closings.seq).label("seq")).where(closings.day == day)
        closes = last.group_by(closings.log).subquery()
        later = (shares.log == closes.c.log) & (shares.day == day) & (shares.last_change > closes.c.seq)
        for log, batch in self.db.execute(select(shares.log, shares.batch).join(closes, later)):
            found[log].changed.add(batch)
        return found

    def unfinished(self, day: str, limit: int) -> tuple[list[tuple[Log, Deposit]], dict[int, int]]:
        """Some of the deposits of that day or before that are open or unsettled, and how many each log has."""
        # Nobody can finish a retired log's deposit, so it is named on its own day only.
        retired = [log.id for log in self.logs.values() if log.retired]
        standing = (_deposits.unfinished_since <= day) & (_deposits.log.not_in(retired) | (_deposits.day == day))
        counts = self.db.execute(select(_deposits.log, func.count()).where(standing).group_by(_deposits.log))
        query = select(tables.deposits).where(standing).order_by(_deposits.unfinished_since, _deposits.log)
        return self._deposits(query.limit(limit)), dict(counts.all())

    def differing(self, day: str, limit: int) -> list[tuple[Log, Deposit]]:
        """Those that closed on that day over or short."""
        query = select(tables.deposits).where(_deposits.differs_on == day)
        return self._deposits(query.order_by(_deposits.log, _deposits.batch).limit(limit))

    def numbered(self, batch: int, limit: int) -> list[tuple[Log, Deposit]]:
        """Each machine has its own of a number."""
        own = _deposits.log.in_(self.logs), _deposits.batch == batch, _deposits.day.is_not(None)
        return self._deposits(select(tables.deposits).where(*own).order_by(_deposits.opened.desc()).limit(limit))

    def newest(self, wanted: Wanted, limit: int, skip: int = 0) -> list[tuple[Log, Deposit]]:
        order: list[ColumnElement[Any]] = [_deposits.opened.desc(), _deposits.batch.desc(), _deposits.log]
        if wanted.reference:
            order.insert(0, _deposits.reference != as_stored(wanted.reference))
        chosen = select(_deposits.log, _deposits.batch).where(*self._terms(wanted)).order_by(*order)
        page = tuple_(_deposits.log, _deposits.batch).in_(chosen.limit(limit).offset(skip))
        return self._deposits(select(tables.deposits).where(page).order_by(*order))

    def every(self, wanted: Wanted) -> Iterator[tuple[Log, Deposit]]:
        """By machine and batch. A bad filter is refused at once."""
        terms = self._terms(wanted)

        def pages() -> Iterator[tuple[Log, Deposit]]:
            for log in self.logs:
                query, after = select(tables.deposits).where(_deposits.log == log, *terms).order_by(_deposits.batch), 0
                while page := self._deposits(query.where(_deposits.batch > after).limit(PAGE)):
                    yield from page
                    after = page[-1][1].batch

        return pages()

    def sheet(self, wanted: Wanted) -> Iterator[str]:
        """The same table as a machine's own export of its deposits."""
        every = self.every(wanted)
        rows = ({"machine": log.name, "source": log.source} | row for log, x in every for row in deposit_rows(x))
        return sheet(DEPOSIT_COLUMNS, rows)

    def waiting_suspects(self, limit: int, skip: int = 0) -> Sequence[Row[Any]]:
        """The oldest first."""
        waiting = tables.suspects.c.waiting_since_s
        query = select(tables.suspects).where(*_AWAITING_REVIEW).order_by(waiting, *tables.suspects.primary_key)
        return self.db.execute(query.limit(limit).offset(skip)).all()

    def count_waiting_suspects(self) -> int:
        return self.db.scalar(select(func.count()).where(*_AWAITING_REVIEW)) or 0

    def _terms(self, wanted: Wanted) -> list[ColumnElement[bool]]:
        terms: list[ColumnElement[bool]] = [_deposits.day.is_not(None)]
        if wanted.since:
            terms.append(_deposits.day >= calendar_day(wanted.since))
        if wanted.until:
            terms.append(_deposits.day <= calendar_day(wanted.until))
        if wanted.machine:
            name = logs.named(self.db, wanted.machine).name
            terms.append(_deposits.log.in_(x.id for x in self.logs.values() if name in (x.name, x.name.split("~")[0])))
        if wanted.reference:
            terms.append(self._bearing(as_stored(wanted.reference)))
        if wanted.only == "unfinished":
            terms.append(_deposits.unfinished_since.is_not(None))
        elif wanted.only == "differing":
            terms.append(_deposits.differs_on.is_not(None))
        return terms

    def _bearing(self, part: str) -> ColumnElement[bool]:
        """No index finds the middle of a reference, so the older deposits are found by its beginning alone."""
        within = _deposits.reference.contains(part, autoescape=True)
        days = select(_deposits.day).where(_deposits.day.is_not(None)).order_by(_deposits.day.desc())
        if oldest := self.db.scalar(days.offset(SEARCHED_WITHIN).limit(1)):
            return begins(_deposits.reference, part) | (within & (_deposits.day >= oldest))
        return within

    def _deposits(self, query: Select[Any]) -> list[tuple[Log, Deposit]]:
        return [(self.logs[row.log], books.DEPOSIT.validate_json(row.books)) for row in self.db.execute(query)]
