"""Whether a state folder's log may be added to. `run` and `check` ask the same questions."""

import sqlite3
from contextlib import closing
from pathlib import Path

from counterd.audit import head, recovery, schema
from counterd.audit.checkpoints import KEY_FILE, Checkpoint, load_key, open_checkpoint, public_hex
from counterd.audit.merkle import Tree
from counterd.audit.reader import connect
from counterd.audit.verify import verify
from counterd.errors import InputError
from counterd.ledger.ledger import Ledger

# A log within both limits is verified whole at each start, which then takes about a quarter of a second longer.
FEW_RECORDS, FEW_BYTES = 5000, 50_000_000
WAY_BACK = "counterd audit restore {backup} --state {state}"


class UnsoundLogError(InputError):
    def __init__(self, state: Path, finding: str) -> None:
        way_back = WAY_BACK.format(backup="BACKUP", state=state)
        super().__init__(
            f"{state / schema.FILE_NAME}: {finding}. Bring the machine back with: {way_back}."
            " With no backup, keep this folder for the auditor, and go on in a new one"
        )


def is_new(state: Path) -> bool:
    """Whether there never was a log here. Raises for one that is gone."""
    path = state / schema.FILE_NAME
    if path.is_file() and path.stat().st_size:
        try:
            with closing(connect(state)) as database:
                if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    return False
        except sqlite3.Error as error:
            raise UnsoundLogError(state, f"the log is damaged ({error})") from None
    if (state / KEY_FILE).exists() or (state / head.FILE_NAME).exists():
        raise UnsoundLogError(state, "the log is missing or empty, though this folder has had one")
    return True


def last_checkpoint(database: sqlite3.Connection) -> tuple[Checkpoint, Tree]:
    """Raises ValueError or TypeError if it is damaged."""
    size, note, peaks = database.execute("SELECT * FROM checkpoints ORDER BY size DESC").fetchone()
    signed, tree = open_checkpoint(note), Tree.restore(size, peaks)
    if (signed.size, signed.root) != (size, tree.root()):
        raise ValueError("its last checkpoint does not fit its tree")
    return signed, tree


def examine(state: Path, machine: str | None = None, source: str | None = None) -> Ledger:
    """Raises InputError, with the cause and the remedy, unless a daemon may go on with this log."""
    witness = head.read_head(state)  # first, as a running daemon may move both on
    try:
        with closing(connect(state)) as database:
            database.execute("BEGIN")
            schema.require_known_version(database, state)
            if database.execute("PRAGMA application_id").fetchone()[0] == schema.BACKUP_ID:
                raise UnsoundLogError(state, "this is a backup, and counting on in it could credit a host twice")
            signed, tree = last_checkpoint(database)
            _require_owner(state, signed, machine, source)
            if witness and (witness.origin != signed.origin or witness.size > signed.size):
                raise UnsoundLogError(
                    state,
                    f"the log has been shortened or replaced: it had {witness.size} records, and has {signed.size}",
                )
            _require_whole(state, database, signed.size)
            return recovery.recover(database, tree)
    except sqlite3.Error as error:
        raise UnsoundLogError(state, f"the log is damaged ({error})") from None
    except (ValueError, TypeError) as error:
        raise UnsoundLogError(state, f"the log has been altered or damaged ({error})") from None


def require_key(state: Path) -> None:
    if not (state / KEY_FILE).exists():
        raise InputError(
            f"{state / KEY_FILE}: the log's signing key is missing. Put it back, or go on under a new key with:"
            f" {WAY_BACK.format(backup=state, state=state)}"
        )


def _require_owner(state: Path, signed: Checkpoint, machine: str | None, source: str | None) -> None:
    _, own_machine, own_source, own_key = signed.origin.split("/")
    if machine and (own_machine, own_source) != (machine, source):
        raise InputError(
            f"{state}: this log belongs to machine {own_machine} and source {own_source},"
            f" not to {machine} and {source}; use another state folder"
        )
    require_key(state)
    if own_key != public_hex(load_key(state / KEY_FILE)):
        raise UnsoundLogError(state, f"the log was not signed with the key in {KEY_FILE}")


def _require_whole(state: Path, database: sqlite3.Connection, records: int) -> None:
    small = (state / schema.FILE_NAME).stat().st_size <= FEW_BYTES
    if small and records <= FEW_RECORDS and (problem := verify(state).problem):
        raise ValueError(problem)
    # The pictures are most of a large log, and each is checked against its hash when it is shown.
    for table in ("records", "checkpoints", "files", *(["evidence"] if small else [])):
        if (finding := database.execute(f"PRAGMA quick_check({table})").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(finding.split()[-12:]))
