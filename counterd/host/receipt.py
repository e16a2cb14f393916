"""A batch's receipt, for an ESC/POS printer."""

import textwrap

from escpos.printer import Dummy

from counterd.audit.reader import Reader
from counterd.audit.reports import local_time
from counterd.audit.summaries import summarise_batch
from counterd.money import totals_text


def receipt(log: Reader, batch: int, columns: int = 42) -> bytes:
    deposit, listing = summarise_batch(log, batch)
    printer, tally = Dummy(), deposit.tally

    def row(left: str, right: str = "") -> None:
        # Control characters in a reference or a name would be commands to the printer.
        left, right = ("".join(char if char.isprintable() else " " for char in text) for text in (left, right))
        fits = len(left) + len(right) < columns
        for line in [left + right.rjust(columns - len(left))] if fits else textwrap.wrap(f"{left} {right}", columns):
            printer.textln(line.rstrip())

    printer.hw("INIT")
    printer.set(align="center", bold=True)
    printer.textln(f"Batch {batch}")
    printer.set(align="left", bold=False)
    row("Machine", log.identity.machine)
    row("Source", log.identity.source)
    row("Closed" if deposit.closed else "STILL OPEN", local_time(deposit.closed or listing.last_activity))
    for name, text in (("Deposit", deposit.reference), ("Operator", ", ".join(sorted(deposit.operators)))):
        if text:
            row(name, text)
    row("-" * (columns - 1))
    for (currency, value), count in tally.by_denomination().items():
        row(f"{count:>5} x {totals_text({currency: value})}", totals_text({currency: value * count}))
    if tally.adjustments:
        row("Adjustments", totals_text(tally.adjustments))
    row("-" * (columns - 1))
    printer.set(bold=True)
    if tally.pieces and not tally.totals:
        row("Total, not valued", f"{tally.pieces} pieces")
    else:
        row(f"Total, {tally.counted} {'pieces' if tally.manual else 'notes'}", totals_text(tally.totals))
    printer.set(bold=False)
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
    printer.cut("PART")
    return printer.output
