"""One day across all machines, and its close."""

from dataclasses import dataclass
from typing import Any

from counterd.audit.figures import closing_row, deposit_row, totals_row
from counterd.audit.reports import MachineDay, machines_report
from counterd.audit.summaries import Day, calendar_day, today
from counterd.audit.wording import why_unfinished
from counterd.errors import InputError
from counterd.ledger.day import DayTotals
from counterd.ledger.deposit import Deposit
from counterd.office import orders
from counterd.office.health import incompleteness
from counterd.office.logs import Log
from counterd.office.overview import Overview

MOST_UNFINISHED = MOST_DIFFERING = 300


@dataclass(frozen=True)
class Line:
    """One machine's part in it."""

    log: Log
    day: Day
    unfinished: list[Deposit]
    unlisted: int  # more of those
    asked: bool  # to close the day, and it has not answered yet
    warnings: list[str]

    @property
    def state(self) -> str:
        if self.log.retired:
            return "kept"
        if self.asked:
            return "closing"
        return self.day.state if self.day.totals.deposits or self.day.closed else "idle"

    @property
    def state_in_words(self) -> str:
        if self.day.closed and self.state == "closed":
            return (
                f"closed at {self.day.closed.time[11:16]} by {self.day.closed.record.operator or 'someone not named'}"
            )
        return {
            "kept": "kept by the office alone",
            "closing": "asked to close",
            "idle": "nothing counted",
            "open": "not closed",
            "changed": "changed since its close",
        }[self.state]

    @property
    def may_be_closed(self) -> bool:
        return self.log.credential is not None and self.state in ("open", "changed")


def lines_of(office: Overview, date: str) -> list[Line]:
    days, (unfinished, counts) = office.day(date), office.unfinished(date, MOST_UNFINISHED)
    asked = {order.log: order for order in orders.about(office.db, "close_day", date)}
    lines = []
    for log in office.logs.values():
        day, order = days.get(log.id) or Day(date, [], DayTotals(), [], [], set()), asked.get(log.id)
        own = [deposit for holder, deposit in unfinished if holder is log]
        warnings = list(filter(None, [incompleteness(log, date)]))
        if order and order.declined and day.state != "closed":
            warnings.append(f"It did not close the day: {order.declined}.")
        if day.totals.deposits or day.closed or own or warnings or log.credential:
            waits = order is not None and order.answered is None
            lines.append(Line(log, day, own, counts.get(log.id, 0) - len(own), waits, warnings))
    return lines


def figures(office: Overview, typed: str) -> dict[str, Any]:
    date, totals = calendar_day(typed), DayTotals()
    lines = lines_of(office, date)
    for line in lines:
        totals.merge(line.day.totals)
    return {
        "date": date,
        "today": today(),
        "figures": totals_row(totals),
        "machines": [_machine_row(line) for line in lines],
        "unfinished": [
            deposit_row(deposit) | {"machine": line.log.name, "why": why_unfinished(deposit)}
            for line in lines
            for deposit in line.unfinished
        ],
        "unlisted": sum(line.unlisted for line in lines),
    }


def _machine_row(line: Line) -> dict[str, Any]:
    return {
        "machine": line.log.name,
        "figures": totals_row(line.day.totals),
        "day_state": line.state,
        "closed": line.day.closed and closing_row(line.day.closed),
        "may_be_closed": line.may_be_closed,
        "warnings": line.warnings,
    }


def report(office: Overview, typed: str) -> str:
    date, machines = calendar_day(typed), []
    for line in lines_of(office, date):
        warnings = list(line.warnings)
        if line.unlisted:
            warnings.append(f"{line.unlisted:,} of its open or unsettled deposits are not listed.")
        if line.log.source not in ("hardware", None):
            warnings.append(f"Its records come from {line.log.source}, not from notes in a machine.")
        machines.append(MachineDay(line.log.name, line.day.totals, line.state_in_words, line.unfinished, warnings))
    differing = [(log.name, deposit) for log, deposit in office.differing(date, MOST_DIFFERING + 1)]
    return machines_report(date, machines, differing[:MOST_DIFFERING], more=len(differing) > MOST_DIFFERING)


def close(office: Overview, typed: str, by: str, comment: str) -> list[str]:
    """Each machine closes its own day, in its own log, when its feed next rests. Returns those that are asked."""
    date = calendar_day(typed)
    due = [line.log for line in lines_of(office, date) if line.may_be_closed]
    if not due:
        raise InputError(f"no machine that the office can reach has {date} left to close")
    for log in due:
        arguments = {"date": date, "comment": comment, "force": True}
        orders.give(office.db, log, subject=date, what="close_day", by=by, title=date, arguments=arguments)
    return [log.name for log in due]
