"""Refuses a face that lacks the fine print of its design."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.case import Case, SeenFace
from counterd.verdict.features import Box
from counterd.verdict.fine_print import Reference, at_working_size
from counterd.verdict.infrared import region_of
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

HALF_BOX = 2  # of a tile, in pixels of the 60x120 picture


class FinePrintCheck:
    def __init__(self, pack: Pack) -> None:
        learnt = pack.manifest.fine_print
        assert learnt
        parts = (pack.arrays[f"fine_{part}"] for part in ("layouts", "places", "tiles", "usual"))
        references = [
            Reference(layout.astype(np.uint8), places, tiles.astype(np.float32), usual.clip(0.01))
            for layout, places, tiles, usual in zip(*parts, strict=True)
        ]
        self._limit = learnt.limit
        self._of_look = [None if number is None else references[number] for number in learnt.references]

    def __call__(self, case: Case, face: SeenFace) -> Verdict | None:
        lacking = self.lacking(case, face)
        if not lacking:
            return None
        # Of those that lack it, the part of the note that has most of them.
        regions = [region_of(box) for box, departure in lacking if not departure <= 1]
        finding = f"fine print is missing in {len(regions)} of {len(lacking)} places, most in the "
        finding += max(regions, key=regions.count)
        return case.valued(Reason.SUSPECT, "suspect", finding if face.where == "upper" else f"lower face: {finding}")

    def lacking(self, case: Case, face: SeenFace) -> list[tuple[Box, float]]:
        """Each tile of the upright face and how far it falls short, where 1 is the limit. Empty if the face passes."""
        reference = None if face.look is None else self._of_look[face.look]
        if reference is None:
            return []
        assert case.sharp
        visible = at_working_size(case.sharp.sharp_picture(face.where), case.dpi_of(face))
        correlations = reference.correlations(cv2.flip(visible, -1) if face.is_turned else visible)
        case.score("fine_print", face, score := reference.score(correlations))
        if score >= self._limit:
            return []
        departures = (1 - correlations / reference.usual) / (1 - self._limit)
        return list(zip(map(_box, reference.places[:, 0]), departures.tolist(), strict=True))


def _box(shares: Array) -> Box:
    x, y = (shares * (WIDTH, HEIGHT)).round().clip(HALF_BOX, (WIDTH - HALF_BOX, HEIGHT - HALF_BOX)).astype(int).tolist()
    return x - HALF_BOX, y - HALF_BOX, x + HALF_BOX, y + HALF_BOX
