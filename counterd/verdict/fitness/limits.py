"""Defects, and the sizes from which they make a note unfit."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from counterd.settings import Settings
from counterd.verdict.manifest import Design, Manifest

Limit = Annotated[float, Field(gt=0)] | None  # None: it never makes a note unfit
Polygon = list[tuple[float, float]]  # in millimetres from the upright note's top left
EURO_SOIL: dict[str, dict[Any, float]] = {
    "first": {5: 0.06, 10: 0.06, 20: 0.08, 50: 0.07, 100: 0.07, 200: 0.04, 500: 0.04},
    "europa": {5: 0.04, 10: 0.04, 20: 0.07, 50: 0.07, 100: 0.07, 200: 0.07},
}
USUAL_SOIL = 0.07


class Limits(Settings):
    """The ECB's. It sets none for writing, and we measure tape by its area alone."""

    hole_mm2: Limit = 10
    tear_vertical_mm: Limit = 8
    tear_horizontal_mm: Limit = 15
    tear_diagonal_mm: Limit = 18
    tear_width_mm: float = Field(4, ge=0)
    missing_corner_mm2: Limit = 130
    folded_corner_mm2: Limit = 130
    corner_side_mm: float = Field(10, ge=0)
    shorter_mm: Limit = 6
    narrower_mm: Limit = 5
    tape_mm2: Limit = 400
    stain_on_paper_mm2: Limit = 81
    stain_on_print_mm2: Limit = 225
    writing_mm2: Limit = 400
    soil_density: Limit | Literal["ecb"] = "ecb"

    def of(self, kind: str, design: Design) -> float | None:
        limit = getattr(self, f"{kind}_{UNITS[kind]}")
        if limit == "ecb":
            return min(_ecb_soil(design))
        return limit

    def objection_to(self, manifest: Manifest) -> str | None:
        """Why this pack's notes cannot be graded."""
        if self.soil_density == "ecb" and manifest.infrared and manifest.infrared.new_paper:
            for design in manifest.designs:
                if len(_ecb_soil(design)) > 1:
                    return (
                        f"the ECB's soil limit for {design.name} depends on its series. Teach the pack with the series"
                        " named first or europa, or give fitness.limits.soil_density a number"
                    )
        return None


def _ecb_soil(design: Design) -> set[float]:
    """Each limit that the design may have."""
    if design.currency != "EUR":
        return {USUAL_SOIL}
    named = EURO_SOIL.get(design.series.lower())
    limits = {series[design.value] for series in ([named] if named else EURO_SOIL.values()) if design.value in series}
    return limits or {USUAL_SOIL}


UNITS = dict(name.rsplit("_", 1) for name in Limits.model_fields if name not in ("tear_width_mm", "corner_side_mm"))
KINDS = tuple(UNITS)


@dataclass(frozen=True, slots=True)
class Defect:
    kind: str  # one of KINDS
    size: float  # in its UNITS
    outline: Polygon
    across_mm: float = 0  # a tear's width at the edge, or a corner's shorter side

    def exceeds(self, limit: float | None, limits: Limits) -> bool:
        if limit is None or self.size <= limit:
            return False
        if self.kind.startswith("tear"):  # a narrow tear is as bad once it is longer in proportion
            return self.size * self.across_mm > limit * limits.tear_width_mm
        return self.across_mm > limits.corner_side_mm if self.kind.endswith("corner") else True


def describe(defect: dict[str, Any]) -> str:
    """Of a defect as a record holds it."""
    unit = {"mm2": " mm²", "mm": " mm", "density": " in density"}[defect["unit"]]
    return f"{defect['kind'].replace('_', ' ')} {defect['size']:g}{unit}"
