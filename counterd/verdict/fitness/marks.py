"""What lies on the paper: soil, stains, writing and tape. Each is found against the pack's mean genuine note."""

from collections.abc import Iterator

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.features import typical_level
from counterd.verdict.fitness.limits import Defect
from counterd.verdict.fitness.paper import polygon

LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 8)
# All in logarithms of brightness.
STAIN_FROM, WRITING_FROM, TAPE_FROM = 0.12, 0.04, 0.05
THICKER_FROM = 1.3  # times the paper
SAMPLED_EVERY = 5
PRINTED_FROM = 0.22
MOST_GAPS = 1.3  # the area written on, against the part of it that is plainly darker
LEAST_MM2 = {"stain": 20, "writing": 150, "tape": 100}
_SQUARE = {side: np.ones((side, side), np.uint8) for side in (3, 5)}
_INSIDE = np.pad(np.ones((HEIGHT - 2, WIDTH - 2), bool), 1)


class MeanNote:
    def __init__(self, planes: Array, new_paper: float | None = None, window: Array | None = None) -> None:
        """`planes` are the paper's three lights, as are those that the methods take."""
        self.planes, self.new_paper, self.window = planes, new_paper, window
        self.levels = LOGARITHMS[planes]
        paper = float(np.percentile(self.levels[0], 90))
        self.printed = cv2.blur(paper - self.levels[0], (3, 3)) > PRINTED_FROM
        self.blank = (paper - cv2.blur(self.levels[0], (3, 3)) < 0.12) & _INSIDE
        # What differs between genuine notes: the paper's tone, the ink's weight, and where the press put the print.
        self._ways = [
            np.stack([np.ones_like(plane), plane - plane.mean(), *_slopes(plane)]).reshape(7, -1)
            for plane in self.levels
        ]
        self._sampled = [ways[:, ::SAMPLED_EVERY].copy() for ways in self._ways]

    def darkening(self, planes: Array, usable: Array) -> Array:
        """For each light, how much darker each pixel is than those differences explain."""
        result = np.empty(planes.shape, np.float32)
        seen = usable.ravel()[::SAMPLED_EVERY].astype(np.float32)
        for light, ways in enumerate(self._ways):
            difference = (self.levels[light] - cv2.LUT(planes[light], LOGARITHMS)).ravel()
            some, sampled = self._sampled[light], difference[::SAMPLED_EVERY].copy()
            weights = seen
            for _ in range(2):  # the second time without the marks
                fitted = np.linalg.solve(
                    (some * weights) @ some.T + 1e-3 * np.eye(7, dtype="f4"), (some * weights) @ sampled
                )
                weights = seen / (1 + ((sampled - fitted @ some) / 0.04) ** 2)
            result[light] = (difference - fitted @ ways).reshape(HEIGHT, WIDTH)
        return result * usable

    def likeness(self, planes: Array) -> float:
        """Of the print, pixel by pixel, away from the edges."""
        return float(
            cv2.matchTemplate(planes[0, 10:-10, 12:-12], self.planes[0, 10:-10, 12:-12], cv2.TM_CCOEFF_NORMED)[0, 0]
        )

    def tone(self, planes: Array, usable: Array | None = None) -> float:
        """Optical density of the unprinted paper in visible light, against the mean note's."""
        where = self.blank if usable is None else self.blank & usable
        ratios = (self.levels[0] - cv2.LUT(planes[0], LOGARITHMS))[where]
        return float(np.median(ratios) / np.log(10)) if len(ratios) else 0.0


def _slopes(plane: Array) -> list[Array]:
    orders = ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    return [cv2.Sobel(plane, -1, across, down, ksize=1 if across != down else 3) for across, down in orders]


def marks_on(planes: Array, mean: MeanNote, usable: Array, size_mm: tuple[float, float]) -> list[Defect]:
    """`planes` are the upright note as it was judged, and `usable` is where it has its own single sheet of paper."""
    pitch_mm = np.array(size_mm) / (WIDTH, HEIGHT)
    pixel_mm2 = float(pitch_mm.prod())
    visible, reflected, through = mean.darkening(planes, usable & _INSIDE)
    defects = []

    broad = cv2.morphologyEx(visible, cv2.MORPH_OPEN, _SQUARE[3])
    stained = np.zeros((HEIGHT, WIDTH), bool)
    for contour, inside in _areas(broad > STAIN_FROM, LEAST_MM2["stain"] / pixel_mm2):
        around = cv2.dilate(inside.view(np.uint8), _SQUARE[3]).view(bool)
        # Measured to where it has faded by half, as blur widens a dark stain more than a faint one.
        area_mm2 = np.count_nonzero(around & (visible > np.median(visible[inside]) / 2)) * pixel_mm2
        kind = "stain_on_print" if mean.printed[inside].mean() > 0.5 else "stain_on_paper"
        defects.append(Defect(kind, area_mm2, polygon(contour, pitch_mm)))
        stained |= around

    # Ballpoint ink vanishes under infrared, which creases and dirt do not.
    # Averaged over some letters, print that lies a little off its place cancels out, and added ink does not.
    inked = cv2.blur((visible - 1.3 * cv2.blur(reflected, (3, 3)).clip(0)) * ~stained, (5, 5)) > WRITING_FROM
    for contour, inside in _areas(
        cv2.morphologyEx(inked.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE[3]), LEAST_MM2["writing"] / pixel_mm2
    ):
        written_on = cv2.convexHull(contour)
        area = np.clip(cv2.contourArea(written_on), inside.sum(), MOST_GAPS * inside.sum())
        defects.append(Defect("writing", area * pixel_mm2, polygon(written_on, pitch_mm)))

    # Clear tape shades the light that passes, and hardly changes what is reflected.
    shade = cv2.medianBlur(through - reflected, 5)
    taped = cv2.morphologyEx(((shade > TAPE_FROM) & ~stained).view(np.uint8), cv2.MORPH_OPEN, _SQUARE[3])
    # A thread that lies a little off its place cuts a strip in two.
    taped = cv2.morphologyEx(cv2.morphologyEx(taped, cv2.MORPH_CLOSE, _SQUARE[5]), cv2.MORPH_OPEN, _SQUARE[5])
    for contour, inside in _areas(taped > 0, LEAST_MM2["tape"] / pixel_mm2):
        defects.append(Defect("tape", np.count_nonzero(inside) * pixel_mm2, polygon(contour, pitch_mm)))
    return defects


def tape_by_thickness(thickness: Array, usable: Array, size_mm: tuple[float, float]) -> list[Defect]:
    """A track is wider than most tape, so across the path its size is overstated."""
    pitch_mm = np.array(size_mm) / (WIDTH, HEIGHT)
    pixel_mm2, thick = float(pitch_mm.prod()), (thickness > THICKER_FROM * typical_level(thickness)) & usable
    found = _areas(cv2.morphologyEx(thick.view(np.uint8), cv2.MORPH_OPEN, _SQUARE[3]), LEAST_MM2["tape"] / pixel_mm2)
    return [Defect("tape", np.count_nonzero(inside) * pixel_mm2, polygon(edge, pitch_mm)) for edge, inside in found]


def _areas(mask: Array, least_pixels: float) -> Iterator[tuple[Array, Array]]:
    for contour in cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if cv2.contourArea(contour) + len(contour) / 2 >= least_pixels:
            yield contour, cv2.drawContours(np.zeros(mask.shape, np.uint8), [contour], 0, (1,), -1).view(bool)
