"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0001", None
CODE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _where_set(column: str) -> dict[str, Any]:
    present = sa.text(f"{column} IS NOT NULL")
    return {"sqlite_where": present, "postgresql_where": present}


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("mark", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text()),
        sa.Column("by", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("alerts_by_event", "alerts", ["log", "kind", "mark"], unique=True)
    op.create_table(
        "answers",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("declined", sa.Text()),
        sa.PrimaryKeyConstraint("log", "number"),
    )
    op.create_table(
        "checkpoints",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("peaks", sa.LargeBinary(), nullable=False),
        sa.Column("received_s", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("log", "size"),
    )
    op.create_table(
        "closings",
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "log", "seq"),
    )
    op.create_table(
        "days",
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("totals", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("day", "log"),
    )
    op.create_table(
        "deposits",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Text()),
        sa.Column("opened", sa.Text()),
        sa.Column("reference", CODE),
        sa.Column("differs_on", sa.Text()),
        sa.Column("unfinished_since", sa.Text()),
        sa.Column("books", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("log", "batch"),
    )
    op.create_index("deposits_by_day", "deposits", ["day"], **_where_set("day"))
    op.create_index("deposits_by_differs_on", "deposits", ["differs_on"], **_where_set("differs_on"))
    op.create_index("deposits_by_reference", "deposits", ["reference"], **_where_set("reference"))
    op.create_index("deposits_by_unfinished_since", "deposits", ["unfinished_since"], **_where_set("unfinished_since"))
    op.create_table(
        "files",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256"),
    )
    op.create_table(
        "logs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("credential", sa.Text()),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("founding", sa.Text()),
        sa.Column("origin", sa.Text()),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("peaks", sa.LargeBinary(), nullable=False),
        sa.Column("checkpoint", sa.Text()),
        sa.Column("fold_version", sa.Text()),
        sa.Column("twins_checked", sa.BigInteger(), nullable=False),
        sa.Column("condition", sa.Text(), nullable=False),
        sa.Column("report", sa.Text()),
        sa.Column("heard_s", sa.Double()),
        sa.Column("refusal", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("credential"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "orders",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("log", sa.Integer()),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("orders_by_log", "orders", ["log"])
    op.create_index("orders_by_subject", "orders", ["subject"], **_where_set("subject"))
    op.create_table(
        "records",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("about", sa.BigInteger()),
        sa.Column("event_day", sa.Text()),
        sa.Column("serial", CODE),
        sa.Column("backwards", CODE),
        sa.Column("counted_as", sa.Text()),
        sa.PrimaryKeyConstraint("log", "seq"),
    )
    op.create_index("records_by_about", "records", ["log", "about"], **_where_set("about"))
    op.create_index("records_by_backwards", "records", ["backwards"], **_where_set("backwards"))
    op.create_index("records_by_batch", "records", ["log", "batch"])
    op.create_index("records_by_event_day", "records", ["log", "event_day"], **_where_set("event_day"))
    op.create_index("records_by_serial", "records", ["serial"], **_where_set("serial"))
    op.create_table(
        "shares",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("share", sa.Text(), nullable=False),
        sa.Column("last_change", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("log", "batch", "day"),
    )
    op.create_index("shares_by_day", "shares", ["day", "log"])
    op.create_table(
        "suspects",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("waiting_since_s", sa.Double()),
        sa.PrimaryKeyConstraint("log", "seq"),
    )
    op.create_index("suspects_by_waiting_since_s", "suspects", ["waiting_since_s"], **_where_set("waiting_since_s"))
    op.create_table(
        "twins",
        sa.Column("counted_as", CODE, nullable=False),
        sa.Column("serial", CODE, nullable=False),
        sa.PrimaryKeyConstraint("counted_as", "serial"),
    )
    op.create_table(
        "visits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("time", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "wanted",
        sa.Column("log", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("picture", sa.Text()),
        sa.PrimaryKeyConstraint("log", "sha256"),
    )
