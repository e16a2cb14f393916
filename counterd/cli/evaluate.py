from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from rich.table import Table
from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.feeding import feed_sheets
from counterd.cli.output import complain, json_line, out, progress_bars, say
from counterd.cli.sheet_files import read_sheets
from counterd.errors import InputError
from counterd.ledger.records import Note
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack import Pack, load_pack
from counterd.verdict.pack_set import PackSet
from counterd.verdict.scorecard import REJECTED, Scorecard
from counterd_drivers.simulator.sheets import Sheet, Truth


class Split(StrEnum):
    TEST = "test"
    TRAIN = "train"
    ALL = "all"


def evaluate(
    folder: Annotated[Path, Argument(help="A training folder.", metavar="DIR")],
    pack: options.Pack,
    split: Annotated[Split | None, Option(help="Default: the test split if there is one, else all.")] = None,
    dpi: options.Dpi = None,
    json: options.Json = False,
) -> None:
    """Score a pack on labelled notes. Exits 1 if a note was counted wrongly."""
    loaded, labels = load_pack(pack), read_labels(folder, dpi)
    split = split or (Split.TEST if any(label.split == "test" for label in labels) else Split.ALL)
    chosen = [label for label in labels if split is Split.ALL or (label.split == "test") == (split is Split.TEST)]
    if not chosen:
        raise InputError(f"{folder}: no note is in the {split} split")
    with progress_bars() as progress:
        card, errors = score(loaded, chosen, progress)
    if json:
        json_line(type="scorecard", split=split, **card.summary(), mistakes=card.mistakes)
    else:
        print_scorecard(card, f"{len(chosen)} notes ({split})")
    if errors or card.mistakes:
        raise Exit(2 if errors else 1)


def score(pack: Pack, labels: Sequence[Label], progress: Callable[[str, int, int], None]) -> tuple[Scorecard, int]:
    """Also returns how many files could not be read."""
    card, errors = Scorecard(pack.manifest), []
    by_source = {str(label.path): label for label in labels}

    def on_error(error: InputError) -> None:
        errors.append(error)
        complain(error)

    def noting_origin(sheet: Sheet) -> Sheet:
        card.simulated |= sheet.origin.simulated
        return sheet

    def on_note(truth: Truth, note: Note) -> None:
        card.add(by_source[str(truth.source)], note)
        progress("Testing", card.confusion.total() + len(errors), len(labels))

    packs = PackSet.of(pack)
    by_dpi = {dpi: [x.path for x in labels if x.dpi == dpi] for dpi in dict.fromkeys(label.dpi for label in labels)}
    sheets = (sheet for dpi, paths in by_dpi.items() for sheet in read_sheets(paths, packs, on_error, dpi))
    feed_sheets(map(noting_origin, sheets), packs, on_note)
    return card, len(errors)


def print_scorecard(card: Scorecard, subject: str) -> None:
    summary = card.summary()
    say(f"Scorecard of {card.manifest.name} on {subject}, {summary['data']} data", "bold")
    values = card.values
    one_currency = len({design.currency for design in card.manifest.designs}) == 1
    table = Table("label \\ counted as", box=None, padding=(0, 1, 0, 0))
    for outcome in (*values, REJECTED):
        table.add_column(outcome.split()[0] if one_currency else outcome, justify="right", overflow="fold")
    for label in (*values, "counterfeit", "foreign"):
        if row := summary["confusion"].get(label):
            table.add_row(label, *(str(row.get(outcome, ".")) for outcome in (*values, REJECTED)))
    out.print("", table, "")
    for name, rate in summary["rates"].items():
        low, high = rate["bounds"]
        share = f"{rate['count']} of {rate['of']}"
        say(f"{name:<22}{share:>14}  {rate['count'] / rate['of']:6.1%}  (95% bounds {low:.1%} to {high:.1%})")
    if card.reasons:
        say("Own notes rejected: " + ", ".join(f"{count} {reason}" for reason, count in card.reasons.most_common()))
    for mistake in card.mistakes:
        say(mistake, "red")
    if card.untested:
        say(f"Untested: {', '.join(card.untested)}")
