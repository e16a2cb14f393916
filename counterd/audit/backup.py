"""A copy of all that a machine needs. It holds no secret unless the key is asked for."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from counterd.audit import head, schema
from counterd.audit.checkpoints import KEY_FILE, load_key, open_checkpoint
from counterd.audit.reader import read_log
from counterd.audit.verify import verify
from counterd.errors import InputError
from counterd.files import whole_file, write_whole

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
BESIDE_THE_LOG = ("calibration.json", "packs", "teaching")
LOGINS, SEALED_LOGINS = "users.json", "users.sealed"
SEAL_VERSION, NONCE_BYTES = b"\1", 12


@contextmanager
def copy_of_log(state: Path, scratch: Path | None) -> Iterator[Path]:
    """One consistent file, which says of itself that it is a backup."""
    with read_log(state) as log, tempfile.TemporaryDirectory(dir=scratch) as folder:
        with closing(sqlite3.connect(copy := Path(folder) / schema.FILE_NAME)) as database:
            log.database.backup(database)
            database.execute("PRAGMA journal_mode = DELETE")  # one file, readable from read-only media
            database.execute(f"PRAGMA application_id = {schema.BACKUP_ID}")
        yield copy


def back_up_log(state: Path, target: Path) -> None:
    if target.name == schema.FILE_NAME and _is_a_machines(target.parent):
        raise InputError(f"{target}: this is a machine's own log, and a backup would replace it")
    with copy_of_log(state, target.parent) as copy:
        _require_successor(copy, target)
        copy_file(copy, target)


def back_up(state: Path, folder: Path, *, with_key: bool) -> None:
    if with_key and not (state / KEY_FILE).is_file():
        raise InputError(f"{state}: there is no key here to back up")
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    back_up_log(state, folder / schema.FILE_NAME)
    for name in (*BESIDE_THE_LOG, SEALED_LOGINS):
        copy_all(state / name, folder / name)
    # An auditor who may read the log may not read the key, and gets a copy without the logins.
    if os.access(state / KEY_FILE, os.R_OK) and (state / LOGINS).is_file():
        sealed = seal((state / LOGINS).read_bytes(), load_key(state / KEY_FILE))
        write_whole(folder / SEALED_LOGINS, sealed, PRIVATE_FILE)
    if with_key:
        copy_file(state / KEY_FILE, folder / KEY_FILE)


def _is_a_machines(folder: Path) -> bool:
    if (folder / head.FILE_NAME).exists():
        return True
    if not (folder / KEY_FILE).exists():
        return False
    try:
        with read_log(folder) as log:
            return log.database.execute("PRAGMA application_id").fetchone()[0] != schema.BACKUP_ID
    except InputError:
        return True


def _require_successor(copy: Path, target: Path) -> None:
    """The last good backup must not give way to a copy of a damaged, shortened or other log."""
    try:
        with read_log(target) as earlier:
            kept = open_checkpoint(earlier.checkpoint())
    except (InputError, ValueError):
        return
    if problem := verify(copy, kept).problem:
        raise InputError(f"{target}: kept as it is, since the log does not extend it ({problem}). Back up elsewhere")


def copy_file(source: Path, target: Path) -> None:
    with source.open("rb") as original, whole_file(target, PRIVATE_FILE) as copy:
        shutil.copyfileobj(original, copy)


def copy_all(source: Path, target: Path) -> None:
    """A file or a folder, if it is there."""
    if source.is_file():
        copy_file(source, target)
    elif source.is_dir():
        target.mkdir(PRIVATE_FOLDER, exist_ok=True)
        for each in source.iterdir():
            copy_all(each, target / each.name)


def _cipher(key: Ed25519PrivateKey) -> AESGCM:
    return AESGCM(HKDF(SHA256(), 32, None, b"counterd logins").derive(key.private_bytes_raw()))


def seal(content: bytes, key: Ed25519PrivateKey) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    return SEAL_VERSION + nonce + _cipher(key).encrypt(nonce, content, SEAL_VERSION)


def unseal(sealed: bytes, key: Ed25519PrivateKey) -> bytes | None:
    try:
        return _cipher(key).decrypt(sealed[1 : 1 + NONCE_BYTES], sealed[1 + NONCE_BYTES :], sealed[:1])
    except (InvalidTag, ValueError):
        return None
