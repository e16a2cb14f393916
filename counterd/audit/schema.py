"""The log's tables, and how a record becomes a leaf. docs/auditor.md describes both for other verifiers."""

from datetime import datetime
from typing import Any

from counterd.audit.merkle import leaf_hash

FILE_NAME = "audit.db"
FORMAT_VERSION = 1
STATEMENTS = (
    "CREATE TABLE records (seq INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL,"
    " hash BLOB NOT NULL, utc_s INTEGER NOT NULL, batch INTEGER NOT NULL, operator TEXT, reason TEXT, serial TEXT,"
    " deposit TEXT, about INTEGER)",
    "CREATE INDEX by_time ON records (time)",
    "CREATE INDEX by_utc_s ON records (utc_s)",
    "CREATE INDEX by_batch ON records (batch)",
    "CREATE INDEX by_kind ON records (kind) WHERE kind != 'note'",
    "CREATE INDEX by_operator ON records (operator) WHERE operator IS NOT NULL",
    "CREATE INDEX by_reason ON records (reason) WHERE reason IS NOT NULL",
    "CREATE INDEX by_serial ON records (serial) WHERE serial IS NOT NULL",
    "CREATE INDEX by_deposit ON records (deposit) WHERE deposit IS NOT NULL",
    "CREATE INDEX by_about ON records (about) WHERE about IS NOT NULL",
    "CREATE TABLE checkpoints (size INTEGER PRIMARY KEY, note TEXT NOT NULL, peaks BLOB NOT NULL)",
    "CREATE TABLE evidence (seq INTEGER NOT NULL, name TEXT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (seq, name))",
    "CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL)",
)
# A condition on a row of `records`: it has a review that has not been voided.
REVIEWED = (
    "EXISTS (SELECT 1 FROM records AS review WHERE review.about = records.seq"
    " AND NOT EXISTS (SELECT 1 FROM records AS void WHERE void.about = review.seq))"
)


def record_hash(seq: int, time: str, kind: str, body: str) -> bytes:
    return leaf_hash(f"{seq}\n{time}\n{kind}\n{body}".encode())


def derived_columns(time: str, kind: str, body: dict[str, Any]) -> tuple[Any, ...]:
    """Copies of what searches ask for."""
    get = body.get
    deposit = get("reference") if kind == "deposit" else None
    utc_s = int(datetime.fromisoformat(time).timestamp())
    return utc_s, body["batch"], get("operator"), get("reason"), get("serial"), deposit, get("about")
