"""A batch's receipt, for an ESC/POS printer."""

import textwrap
from typing import Any

from escpos.printer import Dummy

from counterd.audit.reports import local_time
from counterd.audit.summaries import Summary
from counterd.money import totals_text


def receipt(identity: dict[str, Any], batch: int, summary: Summary, columns: int = 42) -> bytes:
    printer, tally = Dummy(), summary.tally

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
    row("Machine", identity["machine"])
    row("Source", identity["source"])
    row("Closed" if summary.closed else "STILL OPEN", local_time(summary.last))
    for name, text in (("Deposit", summary.reference), ("Operator", ", ".join(sorted(summary.operators)))):
        if text:
            row(name, text)
    row("-" * (columns - 1))
    for currency, value, count in tally.by_value():
        row(f"{count:>5} x {totals_text({currency: value})}", totals_text({currency: value * count}))
    if tally.adjustments:
        row("Adjustments", totals_text(tally.adjustments))
    row("-" * (columns - 1))
    printer.set(bold=True)
    row(f"Total, {tally.counted} {'pieces' if tally.manual else 'notes'}", totals_text(tally.totals))
    printer.set(bold=False)
    if summary.expected:
        row("Expected", totals_text(summary.expected))
        row("Difference", totals_text(summary.difference))
    if tally.unfit:
        row(f"Of these, {sum(tally.unfit.values())} unfit", totals_text(tally.unfit_totals))
    row("Rejected", str(tally.rejected))
    if tally.manual:
        row("Keyed in by hand", str(sum(tally.manual.values())))
    if tally.counted and not tally.authenticated:
        row("Not authenticated", str(tally.unauthenticated + sum(tally.manual.values())))
    if summary.in_doubt or summary.recounting:
        row("IN DOUBT: a recount is due")
    printer.cut("PART")
    return printer.output
