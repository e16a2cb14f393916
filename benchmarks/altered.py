"""Every shipped pack against raised, dyed and partly blank notes, and against those that must not be called composed.

The notes are altered here in the plainest way, by none of the code that made the comparer's training notes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from benchmarks.real_notes import as_sheet, outcomes
from counterd.arrays import Array
from counterd.cli.output import json_line
from counterd.config import read_config
from counterd.imaging.pictures import read_picture
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.sheets import Sheet, Truth
from counterd_drivers.simulator.xts.mint import VALUES, Mint

# Red, green, blue, violet, magenta, orange, turquoise and black.
DYES = np.array(
    [
        (200, 25, 35),
        (20, 125, 55),
        (35, 45, 175),
        (115, 30, 145),
        (225, 35, 145),
        (235, 125, 15),
        (15, 145, 165),
        (30, 30, 30),
    ]
)
MACHINES = {"XTS": "basic", "XTS-SORTER": "sorter"}
Alter = Callable[[Array, Array, Generator], Array]  # of a picture and one of a higher value, at the same size


def raised(picture: Array, higher: Array, rng: Generator, corners: int) -> Array:
    rows, columns = (np.array(picture.shape[:2]) * rng.uniform((0.27, 0.15), (0.38, 0.23))).astype(int)
    places = [(y, x) for y in (slice(rows), slice(-rows, None)) for x in (slice(columns), slice(-columns, None))]
    altered = picture.copy()
    for place in rng.permutation(4)[:corners]:
        altered[places[place]] = higher[places[place]]
    return altered


def _area(picture: Array, share: float, rng: Generator) -> Array:
    """A band at an end, across the middle or along an edge, or a round stain."""
    y, x = np.mgrid[0 : 1 : len(picture) * 1j, 0 : 1 : picture.shape[1] * 1j]
    depths = (
        x,
        -x,
        np.abs(x - rng.uniform(0.3, 0.7)),
        y * rng.choice((1, -1)),
        np.hypot(2 * (x - rng.random()), y - rng.random()),
    )
    depth = depths[rng.integers(len(depths))]
    return (depth <= np.quantile(depth[::4, ::4], share))[..., None]


def halves(picture: Array, higher: Array, rng: Generator) -> Array:
    left = np.arange(picture.shape[1])[:, None] < picture.shape[1] * rng.uniform(0.45, 0.55)
    return np.where(left ^ (rng.random() < 0.5), higher, picture)


def dyed(picture: Array, _: Array, rng: Generator) -> Array:
    dye, strength = DYES[rng.integers(len(DYES))], rng.uniform(0.6, 0.9)
    soaked = picture * (1 - strength + strength * dye / 255)
    covered = picture * (1 - 0.8 * strength) + 0.8 * strength * dye
    return np.where(
        _area(picture, rng.choice((0.25, 0.25, 0.33, 0.5, 0.75)), rng), (soaked, covered)[rng.integers(2)], picture
    )


def blanked(picture: Array, _: Array, rng: Generator) -> Array:
    paper = np.quantile(picture[::4, ::4], 0.85, axis=(0, 1)) if rng.random() < 0.7 else np.full(3, 250)
    return np.where(_area(picture, 0.2, rng), paper, picture)


def stamped(picture: Array, _: Array, rng: Generator) -> Array:
    side = int(len(picture) * rng.uniform(0.35, 0.7))
    pen = ImageDraw.Draw(stamp := Image.new("L", (side, side)))
    (pen.ellipse, pen.rectangle)[rng.integers(2)]((2, 2, side - 3, side - 3), outline=220, width=max(side // 20, 1))
    pen.text(
        (side / 2, side / 2), "PAID\nBANK 47", 220, ImageFont.load_default(side / 5), "mm", stroke_width=side // 90
    )
    ink, page = Image.new("RGB", stamp.size, tuple(DYES[rng.choice((0, 2, 3, 7))])), Image.fromarray(picture)
    page.paste(ink, tuple(rng.integers(np.array(page.size) - side).tolist()), stamp.rotate(rng.uniform(-40, 40)))
    return np.asarray(page)


MUST_BE_REFUSED: dict[str, Alter] = {
    "raised at two corners": partial(raised, corners=2),
    "raised at four corners": partial(raised, corners=4),
    "halves of two values": halves,
    "dyed": dyed,
    "a fifth blank": blanked,
}
NEVER_COMPOSED: dict[str, Alter] = {"mirrored": lambda picture, *_: picture[:, ::-1], "stamped": stamped}


@cache
def _upright(label: Label) -> Array:
    picture = read_picture(label.path)
    picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if label.dpi else picture
    return cv2.flip(picture, -1) if label.turned else picture


def _like(picture: Array, other: Array) -> Array:
    return cv2.resize(picture, other.shape[1::-1], interpolation=cv2.INTER_AREA)


def real_notes(labels: Sequence[Label], alter: Alter, count: int, rng: Generator) -> Iterator[Sheet]:
    pairs = [(a, b) for a in labels for b in labels if a.value < b.value and a.face == b.face]
    for index in rng.integers(len(pairs), size=count):
        low, high = pairs[index]
        if alter in (dyed, blanked, *NEVER_COMPOSED.values()):  # these befall the highest value too
            low = labels[rng.integers(len(labels))]
        sheet = as_sheet(alter(_upright(low), _like(_upright(high), _upright(low)), rng), Truth(), low.currency)
        yield sheet.turned() if rng.random() < 0.5 else sheet


def simulated_notes(machine: str, alter: Alter, count: int, rng: Generator) -> Iterator[Sheet]:
    """Only what the eye sees of the upper face is altered, so infrared and the other channels are no help."""
    mint = Mint(rng, read_config(None, machine).simulation)
    for _ in range(count):
        front = rng.random() < 0.5
        low, high = (mint.note(VALUES[n], front=front) for n in sorted(rng.choice(len(VALUES), 2, replace=False)))
        names = ("red", "green", "blue") if "red" in low.planes else ("vis",) * 3
        pictures = (np.dstack([_like(sheet.planes[name], low.visible) for name in names]) for sheet in (low, high))
        altered = np.ascontiguousarray(alter(*pictures, rng), np.uint8)
        seen = cv2.split(altered) if "red" in names else [cv2.cvtColor(altered, cv2.COLOR_RGB2GRAY)] * 3
        planes = low.planes | {name: _like(plane, low.planes[name]) for name, plane in zip(names, seen, strict=True)}
        sheet = replace(low, planes=planes, truth=Truth())
        yield sheet.turned() if rng.random() < 0.5 else sheet


def trial(pack: str, labels: Sequence[Label], alter: Alter, count: int, rng: Generator) -> dict[str, int]:
    if machine := MACHINES.get(pack):
        return outcomes(simulated_notes(machine, alter, count, rng), load_packs([pack]), read_config(None, machine))
    return outcomes(real_notes([x for x in labels if x.currency == pack], alter, count, rng), load_packs([pack]))


def main(
    data: Path = Path("../shared/data"),
    split: str = "test",
    packs: str = "USD,EUR,KRW,MXN,XTS,XTS-SORTER",
    notes: int = 500,
    seed: int = 0,
) -> None:
    labels = [label for folder in ("notes", "scans") for label in read_labels(data / folder) if label.split == split]
    for pack in packs.split(","):
        for name, alter in (MUST_BE_REFUSED | NEVER_COMPOSED).items():
            json_line(pack=pack, trial=name, **trial(pack, labels, alter, notes, np.random.default_rng(seed)))


if __name__ == "__main__":
    typer.run(main)
