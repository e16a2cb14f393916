"""Lines a face up with its design, and maps how the two differ in print and in colour.

The maps hold differences and no picture, so one comparer reads them for any currency. Their order and scale are part
of the pack format.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes
from counterd.verdict.bend import fit_bend, lined_up, places_in_template
from counterd.verdict.manifest import Design
from counterd.verdict.regions import COLUMNS, ROWS, Choices
from counterd.verdict.tones import GRID, has_colour, median, tones_of, unexplained

MAPS = 26
_AROUND = np.ones((3, 3), np.uint8)
_EVERY_PLACE = np.arange(GRID[0] * GRID[1]).reshape(GRID)
# The nearest cell, and the nearest window, to each place of the grid.
_CELL_AT = np.pad(np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS), 1, "edge")
_WINDOW_AT = np.pad(np.arange((ROWS - 1) * (COLUMNS - 1)).reshape(ROWS - 1, COLUMNS - 1), (1, 2), "edge")
_OFF_CENTRE = np.abs(np.meshgrid(*((2 * np.arange(side) + 1) / side - 1 for side in GRID[::-1])))


@dataclass(frozen=True, slots=True)
class Comparison:
    maps: Array  # [MAPS, *GRID]
    rivals: list[Design]
    rival_at: Array  # for each place, the one of `rivals` that fits best around it

    @property
    def shading(self) -> float:
        """How much darker its darkest area is than its lightest, beyond what the design explains, as a logarithm."""
        return float(np.ptp(cv2.blur(self.maps[6], (5, 5)))) / 2


def excused(comparison: Comparison, holes: Array) -> Comparison:
    """With what is usual for the rest of the note in place of its holes."""
    spoilt = cv2.dilate(cv2.resize(holes * np.uint8(255), GRID[::-1], interpolation=cv2.INTER_AREA), _AROUND) > 0
    usual = np.median(comparison.maps[:, ~spoilt], axis=1)[:, None, None] if not spoilt.all() else comparison.maps
    return replace(comparison, maps=np.where(spoilt, usual, comparison.maps))


def compare(cells: Array, view: Planes, choices: Choices, look: int) -> Comparison:
    """`look` is one of `choices.own`."""
    maps = np.zeros((MAPS, *GRID), np.float32)
    matches = choices.fits.matches(cells, look)
    bend = fit_bend(matches)
    places = places_in_template(bend)
    fits = choices.fits.everywhere(cells, np.append(look, choices.rivals))[:, _WINDOW_AT]
    expected = choices.expected.reshape(len(choices.expected), -1)
    maps[0], maps[1] = fits[0], lined_up(matches, bend)[_CELL_AT]
    maps[2] = _sampled(expected[look][_WINDOW_AT], places)
    maps[3] = maps[1] - maps[2] - median(maps[1] - maps[2])

    seen, tones = tones_of(view), choices.tones[look]
    usual, spread = (np.array([_sampled(plane, places) for plane in part]) for part in tones)
    coloured = has_colour(view) and bool(tones[0, 1:3].any())
    maps[4], maps[5] = seen[3] - median(seen[3]), usual[3] - median(usual[3])
    maps[6], maps[7] = 2 * unexplained(seen[:1], usual[:1])[0][0], seen[0] - np.log(150)
    maps[8], maps[9] = 4 * spread[0], 2 * (usual[0] - median(usual[0]))
    maps[10:12], maps[12] = _OFF_CENTRE, "irr" in view
    if coloured:
        tint, saturation = unexplained(seen[1:3], usual[1:3])
        maps[13], maps[14:16], maps[16] = 1, 4 * tint, np.sqrt(4 * np.hypot(*tint))
        maps[17], maps[18] = 6 * np.hypot(*spread[1:3]), 4 * _nearby_range(usual[1:3])
        maps[19:21] = 2 * (median(seen[1:3]) - median(usual[1:3]))

    rival_at = np.zeros(GRID, np.int64)
    if len(choices.rivals):
        gains = fits[1:] - fits[0]
        colour_gains = apart = np.zeros_like(gains)
        if coloured:
            towards = saturation * (choices.tones[choices.rivals, 0, 1:3] - usual[1:3])
            apart = np.hypot(towards[:, 0], towards[:, 1])
            colour_gains = np.hypot(*tint) - np.hypot(tint[0] - towards[:, 0], tint[1] - towards[:, 1])
        # One rival must explain a whole neighbourhood: each window alone finds some value that it resembles.
        claims = (gains * (maps[4] + 1.2).clip(0.2, 1.5) + colour_gains.clip(-0.1, 0.2)).astype(np.float32)
        rival_at = np.array([cv2.blur(claim, (5, 4)) for claim in claims]).argmax(axis=0)
        chosen = rival_at * rival_at.size + _EVERY_PLACE
        maps[21], maps[22] = fits[1:].take(chosen), 2 * gains.take(chosen)
        maps[23] = expected[choices.rivals[rival_at], _WINDOW_AT]
        maps[24], maps[25] = 4 * colour_gains.take(chosen), 2 * apart.take(chosen)
    return Comparison(maps.clip(-4, 4), [choices.designs[rival] for rival in choices.rivals], rival_at)


def _sampled(plane: Array, places: Array) -> Array:
    return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _nearby_range(planes: Array) -> Array:
    red, blue = (cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _AROUND) for plane in planes)
    return cv2.add(red, blue)
