"""`count` on real photos of one bill, and on photos of several, of which it must count none."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import typer

from counterd.cli.feeding import feed_sheets
from counterd.cli.output import complain, json_line
from counterd.cli.sheet_files import read_sheets
from counterd.ledger.records import Note
from counterd.tray.coco import BoxedPhoto, read_coco
from counterd.verdict.pack_set import load_packs, real_currencies
from counterd_drivers.simulator.sheets import Truth


def kinds_of(photos: Sequence[BoxedPhoto]) -> dict[str, list[BoxedPhoto]]:
    kinds: dict[str, list[BoxedPhoto]] = {}
    for photo in photos:
        bills = [piece for piece in photo.pieces if piece.kind == "bill"]
        if not bills or bills[0].currency not in real_currencies():
            kind = "coins or foreign bills"
        else:
            kind = f"one {bills[0].currency} bill" if len(bills) == 1 else "several bills"
        kinds.setdefault(kind, []).append(photo)
    return kinds


def outcomes(photos: Sequence[BoxedPhoto]) -> dict[str, int]:
    packs, found = load_packs(real_currencies()), Counter({"photos": len(photos), "right": 0, "wrong": 0})
    bills = {str(x.path): [(p.currency, p.value) for p in x.pieces if p.kind == "bill"] for x in photos}

    def on_note(truth: Truth, note: Note) -> None:
        right = bills[str(truth.source)] == [(note.currency, note.value)]
        found[note.reason or ("right" if right else "wrong")] += 1

    feed_sheets(read_sheets([photo.path for photo in photos], packs, complain), packs, on_note)
    return dict(found)


def main(data: Path = Path("../shared/data/photos"), split: str = "test") -> None:
    for kind, photos in sorted(kinds_of(read_coco(data / f"{split}.json")).items()):
        json_line(trial=kind, **outcomes(photos))


if __name__ == "__main__":
    typer.run(main)
