"""Records and deposits as CSV, and records as JSON Lines, a line at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from counterd.audit.log_view import of_kind
from counterd.audit.reader import Filter, Reader
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import Entry, Note, Record
from counterd.ledger.tally import effect, worth
from counterd.money import amount_text
from counterd.verdict.fitness.limits import describe

Row = dict[str, Any]
_OF_EVERY_RECORD = ("seq", "time", "machine", "source", "kind", "batch", "deposit", "operator")
COLUMNS = (
    *_OF_EVERY_RECORD,
    *("counted", "currency", "value", "series", "direction", "authenticity", "category", "serial", "pocket"),
    *("reason", "detail", "pack", "other", "fitness", "defects", "amount", "voided", "port", "serial_read"),
)
DEPOSIT_COLUMNS = (
    *("machine", "batch", "reference", "currency", "expected", "counted", "difference", "state", "unsettled"),
    *("pieces", "keyed", "adjusted", "recounts", "authenticated", "opened", "closed", "operators", "marks", "source"),
)
_NOT_FOR_A_SHEET = (
    "scores",
    "limits",
    "tick",
    "latency_ms",
    "size_mm",
    "place",
    "channels",
    "channel_names",
    "unchecked",
    "defects",
)
_RISKY_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]|0\d+$|\d{16,}$|\d+[eE]\d+$")  # noqa: RUF001


def as_cell(value: object) -> str:
    """A spreadsheet runs text that starts like a formula, and turns long or zero-led digits into another number."""
    if value is None:
        return ""
    if isinstance(value, Decimal):
        return amount_text(value)
    if isinstance(value, str) and _RISKY_START.match(value):
        return f"'{value}"
    return str(value)


def sheet(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line)
    yield "\ufeff" + ",".join(columns) + "\r\n"  # the mark tells a spreadsheet that this is UTF-8
    for row in rows:
        writer.writerow([as_cell(row.get(column)) for column in columns])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _origin(log: Reader) -> Row:
    return {"machine": log.identity.machine, "source": log.identity.source}


def json_lines(log: Reader, wanted: Filter) -> Iterator[str]:
    origin = _origin(log)
    return (json.dumps(origin | log.shown(entry) | _corrected(log, entry)) + "\n" for entry in log.entries(wanted))


def _corrected(log: Reader, entry: Entry[Record]) -> Row:
    for note in of_kind(Note, [entry]):
        if (serial := log.serial_of(note)) != note.record.serial:
            return {"corrected_serial": serial}
    return {}


def csv_lines(log: Reader, wanted: Filter) -> Iterator[str]:
    entries = log.entries(wanted)  # a bad filter is refused before anything is written
    return sheet(COLUMNS, (row for entry in entries for row in _record_rows(log, entry)))


def _record_rows(log: Reader, entry: Entry[Record]) -> list[Row]:
    """One row, or one for each currency whose total the record changes."""
    record, fields = entry.record, _origin(log) | entry.flat()
    # Only a note's own row may have a value, or summing that column would mislead.
    shown = COLUMNS if isinstance(record, Note) else (*_OF_EVERY_RECORD, "detail", "port")
    row = {key: value for key, value in fields.items() if key in shown}
    other = {key: value for key, value in fields.items() if key not in shown and key not in _NOT_FOR_A_SHEET}
    row["other"] = json.dumps(other) if other else None
    row["deposit"] = log.outline(record.batch).reference
    voided_by = log.voided_by(entry)
    if voided_by:
        row["voided"] = f"voided by record {voided_by}"
    if isinstance(record, Note):
        row |= {"counted": record.counted and not voided_by, "defects": "; ".join(map(describe, record.defects or ()))}
        row |= {"serial": _corrected(log, entry).get("corrected_serial", record.serial), "serial_read": record.serial}
    amounts = sorted(effect(record).totals.items())
    return [row | {"currency": currency, "amount": amount} for currency, amount in amounts] or [row]


def deposit_lines(log: Reader, wanted: Filter) -> Iterator[str]:
    origin, batches = _origin(log), log.batches(wanted)
    deposits = map(log.deposit, batches)
    return sheet(DEPOSIT_COLUMNS, (origin | row for deposit in deposits for row in deposit_rows(deposit)))


def deposit_rows(deposit: Deposit) -> list[Row]:
    """One for each currency. A batch with no money, such as a piece count, has one without a currency."""
    tally, zero = deposit.tally, Decimal(0)
    common = {
        "batch": deposit.batch,
        "reference": deposit.reference,
        "state": deposit.state.value,
        "recounts": deposit.recounts,
        "authenticated": tally.authenticated,
        "opened": deposit.opened,
        "closed": deposit.closed,
        "operators": ", ".join(sorted(deposit.operators)),
        "marks": " ".join(mark.text for mark in deposit.marks),
    }
    rows = [
        common
        | {
            "currency": currency,
            "expected": deposit.expected.get(currency, zero) if deposit.expected else None,
            "counted": tally.totals.get(currency, zero),
            "difference": deposit.difference.get(currency, zero) if deposit.expected else None,
            "unsettled": deposit.unsettled.get(currency, zero),
            "pieces": sum(count for each, count in tally.by_denomination().items() if each.currency == currency),
            "keyed": worth(tally.manual).get(currency, zero),
            "adjusted": tally.adjustments.get(currency, zero),
        }
        for currency in sorted({*tally.totals, *deposit.expected, *deposit.unsettled})
    ]
    return rows or [common | {"counted": zero, "pieces": tally.counted}]
