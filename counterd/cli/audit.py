"""What needs OpenCV, ONNX Runtime or the printer's library imports it late, so that the rest starts quickly."""

import getpass
import sys
from collections.abc import Iterable
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Exit, Option

from counterd.audit import export as exporting
from counterd.audit.chain import Restore
from counterd.audit.checking import check, check_and_record
from counterd.audit.checkpoints import KEY_FILE, read_checkpoint
from counterd.audit.failed_check import Given
from counterd.audit.fsn import fsn_chunks
from counterd.audit.reader import Filter, Reader, read_log
from counterd.cli import options
from counterd.cli.output import json_line, say
from counterd.errors import InputError
from counterd.files import check_writable, whole_file
from counterd.machine.clerk import Clerk, Signature
from counterd.verdict.reasons import Reason

app = typer.Typer(
    help="Verify, export, report on, back up and restore the audit log. Most of it works while counting goes on.",
    no_args_is_help=True,
)
State = Annotated[Path, Option("--state", help="The state folder, or a backup.", metavar="DIR")]
Output = Annotated[Path | None, Option("-o", "--output", help="Write this file, not standard output.", metavar="FILE")]
Number = Annotated[int | None, Option(parser=options.batch_number, help="A batch's number.", metavar="N")]
Time = Annotated[
    str | None,
    Option(metavar="TIME", help="2026-03-31 or 2026-03-31T14:00; the machine's time unless a zone is given."),
]


class Export(StrEnum):
    CSV = "csv"
    DEPOSITS = "deposits"
    JSONL = "jsonl"
    FSN = "fsn"
    TRAINING = "training"


TEXT_EXPORTS = {
    Export.CSV: exporting.csv_lines,
    Export.DEPOSITS: exporting.deposit_lines,
    Export.JSONL: exporting.json_lines,
}


class Report(StrEnum):
    HTML = "html"
    ESCPOS = "escpos"


def _emit(chunks: Iterable[str | bytes], output: Path | None, state: Path) -> None:
    content = (chunk.encode(errors="replace") if isinstance(chunk, str) else chunk for chunk in chunks)
    if output is None:
        sys.stdout.buffer.writelines(content)
        return
    folder = state if state.is_dir() else state.parent
    if output.resolve() == state.resolve() or (
        output.resolve().parent == folder.resolve() and output.name.startswith("audit.") and output.exists()
    ):
        raise InputError(f"{output}: this is part of the log itself")
    with whole_file(output) as file:
        file.writelines(content)


@app.command()
def checkpoint(state: State, output: Output = None) -> None:
    """Print the latest signed checkpoint. Keep it away from the machine."""
    with read_log(state) as log:
        _emit([log.checkpoint()], output, state)


@app.command()
def verify(
    state: State,
    checkpoint: Annotated[Path | None, Option(help="A checkpoint kept elsewhere.", metavar="FILE")] = None,
    record: Annotated[
        bool, Option("--record", help="Keep a failure in the state folder, for every report to show, or end one.")
    ] = False,
    given_by: Annotated[str | None, Option(hidden=True, help="With --record: who gave the checkpoint.")] = None,
    json: options.Json = False,
) -> None:
    """Check every record, picture and signature. Exits 1, naming the first bad record, if anything was touched."""
    given = Given(checkpoint=read_checkpoint(checkpoint), by=given_by) if checkpoint else None
    made = check_and_record(state, given) if record else check(state, given)
    outcome = made.verification
    if json:
        json_line(type="verification", **made.as_json())
    elif outcome.problem:
        say(f"FAILED: {outcome.problem}", "red")
    else:
        _, machine, source, _ = str(outcome.origin).split("/")
        say(f"OK: {outcome.records:,} records of machine {machine} (source {source}) are intact and signed.", "green")
        if made.given:
            say("It extends the checkpoint given.")
        elif made.kept:
            say(f"It extends the checkpoint of {made.kept.size:,} records that its office last confirmed.")
        else:
            say("Only --checkpoint can show truncation or a rebuilt log.")
    if not json:
        for each in outcome.restores:
            say(_describe_restore(each), "yellow")
    raise Exit(int(outcome.problem is not None))


def _describe_restore(restore: Restore) -> str:
    lost = "Later records may have been lost" if restore.lost_records is None else f"{restore.lost_records} were lost"
    if restore.endorsed:
        vouched = "The key before it vouches for that."
    else:
        vouched = "The key before it does NOT vouch for that: have the machine's owner confirm the new one."
    return (
        f"RESTORED at {restore.time}, from a backup of {restore.record - 1:,} records. {lost}."
        f" From record {restore.record} on, the key is {restore.public_key}. {vouched}"
    )


@app.command()
def export(
    state: State,
    form: Annotated[
        Export,
        Option(
            "--format",
            help="deposits has a row for each batch and currency; fsn holds notes only; training is a ZIP of the"
            " reviewed notes.",
        ),
    ] = Export.CSV,
    output: Output = None,
    since: Time = None,
    until: Time = None,
    batch: Number = None,
    deposit: Annotated[str | None, Option(help="A deposit's reference.", metavar="TEXT")] = None,
    operator: Annotated[str | None, Option(help="Who was at the machine.", metavar="NAME")] = None,
    reason: Annotated[Reason | None, Option(metavar="NAME", help="Such as suspect or double.")] = None,
    serial: Annotated[
        str | None, Option(help="? stands for one character and * for any number.", metavar="TEXT")
    ] = None,
    unfit: Annotated[bool, Option("--unfit", help="Only notes found unfit.")] = False,
    kind: Annotated[str | None, Option(help="Such as note, fault or login.", metavar="TEXT")] = None,
    fsn_machine: Annotated[
        str | None, Option(help="For fsn: the machine's identifier, such as BOC26/ACME/0042.", metavar="TEXT")
    ] = None,
) -> None:
    """Write out records or deposits, oldest first."""
    wanted = Filter(since, until, batch, deposit, operator, reason, serial, kind, unfit=unfit)
    with read_log(state) as log:
        if form is Export.TRAINING:
            from counterd.audit.training_set import training_zip

            _emit([training_zip(log)], output, state)
        elif form is Export.FSN:
            if output is None and sys.stdout.isatty():
                raise InputError("an FSN file is not text; give -o, or redirect it")
            _emit(fsn_chunks(log, wanted, fsn_machine), output, state)
        else:
            _emit(TEXT_EXPORTS[form](log, wanted), output, state)


@app.command()
def report(
    state: State,
    batch: Number = None,
    deposit: Annotated[str | None, Option(help="The batch with this reference, or part of it.", metavar="TEXT")] = None,
    day: Annotated[str | None, Option(metavar="DATE", help="A local day, such as 2026-03-31, or today.")] = None,
    note: Annotated[int | None, Option(min=1, help="A note's record number.", metavar="N")] = None,
    form: Annotated[Report, Option("--format", help="escpos is a batch's or a day's receipt.")] = Report.HTML,
    columns: Annotated[int, Option(min=24, max=80, help="The receipt printer's width.", metavar="N")] = 42,
    output: Output = None,
) -> None:
    """Make a printable report of a batch, a day or a note. By default, of the latest batch."""
    from counterd.audit import reports
    from counterd.audit.receipts import batch_receipt, day_receipt
    from counterd.host.printer import send_to_printer
    from counterd.host.receipt import as_escpos

    if sum(subject is not None for subject in (batch, deposit, day, note)) > 1:
        raise InputError("choose one of --batch, --deposit, --day and --note")
    if form is Report.ESCPOS and note:
        raise InputError("only a batch and a day have a receipt")
    with read_log(state) as log:
        content: str | bytes
        if note:
            content = reports.note_report(log, note)
        elif day is not None:
            content = reports.day_report(log, day) if form is Report.HTML else as_escpos(day_receipt(log, day), columns)
        elif form is Report.ESCPOS:
            content = as_escpos(batch_receipt(log, batch or _find_batch(log, deposit)), columns)
        else:
            content = reports.batch_report(log, batch or _find_batch(log, deposit))
    if isinstance(content, bytes) and output and output.is_char_device():
        say(send_to_printer(output, content).message)
    else:
        _emit([content], output, state)


def _find_batch(log: Reader, deposit: str | None) -> int:
    found = log.page(Filter(kind="batch_opened", deposit=deposit), limit=10 if deposit else 1)
    batches = list(dict.fromkeys(entry.record.batch for entry in found))
    if deposit and not batches:
        batches = log.batches_named(deposit, 10)
    if len(batches) != 1:
        several = f"deposit {deposit} has the batches {', '.join(map(str, batches))}; choose one with --batch"
        raise InputError(several if batches else f"the log has no {f'deposit {deposit}' if deposit else 'batch'}")
    return batches[0]


@app.command()
def backup(
    state: State,
    output: Annotated[
        Path | None,
        Option("-o", "--output", help="A folder for everything, or a file for the log alone.", metavar="DIR"),
    ] = None,
    with_key: Annotated[bool, Option("--with-key", help="Add the private key. Never give this copy away.")] = False,
) -> None:
    """Copy all that a machine needs to come back. The copy holds no secret."""
    from counterd.audit import backup as backing_up

    if output and (output.is_dir() or not (output.suffix or output.exists())):
        backing_up.back_up(state, output, with_key=with_key)
    elif with_key:
        raise InputError("only a folder can hold the key; give -o one")
    elif output and output.resolve() != state.resolve() and (output.is_file() or not output.exists()):
        check_writable(output)
        backing_up.back_up_log(state, output)
    elif output is None and sys.stdout.isatty():
        raise InputError("a backup is not text; give -o, or redirect it")
    else:
        with backing_up.copy_of_log(state, None) as copy, copy.open("rb") as file:
            _emit(iter(lambda: file.read(1 << 20), b""), output, state)


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="What audit backup wrote.", metavar="BACKUP")],
    state: Annotated[
        Path, Option("--state", help="The state folder: new, or with a lost or damaged log.", metavar="DIR")
    ],
    key: Annotated[
        Path | None, Option(help="The old audit.key, if neither folder has it. It opens the logins.", metavar="FILE")
    ] = None,
    next_batch: Annotated[
        int | None,
        Option(parser=options.batch_number, help="A batch number that you know was never reached.", metavar="N"),
    ] = None,
) -> None:
    """Bring a dead machine back, with or without its old key. The log records that, and goes on under a new key."""
    from counterd.audit import restore as restoring

    outcome = restoring.restore(backup, state, _signature(), key, next_batch)
    say(f"Restored the log as it was at {outcome.backup_time}. Record {outcome.seq} says so.", "bold")
    say(f"The next batch is number {outcome.record.next_batch}.")
    if outcome.closed_batch:
        say(f"Batch {outcome.closed_batch} was open. It is closed, and waits for a supervisor.", "yellow")
    if outcome.credits_in_doubt:
        say(f"{outcome.credits_in_doubt} credits are in doubt. Compare them with the host's own records.", "yellow")
    if not outcome.has_logins:
        say("There are no logins: only the old key opens them. Add them again with counterd user add.", "yellow")
    if outcome.set_aside:
        say(f"What was left of the old log is in {outcome.set_aside}. Keep it for the auditor.")
    say(f"The configuration, pack and watch list that were in force are in {state / restoring.IN_FORCE}.")
    say(f"The log has a new key. Keep a copy of {state / KEY_FILE} in a safe place, and give the auditor a checkpoint.")


def _signature() -> Signature:
    return Signature(f"unix:{getpass.getuser()}", "command_line")


@app.command()
def review(
    state: State,
    record: Annotated[int, typer.Argument(help="A rejected note's record number.", metavar="RECORD")],
    outcome: Annotated[str, typer.Argument(help="confirmed, overturned or handed_in.", metavar="OUTCOME")],
    comment: Annotated[str, Option(help="Kept with the finding.", metavar="TEXT")] = "",
) -> None:
    """Record a finding on a rejected note. For a stopped daemon; else use the panel or control port."""
    from counterd.audit.store import Store
    from counterd.machine.commands import parse
    from counterd.machine.commands.findings import Review

    command = parse("review", {"record": record, "outcome": outcome, "comment": comment})
    assert isinstance(command, Review)
    with read_log(state) as log:
        identity, finding = log.identity, command.of(log.entry(record))
    with closing(Store(state, identity.machine, identity.source)) as store:
        clerk = Clerk(store.recover())
        entry = clerk.write(finding, _signature())
        store.write(clerk.unwritten)
    say(f"Recorded as record {entry.seq}.")
