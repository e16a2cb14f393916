"""The office as one machine meets it. A parcel is taken whole, in one transaction, or not at all."""

import time

from sqlalchemy import Connection, bindparam, delete, exc, insert, select

from counterd.audit import schema
from counterd.audit.chain import MALFORMED
from counterd.ledger.records import BatchOpened, digest
from counterd.office import alerts, filing, logs, orders, serials, tables, witness
from counterd.office.alerts import AlertError
from counterd.office.books import FOLD_VERSION
from counterd.office.database import Database, add_new
from counterd.office.held_log import rows_after
from counterd.office.logs import Log
from counterd.office.parcels import HASHES_IN_A_PAGE, Parcel, Position, RefusedLogError, Want
from counterd.office.retiring import count_once, name_differences, retire_after

WANTS_AT_ONCE = 50
_wanted = tables.wanted.c
_WANTS = (
    select(_wanted.sha256, _wanted.seq, _wanted.picture).where(_wanted.log == bindparam("log")).limit(WANTS_AT_ONCE)
)


class Intake:
    def __init__(self, database: Database, name: str, *, any_name: bool = False) -> None:
        """With `any_name`, a new log need not call itself by that name."""
        self._database, self._name, self._any_name = database, name, any_name

    def position(self) -> Position:
        with self._database.reading() as db:
            return _position(db, logs.named(db, self._name))

    def hashes(self, after: int) -> list[str]:
        with self._database.reading() as db:
            rows = rows_after(db, logs.named(db, self._name).id, after, HASHES_IN_A_PAGE)
        return [schema.record_hash(*row).hex() for row in rows]

    def take(self, parcel: Parcel) -> Position:
        try:
            with self._database.writing() as db:
                log = logs.named(db, self._name, lock=True)
                if parcel.held == log.size and parcel.after <= log.size:
                    log = self._take(db, log, parcel)
                return _position(db, log)
        except AlertError as alert:
            raise self._refusal(alert, parcel) from None

    def take_file(self, sha256: str, content: bytes) -> None:
        with self._database.writing() as db:
            own = (_wanted.log == logs.named(db, self._name).id, _wanted.sha256 == sha256)
            seq = db.scalar(delete(tables.wanted).where(*own).returning(_wanted.seq))
            if seq and digest(content) == sha256:
                add_new(db, tables.files, [{"sha256": sha256, "content": content}])
        if seq and content and digest(content) != sha256:
            text = f"its log has been altered: a picture or file of record {seq} is not the one that was signed"
            raise self._refusal(AlertError("forged", f"file {seq}", text))

    def _take(self, db: Connection, log: Log, parcel: Parcel) -> Log:
        if log.fold_version != FOLD_VERSION:
            _derive_afresh(db, log)
        if log.twins_checked < log.size:
            serials.find_twins(db, log.id, log.twins_checked, log.size)
        heard = _heard(parcel) | {"refusal": None, "twins_checked": parcel.after}
        if not parcel.records:
            witness.require_nothing_missing(log, parcel)
            logs.change(db, log, **heard)
            return log
        new = witness.verified(db, log, parcel)
        if not parcel.after:
            witness.require_its_place(db, log, new, any_name=self._any_name)
            heard["founding"] = new.first_hash
        restores, shared = new.chain.restores, list[int]()
        if parcel.after < log.size:
            parting = witness.parting(db, log, parcel, new)
            if not alerts.is_accepted(db, log, parting):
                raise parting
            log, shared = retire_after(db, log, parcel.after)
            if parting.kind == "restored_short":
                restores = restores[1:]
        for restore in restores:
            alerts.record(db, log, witness.restore_alert(restore))
        try:
            filing.file_records(db, log, new.entries, [body for *_, body in parcel.records])
        except (*MALFORMED, exc.DataError) as error:
            text = f"its records after {parcel.after:,} are signed, but make no sense ({type(error).__name__})"
            raise AlertError("forged", parcel.after + 1, text) from None
        if opened := [entry.record.batch for entry in new.entries if isinstance(entry.record, BatchOpened)]:
            count_once(db, log, opened)
        if shared:
            name_differences(db, log, shared)
        tree = new.chain.tree
        log.size, log.checkpoint, peaks = tree.size, parcel.checkpoints[tree.size], b"".join(tree.peaks)
        kept = {"log": log.id, "size": log.size, "note": log.checkpoint, "peaks": peaks, "received_s": time.time()}
        db.execute(insert(tables.checkpoints), kept)
        moved_on = {"size": log.size, "peaks": peaks, "checkpoint": log.checkpoint, "origin": new.chain.origin}
        logs.change(db, log, **heard, **moved_on, condition=log.condition.model_dump_json())
        return log

    def _refusal(self, alert: AlertError, parcel: Parcel | None = None) -> RefusedLogError:
        if parcel and parcel.is_backup and alert.kind == "shortened":  # which says nothing of the machine
            return RefusedLogError(f"{self._name}: this backup is older than what the office holds; {alert}")
        with self._database.writing() as db:
            log = logs.named(db, self._name, lock=True)
            alerts.record(db, log, alert)
            if parcel:
                logs.change(db, log, refusal=str(alert), **_heard(parcel) if parcel.report else {})
        return RefusedLogError(f"{self._name}: {alert}")


def _heard(parcel: Parcel) -> dict[str, object]:
    return {"heard_s": time.time(), "report": parcel.report and parcel.report.model_dump_json()}


def _position(db: Connection, log: Log) -> Position:
    wants = [Want(**row._asdict()) for row in db.execute(_WANTS, {"log": log.id})]
    return Position(size=log.size, checkpoint=log.checkpoint, wants=wants, orders=orders.waiting_for(db, log))


def bring_up_to_date(database: Database) -> None:
    """Derives afresh what another release of counterd has derived."""
    with database.reading() as db:
        outdated = [log.name for log in logs.every(db) if log.fold_version != FOLD_VERSION]
    for name in outdated:
        with database.writing() as db:
            _derive_afresh(db, logs.named(db, name, lock=True))


def _derive_afresh(db: Connection, log: Log) -> None:
    filing.derive_afresh(db, log)
    count_once(db, logs.named(db, log.name.partition("~")[0]))
