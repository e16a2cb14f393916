"""Everything that explains a verdict, as 60x120 maps over the note."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.heatmaps import explain_heads
from counterd.verdict.infrared import LAYOUT, Departure
from counterd.verdict.judge import Judge
from counterd.verdict.regions import CELL, COLUMNS, ROWS

FIRST_CELL_CENTRE = 4.5  # in pixels: the first cell sees pixels 0 to 9


@dataclass(frozen=True)
class Explanation:
    planes: Array
    grad_cam: dict[str, Array]  # by head, scaled to a peak of 1; a head that has no say is left out
    pgrad_cam: dict[str, Array]
    departure: dict[str, Array]  # by channel, where 1 is the limit
    reference: Array | None = None


def explain_note(judge: Judge, planes: Array) -> Explanation:
    manifest, reading = judge.pack.manifest, judge.pack.network.read(planes)
    heads = explain_heads(judge.pack, planes)
    if len(planes) < 3 or not manifest.designs[reading.design].counterfeits:
        del heads["authenticity"]
    departure = {}
    if match := judge.templates.match(reading.cells, planes[0], reading.design, reading.direction):
        doubt = match.doubt.reshape(ROWS - 1, COLUMNS - 1) / manifest.print_limits.shortfall
        departure["vis"] = _over_note(doubt.clip(min=0), FIRST_CELL_CENTRE + CELL / 2)
    if found := judge.departure(planes, reading):
        departure |= _infrared_maps(found, turned=bool(reading.direction % 2))
    return Explanation(
        planes,
        {head: _to_peak(_over_note(maps.grad_cam)) for head, maps in heads.items()},
        {head: _to_peak(_over_note(maps.pgrad_cam)) for head, maps in heads.items()},
        departure,
        judge.genuine_planes(reading),
    )


def average(explanations: Sequence[Explanation]) -> Explanation:
    """Of notes that lie the same way. Only what all of them have is kept."""

    def mean(maps: list[dict[str, Array]]) -> dict[str, Array]:
        shared = [key for key in maps[0] if all(key in other for other in maps)]
        return {key: np.mean([each[key] for each in maps], axis=0) for key in shared}

    channels = min(len(each.planes) for each in explanations)
    return Explanation(
        np.mean([each.planes[:channels] for each in explanations], axis=0).round().astype(np.uint8),
        {head: _to_peak(heat) for head, heat in mean([each.grad_cam for each in explanations]).items()},
        {head: _to_peak(heat) for head, heat in mean([each.pgrad_cam for each in explanations]).items()},
        mean([each.departure for each in explanations]),
    )


def _over_note(cells: Array, first_centre: float = FIRST_CELL_CENTRE) -> Array:
    spread = np.array([[CELL, 0, first_centre], [0, CELL, first_centre]])
    return cv2.warpAffine(cells.astype(np.float32), spread, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


def _to_peak(heat: Array) -> Array:
    return heat / heat.max() if heat.max() > 0 else heat


def _infrared_maps(departure: Departure, *, turned: bool) -> dict[str, Array]:
    maps = {channel: np.zeros((HEIGHT, WIDTH), np.float32) for channel in ("irr", "irt")}
    for (_, channel, (left, top, right, bottom)), score in zip(LAYOUT, departure.scores, strict=True):
        area = maps[channel][top:bottom, left:right]
        np.maximum(area, score, out=area)
    return {channel: heat[::-1, ::-1] if turned else heat for channel, heat in maps.items()}
