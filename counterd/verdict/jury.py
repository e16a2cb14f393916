"""Finds the one pack that claims a note, without asking them all.

Packs describe print with the same descriptor. So one run of any pack's network, and one product with a coarse copy of
every template, say which packs could claim the note. Only those judge it.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.imaging.observation import Observation
from counterd.verdict.case import Case, SharpPictures
from counterd.verdict.judge import USUAL_TRANSMISSION, Judge, open_case
from counterd.verdict.pack_set import PackSet
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.regions import COLUMNS, ROWS, SHIFTS_X, SHIFTS_Y, TEMPLATE_SHAPE
from counterd.verdict.verdict import Verdict

COARSE_CELLS = (7, 3)
WITHIN_OF_BEST = 0.2  # of coarse likeness
Judged = tuple[Judge, Verdict]


def coarse_layout(cells: Array) -> Array:
    """A unit vector that says how the print is laid out, and hardly where it lies."""
    sums = cv2.integral(cells.astype(np.float32))[1 :: ROWS // COARSE_CELLS[1], :: COLUMNS // COARSE_CELLS[0]]
    pooled = np.diff(np.diff(sums, axis=0), axis=1)
    layout = (pooled - pooled.mean(axis=(0, 1))).ravel().astype(np.float32)
    return layout / max(float(np.linalg.norm(layout)), 1e-6)


def coarse_templates(fine: Array) -> Array:
    centred = np.s_[SHIFTS_Y // 2 : SHIFTS_Y // 2 + 2 * ROWS : 2, SHIFTS_X // 2 : SHIFTS_X // 2 + 2 * COLUMNS : 2]
    return np.array([coarse_layout(template[centred]) for template in fine])


class Jury:
    def __init__(self, packs: PackSet, paper_transmission: float = USUAL_TRANSMISSION) -> None:
        self.packs, self.judges = packs, [Judge(pack, paper_transmission) for pack in packs.members]
        trial = np.random.default_rng(0).integers(0, 256, (1, HEIGHT, WIDTH), np.uint8)
        described = [pack.network.read(trial).cells for pack in packs.members]
        # A pack with another descriptor cannot be judged by ours, and is always asked.
        self._strangers = np.array([not np.allclose(cells, described[0], atol=1e-2) for cells in described])
        fine = [pack.arrays["templates"].reshape(-1, *TEMPLATE_SHAPE) for pack in packs.members]
        self._templates = coarse_templates(np.concatenate(fine))
        self._firsts = np.cumsum([0, *map(len, fine[:-1])])
        self._last = 0  # notes come in bundles, so the last claimant's network is the likeliest to be needed anyway

    def judge(self, scan: Observation, trusts: Callable[[Judge], bool] = lambda _: True) -> Judged:
        return self.judge_planes(scan.planes, trusts, scan)

    def judge_planes(
        self,
        planes: Planes,
        trusts: Callable[[Judge], bool],
        scan: Observation | None = None,
        sharp: SharpPictures | None = None,
    ) -> Judged:
        """`trusts` says whether a judge's pack knows the sensor."""
        cases = {self._last: open_case(planes, scan, trusted=trusts(self.judges[self._last]), sharp=sharp)}
        judged: dict[int, Judged] = {}
        for number in self._candidates(cases[self._last]):
            judge = self.judges[number]
            case = cases.get(number) or open_case(planes, scan, trusted=trusts(judge), sharp=sharp)
            judged[number] = judge, judge.decide(case, trusted=trusts(judge))
        claims = [number for number, (_, verdict) in judged.items() if verdict.design]
        if not claims:
            return max(judged.values(), key=lambda each: each[1].scores.get("likeness", -1))
        if not self._strangers[claims[0]]:
            self._last = claims[0]
        return judged[claims[0]] if len(claims) == 1 else _contested([judged[number] for number in claims])

    def likeness(self, cells: Array) -> Array:
        """Coarsely, to each pack's likeliest template."""
        return np.maximum.reduceat(self._templates @ coarse_layout(cells), self._firsts)

    def _candidates(self, case: Case) -> list[int]:
        if len(self.judges) == 1:
            return [0]
        upper = case.faces["upper"]
        upper.reading = self.judges[self._last].pack.network.read(upper.joint)
        likeness = self.likeness(upper.reading.cells)
        return np.flatnonzero(
            ~(likeness < likeness[~self._strangers].max() - WITHIN_OF_BEST) | self._strangers
        ).tolist()


def _contested(claims: list[Judged]) -> Judged:
    """A suspicion stands. Any lesser reason would have the note given back."""
    if suspicious := [claim for claim in claims if claim[1].reason in SUSPICIONS]:
        return suspicious[0]
    judge, verdict = claims[0]
    names = " and ".join(f"{each.design.name} of {own.pack.manifest.name}" for own, each in claims if each.design)
    unvalued = replace(verdict, design=None, direction=None, authenticity="unchecked", likeliest=verdict.seen_as)
    return judge, replace(unvalued, reason=Reason.AMBIGUOUS, detail=f"it fits {names}")
