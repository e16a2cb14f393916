"""Notes as an FSN file, format 1 without character pictures, as Chinese banks exchange them."""

import struct
import tempfile
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from counterd.audit.reader import Filter, Reader
from counterd.errors import InputError
from counterd.machine.records import Entry
from counterd.machine.stacked import Stacked, note_id

HEADER, RECORD = struct.Struct("<10HI4H"), struct.Struct("<6H8s3H24s48sH")
NOT_GENUINE, GENUINE, DAMAGED, WORN = range(4)
RENMINBI_SERIES, NO_SERIES = ("1990", "1999", "2005", "2015", "2019", "2020"), 9999
LONGEST_SERIAL = 12


def header(records: int) -> bytes:
    return HEADER.pack(20, 10, 7, 26, 0, 1, 0x2D, *b"SNo", records, 0, 1, 2, 3)


def _flag(note: dict[str, Any]) -> int:
    """The format has no word for unchecked, and only a note that was authenticated may be called genuine."""
    if not note["counted"] or note["authenticity"] != "genuine":
        return NOT_GENUINE
    unfit = {defect["kind"] for defect in note.get("defects", ()) if defect["unfit"]}
    return GENUINE if not unfit else WORN if unfit == {"soil"} else DAMAGED


def record(entry: Entry, serial: str, machine: str) -> bytes:
    note, when = entry.body, datetime.fromisoformat(entry.time)
    value = Decimal(note["value"] or 0) if note["counted"] else Decimal(0)
    if value > 0xFFFF or value % 1 or len(serial) > LONGEST_SERIAL or not 1980 <= when.year < 2108:
        limits = f"whole values up to 65,535, serials of {LONGEST_SERIAL} characters and years from 1980"
        raise InputError(f"record {entry.seq} does not fit FSN, which holds only {limits}; export CSV")
    known = note["currency"] == "CNY" and note["series"] in RENMINBI_SERIES
    return RECORD.pack(
        (when.year - 1980) << 9 | when.month << 5 | when.day,
        when.hour << 11 | when.minute << 5 | when.second // 2,
        *(_flag(note), 0, 0, 0),
        (note["currency"] or "").encode("utf-16-le"),
        RENMINBI_SERIES.index(note["series"]) if known else NO_SERIES,
        *(int(value), len(serial), serial.replace("?", "_").encode("utf-16-le"), machine.encode("utf-16-le"), 0),
    )


def fsn_chunks(log: Reader, wanted: Filter) -> Iterator[bytes]:
    """Serials are given as last corrected. A note whose count a recount voided is left out, or it would stand twice."""
    notes = (entry for entry in log.entries(wanted) if entry.kind == "note" and entry.body["batch"])
    with tempfile.TemporaryFile() as records:  # the header must say how many there are
        for batch, entries in groupby(notes, lambda entry: entry.body["batch"]):
            stacked, corrected = Stacked(), dict[int, str]()
            for each in log.entries(Filter(batch=batch)):
                stacked.apply(each.kind, each.body)
                corrected |= {each.body["note"]: each.body["serial"]} if each.kind == "serial_corrected" else {}
            for entry in entries:
                if not entry.body["counted"] or note_id(entry.body) in stacked.notes:
                    serial = corrected.get(entry.seq, entry.body["serial"]) or ""
                    records.write(record(entry, serial, log.identity["machine"]))
        yield header(records.tell() // RECORD.size)
        records.seek(0)
        yield from iter(lambda: records.read(1 << 20), b"")
