"""A closer look at a named face, in print and in colour: has it been raised, pieced together, dyed or blanked?"""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.verdict.comparison import MAPS, Comparison
from counterd.verdict.features import Box
from counterd.verdict.manifest import Design
from counterd.verdict.network import single_threaded_session
from counterd.verdict.regions import CELL
from counterd.verdict.tones import GRID

FINDINGS = ("altered", "other_value", "dye", "blank")


@dataclass(frozen=True, slots=True)
class Alteration:
    """The numbers are the comparer's log odds."""

    altered: float  # in any way
    other_value: float
    dye: float
    blank: float
    where: Array  # for each place of the grid, as the face lies
    comparison: Comparison

    @property
    def box(self) -> Box:
        """Where it is worst."""
        x, y = cv2.minMaxLoc(cv2.blur(self.where, (5, 5)))[3]
        return CELL * x, CELL * y, CELL * (x + 1), CELL * (y + 1)

    @property
    def rival(self) -> Design | None:
        """The value that fits the altered part best."""
        rivals, rival_at = self.comparison.rivals, self.comparison.rival_at
        if not rivals:
            return None
        return rivals[np.bincount(rival_at.ravel(), np.exp(self.where.clip(-20, 2)).ravel()).argmax()]


class Comparer:
    def __init__(self, onnx: bytes) -> None:
        try:
            self._session = single_threaded_session(onnx)
            findings, where = self._run(np.zeros((MAPS, *GRID), np.float32))
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise ValueError("its comparer does not run") from error
        if (findings.shape, where.shape) != ((len(FINDINGS),), GRID) or not np.isfinite(findings).all():
            raise ValueError("its comparer is of another kind")

    def read(self, comparison: Comparison) -> Alteration:
        findings, where = self._run(comparison.maps)
        altered, other_value, dye, blank = findings.tolist()
        return Alteration(altered, other_value, dye, blank, where, comparison)

    def _run(self, maps: Array) -> list[Array]:
        return self._session.run(["findings", "where"], {"maps": maps[None]})
