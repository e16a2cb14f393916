"""Opens PostgreSQL or SQLite, and brings its tables up to date."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Insert,
    Table,
    create_engine,
    event,
    exc,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from counterd.errors import InputError

FILE_NAME = "office.db"
REVISION = "0001"  # the latest in migrations/versions
VERSION_TABLE = "counterd_version"
ADVISORY_LOCK = 0x636F756E
POOL = 10
# A computer that has dropped off the network must not keep a log locked, nor one locked log hold up the others.
PATIENCE = {"connect_timeout": 10, "keepalives_idle": 30, "options": "-c lock_timeout=15s -c tcp_keepalives_idle=30"}
Values = dict[str, Any]


class UnreachableError(InputError):
    """The database does not answer. Nothing was done, or all of it."""


class Database:
    def __init__(self, url: URL) -> None:
        self.name = url.set(drivername=url.get_backend_name(), query={}).render_as_string(hide_password=True)
        if url.get_backend_name() == "sqlite":
            self._engine = _sqlite(url)
            self._for_reading = self._engine.execution_options(reading=True)
        else:
            patience = {name: value for name, value in PATIENCE.items() if name not in url.query}
            self._engine = create_engine(url, pool_size=POOL, pool_pre_ping=True, connect_args=patience)
            self._for_reading = self._engine.execution_options(isolation_level="REPEATABLE READ")

    def writing(self) -> AbstractContextManager[Connection]:
        return self._transaction(self._engine)

    def reading(self) -> AbstractContextManager[Connection]:
        """All that is read in it is of one moment."""
        return self._transaction(self._for_reading)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.begin() as db:
                yield db
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            raise UnreachableError(f"{self.name}: the database cannot be used ({_cause(error)})") from None


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, pool_size=POOL, connect_args={"timeout": 60, "isolation_level": None})

    @event.listens_for(engine, "begin")
    def begin(db: Connection) -> None:
        if not db.info.get("set_up"):
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
            db.exec_driver_sql("PRAGMA cache_size = -64000")
            db.info["set_up"] = True
        # SQLite has no row locks, so a writer takes the whole file at once.
        db.exec_driver_sql("BEGIN" if db.get_execution_options().get("reading") else "BEGIN IMMEDIATE")

    return engine


def database_url(given: str | None, state: Path) -> URL:
    """A URL of PostgreSQL or SQLite, or a file's path. Without one, the file in the office's folder."""
    if not given:
        return URL.create("sqlite", database=str(state / FILE_NAME))
    # A bare word is more likely the name of a PostgreSQL database than of a file.
    if "://" not in given and "=" not in given and ("/" in given or "." in given):
        return URL.create("sqlite", database=given)
    try:
        url = make_url(given)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and not url.host and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    # What was given may hold a password, so it is not repeated.
    raise InputError("the database must be given as postgresql://USER@HOST/NAME, as sqlite:///FILE, or as a path")


def connect(url: URL, *, create: bool) -> Database:
    """Without `create`, a database that is not an office's yet is refused."""
    database = Database(url)
    try:
        if url.get_backend_name() == "sqlite" and not (path := Path(str(url.database))).exists():
            if not create:
                raise InputError(f"{path}: there is no office here yet; begin with counterd office import or serve")
            path.parent.mkdir(0o750, parents=True, exist_ok=True)
            path.touch(0o640)
        with database.reading() as db:
            revision = _revision(db, database.name)
        if revision is None and not create:
            raise InputError(
                f"{database.name}: there is no office here yet; begin with counterd office import or serve"
            )
        if revision != REVISION:
            _migrate(database)
    except exc.DBAPIError as error:
        database.close()
        raise InputError(f"{database.name}: the database cannot be used ({_cause(error)})") from None
    except InputError:
        database.close()
        raise
    return database


def _revision(db: Connection, name: str) -> str | None:
    present = inspect(db).get_table_names()
    if VERSION_TABLE not in present:
        if "records" in present:
            raise InputError(f"{name}: this is a machine's log or another program's database, not an office's")
        return None
    revision = db.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision > REVISION:
        raise InputError(f"{name}: office format {revision} is not known; upgrade counterd")
    return revision


def _migrate(database: Database) -> None:
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "counterd.office:migrations")
    with database.writing() as db:
        one_at_a_time(db)
        config.attributes["connection"] = db
        command.upgrade(config, "head")


def one_at_a_time(db: Connection) -> None:
    """Any other writer that calls this waits until the transaction ends. In SQLite every writer does."""
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(ADVISORY_LOCK)))


def begins(column: ColumnElement[str], start: str) -> ColumnElement[bool]:
    """As a range, for which either database uses an index."""
    return (column >= start) & (column < start + chr(sys.maxunicode))


@cache
def _insert(dialect: str, table: Table, *, replacing: bool) -> Insert:
    insert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    if not replacing:
        return insert.on_conflict_do_nothing()
    replaced = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=replaced)


def add_new(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """Rows that are there already stay as they are."""
    if rows:
        db.execute(_insert(db.dialect.name, table, replacing=False), rows)


def put(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """Rows that are there already are replaced."""
    if rows:
        db.execute(_insert(db.dialect.name, table, replacing=True), rows)
