"""The pictures, packs and lists that the office holds, each under the SHA-256 of its content."""

from sqlalchemy import Connection, select

from counterd.office import tables


def content_of(db: Connection, sha256: str) -> bytes | None:
    return db.scalar(select(tables.files.c.content).where(tables.files.c.sha256 == sha256))
