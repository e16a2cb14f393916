"""Learns where a design's serials lie, and their format, from a few notes whose serial the owner has typed in."""

import string
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from counterd.arrays import Array
from counterd.imaging.geometry import warped
from counterd.verdict.labels import Label
from counterd.verdict.serials.decoding import COLUMN, align, class_of
from counterd.verdict.serials.layout import CHARACTERS, LONGEST, SHORTEST, Layout, Place
from counterd.verdict.serials.reader import HEIGHT, SerialReader, window_width
from counterd_models.serials.pictures import as_seen, window_on_picture

MOST_NOTES = 4  # of each face
CHARACTER_WIDTHS = (1.7, 2.2)  # in percent of the note's length
SEARCH_STEP = 6  # percent
FOUND_FROM = 0.5  # mean probability of the typed characters


def learn_layouts(labels: Sequence[Label]) -> tuple[list[Layout], list[str]]:
    """Also the faces on which the typed serials could not be found."""
    typed = [
        x
        for x in labels
        if SHORTEST <= len(x.serial) <= LONGEST and set(x.serial) <= set(CHARACTERS) and not x.counterfeit
    ]
    reader, layouts, missed = SerialReader(), [], []
    for side in sorted({label.side_name for label in typed}):
        alike = [label for label in typed if label.side_name == side]
        length = Counter(len(label.serial) for label in alike).most_common(1)[0][0]
        alike = [label for label in alike if len(label.serial) == length]
        found = [place for label in alike[:MOST_NOTES] for place in _search(reader, as_seen(label), label.serial)]
        if places := _agreed(found, least=min(len(alike), MOST_NOTES) / 2):
            first, form = alike[0], _format([label.serial for label in alike])
            check = "euro" if first.currency == "EUR" and length == 12 else None
            what = {"currency": first.currency, "values": [first.value], "series": first.series, "face": first.face}
            layouts.append(Layout.model_validate(what | {"format": form, "check": check, "places": places}))
        else:
            missed.append(side)
    return layouts, missed


def _format(serials: list[str]) -> str:
    """A few notes show only where letters stand, not which letters may. A star may replace a letter at either end."""
    parts = []
    for position, seen in enumerate(map(set, zip(*serials, strict=True))):
        letters, digits = bool(seen - set(string.digits)), bool(seen & set(string.digits))
        starred = "*" in seen or (letters and position == len(serials[0]) - 1)
        parts.append(f"[{'0-9' * digits}A-Z*]" if starred else "X" if letters and digits else "A" if letters else "9")
    return "".join(parts)


def _search(reader: SerialReader, picture: Array, serial: str) -> list[Place]:
    hits = []
    for width, down in product((each * len(serial) for each in CHARACTER_WIDTHS), range(4, 98, SEARCH_STEP)):
        lefts = np.linspace(1, 99 - width, round((100 - width) / SEARCH_STEP)).tolist()
        hits += _read_at(reader, picture, serial, [Place(left=x, right=x + width, down=down) for x in lefts])
    places: list[Place] = []
    for _, place in sorted(hits, key=lambda hit: -hit[0]):
        if not any(_same(place, other) for other in places):
            places += [closer for _, closer in _read_at(reader, picture, serial, [place])] or [place]
    return places


def _read_at(reader: SerialReader, picture: Array, serial: str, places: list[Place]) -> list[tuple[float, Place]]:
    """For each window that shows the serial: how clearly, and where exactly."""
    maps = [window_on_picture(picture, place, len(serial)) for place in places]
    windows = [warped(picture, each, (window_width(len(serial)), HEIGHT)) for each in maps]
    classes, hits = [class_of(character) for character in serial], []
    for to_picture, probabilities, rows in zip(maps, *reader.columns(windows), strict=True):
        if probabilities[:, classes].max(0).mean() < FOUND_FROM:
            continue
        columns = align(probabilities, tuple(serial)).columns
        clarity, (first, last) = float(probabilities[columns, classes].mean()), columns[[0, -1]] * COLUMN
        half = (last - first) / (len(serial) - 1) / 2
        ends = to_picture @ [[first - half, last + half], [rows[columns].mean()] * 2, [1, 1]]
        (left, right), (down, _) = (ends * 100 / np.array(picture.shape[::-1])[:, None]).clip(0, 100).tolist()
        if clarity >= FOUND_FROM and 5 <= right - left <= 60:
            hits.append((clarity, Place(left=left, right=right, down=down)))
    return hits


def _same(place: Place, other: Place) -> bool:
    return abs(place.down - other.down) < 8 and abs(place.left + place.right - other.left - other.right) < 20


def _agreed(found: list[Place], least: float) -> list[Place]:
    places: list[Place] = []
    while found and len(places) < 3:
        group = max(([other for other in found if _same(place, other)] for place in found), key=len)
        found = [place for place in found if place not in group]
        if len(group) >= least:
            left, right, down = np.mean([(each.left, each.right, each.down) for each in group], 0).round(1).tolist()
            places.append(Place(left=left, right=right, down=down))
    return places
