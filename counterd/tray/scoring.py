"""Precision, recall and F1 against boxed photos, and the choice of thresholds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from counterd.tray.boxes import overlaps
from counterd.tray.coco import BoxedPhoto
from counterd.tray.pieces import Piece, add_up
from counterd.tray.reading import Candidate, TrayReader, decide

MATCH_FROM = 0.5  # intersection over union
WRONG_WHEN_CERTAIN = 0.04  # the most that is borne on the validation photos
LEAST_CERTAIN = 0.8


@dataclass
class Counts:
    right: int = 0
    found: int = 0
    true: int = 0

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.found + self.true, 1)

    def summary(self) -> dict[str, float]:
        rates = {"precision": self.right / max(self.found, 1), "recall": self.right / max(self.true, 1), "f1": self.f1}
        return {"true": self.true, "found": self.found, "right": self.right} | {
            k: round(v, 3) for k, v in rates.items()
        }


@dataclass(frozen=True)
class Trial:
    photo: BoxedPhoto
    candidates: list[Candidate]  # the likeliest first, in the pixels that the photo's boxes refer to
    hits: list[bool]


def try_photo(photo: BoxedPhoto, candidates: list[Candidate]) -> Trial:
    """As COCO matches: each candidate in turn takes the free box of its class that it overlaps most."""
    free, hits = np.ones(len(photo.pieces), bool), []
    for candidate in candidates:
        alike = np.array([piece == candidate.piece for piece in photo.pieces], bool)
        overlap = overlaps(np.array([candidate.box]), photo.boxes)[0] * (free & alike)
        hits.append(bool(overlap.max(initial=0) >= MATCH_FROM))
        if hits[-1]:
            free[overlap.argmax()] = False
    return Trial(photo, candidates, hits)


def try_photos(
    reader: TrayReader, photos: Sequence[BoxedPhoto], progress: Callable[[str, int, int], None]
) -> list[Trial]:
    trials = []
    for done, photo in enumerate(photos, 1):
        picture, _ = photo.read()
        scale = photo.size[0] / picture.shape[1]
        found = reader.candidates(picture)
        trials.append(try_photo(photo, [each.scaled(scale) for each in found]))
        progress("Scoring", done, len(photos))
    return trials


def _groups(piece: Piece) -> tuple[str, ...]:
    return "all", f"{piece.kind}s", piece.currency, f"{piece.currency} {piece.kind}s"


def count(trials: Sequence[Trial], threshold: float) -> dict[str, Counts]:
    counts: dict[str, Counts] = defaultdict(Counts)
    for trial in trials:
        for group in (group for piece in trial.photo.pieces for group in _groups(piece)):
            counts[group].true += 1
        for candidate, hit in zip(trial.candidates, trial.hits, strict=True):
            for group in _groups(candidate.piece) if candidate.score >= threshold else ():
                counts[group].found += 1
                counts[group].right += hit
    return {group: counts[group] for group in sorted(counts, key=str.swapcase)}


def summarise(trials: Sequence[Trial], threshold: float, certain_above: float) -> dict[str, Any]:
    readings = [decide(trial.candidates, threshold, certain_above) for trial in trials]
    exact = [reading.totals == add_up(trial.photo.pieces) for reading, trial in zip(readings, trials, strict=True)]
    certain = [right for right, reading in zip(exact, readings, strict=True) if reading.certain]
    return {
        "threshold": threshold,
        "groups": {group: counts.summary() for group, counts in count(trials, threshold).items()},
        "photos": len(trials),
        "exact_totals": sum(exact),
        "certain": len(certain),
        "certain_but_wrong": certain.count(False),
    }


def choose_thresholds(trials: Sequence[Trial]) -> dict[str, float]:
    """The threshold of the best F1, and the least confidence above which totals were hardly ever wrong."""
    steps = [step / 100 for step in range(2, 96, 2)]
    scores = [count(trials, step)["all"].f1 for step in steps]
    threshold = steps[int(np.convolve(scores, np.ones(5), "same").argmax())]  # smoothed: one lucky step is no peak
    readings = [(decide(trial.candidates, threshold, 0), add_up(trial.photo.pieces)) for trial in trials]
    outcomes = sorted(((each.confidence, each.totals != true) for each, true in readings if each.certain), reverse=True)
    certain_above, wrong = 1.0, 0
    for seen, (confidence, mistaken) in enumerate(outcomes, 1):
        wrong += mistaken
        # One more error than was seen is allowed for, as the photos are few.
        if not mistaken and wrong + 1 <= WRONG_WHEN_CERTAIN * seen:
            certain_above = confidence
    return {"threshold": threshold, "certain_above": max(round(certain_above, 3), LEAST_CERTAIN)}
