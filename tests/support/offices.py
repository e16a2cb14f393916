"""Logs that are written without a machine, and ways to compare an office with them."""

import csv
import io
import shutil
from contextlib import closing
from decimal import Decimal

from counterd.audit import export
from counterd.audit.reader import Filter, read_log
from counterd.audit.store import Store
from counterd.ledger import records
from counterd.machine.clerk import Clerk, Signature
from counterd.office import alerts
from counterd.office.overview import Overview, Wanted


def note(value, serial=None, reason=None, **more):
    pocket = "reject" if reason else "stacker"
    said = {"currency": "EUR", "value": Decimal(value), "serial": serial, "reason": reason, "pack": None}
    return records.Note(counted=reason is None, pocket=pocket, authenticity="genuine", **said, **more)


class Books:
    """A machine's log, written by the machine's own clerk."""

    def __init__(self, state, name=None, source="simulation"):
        self.state, self.name, self.source = state, name or state.name, source

    def write(self, *written):
        """Each is a record, or makes one from the ledger. Returns their numbers."""
        with closing(Store(self.state, self.name, self.source)) as store:
            clerk, by = Clerk(store.recover()), Signature("olga", "panel")
            numbers = [clerk.write(each(clerk.ledger) if callable(each) else each, by).seq for each in written]
            store.write(clerk.unwritten)
        return numbers

    def deposit(self, reference, *notes, expected=None, close=True):
        described = records.Described(reference=reference, expected={"EUR": Decimal(expected)} if expected else {})
        notes = [each if isinstance(each, records.Record) else note(each) for each in notes]
        return self.write(opening, described, *notes, *[closing_it] * close)[2:]

    def copy(self, state):
        shutil.copytree(self.state, state)
        return Books(state, self.name, self.source)


def opening(ledger):
    return records.BatchOpened(batch=ledger.next_batch)


def closing_it(ledger):
    return ledger.deposit.closing_record()


def rows_of(lines):
    return list(csv.DictReader(io.StringIO("".join(lines).removeprefix("\ufeff"))))


def machines_table(*states):
    rows = []
    for state in states:
        with read_log(state) as log:
            rows += rows_of(export.deposit_lines(log, Filter()))
    return rows


def offices_table(database, **wanted):
    with database.reading() as db:
        return rows_of(Overview(db).sheet(Wanted(**wanted)))


def standing_alerts(database):
    with database.reading() as db:
        return [alert for alert in alerts.listed(db) if alert["outcome"] is None]
