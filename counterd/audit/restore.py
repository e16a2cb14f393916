"""Brings a machine's state back from a backup.

What the dead machine did after the backup is unknown. So the log goes on under a new key, which keeps any two
checkpoints of one key from disagreeing; what was open or owed is left to a supervisor; and batch numbers jump.
"""

import json
import os
import re
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from counterd.audit import failed_check, head, health, schema
from counterd.audit.backup import BESIDE_THE_LOG, LOGINS, PRIVATE_FILE, SEALED_LOGINS, copy_all, copy_of_log, unseal
from counterd.audit.checkpoints import KEY_FILE, Checkpoint, endorse, load_key, open_checkpoint, public_hex
from counterd.audit.reader import Filter, Reader, read_log
from counterd.audit.store import Store, lock
from counterd.audit.verify import verify
from counterd.errors import InputError
from counterd.files import write_whole
from counterd.ledger import records
from counterd.ledger.ledger import Ledger
from counterd.machine.clerk import Clerk, Signature

COUNTING_FROM_S = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
LEAST_JUMP = 1_000_000
OF_THE_LOG = (
    schema.FILE_NAME,
    f"{schema.FILE_NAME}-wal",
    f"{schema.FILE_NAME}-shm",
    head.FILE_NAME,
    KEY_FILE,
    failed_check.FILE_NAME,
)
IN_FORCE = "recovered"  # a folder for the configuration, pack and watch list, which usually live outside the state


@dataclass(frozen=True)
class Outcome:
    record: records.Restored
    seq: int
    backup_time: str
    closed_batch: int | None
    credits_in_doubt: int
    has_logins: bool
    set_aside: Path | None


def restore(backup: Path, state: Path, by: Signature, key_file: Path | None, next_batch: int | None) -> Outcome:
    with read_log(backup):
        state.mkdir(0o750, parents=True, exist_ok=True)
    with ExitStack() as resources:
        lock(state, resources)
        _refuse_to_replace_a_sound_log(state)
        staged = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix=".restoring-", dir=state)))
        with copy_of_log(backup, staged) as copy:
            if problem := verify(copy).problem:
                raise InputError(f"{backup}: this backup does not verify ({problem}); take an earlier one")
            copy.rename(staged / schema.FILE_NAME)
        with read_log(staged) as log:
            identity, last, ledger = log.identity, open_checkpoint(log.checkpoint()), log.ledger()
            backup_time = log.page(Filter(), limit=1)[0].time
            _gather(backup, log, staged)
        old_key, witness = _old_key(last, key_file, [backup, state]), head.read_head(state)
        if witness and witness.origin.split("/")[1:3] != [identity.machine, identity.source]:
            raise InputError(f"{state}: this folder belongs to another machine than the backup's, {identity.machine}")
        _open_logins(backup, staged, old_key)
        new_key = Ed25519PrivateKey.generate()
        restored = records.Restored(
            batch=0,
            public_key=public_hex(new_key),
            endorsement=old_key and endorse(last, public_hex(new_key), old_key),
            had_records=witness.size if witness and witness.origin == last.origin else None,
            next_batch=_next_batch(ledger, next_batch),
        )
        closed_batch, owed = ledger.deposit.batch if ledger.deposit.is_open else None, ledger.credits.undelivered
        _write_the_event(staged, identity, new_key, restored, by)
        set_aside = _move_in(staged, state)
    return Outcome(restored, last.size + 1, backup_time, closed_batch, owed, (state / LOGINS).exists(), set_aside)


def _refuse_to_replace_a_sound_log(state: Path) -> None:
    try:
        if health.is_new(state):
            return
        health.examine(state)
    except InputError:
        return
    if verify(state).problem is None:
        raise InputError(f"{state}: its log is sound, and a restore would lose records. Restore into an empty folder")


def _old_key(last: Checkpoint, given: Path | None, folders: list[Path]) -> Ed25519PrivateKey | None:
    if given:
        key = load_key(given, private=False)
        if not last.origin.endswith(public_hex(key)):
            raise InputError(f"{given}: this is not the key that signed the backup")
        return key
    for path in (folder / KEY_FILE for folder in folders):
        try:
            if last.origin.endswith(public_hex(key := load_key(path, private=False))):
                return key
        except (InputError, OSError):
            continue
    return None


def _next_batch(ledger: Ledger, given: int | None) -> int:
    if given is None:
        # By the clock, so that one backup restored twice does not give the same numbers twice.
        return ledger.next_batch + max(int(time.time() - COUNTING_FROM_S), LEAST_JUMP)
    if given < ledger.next_batch:
        raise InputError(f"the backup's own batch numbers go up to {ledger.next_batch - 1}; give a higher one")
    return given


def _gather(backup: Path, log: Reader, staged: Path) -> None:
    """The files beside the log. What the backup lacks of them, the log itself has kept."""
    for name in BESIDE_THE_LOG:
        copy_all(backup / name, staged / name)

    def latest(kind: str, file: str) -> bytes | None:
        hashes = (entry.flat().get("files", {}).get(file) for entry in log.page(Filter(kind=kind), limit=1000))
        return next((log.file(sha256) for sha256 in hashes if sha256), None)

    def keep(path: Path, content: bytes | None) -> None:
        if content and not path.exists():
            path.parent.mkdir(0o750, exist_ok=True)
            write_whole(path, content, PRIVATE_FILE)

    if any(entry.flat()["kept"] for entry in log.entries(Filter(kind="calibrated"))):
        keep(staged / "calibration.json", latest("sensor", "calibration"))
    keep(staged / IN_FORCE / "configured.pack", latest("started", "configured_pack"))
    keep(staged / IN_FORCE / "watch-list.csv", latest("watch_list", "watch_list"))
    if config := latest("started", "config"):
        in_force = {key: value for key, value in json.loads(config).items() if value is not None}
        keep(staged / IN_FORCE / "machine.yaml", json.dumps(in_force, indent=1).encode())


def _open_logins(backup: Path, staged: Path, old_key: Ed25519PrivateKey | None) -> None:
    copy_all(backup / LOGINS, staged / LOGINS)  # of a state folder that was copied whole
    sealed = backup / SEALED_LOGINS
    if old_key and sealed.is_file() and (logins := unseal(sealed.read_bytes(), old_key)):
        write_whole(staged / LOGINS, logins, PRIVATE_FILE)


def _write_the_event(
    staged: Path, identity: records.LogCreated, key: Ed25519PrivateKey, restored: records.Restored, by: Signature
) -> None:
    with closing(sqlite3.connect(staged / schema.FILE_NAME)) as database:
        database.executescript(f"PRAGMA application_id = 0; PRAGMA user_version = {schema.RESTORED_VERSION}")
    with closing(Store(staged, identity.machine, identity.source, successor=key)) as store:
        clerk = Clerk(store.recover())
        ledger = clerk.ledger
        clerk.write(restored, by)
        for doubt in ledger.credits.doubting(
            [*ledger.credits.offered, *ledger.credits.waiting], "the log was restored"
        ):
            clerk.write(doubt, by)
        if ledger.feeding is not None:
            clerk.write(records.FeedStopped(batch=ledger.feeding), by)
        for each in list(ledger.ending):
            clerk.write(records.Marked(batch=each.batch, cause="restored"), by)
            clerk.write(each.closing_record(by_card=True), by)
        if ledger.deposit.is_open:
            clerk.write(records.Marked(cause="restored"), by)
            clerk.write(ledger.deposit.closing_record(), by)
        store.write(clerk.unwritten)


def _move_in(staged: Path, state: Path) -> Path | None:
    """Nothing that was there is lost. The log comes last, so that a restore that is cut short cannot be started on."""
    set_aside = None
    if earlier := [state / name for name in OF_THE_LOG if (state / name).exists()]:
        stamp = re.sub(r"\D", "", datetime.now(UTC).isoformat(timespec="seconds"))[:14]
        set_aside = Path(tempfile.mkdtemp(prefix=f"before-restore-{stamp}-", dir=state))
        for path in earlier:
            if path.name == head.FILE_NAME:
                copy_all(path, set_aside / path.name)
            else:
                path.rename(set_aside / path.name)
    (staged / head.FILE_NAME).replace(state / head.FILE_NAME)
    for path in sorted(staged.rglob("*"), key=lambda path: (path.name == schema.FILE_NAME, path)):
        target = state / path.relative_to(staged)
        if path.is_dir():
            target.mkdir(0o750, exist_ok=True)
        elif not target.exists() or path.parent.name == IN_FORCE:  # a file that survived is the newer one
            path.replace(target)
    if os.geteuid() == 0:  # or the service's user could not open them
        for path in state.rglob("*"):
            os.chown(path, state.stat().st_uid, state.stat().st_gid, follow_symlinks=False)
    os.sync()
    return set_aside
