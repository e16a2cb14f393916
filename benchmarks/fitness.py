"""Fitness sorting near each limit, forgeries under the same allowances, and real pictures with damage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator

from counterd.cli.feeding import feed_sheets
from counterd.cli.output import json_line
from counterd.config import Config
from counterd.imaging.note_files import read_note
from counterd.ledger.records import Mode, Note
from counterd.machine.transport import Transport
from counterd.verdict.fitness.limits import KINDS, Limits
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack import Pack, amended, load_pack, unpack
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.damage import damaged
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file
from counterd_drivers.simulator.xts.mint import VALUES, Mint

LIGHT_WEAR = 0.25  # more would often make a note unfit by itself
AREA_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2)


def tallied(sheets: Iterable[Sheet], pack: Pack, mode: Mode) -> dict[str, Counter[str]]:
    """By each sheet's `source`."""
    found: dict[str, Counter[str]] = defaultdict(Counter)

    def on_note(truth: Truth, note: Note) -> None:
        wrong = note.counted and note.value != Decimal(str(truth.value))
        found[str(truth.source)].update(
            ["fed", note.pocket or "jammed", *["wrong value"] * wrong, *filter(None, [note.reason])]
        )

    feed_sheets(sheets, PackSet.of(pack), on_note, config=Config(transport=Transport().with_unfit_stacker()), mode=mode)
    return found


def _named(sheet: Sheet, source: str, rng: Generator) -> Sheet:
    sheet = replace(sheet, truth=replace(sheet.truth, source=source))
    return sheet.turned() if rng.random() < 0.5 else sheet


def near_the_limits(pack: Pack, each: int, rng: Generator) -> Iterator[Sheet]:
    mint = Mint(rng)
    for kind in KINDS:
        for side, factor in (("under", 0.75), ("over", 1.25)):
            size = factor * (Limits().of(kind, pack.manifest.designs[0]) or 0)
            for _ in range(each):
                wear = 0 if kind == "soil" else rng.uniform(0, LIGHT_WEAR)
                note = mint.note(str(rng.choice(VALUES)), front=rng.random() < 0.5, wear=wear)
                yield _named(damaged(note, kind, size, rng), f"{kind} {side}", rng)


def without_counterfeit_head(pack: Pack) -> Pack:
    """As if taught from genuine notes alone, like most owners' packs."""
    designs = [design.model_copy(update={"counterfeits": 0}) for design in pack.manifest.designs]
    return unpack(amended(pack, designs=designs), pack.manifest.name)


def damaged_forgeries(pack: Pack, count: int, rng: Generator) -> Iterator[Sheet]:
    """Each has a defect that earns an allowance, which must not let it through."""
    allowed = (
        "hole",
        "tear_vertical",
        "tear_diagonal",
        "missing_corner",
        "folded_corner",
        "shorter",
        "narrower",
        "tape",
    )
    for _, sheet in zip(range(count), Mint(rng).stack(1), strict=False):
        kind = str(rng.choice(allowed))
        size = rng.uniform(0.5, 2) * (Limits().of(kind, pack.manifest.designs[0]) or 0)
        yield _named(damaged(sheet, kind, size, rng), sheet.truth.kind, rng)


def damaged_pictures(labels: Sequence[Label], shares: Sequence[float], rng: Generator) -> Iterator[Sheet]:
    """A picture has no scale, so it is taken to be 150 mm long, as `count` feeds it."""
    for label in labels:
        sheet = sheet_from_file(read_note(label.path), Truth(label.currency, str(label.value)))
        yield _named(sheet, "none 0", rng)
        for kind in ("hole", "missing_corner", "writing"):
            for share in shares:
                area_mm2 = share * sheet.visible.size * sheet.pixel_mm**2
                yield _named(damaged(sheet, kind, area_mm2, rng), f"{kind} {share}", rng)


def main(
    data: Path = Path("../shared/data/notes"),
    each: int = 40,
    forgeries: int = 1000,
    pictures: int = 40,
    split: str = "test",
) -> None:
    xts, rng = load_pack("XTS"), np.random.default_rng(5)
    for name, sheets in (
        ("limit", near_the_limits(xts, each, rng)),
        ("forgery", damaged_forgeries(xts, forgeries, rng)),
    ):
        for trial, counts in tallied(
            sheets, without_counterfeit_head(xts) if name == "forgery" else xts, "fitness"
        ).items():
            json_line(**{name: trial}, **counts)
    curve: dict[str, Counter[str]] = defaultdict(Counter)
    for currency in ("USD", "EUR", "KRW") if pictures else ():
        own = [label for label in read_labels(data) if label.split == split and label.currency == currency]
        chosen = [own[index] for index in rng.permutation(len(own))[:pictures]]
        for trial, counts in tallied(damaged_pictures(chosen, AREA_SHARES, rng), load_pack(currency), "mixed").items():
            curve[trial] += counts
    for trial, counts in curve.items():
        json_line(real=trial, **counts)


if __name__ == "__main__":
    typer.run(main)
