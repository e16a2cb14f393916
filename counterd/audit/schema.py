"""The log's tables, and how a record becomes a leaf. docs/auditor.md describes both for other verifiers."""

import sqlite3
from datetime import datetime
from pathlib import Path
from typing import Any

from counterd.audit.merkle import leaf_hash
from counterd.errors import InputError

FILE_NAME = "audit.db"
FORMAT_VERSION = 1
RESTORED_VERSION = 2  # the same, but the key changes at each `restored` record
BACKUP_ID = int.from_bytes(b"cdbk")  # a backup's application_id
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
# For a row of `records`: the outcome of its last review that has not been voided.
LAST_FINDING = (
    "(SELECT json_extract(review.body, '$.outcome') FROM records AS review WHERE review.about = records.seq"
    " AND NOT EXISTS (SELECT 1 FROM records AS void WHERE void.about = review.seq) ORDER BY review.seq DESC LIMIT 1)"
)


def require_known_version(database: sqlite3.Connection, state: Path) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version == 0:
        raise sqlite3.DatabaseError("it is empty, or not an audit log")
    if version not in (FORMAT_VERSION, RESTORED_VERSION):
        raise InputError(f"{state}: log format {version} is not known; upgrade counterd")


def record_hash(seq: int, time: str, kind: str, body: str) -> bytes:
    return leaf_hash(f"{seq}\n{time}\n{kind}\n{body}".encode())


def derived_columns(time: str, kind: str, body: dict[str, Any]) -> tuple[Any, ...]:
    """Copies of what searches ask for."""
    get = body.get
    deposit = get("reference") if kind == "deposit" else None
    utc_s = int(datetime.fromisoformat(time).timestamp())
    return utc_s, body["batch"], get("operator"), get("reason"), get("serial"), deposit, get("about")
