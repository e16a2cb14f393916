"""Fine print on real pictures: colour copies of rupees, what it costs circulated pesos, and PatchCore beside it."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from counterd.arrays import Array
from counterd.cli.feeding import feed_sheets
from counterd.cli.output import json_line
from counterd.cli.teach import STEPS, teach_and_score
from counterd.imaging.note_files import NoteFile, read_note
from counterd.ledger.records import Note
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack_set import PackSet, load_packs
from counterd_drivers.simulator.sheets import Truth, sheet_from_file
from counterd_models.teach import Lesson


def taught(labels: Sequence[Label], steps: int = STEPS) -> PackSet:
    currency = labels[0].currency
    with tempfile.TemporaryDirectory() as folder:
        teach_and_score(labels, [currency], Lesson(currency, steps), path := Path(folder, "own.pack"), json=True)
        return load_packs([path])


def with_tone_of(picture: Array, genuine: Array) -> Array:
    """Each colour gets the other's histogram."""
    shares = np.linspace(0, 1, 256)
    planes = [
        np.interp(picture[..., n], np.quantile(picture[::3, ::3, n], shares), np.quantile(genuine[::3, ::3, n], shares))
        for n in range(3)
    ]
    return np.dstack(planes).round().astype(np.uint8)


def judged(notes: Sequence[NoteFile], packs: PackSet) -> list[Note]:
    found: list[Note] = []
    feed_sheets((sheet_from_file(note, Truth()) for note in notes), packs, lambda _, note: found.append(note))
    return found


def separation(genuine: Array, copies: Array) -> dict[str, float]:
    """Of scores that are higher for a copy."""
    auroc = float((copies[:, None] > genuine).mean())
    return {"auroc": round(auroc, 3), "above every genuine": int((copies > genuine.max()).sum())}


def _report(name: str, records: Sequence[Note]) -> Array:
    suspects, counted = sum(x.reason == "suspect" for x in records), sum(x.counted for x in records)
    json_line(trial=name, fed=len(records), counted=counted, suspect=suspects)
    return np.array([-record.scores.get("fine_print", np.nan) for record in records])


def main(data: Path = Path("../shared/data"), patchcore: bool = True) -> None:
    rupees = read_labels(data / "copies")
    learning, genuine, copies = (
        [read_note(x.path) for x in rupees if (x.split, x.counterfeit) == kind]
        for kind in (("train", False), ("test", False), ("test", True))
    )
    packs = taught(rupees)
    matched = [replace(x, visible=with_tone_of(x.visible, y.visible)) for x, y in zip(copies, learning, strict=False)]
    of_genuine = _report("genuine rupees", judged(genuine, packs))
    for name, notes in (("copies", copies), ("copies with a genuine tone", matched)):
        json_line(method="fine print", of=name, **separation(of_genuine, _report(name, judged(notes, packs))))
    if patchcore:
        from benchmarks.patchcore import PatchCore

        memory = PatchCore([note.visible for note in learning])
        scores = [np.array([memory.distances(x.visible) for x in notes]) for notes in (genuine, copies, matched)]
        for pooling in (np.max, np.mean):
            good, *bad = (pooling(each, axis=1) for each in scores)
            for name, own in zip(("copies", "copies with a genuine tone"), bad, strict=True):
                json_line(method=f"PatchCore, {pooling.__name__} of patches", of=name, **separation(good, own))

    pesos = read_labels(data / "scans")
    _report("circulated pesos", judged([read_note(x.path, x.dpi) for x in pesos if x.split == "test"], taught(pesos)))


if __name__ == "__main__":
    typer.run(main)
