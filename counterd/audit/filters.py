"""What a search or an export asks for, and the SQL that finds it in a machine's log."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from counterd.audit import schema
from counterd.audit.log_view import folded, serial_pattern
from counterd.errors import InputError
from counterd.verdict.reasons import TO_REVIEW

Term = tuple[str, list[Any]]  # SQL, and the values for its placeholders
IS_CORRECTION = "kind != 'note' AND kind = 'serial_corrected'"  # spelt so that the index of kinds applies
# A deposit goes by its latest reference alone. SQLite takes the bare columns from the row that has the maximum.
REFERENCES = "(SELECT batch, deposit, max(seq) FROM records WHERE kind != 'note' AND kind = 'deposit' GROUP BY +batch)"
_NOTE_CORRECTED = "json_extract(body, '$.note')"


@dataclass(frozen=True)
class Filter:
    """A time without a zone is the machine's local time. `until` takes in the whole of a bare date."""

    since: str | None = None
    until: str | None = None
    batch: int | None = None
    deposit: str | None = None  # exactly this reference
    operator: str | None = None
    reason: str | None = None
    serial: str | None = None
    kind: str | None = None
    rejected: bool = False
    unreviewed: bool = False  # suspects only
    unfit: bool = False
    reference: str | None = None  # any part of one, in any case

    def terms(self) -> list[Term]:
        """All but the times. SQLite cannot tell which index is the most selective, so a + rules out the others."""
        terms: list[Term] = []

        def add(condition: str, *values: Any) -> None:
            terms.append((f"+{condition}" if terms else condition, list(values)))

        if self.serial is not None:
            add(*_with_serial(serial_pattern(self.serial)))
        if self.batch is not None:
            add("batch = ?", self.batch)
        if self.deposit is not None:
            add(f"batch IN (SELECT batch FROM {REFERENCES} WHERE deposit = ?)", self.deposit)
        if self.reference is not None:
            add(f"batch IN (SELECT batch FROM {REFERENCES} WHERE instr(folded(deposit), ?))", folded(self.reference))
        if self.reason is not None:
            add("reason = ?", re.sub("[ -]", "_", folded(self.reason)))
        if self.kind not in (None, "note"):
            add("kind = ? AND kind != 'note'", self.kind)
        if self.unreviewed:
            add(f"reason IN ({', '.join('?' * len(TO_REVIEW))}) AND {schema.LAST_FINDING} IS NULL", *TO_REVIEW)
        if self.rejected:
            add("seq IN (SELECT seq FROM records INDEXED BY by_reason WHERE reason IS NOT NULL) AND +batch > 0")
        if self.unfit:
            add("instr(body, ?)", '"fitness":"unfit"')
        if self.operator is not None:
            add(f"operator IN (SELECT name FROM ({_OPERATORS}) WHERE folded(name) = ?)", folded(self.operator))
        if self.kind in (None, "note"):
            terms.append(("+kind = 'note'" if self.kind else "+kind != 'books'", []))
        return terms


# It hops through the index from one name to the next, however many records each has.
_OPERATORS = (
    "WITH RECURSIVE names(name) AS (SELECT min(operator) FROM records WHERE operator IS NOT NULL UNION ALL"
    " SELECT (SELECT min(operator) FROM records WHERE operator > name) FROM names WHERE name IS NOT NULL)"
    " SELECT name FROM names"
)


def by_current_serial(condition: str, among: str) -> str:
    """The notes whose serial, as last corrected, meets the condition, which stands twice in the result."""
    corrections = f"FROM records WHERE {IS_CORRECTION}"
    as_read = f"SELECT seq FROM {among} AND ({condition}) AND seq NOT IN (SELECT {_NOTE_CORRECTED} {corrections})"
    latest = f"SELECT max(seq) {corrections} GROUP BY {_NOTE_CORRECTED}"
    return f"seq IN ({as_read} UNION SELECT {_NOTE_CORRECTED} FROM records WHERE seq IN ({latest}) AND ({condition}))"


def _with_serial(pattern: str) -> tuple[str, ...]:
    """A serial with up to three ? is found by any serial that it may be."""
    fits = (
        "serial GLOB ? OR instr(serial, '?') AND length(serial) - length(replace(serial, '?', '')) <= 3"
        " AND ? GLOB replace(serial, '*', '[*]')"
    )
    return by_current_serial(fits, "records INDEXED BY by_serial WHERE serial IS NOT NULL"), *[pattern] * 4


def time_bound(text: str, sign: str) -> tuple[str, Any]:
    """The column to compare, and its value. A record's own local time decides, wherever the log is being read."""
    try:
        moment = datetime.fromisoformat(text)
        if sign == "<" and len(text) <= len(str(date.max)):
            moment += timedelta(days=1)
        return ("utc_s", moment.timestamp()) if moment.tzinfo else ("time", moment.isoformat(timespec="seconds"))
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time such as 2026-03-31 or 2026-03-31T14:00") from None
