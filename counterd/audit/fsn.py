"""Notes as an FSN file, format 1 without character pictures, as Chinese banks exchange them."""

import json
import struct
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from counterd.audit.clock import Jumps
from counterd.audit.reader import Filter, Reader
from counterd.errors import InputError
from counterd.ledger.records import Entry, Note, Started
from counterd.verdict.reasons import SUSPICIONS

HEADER, RECORD = struct.Struct("<10HI4H"), struct.Struct("<6H8s3H24s48sH")
SUSPECT, GENUINE, DAMAGED, WORN = range(4)
RENMINBI_SERIES, NO_SERIES = ("1990", "1999", "2005", "2015", "2019", "2020"), 9999
LONGEST_SERIAL, LONGEST_MACHINE = 12, 24
YEARS, UNKNOWN_TIME = range(1980, 2108), datetime.fromisoformat("1980-01-01")
FAILED_A_CHECK = 1  # the format numbers such codes from 1 to 12, and publishes no meanings


def header(records: int) -> bytes:
    return HEADER.pack(20, 10, 7, 26, 0, 1, 0x2D, *b"SNo", records, 0, 1, 2, 3)


def _flag(note: Note) -> int:
    unfit = {defect["kind"] for defect in note.defects or () if defect["unfit"]}
    if not unfit:
        return GENUINE
    return WORN if unfit == {"soil"} else DAMAGED


def record(seq: int, when: datetime, note: Note, serial: str, machine: str) -> bytes:
    """Of a counted note or a suspect."""
    if note.counted and note.authenticity != "genuine":
        raise InputError(
            f"record {seq} is a note that was not authenticated, and FSN can call a note only genuine or suspect;"
            " export CSV, or leave its batch out"
        )
    value = note.value if note.counted and note.value else Decimal(0)
    if value > 0xFFFF or value % 1 or len(serial) > LONGEST_SERIAL:
        limits = f"whole values up to 65,535 and serials of {LONGEST_SERIAL} characters"
        raise InputError(f"record {seq} does not fit FSN, which holds only {limits}; export CSV")
    known = note.currency == "CNY" and note.series in RENMINBI_SERIES
    return RECORD.pack(
        (when.year - 1980) << 9 | when.month << 5 | when.day,
        when.hour << 11 | when.minute << 5 | when.second // 2,
        *((_flag(note), 0, 0, 0) if note.counted else (SUSPECT, FAILED_A_CHECK, 0, 0)),
        (note.currency or "").encode("utf-16-le"),
        RENMINBI_SERIES.index(note.series) if known else NO_SERIES,
        *(int(value), len(serial), serial.replace("?", "_").encode("utf-16-le"), machine.encode("utf-16-le"), 0),
    )


def _machine(log: Reader, given: str | None) -> str:
    started = [entry.record for entry in log.page(Filter(kind=Started.kind), limit=1)]
    configs = [json.loads(log.file(x.files["config"])) for x in started if isinstance(x, Started) and x.files]
    name = given or next((config.get("fsn_machine") for config in configs), None) or log.identity.machine
    if len(name) > LONGEST_MACHINE or not (name.isascii() and name.isprintable()):
        raise InputError(
            f"{name!r} does not fit FSN's {LONGEST_MACHINE} ASCII characters for the machine;"
            " set fsn_machine in the configuration, or give --fsn-machine"
        )
    return name


def _time(time: str, seq: int, jumps: Jumps) -> datetime:
    """One that cannot be right is put right by how the clock was set afterwards."""
    when = datetime.fromisoformat(time)
    if when.year not in YEARS:
        when += timedelta(seconds=jumps.later_steps_s(seq))
    return when if when.year in YEARS else UNKNOWN_TIME


def fsn_chunks(log: Reader, wanted: Filter, machine: str | None = None) -> Iterator[bytes]:
    """The notes in the totals, and the suspects. Any other reject is fed again, and would stand twice."""
    machine, jumps = _machine(log, machine), Jumps(log.database)
    with tempfile.TemporaryFile() as records:  # the header must say how many there are
        for entry in log.entries(wanted):
            note = entry.record
            if isinstance(note, Note) and (note.counted or note.reason in SUSPICIONS) and not log.voided_by(entry):
                serial = log.serial_of(Entry(entry.seq, entry.time, note)) or ""
                records.write(record(entry.seq, _time(entry.time, entry.seq, jumps), note, serial, machine))
        yield header(records.tell() // RECORD.size)
        records.seek(0)
        yield from iter(lambda: records.read(1 << 20), b"")
