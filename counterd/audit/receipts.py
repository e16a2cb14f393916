"""What the receipts of a deposit and of a day say, row by row, for the page and the printer alike."""

from dataclasses import dataclass, field
from typing import NamedTuple

from counterd.audit.log_view import LogView
from counterd.audit.summaries import Day, Listing, summarise_batch, summarise_day
from counterd.audit.wording import local_time, name_of, pieces_text, plural, remarks_on, why_unfinished
from counterd.ledger.day import day_of
from counterd.ledger.deposit import Deposit
from counterd.ledger.tally import Tally
from counterd.money import totals_text

MOST_NAMED = 100  # deposits under one heading of a day's receipt


class Row(NamedTuple):
    left: str
    right: str = ""
    bold: bool = False


@dataclass
class Receipt:
    title: str
    rows: list[Row | None] = field(default_factory=list)  # None is a rule

    def row(self, left: str, right: str = "", *, bold: bool = False) -> None:
        self.rows.append(Row(left, right, bold))

    def rule(self) -> None:
        self.rows.append(None)


def _begun(title: str, log: LogView) -> Receipt:
    receipt = Receipt(title)
    if doubt := log.doubt():
        receipt.row(doubt, bold=True)
    receipt.row("Machine", log.identity.machine)
    receipt.row("Source", log.identity.source)
    return receipt


def _count(receipt: Receipt, tally: Tally) -> None:
    receipt.rule()
    for (currency, value), count in tally.by_denomination().items():
        receipt.row(f"{count:>5} x {totals_text({currency: value})}", totals_text({currency: value * count}))
    if tally.pieces and tally.totals:
        receipt.row(f"{tally.pieces:>5} not valued")
    if tally.adjustments:
        receipt.row("Adjustments", totals_text(tally.adjustments))
    receipt.rule()
    if tally.pieces and not tally.totals:
        receipt.row("Total, not valued", f"{tally.pieces} pieces", bold=True)
    else:
        receipt.row(f"Total, {pieces_text(tally)}", totals_text(tally.totals), bold=True)


def _remarks(receipt: Receipt, tally: Tally) -> None:
    if tally.unfit:
        receipt.row(f"Of these, {sum(tally.unfit.values())} unfit", totals_text(tally.unfit_totals))
    receipt.row("Rejected", plural(tally.rejected, "time"))
    if tally.manual:
        receipt.row("Keyed in by hand", str(tally.keyed))
    if tally.counted and not tally.authenticated:
        receipt.row("Not authenticated", str(tally.unauthenticated + tally.keyed))


def batch_receipt(log: LogView, batch: int) -> Receipt:
    return deposit_receipt(log, *summarise_batch(log, batch))


def deposit_receipt(log: LogView, deposit: Deposit, listing: Listing) -> Receipt:
    receipt = _begun(f"Batch {deposit.batch}", log)
    row = receipt.row
    row("Closed" if deposit.closed else "STILL OPEN", local_time(deposit.closed or listing.last_activity))
    for name, text in (("Deposit", deposit.reference), ("Operator", ", ".join(sorted(deposit.operators)))):
        if text:
            row(name, text)
    _count(receipt, deposit.tally)
    if deposit.expected:
        row("Expected", totals_text(deposit.expected))
        row("Difference", totals_text(deposit.difference, "+"))
    _remarks(receipt, deposit.tally)
    if listing.suspected.times:
        row("Suspect notes", str(listing.suspected))
    if deposit.recounts:
        row("Recounts", str(deposit.recounts))
    for remark in remarks_on(deposit):
        row(remark)
    for mark in deposit.all_marks:
        row("Settled:" if mark.settled_by else "WAITS FOR A SUPERVISOR:")
        row(mark.text)
    if deposit.in_recount:
        row("IN DOUBT: a recount is due" if deposit.in_doubt else "IN DOUBT: a recount is under way")
    return receipt


def day_receipt(log: LogView, date: str) -> Receipt:
    day = summarise_day(log, date)
    receipt, totals = _begun(f"Day {day.date}", log), day.totals
    _closing(receipt, day)
    receipt.row("Deposits", str(totals.deposits))
    _count(receipt, totals.tally)
    if totals.expected:
        receipt.row("Expected", totals_text(totals.expected))
    receipt.row("Over", totals_text(totals.over, "+"), bold=True)
    receipt.row("Short", totals_text(totals.short), bold=True)
    _remarks(receipt, totals.tally)
    closed = [each for each, _ in day.shares if each.closed and day_of(each.closed) == day.date]
    differing = [Row(name_of(x), totals_text(x.difference, "+")) for x in closed if any(x.difference.values())]
    _name(receipt, "Over and short", differing)
    _name(receipt, "OPEN OR UNSETTLED", [Row(f"{name_of(each)} {why_unfinished(each)}") for each in day.unfinished])
    changed = [Row(name_of(x), totals_text(share.tally.totals)) for x, share in day.shares if x.batch in day.changed]
    _name(receipt, "COUNTED OR CHANGED AFTER THE CLOSE", changed)
    return receipt


def _closing(receipt: Receipt, day: Day) -> None:
    if day.closed is None:
        receipt.row("THE DAY IS NOT CLOSED", bold=True)
        return
    record = day.closed.record
    receipt.row("Closed again" if len(day.closings) > 1 else "Closed", local_time(day.closed.time))
    receipt.row("By", record.operator or "not named")
    if record.comment:
        receipt.row(record.comment)
    if day.state == "changed":
        receipt.row("CHANGED SINCE IT WAS CLOSED", bold=True)
        receipt.row("Closed with", totals_text(record.totals))


def _name(receipt: Receipt, heading: str, rows: list[Row]) -> None:
    if rows:
        receipt.rule()
        receipt.row(heading, bold=True)
        receipt.rows += rows[:MOST_NAMED]
    if len(rows) > MOST_NAMED:
        receipt.row(f"and {len(rows) - MOST_NAMED} more; see the day's report")
