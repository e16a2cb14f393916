"""Which pictures may go, and giving their room back."""

import sqlite3

from pydantic import Field

from counterd.audit import schema
from counterd.audit.clock import Jumps
from counterd.ledger.records import EvidenceExpired
from counterd.settings import Settings
from counterd.verdict.reasons import TO_REVIEW

EXPIRE_AT_ONCE = 400
SHRINK_AT_ONCE = 500  # pages
INCREMENTAL = 2  # as PRAGMA auto_vacuum gives it


class Retention(Settings):
    evidence_mb: float = Field(2000, ge=0)
    evidence_days: float = Field(400, gt=0)
    min_free_mb: float = Field(100, ge=0)


def due_to_expire(
    database: sqlite3.Connection, retention: Retention, evidence_bytes: int, since_last_record_s: float
) -> EvidenceExpired | None:
    """Some of the oldest pictures past a limit. A suspect's stay until it has been overturned or handed in."""
    oldest_first = database.execute(
        "SELECT evidence.seq, utc_s, sum(length(content)) FROM evidence JOIN records USING (seq)"
        f" WHERE coalesce({schema.LAST_FINDING} != 'confirmed',"
        f" coalesce(reason, '') NOT IN ({', '.join('?' * len(TO_REVIEW))}))"
        " GROUP BY evidence.seq ORDER BY evidence.seq LIMIT ?",
        (*TO_REVIEW, EXPIRE_AT_ONCE),
    ).fetchall()
    if not oldest_first:
        return None
    jumps, last = Jumps(database), database.execute("SELECT seq, utc_s FROM records ORDER BY seq DESC").fetchone()
    oldest_kept_s = jumps.steady_s(*last) + since_last_record_s - retention.evidence_days * 86400
    expired = []
    for seq, utc_s, length in oldest_first:
        if evidence_bytes > retention.evidence_mb * 1e6 or jumps.steady_s(seq, utc_s) < oldest_kept_s:
            evidence_bytes -= length
            expired.append(seq)
    if not expired:
        return None
    return EvidenceExpired(batch=0, operator=None, records=expired, **retention.model_dump(exclude={"min_free_mb"}))


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def unused_bytes(database: sqlite3.Connection) -> int:
    return _pragma(database, "freelist_count") * _pragma(database, "page_size")


def shrink(database: sqlite3.Connection, disk_free_bytes: int) -> bool:
    """Gives some unused pages back to the disk. True if there are more to give."""
    unused, pages = _pragma(database, "freelist_count"), _pragma(database, "page_count")
    if not unused:
        return False
    if _pragma(database, "auto_vacuum") == INCREMENTAL:
        database.executescript(f"PRAGMA incremental_vacuum({SHRINK_AT_ONCE})")
    # A log that was created unable to shrink must be rewritten once, which takes room for two copies of what it holds.
    elif 2 * unused > pages and 3 * (pages - unused) * _pragma(database, "page_size") < disk_free_bytes:
        database.executescript(f"PRAGMA auto_vacuum = {INCREMENTAL}; VACUUM")
    else:
        return False
    database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    return _pragma(database, "freelist_count") > 0
