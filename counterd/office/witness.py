"""Judges a parcel against what the office holds."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import ValidationError
from sqlalchemy import Connection, select

from counterd.audit import schema
from counterd.audit.chain import MALFORMED, BadLogError, Chain, Restore
from counterd.audit.checkpoints import Checkpoint, open_checkpoint
from counterd.audit.merkle import Tree
from counterd.errors import first_problem
from counterd.ledger import records
from counterd.ledger.records import Entry, Record, read_entry
from counterd.office import tables
from counterd.office.alerts import AlertError
from counterd.office.database import one_at_a_time
from counterd.office.held_log import HeldLog, rows_after
from counterd.office.logs import Log, find, retired_from
from counterd.office.parcels import RECORDS_IN_A_PARCEL, Parcel


@dataclass(frozen=True)
class Verified:
    """Records that their log's key has signed, as going on from the office's first `after`."""

    entries: list[Entry[Record]]
    chain: Chain
    first_hash: str


def verified(db: Connection, log: Log, parcel: Parcel) -> Verified:
    """Of a parcel with records. Raises AlertError."""
    chain, first_hash = _chain_at(db, log, parcel.after), schema.record_hash(*parcel.records[0]).hex()
    try:
        for seq, time, kind, body in parcel.records:
            chain.require_next(seq)
            try:
                chain.add(seq, time, kind, body, schema.record_hash(seq, time, kind, body))
            except MALFORMED:
                raise BadLogError(seq, "malformed") from None
            if seq in parcel.checkpoints:
                chain.check(parcel.checkpoints[seq])
        chain.require_all_signed()
    except BadLogError as bad:
        raise AlertError("forged", bad.seq, f"its log has been altered or forged, at {bad}") from None
    return Verified([_entry(*row) for row in parcel.records], chain, first_hash)


def require_nothing_missing(log: Log, parcel: Parcel) -> None:
    """Of a parcel without records, which says that the machine's log ends there."""
    latest = _latest(parcel)
    if parcel.after < log.size:
        text = (
            f"its log has been shortened or rolled back: it has {parcel.after:,} records, and the office {log.size:,}"
        )
        raise AlertError("shortened", parcel.after, text)
    if latest.size > log.size:
        text = f"its log has been shortened: it has {log.size:,} records, and has signed for {latest.size:,}"
        raise AlertError("shortened", log.size, text)
    if log.checkpoint is None or latest != open_checkpoint(log.checkpoint):
        raise AlertError("forged", log.size, "its log has been altered or forged: its last checkpoint is another's")


def parting(db: Connection, log: Log, parcel: Parcel, new: Verified) -> AlertError:
    """What it means that signed records take the place of some that the office holds."""
    after = parcel.after
    first, lacked = new.entries[0], f"the office's records {after + 1:,} to {log.size:,}"
    if schema.record_hash(*rows_after(db, log.id, after, 1)[0]).hex() == new.first_hash:
        return AlertError("forged", first.seq, f"it sends record {first.seq:,} again, as if it were a new one")
    if kept_as := _set_aside(db, log, new, _latest(parcel).size):
        return AlertError(
            "shortened", new.first_hash, f"this is an earlier state of its log, all of which is in {kept_as}"
        )
    if not after:
        text = (
            f"this is another log than the {log.size:,} records that the office holds under that name."
            " It was rebuilt or begun anew, or two machines have one name"
        )
        return AlertError("rebuilt", new.first_hash, text)
    if isinstance(first.record, records.Restored):
        text = f"{_restore_text(new.chain.restores[0])} It lacks {lacked}"
        return AlertError("restored_short", new.first_hash, text)
    text = (
        f"its log has forked after record {after:,}: it was rolled back or copied, and has others in place of {lacked}"
    )
    return AlertError("forked", new.first_hash, text)


def _set_aside(db: Connection, log: Log, new: Verified, size: int) -> str | None:
    """The retired log that has these records, and goes as far as this copy of `size` records does."""
    last = new.entries[-1]
    for number in retired_from(db, log.name):
        retired = find(db, tables.logs.c.id == number)
        if retired and size <= retired.size and HeldLog(db, retired).entry(last.seq) == last:
            return retired.name
    return None


def restore_alert(restore: Restore) -> AlertError:
    lost = "What it counted after that backup, if anything, never reached the office"
    if restore.lost_records is not None:
        lost = (
            f"It lost {restore.lost_records:,} records that never reached the office"
            if restore.lost_records
            else "It lost nothing"
        )
    return AlertError("restored", restore.public_key, f"{_restore_text(restore)} {lost}")


def require_its_place(db: Connection, log: Log, new: Verified, *, any_name: bool) -> None:
    """Of a log's first records. One log is held once, and real money is never added to a trial's."""
    _, machine, source, _ = new.chain.origins[0].split("/")
    logs, own = tables.logs.c, [log.id, *retired_from(db, log.name)]
    one_at_a_time(db)  # or two first parcels would not see each other
    if held := find(db, (logs.founding == new.first_hash) & logs.id.not_in(own)):
        raise AlertError("misplaced", new.first_hash, f"the office holds this log already, as {held.name}")
    if machine != log.name and not any_name:
        raise AlertError("misplaced", new.first_hash, f"its credential came with the log of the machine {machine}")
    other = find(db, logs.origin.is_not(None))
    if other and (other.source == "hardware") != (source == "hardware"):
        text = f"its records come from {source}, and this office's from {other.source}; keep trials in another database"
        raise AlertError("misplaced", new.first_hash, text)


def _restore_text(restore: Restore) -> str:
    vouches = "vouches for that" if restore.endorsed else "does NOT vouch for that, so ask who did it"
    return (
        f"its log was restored on {restore.time[:10]} at {restore.time[11:16]} from a backup of"
        f" {restore.record - 1:,} records. The key before it {vouches}."
    )


def _latest(parcel: Parcel) -> Checkpoint:
    try:
        return open_checkpoint(parcel.latest)
    except ValueError as error:
        raise AlertError(
            "forged", "latest", f"its log has been altered: its last checkpoint is bad ({error})"
        ) from None


def _entry(seq: int, time: str, kind: str, body: str) -> Entry[Record]:
    if kind not in records.KINDS:
        text = f"record {seq} is of the kind {kind[:40]!r}, which this office does not know; upgrade its counterd"
        raise AlertError("unknown_record", seq, text)
    try:
        if datetime.fromisoformat(time).tzinfo is None or time[10] != "T":
            raise ValueError("its time is not one")
        return read_entry(seq, time, kind, body)
    except ValueError as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        raise AlertError("forged", seq, f"record {seq} is signed, but malformed ({cause!s:.200})") from None


def _chain_at(db: Connection, log: Log, size: int) -> Chain:
    if size == log.size:
        return Chain(Tree.restore(size, log.peaks), log.origin)
    kept = tables.checkpoints.c
    query = select(kept.size, kept.peaks, kept.note).where(kept.log == log.id, kept.size <= size)
    chain, before = Chain(), db.execute(query.order_by(kept.size.desc()).limit(1)).first()
    if before:
        chain = Chain(Tree.restore(before.size, before.peaks), open_checkpoint(before.note).origin)
    while rows := rows_after(db, log.id, chain.tree.size, min(size - chain.tree.size, RECORDS_IN_A_PARCEL)):
        for row in rows:
            chain.signed = chain.tree.size  # all that is held was verified when it came
            chain.add(*row, schema.record_hash(*row))
    return Chain(chain.tree, chain.origin)
