"""The ledger, from the log's last snapshot and the records after it."""

import sqlite3
from collections.abc import Iterable

from counterd.audit import schema
from counterd.audit.merkle import Tree
from counterd.ledger.ledger import SNAPSHOT_VERSION, Ledger, from_snapshot
from counterd.ledger.records import Snapshot, read_entry

Row = tuple[int, str, str, str]  # seq, time, kind and body


def first_needed(database: sqlite3.Connection) -> int:
    """The last snapshot. If that is of another version, the whole log is folded afresh."""
    last = "SELECT max(seq) FROM records WHERE kind != 'note' AND kind = 'books'"
    row = database.execute(f"SELECT seq, json_extract(body, '$.version') FROM records WHERE seq = ({last})").fetchone()
    return row[0] if row and row[1] == SNAPSHOT_VERSION else 1


def rows_from(database: sqlite3.Connection, seq: int) -> Iterable[Row]:
    return database.execute("SELECT seq, time, kind, body FROM records WHERE seq >= ? ORDER BY seq", (seq,))


def fold(rows: Iterable[Row]) -> Ledger:
    """Of the rows from `first_needed` on. Raises ValueError for what is not a record."""
    ledger = Ledger()
    for row in rows:
        entry = read_entry(*row)
        if isinstance(entry.record, Snapshot) and not ledger.size:
            ledger = from_snapshot(entry.record.books)
        ledger.apply(entry)
    return ledger


def recover(database: sqlite3.Connection, signed: Tree) -> Ledger:
    """What the ledger is built from must first match the signed tree."""
    first = first_needed(database)
    earlier = "SELECT size, peaks FROM checkpoints WHERE size < ? ORDER BY size DESC"
    before = database.execute(earlier, (first,)).fetchone()
    tree = Tree.restore(*before) if before else Tree()
    for row in rows_from(database, tree.size + 1):
        tree.append(schema.record_hash(*row))
    if tree != signed:
        raise ValueError("its last records do not match its last checkpoint")
    return fold(rows_from(database, first))
