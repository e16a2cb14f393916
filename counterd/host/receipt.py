"""A batch's receipt, for an ESC/POS printer."""

from counterd.audit.log_view import LogView
from counterd.audit.reports import local_time
from counterd.audit.summaries import summarise_batch
from counterd.host.slip import Slip
from counterd.money import totals_text


def receipt(log: LogView, batch: int, columns: int = 42) -> bytes:
    deposit, listing = summarise_batch(log, batch)
    slip, tally = Slip(f"Batch {batch}", columns), deposit.tally
    row = slip.row
    row("Machine", log.identity.machine)
    row("Source", log.identity.source)
    row("Closed" if deposit.closed else "STILL OPEN", local_time(deposit.closed or listing.last_activity))
    for name, text in (("Deposit", deposit.reference), ("Operator", ", ".join(sorted(deposit.operators)))):
        if text:
            row(name, text)
    slip.rule()
    for (currency, value), count in tally.by_denomination().items():
        row(f"{count:>5} x {totals_text({currency: value})}", totals_text({currency: value * count}))
    if tally.adjustments:
        row("Adjustments", totals_text(tally.adjustments))
    slip.rule()
    if tally.pieces and not tally.totals:
        row("Total, not valued", f"{tally.pieces} pieces", bold=True)
    else:
        row(f"Total, {tally.counted} {'pieces' if tally.manual else 'notes'}", totals_text(tally.totals), bold=True)
    if deposit.expected:
        row("Expected", totals_text(deposit.expected))
        row("Difference", totals_text(deposit.difference))
    if tally.unfit:
        row(f"Of these, {sum(tally.unfit.values())} unfit", totals_text(tally.unfit_totals))
    row("Rejected", str(tally.rejected))
    if tally.manual:
        row("Keyed in by hand", str(tally.keyed))
    if tally.counted and not tally.authenticated:
        row("Not authenticated", str(tally.unauthenticated + tally.keyed))
    if deposit.recounts:
        row("Recounts", str(deposit.recounts))
    for mark in deposit.all_marks:
        row("Settled:" if mark.settled_by else "WAITS FOR A SUPERVISOR:")
        row(mark.text)
    if deposit.in_recount:
        row("IN DOUBT: a recount is due" if deposit.in_doubt else "IN DOUBT: a recount is under way")
    return slip.cut()
