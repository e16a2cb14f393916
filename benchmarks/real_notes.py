"""The shipped packs on real pictures: own notes as people have them, and foreign notes."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator

from counterd.arrays import Array
from counterd.cli.feeding import feed_sheets
from counterd.cli.output import json_line
from counterd.cli.photos import Photos
from counterd.config import Config
from counterd.imaging.margin import cut_out
from counterd.imaging.note_files import NoteFile, Origin
from counterd.imaging.pictures import read_picture
from counterd.ledger.records import Note
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack_set import PackSet, load_packs
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.sheets import Sheet, Truth, sheet_from_file


def on_page(picture: Array, rng: Generator, shade: int | None = None) -> Array:
    rows, columns = picture.shape[:2]
    page = (round(columns * rng.uniform(1.2, 1.7)), round(columns * rng.uniform(0.7, 2)))
    warp = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.uniform(-6, 6), 1)
    warp[:, 2] += (np.array(page) - (columns, rows)) * rng.uniform(0.35, 0.65, 2)
    colour = [shade if shade is not None else int(rng.choice((15, 110, 250)))] * 3
    return (cv2.warpAffine(picture, warp, page, borderValue=colour) + rng.normal(0, 1.5, (*page[::-1], 1))).clip(0, 255)


def office_scan(picture: Array, rng: Generator) -> Array:
    """Thresholded to black and white at 200 dpi on a white page, with streaks down its whole length."""
    large = cv2.resize(
        picture, None, fx=1200 / picture.shape[1], fy=1200 / picture.shape[1], interpolation=cv2.INTER_CUBIC
    )
    levels = cv2.normalize(cv2.cvtColor(large, cv2.COLOR_RGB2GRAY), large[..., 0].copy(), 0, 255, cv2.NORM_MINMAX)
    threshold = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] + rng.uniform(0, 15)
    page = on_page(np.dstack([(levels + rng.normal(0, 15, levels.shape) > threshold) * np.uint8(255)] * 3), rng, 255)
    for start in rng.integers(page.shape[1], size=6):
        page[:, start : start + rng.integers(1, 5)] = rng.choice((0, 0, 255))
    return (page > 127) * 255


STYLES: dict[str, Callable[[Array, Generator], Array]] = {
    "as it is": lambda picture, _: picture,
    "dark": lambda picture, rng: picture * 0.2 + rng.normal(0, 1, picture.shape).clip(0),
    "tinted": lambda picture, rng: picture * rng.permutation((1, 0.75, 0.45)),
    "portrait": lambda picture, _: np.rot90(picture, -1),
    "margin": on_page,
    "office scan": office_scan,
}


@cache
def _photos(currency: str) -> Photos:
    return Photos(load_packs([currency]))


def as_sheet(picture: Array, truth: Truth, pack: str | None = None) -> Sheet:
    """As `count` reads a file, if the `pack` that it would search the picture with is named."""
    whole = np.ascontiguousarray(picture, np.uint8)
    note = NoteFile(cut_out(whole), {}, Origin(), whole)
    return sheet_from_file(_photos(pack).straighten(note)[0] if pack else note, truth)


def outcomes(sheets: Iterator[Sheet], packs: PackSet, config: Config | None = None) -> dict[str, int]:
    found: Counter[str] = Counter()

    def on_note(truth: Truth, note: Note) -> None:
        found["fed"] += 1
        found["counted"] += note.counted
        if note.reason in (Reason.COMPOSED, Reason.INKED):
            found[note.reason] += 1
        if truth.value:
            found["wrong value"] += note.counted and note.value != Decimal(truth.value)
            found["wrong direction"] += note.counted and note.direction != truth.direction

    feed_sheets(sheets, packs, on_note, config=config)
    return dict(found)


def truth_of(label: Label) -> Truth:
    return Truth(label.currency, str(label.value), direction=label.direction)


def both_ways(sheet: Sheet) -> tuple[Sheet, Sheet]:
    return sheet, sheet.turned()


def own_notes(labels: Sequence[Label], style: str, rng: Generator) -> Iterator[Sheet]:
    for label in labels:
        yield from both_ways(as_sheet(STYLES[style](read_picture(label.path), rng), truth_of(label), label.currency))


def photographed_bills(photos: Path, currency: str, pack: str) -> Iterator[Sheet]:
    coco = json.loads((photos / "test.json").read_text())
    wanted = {kind["id"] for kind in coco["categories"] if kind["name"].startswith(currency) and "bill" in kind["name"]}
    files = {image["id"]: Path(image["file_name"]).name for image in coco["images"]}
    for box in coco["annotations"]:
        if box["category_id"] in wanted:
            x, y, width, height = (max(round(side), 0) for side in box["bbox"])
            bill = read_picture(photos / "images" / files[box["image_id"]])[y : y + height, x : x + width]
            yield as_sheet(cv2.resize(np.rot90(bill, int(height > width)).copy(), (360, 180)), Truth(), pack)


def main(data: Path = Path("../shared/data"), split: str = "test", packs: str = "USD,EUR,KRW,MXN") -> None:
    everything = [*read_labels(data / "notes"), *read_labels(data / "scans")]
    labels = [label for label in everything if label.split == split]
    for currency in packs.split(","):
        pack, rng = load_packs([currency]), np.random.default_rng(0)
        own = [label for label in labels if label.currency == currency]
        # No picture of rials or dinars took part in any training or limit.
        foreign = [label for label in labels if label.currency not in (currency, "IRR")]
        rials = [label for label in everything if label.currency == "IRR"]
        trials = {style: own_notes(own, style, rng) for style in STYLES} | {
            "other currencies": (as_sheet(read_picture(label.path), Truth(), currency) for label in foreign),
            "rials": (as_sheet(read_picture(label.path), Truth(), currency) for label in rials),
            "dinars": photographed_bills(data / "photos", "JOD", currency),
        }
        for name, sheets in trials.items():
            json_line(pack=currency, trial=name, **outcomes(sheets, pack))


if __name__ == "__main__":
    typer.run(main)
