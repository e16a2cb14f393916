"""Gathers the faces that show the same print.

Every face starts as a cluster of its own. The likeliest pairs are joined first, if a few witnesses of each side agree:

- they match well as a whole;
- no area matches much worse between the two sides than it does within them. That keeps apart values that share all but
  their numerals, while a serial number or a hologram, which differs within a side too, has no say. Less is
  allowed if their colours differ;
- they are of one size, where that is known.

Each cluster meets only its nearest few, so the work grows about as the number of faces. The limits were set on training
pictures of seven real currencies and on simulated captures; `benchmarks/grouping.py` measures them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations, product

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.verdict.grouping.prints import Describer, Print

NEIGHBOURS = 8
WITNESSES = 8
WORTH_A_HEARING, LEAST_LIKENESS = 0.7, 0.76
SURE_LIKENESS, MOST_UNEVENNESS = 0.825, 0.068  # two values of one series reached 0.805, and were at least 0.08 uneven
USUAL_TINT_APART, SHORTFALL_A_TINT = 5, 0.01  # in units of CIELAB
AREA = (3, 3)  # windows, or about 20 mm
BEST_PERCENTILE = 20
MOST_SHORTFALL, NOISE_OF_ONE = 0.14, 0.16
# The clearest cases go first, so that a doubtful face meets whole clusters and cannot become a bridge between two.
LENIENCIES = (0.6, 1.0)
BAND, END_COLUMNS = 6, 2  # in windows
SIZE_APART_MM = 5
ROWS_AT_ONCE = 500
PAIRS_KEPT = 30_000  # about 50 MB


@dataclass(frozen=True)
class Lying:
    """One face in a cluster. It is `turned` if it lies the other way from the cluster's picture."""

    face: Print
    turned: bool = False

    def turned_if(self, turn: bool) -> "Lying":
        return Lying(self.face, self.turned ^ turn)


@dataclass(frozen=True, eq=False)
class Cluster:
    members: list[Lying]
    known: int | None = None  # a group of an earlier sorting, which keeps its number and never joins another such

    @property
    def witnesses(self) -> list[Lying]:
        return self.members[:WITNESSES]

    def gist(self, *, turned: bool) -> Array:
        total = np.sum([each.face.gist[int(each.turned ^ turned)] for each in self.witnesses], axis=0)
        return total / np.linalg.norm(total)


class Clustering:
    def __init__(self, describer: Describer) -> None:
        self._describer = describer
        self._fits = lru_cache(PAIRS_KEPT)(self._new_fits)
        self._shortfall = lru_cache(PAIRS_KEPT)(self._new_shortfall)

    def gather(self, clusters: Sequence[Cluster]) -> Sequence[Cluster]:
        for leniency in LENIENCIES:
            while clusters and len(fewer := self._round(clusters, leniency)) < len(clusters):
                clusters = fewer
        return clusters

    def _round(self, clusters: Sequence[Cluster], leniency: float) -> list[Cluster]:
        home = {each.face: (cluster, each.turned) for cluster in clusters for each in cluster.members}
        likeness = {pair: float(self._fits(*pair).mean()) for pair in _near_pairs(clusters)}
        for one, other in sorted(likeness, key=likeness.__getitem__, reverse=True):
            if likeness[one, other] < WORTH_A_HEARING:
                break
            (first, first_turned), (second, second_turned) = home[one.face], home[other.face]
            if first is second or None not in (first.known, second.known):
                continue
            turn = one.turned ^ first_turned ^ other.turned ^ second_turned
            ours, theirs = tuple(first.witnesses), tuple(each.turned_if(turn) for each in second.witnesses)
            if self._shortfall(ours, theirs) <= leniency:
                joined = _joined(first, second, turn=turn)
                home |= {each.face: (joined, each.turned) for each in joined.members}
        return list(dict.fromkeys(cluster for cluster, _ in home.values()))

    def _new_shortfall(self, ours: tuple[Lying, ...], theirs: tuple[Lying, ...]) -> float:
        """Of the worst area, as a share of what is allowed. It is infinite if they differ as a whole."""
        between = np.mean([self._fits(*pair) for pair in (*product(ours, theirs), *product(theirs, ours))], axis=0)
        missed = np.minimum(self._within(ours), self._within(theirs)) - between
        # A poor picture misses everywhere, and another value in some places, so the best windows excuse the others.
        missed -= max(np.percentile(missed, BEST_PERCENTILE), 0)
        likeness = between.mean()
        uneven = likeness < SURE_LIKENESS and missed.mean() > MOST_UNEVENNESS
        if likeness < LEAST_LIKENESS or uneven or _sizes_apart_mm(ours, theirs) > SIZE_APART_MM:
            return np.inf
        worst = cv2.blur(missed, AREA)[:, _outside_worst_band(missed)].max()
        worst += SHORTFALL_A_TINT * max(_tints_apart(ours, theirs) - USUAL_TINT_APART, 0)
        return float(worst) / (MOST_SHORTFALL + NOISE_OF_ONE / min(len(ours), len(theirs)) ** 0.5)

    def _within(self, witnesses: Sequence[Lying]) -> Array:
        pairs = list(permutations(witnesses, 2)) or [(witnesses[0], witnesses[0])]
        return np.mean([self._fits(*pair) for pair in pairs], axis=0)

    def _new_fits(self, one: Lying, other: Lying) -> Array:
        """As the cluster's picture lies."""
        fits = self._describer.fits(one.face, other.face, turned=one.turned ^ other.turned)
        return fits[::-1, ::-1] if one.turned else fits


def _outside_worst_band(missed: Array) -> Array:
    """Columns. A windowed thread lies differently on every note, and so does a stain. The ends hold the numerals."""
    by_column = np.square((missed - np.median(missed)).clip(min=0)).sum(axis=0)
    first = END_COLUMNS + int(np.convolve(by_column[END_COLUMNS:-END_COLUMNS], np.ones(BAND), "valid").argmax())
    return np.delete(np.arange(len(by_column)), np.s_[first : first + BAND])


def _near_pairs(clusters: Sequence[Cluster]) -> Iterator[tuple[Lying, Lying]]:
    """The first witness of each cluster with that of each of its nearest, laid the same way."""
    either_way = np.array([cluster.gist(turned=turned) for cluster in clusters for turned in (False, True)])
    for start in range(0, len(clusters), ROWS_AT_ONCE):
        for own, closeness in enumerate(either_way[::2][start : start + ROWS_AT_ONCE] @ either_way.T, start):
            nearest = np.argpartition(-closeness, min(NEIGHBOURS, len(closeness) - 1))[: NEIGHBOURS + 1]
            for other, turned in (divmod(int(index), 2) for index in nearest):
                if other != own:
                    yield clusters[own].members[0], clusters[other].members[0].turned_if(bool(turned))


def _joined(first: Cluster, second: Cluster, *, turn: bool) -> Cluster:
    """A known cluster, or else the larger, stays as it lies and keeps its witnesses."""
    kept, added = sorted((first, second), key=lambda each: (each.known is None, -len(each.members)))
    return Cluster(kept.members + [each.turned_if(turn) for each in added.members], kept.known)


def _tints_apart(ours: Sequence[Lying], theirs: Sequence[Lying]) -> float:
    one, other = (np.mean([each.face.tint for each in side], axis=0) for side in (ours, theirs))
    return float(np.linalg.norm(one - other))


def _sizes_apart_mm(ours: Sequence[Lying], theirs: Sequence[Lying]) -> float:
    one, other = ([each.face.size_mm for each in side if each.face.size_mm is not None] for side in (ours, theirs))
    return float(np.abs(np.median(one, axis=0) - np.median(other, axis=0)).max()) if one and other else 0
