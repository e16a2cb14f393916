"""Notes as an FSN file, format 1 without character pictures, as Chinese banks exchange them."""

import struct
import tempfile
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from counterd.audit.reader import Filter, Reader
from counterd.errors import InputError
from counterd.ledger.records import Note, SerialCorrected

HEADER, RECORD = struct.Struct("<10HI4H"), struct.Struct("<6H8s3H24s48sH")
NOT_GENUINE, GENUINE, DAMAGED, WORN = range(4)
RENMINBI_SERIES, NO_SERIES = ("1990", "1999", "2005", "2015", "2019", "2020"), 9999
LONGEST_SERIAL = 12


def header(records: int) -> bytes:
    return HEADER.pack(20, 10, 7, 26, 0, 1, 0x2D, *b"SNo", records, 0, 1, 2, 3)


def _flag(note: Note) -> int:
    """The format has no word for unchecked, and only a note that was authenticated may be called genuine."""
    if not note.counted or note.authenticity != "genuine":
        return NOT_GENUINE
    unfit = {defect["kind"] for defect in note.defects or () if defect["unfit"]}
    return GENUINE if not unfit else WORN if unfit == {"soil"} else DAMAGED


def record(seq: int, time: str, note: Note, serial: str, machine: str) -> bytes:
    when = datetime.fromisoformat(time)
    value = note.value if note.counted and note.value else Decimal(0)
    if value > 0xFFFF or value % 1 or len(serial) > LONGEST_SERIAL or not 1980 <= when.year < 2108:
        limits = f"whole values up to 65,535, serials of {LONGEST_SERIAL} characters and years from 1980"
        raise InputError(f"record {seq} does not fit FSN, which holds only {limits}; export CSV")
    known = note.currency == "CNY" and note.series in RENMINBI_SERIES
    return RECORD.pack(
        (when.year - 1980) << 9 | when.month << 5 | when.day,
        when.hour << 11 | when.minute << 5 | when.second // 2,
        *(_flag(note), 0, 0, 0),
        (note.currency or "").encode("utf-16-le"),
        RENMINBI_SERIES.index(note.series) if known else NO_SERIES,
        *(int(value), len(serial), serial.replace("?", "_").encode("utf-16-le"), machine.encode("utf-16-le"), 0),
    )


def fsn_chunks(log: Reader, wanted: Filter) -> Iterator[bytes]:
    """Serials are given as last corrected. Voided notes and second passes are left out, or they would stand twice."""
    fixes = (entry.record for entry in log.entries(Filter(kind=SerialCorrected.kind)))
    corrected = {fix.note: fix.serial for fix in fixes if isinstance(fix, SerialCorrected)}
    with tempfile.TemporaryFile() as records:  # the header must say how many there are
        for entry in log.entries(wanted):
            note = entry.record
            if isinstance(note, Note) and note.batch and not note.second_pass and not log.voided_by(entry):
                serial = corrected.get(entry.seq, note.serial) or ""
                records.write(record(entry.seq, entry.time, note, serial, log.identity.machine))
        yield header(records.tell() // RECORD.size)
        records.seek(0)
        yield from iter(lambda: records.read(1 << 20), b"")
