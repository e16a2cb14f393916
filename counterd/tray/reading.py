"""From a photo to what lies in it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.pictures import open_picture, to_rgb
from counterd.tray.boxes import areas, halvings, overlaps, shares_of_smaller
from counterd.tray.company import weigh_currencies, weigh_sizes
from counterd.tray.finding import MOST_PIECES, find
from counterd.tray.model_file import Model, load_model
from counterd.tray.pieces import Piece, add_up
from counterd.tray.second_look import look_again

FULL_SIDE, LEAST_HALVED_SIDE = 4096, 448
DETECTOR_SAY = {"bill": 0.25, "coin": 0.05}  # in naming a piece, against the second look's 1
EVEN_OBJECTNESS = {"bill": 0.38, "coin": 0.46}  # such a box is as often money as not
OBJECTNESS_SLOPE = 14
REPEAT_ABOVE, INSIDE_ABOVE = 0.45, 0.8
UNREAD_ABOVE = 0.5
HEAPED_ABOVE = 0.05
UNWANTED_CURRENCY = 0.02  # such a piece that is plainly what it is stays unread, and is not given a false name
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Candidate:
    piece: Piece  # the likeliest
    box: Box  # left, top, right, bottom
    presence: float  # that it is money at all
    score: float  # that it is this piece

    def scaled(self, factor: float) -> "Candidate":
        left, top, right, bottom = (edge * factor for edge in self.box)
        return replace(self, box=(left, top, right, bottom))


@dataclass(frozen=True)
class Reading:
    items: list[Candidate]
    unread: list[Candidate]  # probably money, but of no value that can be named
    confidence: float  # in its weakest decision, whether to count or to leave out
    certain: bool

    @property
    def totals(self) -> dict[str, Decimal]:
        return add_up(item.piece for item in self.items)


def decide(candidates: list[Candidate], threshold: float, certain_above: float) -> Reading:
    items = [each for each in candidates if each.score >= threshold]
    left_out = [each for each in candidates if each.score < threshold]
    confidence = min([each.score for each in items] + [1 - each.presence for each in left_out], default=1.0)
    unread = [each for each in left_out if each.presence > UNREAD_ABOVE]
    certain = confidence > certain_above and not unread and len(candidates) < MOST_PIECES and not _heaped(items)
    return Reading(items, unread, confidence, certain)


def _heaped(items: list[Candidate]) -> bool:
    """Where anything lies on a bill, more may lie under it."""
    boxes = np.array([each.box for each in items]).reshape(-1, 4)
    covered = shares_of_smaller(boxes)
    np.fill_diagonal(covered, 0)
    return bool((covered[np.array([each.piece.kind == "bill" for each in items], bool)] > HEAPED_ABOVE).any())


def read_photo(path: Path) -> tuple[Array, float]:
    """Upright, and how many of the photo's own pixels each of its pixels stands for."""
    with open_picture(path) as image:
        longest = max(image.size)
        picture = to_rgb(image, FULL_SIDE)
    return picture, longest / max(picture.shape[:2])


class TrayReader:
    def __init__(self, detector: Model, second_look: Model | None, currencies: Collection[str] = ()) -> None:
        self.detector, self._second_look, self._pieces = detector, second_look, detector.pieces
        if second_look and second_look.pieces != detector.pieces:
            raise InputError("the detector and the second look know different classes; train both on the same photos")
        known = sorted({piece.currency for piece in self._pieces})
        if unknown := sorted(set(currencies) - set(known)):
            raise InputError(f"the model knows no {unknown[0]}, only {', '.join(known)}")
        self._wanted = np.array([not currencies or piece.currency in currencies for piece in self._pieces])

    def read(self, picture: Array) -> Reading:
        limits = self.detector.description
        return decide(self.candidates(picture), limits.threshold, limits.certain_above)

    def candidates(self, picture: Array) -> list[Candidate]:
        """The likeliest first."""
        copies = halvings(picture, LEAST_HALVED_SIDE)
        found = find(self.detector, copies[-1])
        found = replace(found, boxes=found.boxes * 2 ** (len(copies) - 1))
        if not len(found.boxes):
            return []
        coin = found.classes[:, [piece.kind == "coin" for piece in self._pieces]].sum(1) > 0.5
        even = np.where(coin, EVEN_OBJECTNESS["coin"], EVEN_OBJECTNESS["bill"])
        presence = 1 / (1 + np.exp(OBJECTNESS_SLOPE * (even - found.objectness)))
        chances, known, log_diameters = found.classes, np.ones(len(presence)), np.log(areas(found.boxes)) / 2
        if self._second_look:
            looked = look_again(self._second_look, copies, found.boxes)
            chances = (looked.classes + 1e-9) * chances ** np.where(coin, DETECTOR_SAY["coin"], DETECTOR_SAY["bill"])[
                :, None
            ]
            presence = presence * (1 - looked.nothing)
            known = 1 - looked.foreign / (1 - looked.nothing + 1e-9)
            log_diameters = log_diameters + looked.log_sizes
        chances = chances * np.where(self._wanted, 1, UNWANTED_CURRENCY)
        chances = weigh_currencies(chances / chances.sum(1, keepdims=True), self._pieces, presence * known)
        chances = weigh_sizes(chances, self._pieces, presence, log_diameters) * self._wanted
        candidates = [
            Candidate(
                self._pieces[int(row.argmax())], tuple(box.tolist()), float(there), float(there * named * row.max())
            )
            for row, box, there, named in zip(chances, found.boxes, presence, known.clip(0, 1), strict=True)
        ]
        return sorted(_without_repeats(candidates), key=lambda each: -each.score)


def load_second_look(name: str) -> Model | None:
    return None if name.lower() == "none" else load_model(name, "second look")


def open_reader(detector: str, second_look: str, currencies: Collection[str] = ()) -> TrayReader:
    return TrayReader(load_model(detector, "detector"), load_second_look(second_look), currencies)


def _without_repeats(candidates: list[Candidate]) -> list[Candidate]:
    """A part of a bill, or a looser box round it, is not a second bill of that value."""
    ranked = sorted(candidates, key=lambda each: -each.presence)
    boxes = np.array([each.box for each in ranked])
    inside = shares_of_smaller(boxes)
    close = (overlaps(boxes, boxes) > REPEAT_ABOVE) | (inside > INSIDE_ABOVE)
    kept: list[int] = []
    for number, candidate in enumerate(ranked):
        if not any(close[number, other] and ranked[other].piece == candidate.piece for other in kept):
            kept.append(number)
    return [ranked[number] for number in kept]
