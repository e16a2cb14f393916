"""Lets a machine in, and shuts it out."""

from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import select

from counterd.errors import InputError
from counterd.files import write_whole
from counterd.ledger.records import digest
from counterd.office import logs, tables
from counterd.office.credentials import Credential, certificate_of, read_credential
from counterd.office.database import Database


def enrol(database: Database, state: Path, name: str, url: str, output: Path, *, replace: bool = False) -> None:
    """The office keeps only a hash of the secret."""
    try:
        credential = Credential(machine=name, url=url, certificate=certificate_of(state))
    except ValidationError:
        raise InputError(f"{url!r} is not an office's address, such as https://office.example:8471") from None
    if output.exists():
        try:
            read_credential(output)
        except InputError:
            raise InputError(f"{output}: this file is not a credential, and is not written over") from None
    with database.writing() as db:
        log = logs.enter(db, name)
        if log.credential and not replace:
            raise InputError(f"{name} has a credential already; --replace makes a new one, and ends the old")
        logs.change(db, log, credential=digest(credential.secret.encode()))
        write_whole(output, credential.model_dump_json(indent=1).encode(), 0o600)


def revoke(database: Database, name: str) -> None:
    with database.writing() as db:
        logs.change(db, logs.named(db, name, lock=True), credential=None)


def machine_with(database: Database, secret: str) -> str | None:
    with database.reading() as db:
        return db.scalar(select(tables.logs.c.name).where(tables.logs.c.credential == digest(secret.encode())))
