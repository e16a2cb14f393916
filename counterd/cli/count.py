from pathlib import Path
from typing import Annotated

from rich.table import Table
from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.feeding import feed_sheets, replay
from counterd.cli.output import complain, json_line, out, say
from counterd.cli.sheet_files import read_duplex, read_sheets
from counterd.config import read_config
from counterd.errors import InputError
from counterd.imaging.note_files import find_notes
from counterd.ledger.records import Mode, Note
from counterd.ledger.tally import Tally
from counterd.money import totals_text
from counterd.verdict.fitness.limits import describe
from counterd.verdict.pack_set import load_packs, real_currencies, split_names
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.sheets import Truth
from counterd_drivers.stream.recording import SUFFIX, is_recording

NOTE_KEYS = ("currency", "value", "direction", "authenticity", "fitness", "serial", "pocket", "reason", "latency_ms")
OF_A_POOR_PICTURE = (Reason.UNRECOGNISED, Reason.DEFACED, Reason.SKEWED)


def count(
    paths: Annotated[
        list[Path],
        Argument(help="Pictures, captures, recordings, or folders of them.", readable=False, metavar="PATH"),
    ],
    pack: Annotated[
        list[str] | None,
        Option(
            "--pack",
            metavar="PACK",
            help="A name or file; it repeats, or takes USD,EUR. By default those of --config, or every real currency.",
        ),
    ] = None,
    dpi: options.Dpi = None,
    duplex: Annotated[
        bool, Option("--duplex", help="Files in order of name, or a TIFF's or PDF's pages, are pairs of faces.")
    ] = False,
    json: options.Json = False,
    state: options.ScratchState = None,
    config: options.OptionalConfig = None,
    machine: options.Machine = None,
    serials: options.Serials = False,
    watch_list: options.WatchList = None,
    fitness: Annotated[bool, Option("--fitness", help="Measure defects, and sort fit notes from the rest.")] = False,
) -> None:
    """Count pictures or recordings of notes. They go through the simulated transport and every check."""
    own = read_config(config)
    names = split_names(pack) if pack else own.pack if "pack" in own.model_fields_set else real_currencies()
    loaded, errors, tally = load_packs(names), [], Tally()

    def on_error(error: InputError) -> None:
        errors.append(error)
        complain(error)

    def on_note(truth: Truth, note: Note) -> None:
        tally.apply(note)
        if truth.flaw and note.reason in OF_A_POOR_PICTURE:
            note = note.model_copy(update={"detail": truth.flaw})
        if json:
            stored = note.stored()
            fields = {
                key: stored[key] for key in (*NOTE_KEYS, "series", "detail", "defects", "unchecked") if key in stored
            }
            json_line(type="note", source=truth.source, **fields)
        else:
            say(f"{truth.source}  {describe_note(note)}", None if note.counted else "yellow")

    found = list(find_notes(paths, also=[SUFFIX]))
    settings = read_config(config, machine).with_serials(serials, watch_list)
    mode: Mode = "fitness" if fitness else "mixed"
    if fitness:
        settings = settings.model_copy(update={"transport": settings.transport.with_unfit_stacker()})
    recordings = [path for path in found if isinstance(path, Path) and is_recording(path)]
    others = [path for path in found if path not in recordings]
    if state and recordings and any(isinstance(path, Path) for path in others):
        raise InputError("a log holds pictures or replays, not both; count them with different --state folders")
    faults = []
    if others:
        sheets = read_duplex(others, on_error, dpi) if duplex else read_sheets(others, loaded, on_error, dpi)
        faults = feed_sheets(sheets, loaded, on_note, config=settings, state=None if recordings else state, mode=mode)
    for path in recordings:
        notes_before = tally.counted + tally.rejected
        if problem := replay(path, loaded, on_note, settings, state, mode):
            on_error(problem)
        elif tally.counted + tally.rejected == notes_before:
            on_error(InputError(f"{path}: no note can be seen in this recording"))
    if json:
        json_line(type="total", **tally.summary(), unreadable=len(errors))
    else:
        if tally.rejects.get(Reason.UNRECOGNISED) and not pack:
            say(f"The packs were {loaded.name}. Name others with --pack.")
        print_tally(tally, len(errors))
    for fault in faults:
        complain(f"the machine raised the fault {fault.name}. {fault.advice} {fault.detail}")
    if errors or faults:
        raise Exit(2 if errors else 1)


def describe_note(note: Note) -> str:
    if note.rejected:
        outcome = f"rejected: {note.reason}" + (f" ({note.detail})" if note.detail else "")
    elif note.denomination:
        outcome = f"{note.denomination}  {note.direction}  {note.authenticity}"
        outcome += f" ({note.detail})" if note.detail else ""
    else:
        outcome = "a piece"
    fitness = "" if note.defects is None else note.fitness.replace("unchecked", "fitness unchecked")
    faults = ", ".join(describe(defect) for defect in note.defects or () if defect["unfit"])
    return "  ".join(filter(None, (outcome, note.serial, f"{fitness}: {faults}" if faults else fitness)))


def value_table(tally: Tally) -> Table:
    table = Table(box=None)
    for heading in ("Value", "Notes", "Amount"):
        table.add_column(heading, justify="right")
    for (currency, value), notes in tally.by_denomination().items():
        table.add_row(totals_text({currency: value}), f"{notes:,}", totals_text({currency: value * notes}))
    return table


def print_tally(tally: Tally, unreadable: int = 0) -> None:
    if tally.notes:
        out.print("", value_table(tally), "")
    if tally.unfit:
        say(f"Unfit, and part of the total: {totals_text(tally.unfit_totals)} in {sum(tally.unfit.values()):,} notes")
    counts = f"{tally.counted:,} counted, {tally.rejected:,} rejected"
    counts += f", {unreadable} not read" if unreadable else ""
    warning = ", not authenticated" if tally.counted and not tally.authenticated else ""
    say(f"Total: {totals_text(tally.totals)} ({counts}){warning}", "bold")
