"""Brings an office up to date with one log. It trusts nothing that the log has stored, and hashes each record anew."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from counterd.audit import schema
from counterd.audit.checkpoints import open_checkpoint
from counterd.audit.head import FILE_NAME as HEAD
from counterd.audit.merkle import Tree
from counterd.audit.reader import read_log
from counterd.office.parcels import MOST_RECORDS, RECORDS_IN_A_PARCEL, Office, Parcel, Position, Report, Row, Want

# Whatever has been done to a log, its rows must travel, so that the office can say what is wrong with them.
_ROWS = (
    "SELECT seq, CAST(time AS TEXT), CAST(kind AS TEXT), CAST(body AS TEXT) FROM records"
    " WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
)
_END = 2**62


class Sender:
    def __init__(self, state: Path, office: Office, report: Callable[[int], Report | None] = lambda _: None) -> None:
        self._state, self._office, self._report = state, office, report
        self._agreed = Tree()  # the records that both are known to have
        self._last_agreed = b""
        self.position: Position | None = None
        self.log_size = self.delivered = 0

    def send(self) -> bool:
        """One parcel, and the files that the office then asks for. True if more is waiting."""
        position, self.position = self.position or self._office.position(), None
        head = self._head()  # first, as a running daemon moves both on
        with read_log(self._state) as log:
            log.database.text_factory = lambda stored: stored.decode(errors="replace")
            self._align(log.database, position)
            log.database.execute("BEGIN")
            self.log_size = log.size()
            parcel = self._parcel(log.database, position, _later(log.checkpoint(), head))
            log.database.execute("ROLLBACK")
            position = self._office.take(parcel)
            self.delivered += len(parcel.records)
            for want in position.wants:
                self._office.take_file(want.sha256, _content(log.database, want))
        self.position = position
        return position.size < self.log_size or bool(position.wants)

    def _head(self) -> str | None:
        try:
            return (self._state / HEAD).read_text(errors="replace").rstrip(" ")
        except OSError:
            return None

    def _align(self, database: sqlite3.Connection, position: Position) -> None:
        """Finds how many of its first records the office has too."""
        size = self._agreed.size
        if size > position.size or (size and list(_hashes(database, size - 1, size)) != [self._last_agreed]):
            self._agreed = Tree()
        hoped, last = self._agreed.copy(), self._last_agreed
        for last in _hashes(database, hoped.size, position.size):
            hoped.append(last)
        if position.checkpoint is None or hoped.root() == open_checkpoint(position.checkpoint).root:
            self._agreed, self._last_agreed = hoped, last
            return
        for own, theirs in zip(_hashes(database, self._agreed.size, _END), self._offices_hashes(), strict=False):
            if own.hex() != theirs:
                return
            self._agreed.append(own)
            self._last_agreed = own

    def _offices_hashes(self) -> Iterator[str]:
        after = self._agreed.size
        while page := self._office.hashes(after):
            yield from page
            after += len(page)

    def _parcel(self, database: sqlite3.Connection, position: Position, latest: str) -> Parcel:
        after, query = self._agreed.size, database.execute
        signed = "SELECT size, CAST(note AS TEXT) FROM checkpoints WHERE size > ? AND size <= ? ORDER BY size LIMIT ?"
        checkpoints = dict(query(signed, (after, after + RECORDS_IN_A_PARCEL, RECORDS_IN_A_PARCEL)).fetchall())
        checkpoints = checkpoints or dict(query(signed, (after, _END, 1)).fetchall())
        # The daemon signs as it writes, so what follows the last checkpoint is not its own, and has to be shown.
        is_last = query(signed, (max(checkpoints, default=after), _END, 1)).fetchone() is None
        rows: list[Row] = query(_ROWS, (after, _END if is_last else max(checkpoints), MOST_RECORDS)).fetchall()
        return Parcel(
            held=position.size,
            after=after,
            records=rows,
            checkpoints=checkpoints,
            latest=latest,
            is_backup=query("PRAGMA application_id").fetchone()[0] == schema.BACKUP_ID,
            report=self._report(self.log_size),
        )


def _hashes(database: sqlite3.Connection, after: int, last: int) -> Iterator[bytes]:
    while rows := database.execute(_ROWS, (after, last, RECORDS_IN_A_PARCEL)).fetchall():
        yield from (schema.record_hash(*row) for row in rows)
        after = rows[-1][0]


def _later(stored: str, head: str | None) -> str:
    """A log that was cut short together with its checkpoints is given away by the file beside it."""
    try:
        own, other = open_checkpoint(stored), open_checkpoint(head or "")
    except ValueError:
        return str(stored)
    return head if head and other.origin == own.origin and other.size > own.size else stored


def _content(database: sqlite3.Connection, want: Want) -> bytes:
    if want.picture is None:
        found = database.execute("SELECT CAST(content AS BLOB) FROM files WHERE sha256 = ?", (want.sha256,))
    else:
        query = "SELECT CAST(content AS BLOB) FROM evidence WHERE seq = ? AND name = ?"
        found = database.execute(query, (want.seq, want.picture))
    return next((content for (content,) in found.fetchall()), b"")


def first_row(database: sqlite3.Connection) -> Row:
    return database.execute(_ROWS, (0, _END, 1)).fetchone()
