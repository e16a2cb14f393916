"""The office's tables. A change here needs a migration beside it.

No money is added up in SQL. Amounts lie in columns of JSON, as the ledger's fold left them.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()
# Compared byte by byte, so that a range of an index holds all that begins alike.
Code = Text().with_variant(Text(collation="C"), "postgresql")


def _of_a_log() -> Column[int]:
    return Column("log", Integer, primary_key=True, autoincrement=False)


def _where_set(table: Table, *names: str) -> Index:
    """An index of the rows in which the last of these columns is not null."""
    present: Any = table.c[names[-1]].is_not(None)
    columns = [table.c[name] for name in names]
    return Index(f"{table.name}_by_{names[-1]}", *columns, sqlite_where=present, postgresql_where=present)


logs = Table(
    "logs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("credential", Text, unique=True),  # a hash
    Column("retired", Boolean, nullable=False, default=False),  # it holds what its machine no longer has
    Column("founding", Text),  # the hash of its first record
    Column("origin", Text),
    Column("size", BigInteger, nullable=False, default=0),
    Column("peaks", LargeBinary, nullable=False, default=b""),
    Column("checkpoint", Text),
    Column("fold_version", Text),
    Column("twins_checked", BigInteger, nullable=False, default=0),
    Column("condition", Text, nullable=False, default="{}"),
    Column("report", Text),
    Column("heard_s", Double),
    Column("refusal", Text),  # of its latest parcel
)
records = Table(
    "records",
    metadata,
    _of_a_log(),
    Column("seq", BigInteger, primary_key=True),
    Column("batch", BigInteger, nullable=False),
    Column("time", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("about", BigInteger),
    Column("event_day", Text),  # its date, unless it is routine
    Column("serial", Code),  # of a note, as last corrected
    Column("backwards", Code),  # the same from its end
    Column("counted_as", Text),  # day and denomination, while a note with a serial is in a total
)
Index("records_by_batch", records.c.log, records.c.batch)
_where_set(records, "log", "about")
_where_set(records, "log", "event_day")
_where_set(records, "serial")
_where_set(records, "backwards")
checkpoints = Table(
    "checkpoints",
    metadata,
    _of_a_log(),
    Column("size", BigInteger, primary_key=True),
    Column("note", Text, nullable=False),
    Column("peaks", LargeBinary, nullable=False),
    Column("received_s", Double, nullable=False),
)
files = Table(
    "files", metadata, Column("sha256", Text, primary_key=True), Column("content", LargeBinary, nullable=False)
)
wanted = Table(
    "wanted",
    metadata,
    _of_a_log(),
    Column("sha256", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("picture", Text),  # its name in that record; null for a file
)
deposits = Table(
    "deposits",
    metadata,
    _of_a_log(),
    Column("batch", BigInteger, primary_key=True),
    Column("day", Text),  # its first; null if a later log of that machine has it too
    Column("opened", Text),
    Column("reference", Code),  # as searches compare it
    Column("differs_on", Text),  # the day on which it closed, if it is over or short
    Column("unfinished_since", Text),  # its first day, while it is open or unsettled
    Column("books", Text, nullable=False),
)
_where_set(deposits, "day")
_where_set(deposits, "reference")
_where_set(deposits, "differs_on")
_where_set(deposits, "unfinished_since")
shares = Table(
    "shares",
    metadata,
    _of_a_log(),
    Column("batch", BigInteger, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("share", Text, nullable=False),
    Column("last_change", BigInteger, nullable=False),  # the record after which a close of the day still holds
)
Index("shares_by_day", shares.c.day, shares.c.log)
days = Table(
    "days", metadata, Column("day", Text, primary_key=True), _of_a_log(), Column("totals", Text, nullable=False)
)
closings = Table(
    "closings",
    metadata,
    Column("day", Text, primary_key=True),
    _of_a_log(),
    Column("seq", BigInteger, primary_key=True),
)
suspects = Table(
    "suspects",
    metadata,
    _of_a_log(),
    Column("seq", BigInteger, primary_key=True),
    Column("waiting_since_s", Double),  # null once it has a finding
)
_where_set(suspects, "waiting_since_s")
twins = Table("twins", metadata, Column("counted_as", Code, primary_key=True), Column("serial", Code, primary_key=True))
alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("log", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("mark", Text, nullable=False),  # tells one event of that kind from another
    Column("text", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("outcome", Text),
    Column("by", Text),
    Column("comment", Text),
)
Index("alerts_by_event", alerts.c.log, alerts.c.kind, alerts.c.mark, unique=True)
orders = Table(
    "orders",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("log", Integer),  # null for every machine
    Column("what", Text, nullable=False),
    Column("subject", Text),  # the day to close, or the record to review
    Column("content", Text, nullable=False),
)
Index("orders_by_log", orders.c.log)
_where_set(orders, "subject")
answers = Table(
    "answers", metadata, _of_a_log(), Column("number", BigInteger, primary_key=True), Column("declined", Text)
)
visits = Table(
    "visits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    Column("content", Text, nullable=False),
)
