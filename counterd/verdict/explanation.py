"""Everything that explains a verdict, as 60x120 maps over the note."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import Planes, as_channels, turned
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.case import Case, SeenFace, SharpPictures
from counterd.verdict.features import Box
from counterd.verdict.fine_print import LEAST_DPI
from counterd.verdict.heatmaps import explain_heads
from counterd.verdict.infrared import LAYOUT
from counterd.verdict.judge import Judge, open_case
from counterd.verdict.regions import CELL, COLUMNS, ROWS
from counterd.verdict.tones import has_colour

FIRST_CELL_CENTRE = 4.5  # in pixels: the first cell sees pixels 0 to 9


@dataclass(frozen=True)
class Explanation:
    planes: Planes
    grad_cam: dict[str, Array]  # of the upper face by head, scaled to a peak of 1; a head that has no say is left out
    pgrad_cam: dict[str, Array]
    departure: Planes  # 1 is the limit
    reference: Planes  # the mean genuine note, lying the same way

    @property
    def worst_first(self) -> list[str]:
        """The channels, with those that are over a limit ahead of the rest."""
        return sorted(self.planes, key=lambda name: name not in self.departure or self.departure[name].max() <= 1)


def explain_note(
    judge: Judge, planes: Planes, *, trusted: bool = True, sharp: SharpPictures | None = None
) -> Explanation:
    case, pack = open_case(planes, trusted=trusted, sharp=sharp), judge.pack
    departure: Planes = {}
    reference: Planes = {}
    for face in case.faces.values():
        face.reading = judge.checks.print.name(face)
    upper = case.faces["upper"]
    if lower := case.faces.get("lower"):
        lower.reading = judge.checks.print.as_other_face(lower.named, upper.named)
    for face in reversed(case.faces.values()):  # what both faces show is explained from above
        departure |= _by_channel(_departures(judge, case, face), face, planes)
        reference |= _by_channel(pack.mean_view(face.side), face, planes)
    heads = {} if judge.checks.print.was_added(upper) else explain_heads(pack, upper.joint)
    if upper.departure is None or not pack.manifest.designs[upper.named.design].counterfeits:
        heads.pop("authenticity", None)
    return Explanation(
        planes,
        {head: _to_peak(_over_note(maps.grad_cam)) for head, maps in heads.items()},
        {head: _to_peak(_over_note(maps.pgrad_cam)) for head, maps in heads.items()},
        departure,
        reference,
    )


def average(explanations: Sequence[Explanation]) -> Explanation:
    """Of notes that lie the same way. Only what all of them have is kept."""

    def mean(maps: list[dict[str, Array]]) -> dict[str, Array]:
        shared = [key for key in maps[0] if all(key in other for other in maps)]
        return {key: np.mean([each[key] for each in maps], axis=0) for key in shared}

    return Explanation(
        {name: plane.round().astype(np.uint8) for name, plane in mean([each.planes for each in explanations]).items()},
        {head: _to_peak(heat) for head, heat in mean([each.grad_cam for each in explanations]).items()},
        {head: _to_peak(heat) for head, heat in mean([each.pgrad_cam for each in explanations]).items()},
        mean([each.departure for each in explanations]),
        {},
    )


def _departures(judge: Judge, case: Case, face: SeenFace) -> Planes:
    """By kind, on the upright face."""
    checks, reading, maps = judge.checks, face.named, Planes()
    match = checks.print.templates.match(reading.cells, face.planes["vis"], reading.design, reading.direction)
    if match is None:
        return {}
    if checks.print.closer_look:
        where = checks.print.closer_look.look(face, match).where
        looked_at = ("vis", "red", "blue") if has_colour(face.planes) else ("vis",)
        maps = dict.fromkeys(looked_at, _over_note(np.exp(where.clip(max=1.4) / 2), CELL / 2 - 0.5))
    else:
        doubt = match.doubt.reshape(ROWS - 1, COLUMNS - 1) / judge.pack.manifest.print_limits.shortfall
        maps["vis"] = _over_note(doubt.clip(min=0), FIRST_CELL_CENTRE + CELL / 2)
    face.look = checks.print.templates.choices[face.way].looks[match.look]
    return (turned(maps) if face.is_turned else maps) | _painted(_security_scores(judge, case, face))


def _security_scores(judge: Judge, case: Case, face: SeenFace) -> Iterator[tuple[str, Box, float]]:
    if judge.checks.infrared and {"irr", "irt"} <= face.planes.keys():
        scores = judge.checks.infrared.measured(case, face).scores
        yield from ((kind, box, score) for (_, kind, box), score in zip(LAYOUT, scores.tolist(), strict=True))
    if judge.checks.fine_print and case.dpi_of(face) >= LEAST_DPI:
        yield from (("vis", box, score) for box, score in judge.checks.fine_print.lacking(case, face))
    for check in judge.checks.features:
        if set(check.feature.needs) <= face.planes.keys():
            for (statistic, box), score in zip(check.feature.layout, check.departures(face).tolist(), strict=True):
                yield statistic.kind, box, abs(score)


def _painted(scores: Iterable[tuple[str, Box, float]]) -> Planes:
    maps: Planes = {}
    for kind, (left, top, right, bottom), score in scores:
        if kind not in maps:
            maps[kind] = np.zeros((HEIGHT, WIDTH), np.float32)
        area = maps[kind][top:bottom, left:right]
        np.maximum(area, score, out=area)
    return maps


def _by_channel(upright: Planes, face: SeenFace, planes: Planes) -> Planes:
    """From kinds on the upright face to the channels as they lie."""
    return as_channels(turned(upright) if face.is_turned else upright, face.where, planes)


def _over_note(cells: Array, first_centre: float = FIRST_CELL_CENTRE) -> Array:
    spread = np.array([[CELL, 0, first_centre], [0, CELL, first_centre]])
    return cv2.warpAffine(cells.astype(np.float32), spread, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


def _to_peak(heat: Array) -> Array:
    return heat / heat.max() if heat.max() > 0 else heat
