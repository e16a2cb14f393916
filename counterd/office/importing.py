"""Takes in a log from a folder or a backup, by the same steps as one that comes over the network."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from counterd.audit import schema
from counterd.audit.reader import read_log
from counterd.errors import InputError
from counterd.office import alerts, logs, tables
from counterd.office.database import Database, UnreachableError
from counterd.office.intake import Intake
from counterd.office.parcels import RefusedLogError
from counterd.office.sender import Sender, first_row


@dataclass(frozen=True)
class Imported:
    machine: str
    new: int
    records: int
    alerts: list[str]  # that stand


def import_log(
    database: Database, state: Path, name: str | None = None, progress: Callable[[str, int, int], None] | None = None
) -> Imported:
    """Under the name given, or else the one by which the office knows it, or else its own."""
    with read_log(state):  # what is no log at all is bad input, and a damaged one is refused
        pass
    try:
        return _import(database, state, name, progress)
    except UnreachableError:
        raise
    except InputError as error:
        raise RefusedLogError(str(error)) from None


def _import(
    database: Database, state: Path, name: str | None, progress: Callable[[str, int, int], None] | None
) -> Imported:
    with read_log(state) as log:
        own_name, founding = log.identity.machine, schema.record_hash(*first_row(log.database)).hex()
    with database.writing() as db:
        known = logs.find(db, (tables.logs.c.founding == founding) & ~tables.logs.c.retired)
        held = logs.enter(db, name or (known.name if known else own_name))
    sender = Sender(state, Intake(database, held.name, any_name=True))
    while sender.send():
        if progress and sender.position:
            progress(held.name, sender.position.size, sender.log_size)
    # The office looks for serials seen twice, and for records that have gone, when the next parcel comes.
    sender.send()
    assert sender.position
    with database.reading() as db:
        standing = [x["text"] for x in alerts.listed(db) if x["machine"] == held.name and x["outcome"] is None]
    return Imported(held.name, sender.delivered, sender.position.size, standing)
