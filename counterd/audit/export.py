"""Records as CSV and JSON Lines, a line at a time."""

import csv
import io
import json
import re
from collections.abc import Iterator

from counterd.audit.reader import Filter, Reader
from counterd.verdict.fitness.limits import describe

COLUMNS = (
    *("seq", "time", "machine", "source", "kind", "batch", "deposit", "operator", "counted", "currency", "value"),
    *("series", "direction", "authenticity", "category", "serial", "pocket", "reason", "detail", "pack", "other"),
    *("fitness", "defects"),
)
_NOT_FOR_A_SHEET = ("scores", "limits", "tick", "latency_ms", "size_mm", "place", "channels", "unchecked", "defects")


def as_text_cell(value: object) -> str:
    """A spreadsheet runs what starts like a formula, and turns long or zero-led digits into another number."""
    text = "" if value is None else str(value)
    return f"'{text}" if re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]|0\d+$|\d{16,}$|\d+[eE]\d+$", text) else text  # noqa: RUF001


def json_lines(log: Reader, wanted: Filter) -> Iterator[str]:
    origin = {key: log.identity[key] for key in ("machine", "source")}
    return (json.dumps(origin | entry.flat()) + "\n" for entry in log.entries(wanted))


def csv_lines(log: Reader, wanted: Filter) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line)
    origin = {key: log.identity[key] for key in ("machine", "source")}
    batch, deposit = None, None
    entries = log.entries(wanted)  # a bad filter is refused before anything is written
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"  # the mark tells a spreadsheet that this is UTF-8
    for entry in entries:
        if entry.body["batch"] != batch:
            batch = entry.body["batch"]
            described = log.page(Filter(batch=batch, kind="deposit"), limit=1)
            deposit = described[0].body["reference"] if described else None
        cells = origin | entry.flat() | {"deposit": deposit}
        cells["defects"] = "; ".join(map(describe, entry.body.get("defects", ()))) if entry.kind == "note" else None
        # Only a note's own row may have a value, or summing that column would mislead.
        shown = COLUMNS if entry.kind == "note" else (*COLUMNS[:8], "detail")
        other = {key: value for key, value in cells.items() if key not in shown and key not in _NOT_FOR_A_SHEET}
        cells = {key: cells.get(key) for key in shown} | {"other": json.dumps(other) if other else None}
        writer.writerow(as_text_cell(cells.get(column)) for column in COLUMNS)
        yield line.getvalue()
        line.seek(0)
        line.truncate()
