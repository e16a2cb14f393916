"""Deposits, days and notes as JSON, for hosts and pages. Every list in a host's reply is short."""

from typing import Any

from counterd.audit.log_view import LogView
from counterd.audit.reader import Filter, Reader
from counterd.audit.summaries import DAY_FIGURES, summarise_day
from counterd.audit.wording import describe_event
from counterd.errors import InputError
from counterd.ledger.day import DayTotals, Share
from counterd.ledger.deposit import Deposit
from counterd.ledger.records import DayClosed, Entry, Note, Record
from counterd.money import amount_text, as_text
from counterd.verdict.reasons import TO_REVIEW

MOST_LISTED = 20
BATCHES_IN_A_PAGE = 50
LONGEST_TEXT = 160
CORRECTIONS = ("manual", "adjustment", "voided", "recount_started", "recount_finished", "settled", "serial_corrected")
Json = dict[str, Any]


def deposit_row(deposit: Deposit, share: Share | None = None) -> Json:
    """Of the whole deposit. `share` is there only if a day's share is other than the whole."""
    row = {
        **_heading(deposit),
        "opened": deposit.opened,
        "closed": deposit.closed,
        "operators": sorted(deposit.operators)[:MOST_LISTED],
        **deposit.tally.summary(),
        "expected": as_text(deposit.expected),
        "difference": as_text(deposit.difference),
    }
    if share and (share.tally.totals, share.tally.counted) != (deposit.tally.totals, deposit.tally.counted):
        row["share"] = share.tally.summary()
    return row


def totals_row(totals: DayTotals) -> Json:
    return {
        "deposits": totals.deposits,
        **totals.tally.in_full(),
        "expected": as_text(totals.expected),
        "over": as_text(totals.over),
        "short": as_text(totals.short),
    }


def closing_row(entry: Entry[DayClosed]) -> Json:
    figures = entry.record.model_dump(mode="json", include=set(DAY_FIGURES))
    return {"time": entry.time, "operator": entry.record.operator, "comment": entry.record.comment, **figures}


def note_row(
    entry: Entry[Note],
    *,
    serial: str | None = None,
    reference: str | None = None,
    voided_by: int | None = None,
    finding: str | None = None,
) -> Json:
    """`serial` is the corrected one, and `finding` the outcome of its last review."""
    note = entry.record
    return {
        "seq": entry.seq,
        "time": entry.time,
        **{name: getattr(note, name) for name in ("batch", "counted", "currency", "reason", "fitness", "second_pass")},
        "value": None if note.value is None else amount_text(note.value),
        "serial": serial or note.serial,
        "suspicious": note.reason in TO_REVIEW,
        "thumbnail": note.rejected and "planes" in note.evidence,
        "reference": reference,
        "voided_by": voided_by,
        "finding": finding,
    }


def listed_note(log: LogView, entry: Entry[Note]) -> Json:
    reviews = log.reviews(entry.seq) if entry.record.rejected else []
    return note_row(
        entry,
        serial=log.serial_of(entry),
        reference=log.outline(entry.record.batch).reference,
        voided_by=log.voided_by(entry),
        finding=reviews[-1].record.outcome if reviews else None,
    )


def event_row(log: LogView, entry: Entry[Record]) -> Json:
    record = entry.record
    return {
        "seq": entry.seq,
        "time": entry.time,
        "kind": record.kind,
        "operator": record.operator,
        "port": record.through,
        "text": describe_event(record).strip(),
        "voided_by": log.voided_by(entry),
    }


def deposit_in_full(deposit: Deposit) -> Json:
    return {
        **deposit_row(deposit),
        **deposit.tally.in_full(),
        "recounts": deposit.recounts,
        "in_doubt": deposit.in_doubt,
        "marks": [
            {"cause": mark.cause, "text": mark.text, "settled": mark.settled_by is not None}
            for mark in deposit.all_marks[-MOST_LISTED:]
        ],
    }


def batch_figures(log: Reader, batch: int) -> Json:
    deposit = log.deposit(batch)
    if deposit.opened is None:
        raise InputError(f"the log has no batch {batch}")
    others = log.of_batch(batch, routine=False)
    corrections = [entry for entry in others if entry.record.kind in CORRECTIONS and not entry.record.restores]
    rows = [event_row(log, entry) for entry in corrections[-MOST_LISTED:]]
    return {
        **deposit_in_full(deposit),
        "corrections": [row | {"text": row["text"][:LONGEST_TEXT]} for row in rows],
        "same_reference": _named(log, deposit.reference, before=batch) if deposit.reference else [],
    }


def latest_named(log: Reader, reference: str) -> int:
    if batches := _named(log, reference):
        return batches[0]
    message = f"the log has no batch with the reference {reference!r}"
    if similar := [f"{batch} ({log.outline(batch).reference})" for batch in log.batches_named(reference, 5)]:
        message += f"; these are like it: {', '.join(similar)}"
    raise InputError(message)


def day_figures(log: LogView, date: str, after: int) -> Json:
    day = summarise_day(log, date)
    rest = [(deposit, share) for deposit, share in day.shares if deposit.batch > after]
    page = rest[:BATCHES_IN_A_PAGE]
    return {
        "date": day.date,
        **totals_row(day.totals),
        "day_state": day.state,
        "closed": closing_row(day.closed) if day.closed else None,
        "unfinished": [each.batch for each in day.unfinished if each.marks or each.in_recount][-MOST_LISTED:],
        "open": [each.batch for each in day.unfinished if each.is_open],
        "batches": [_share(each, share) | {"after_close": each.batch in day.changed} for each, share in page],
        "next": page[-1][0].batch if len(rest) > len(page) else None,
    }


def _named(log: Reader, reference: str, before: int | None = None) -> list[int]:
    """The latest first."""
    opened = log.page(Filter(kind="batch_opened", batch=before), limit=1) if before else []
    wanted = Filter(kind="batch_opened", deposit=reference)
    found = log.page(wanted, before=opened[0].seq if opened else None, limit=MOST_LISTED)
    return [entry.record.batch for entry in found]


def _heading(deposit: Deposit) -> Json:
    return {"batch": deposit.batch, "reference": deposit.reference, "deposit_state": deposit.state}


def _share(deposit: Deposit, share: Share) -> Json:
    return {
        **_heading(deposit),
        "operators": sorted(share.operators)[:MOST_LISTED],
        **share.tally.summary(),
        "expected": as_text(deposit.expected),
        "difference": as_text(deposit.difference),
    }
