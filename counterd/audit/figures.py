"""The summary of a batch or a day as JSON, for a host. Every list in it is short."""

from typing import Any

from counterd.audit.reader import Filter, Reader
from counterd.audit.summaries import calendar_day, summarise_batch, summarise_day
from counterd.errors import InputError
from counterd.ledger.day import Share
from counterd.ledger.deposit import Deposit
from counterd.money import as_text

MOST_LISTED = 20
BATCHES_IN_A_PAGE = 50
Json = dict[str, Any]


def batch_figures(log: Reader, batch: int) -> Json:
    deposit, _ = summarise_batch(log, batch)
    return {
        **_heading(deposit),
        "opened": deposit.opened,
        "closed": deposit.closed,
        "operators": sorted(deposit.operators)[:MOST_LISTED],
        **deposit.tally.in_full(),
        "expected": as_text(deposit.expected),
        "difference": as_text(deposit.difference),
        "recounts": deposit.recounts,
        "in_doubt": deposit.in_doubt,
        "marks": [
            {"cause": mark.cause, "text": mark.text, "settled": mark.settled_by is not None}
            for mark in deposit.all_marks[-MOST_LISTED:]
        ],
        "same_reference": _named(log, deposit.reference, before=batch) if deposit.reference else [],
    }


def latest_named(log: Reader, reference: str) -> int:
    if batches := _named(log, reference):
        return batches[0]
    raise InputError(f"the log has no batch with the reference {reference!r}")


def day_figures(log: Reader, day: str, after: int) -> Json:
    day = calendar_day(day)
    summary = summarise_day(log, day)
    rest = [(deposit, share) for deposit, share in summary["batches"] if deposit.batch > after]
    page = rest[:BATCHES_IN_A_PAGE]
    return {
        "date": day,
        **summary["tally"].in_full(),
        "unfinished": [deposit.batch for deposit in summary["unfinished"][-MOST_LISTED:]],
        "batches": [_share(deposit, share) for deposit, share in page],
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
    return {**_heading(deposit), "operators": sorted(share.operators)[:MOST_LISTED], **share.tally.summary()}
