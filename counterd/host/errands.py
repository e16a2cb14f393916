"""Adds up a part of the log, or prints it, in a process of its own: a thread would share the notes' interpreter."""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def batch(state: Path, number: int, reference: str | None) -> Json:
    from counterd.audit.figures import batch_figures, latest_named
    from counterd.audit.reader import read_log

    with read_log(state) as log:
        return batch_figures(log, latest_named(log, reference) if reference else number)


def day(state: Path, date: str, after: int) -> Json:
    from counterd.audit.figures import day_figures
    from counterd.audit.reader import read_log

    with read_log(state) as log:
        return day_figures(log, date, after)


def print_receipt(state: Path, subject: int | str, device: str, baud: int | None, columns: int) -> Json:
    """Of a batch or a date."""
    from counterd.audit.reader import read_log
    from counterd.audit.receipts import batch_receipt, day_receipt
    from counterd.host.printer import PartlyPrintedError, send_to_printer
    from counterd.host.receipt import as_escpos

    with read_log(state) as log:
        receipt = day_receipt(log, subject) if isinstance(subject, str) else batch_receipt(log, subject)
    try:
        delivery = send_to_printer(Path(device), as_escpos(receipt, columns), baud)
    except PartlyPrintedError as error:  # a refusal would say that nothing was done
        return {"outcome": "in_doubt", "message": f"{str(error)[0].upper()}{str(error)[1:]}."}
    return {"outcome": "printed" if delivery.printed else "sent", "message": delivery.message}


def main(name: str, state: str, arguments: str) -> None:
    # Before the slow imports: on a small computer, the verdict path must win every contest for a core.
    os.nice(19)
    from counterd.errors import InputError

    errands: dict[str, Any] = {"batch": batch, "day": day, "print": print_receipt}
    try:
        with redirect_stdout(sys.stderr):  # a library's warning must not spoil the answer
            outcome = {"reply": errands[name](Path(state), **json.loads(arguments))}
    except InputError as error:
        outcome = {"refusal": str(error)}
    json.dump(outcome, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
