"""Real pesos by both faces: the shipped pack against whole `test` notes and wrong lower faces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import typer

from benchmarks.real_notes import outcomes
from counterd.cli.output import json_line
from counterd.imaging.note_files import NoteFile, read_note
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file


@cache
def note_of(label: Label) -> NoteFile:
    return read_note(label.path, label.dpi)


def sheet(upper: Label, lower: NoteFile) -> Sheet:
    return sheet_from_file(note_of(upper), Truth(upper.currency, str(upper.value), direction=upper.direction), lower)


def blank(label: Label) -> NoteFile:
    note = note_of(label)
    grain = np.random.default_rng(0).normal(235, 3, note.visible.shape)
    return replace(note, visible=grain.clip(0, 255).astype(np.uint8))


def trials(labels: Sequence[Label]) -> dict[str, Iterator[Sheet]]:
    """Every scan is the upper face in turn, so each note lies in all four directions."""
    pairs = [(upper, lower) for upper in labels for lower in labels]
    return {
        "whole notes": (sheet(a, note_of(b)) for a, b in pairs if a.group == b.group and a.face != b.face),
        "blank": (sheet(upper, blank(upper)) for upper in labels),
        "the same face": (sheet(a, note_of(b)) for a, b in pairs if a.group == b.group and a.face == b.face),
        "another value": (sheet(a, note_of(b)) for a, b in pairs if a.value != b.value and a.face != b.face),
        "another series": (
            sheet(a, note_of(b)) for a, b in pairs if a.value == b.value and a.series != b.series and a.face != b.face
        ),
    }


def main(data: Path = Path("../shared/data/scans"), pack: str = "MXN") -> None:
    labels = read_labels(data)
    packs = load_packs([pack])
    for name, sheets in trials([label for label in labels if label.split == "test"]).items():
        json_line(trial=name, **outcomes(sheets, packs))


if __name__ == "__main__":
    typer.run(main)
