"""From an observation to a verdict, by one pack's list of checks."""

from collections.abc import Sequence
from dataclasses import replace

from counterd.arrays import Array
from counterd.imaging.channels import PATH_FACES, PathFace, Planes, sources, view_of
from counterd.imaging.observation import Observation
from counterd.verdict.case import Case, Check, SeenFace, SharpPictures
from counterd.verdict.checks import Checks, feed_checks
from counterd.verdict.fine_print import LEAST_DPI
from counterd.verdict.loops import compile_loops
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

USUAL_TRANSMISSION = 0.45
OF_THE_PRINT = ("vis", "red", "blue")
TOO_COARSE = "too coarse to check its fine print"
Passed = set[tuple[str, PathFace]]


def open_case(
    planes: Planes, scan: Observation | None = None, *, trusted: bool = True, sharp: SharpPictures | None = None
) -> Case:
    """From a sensor that is not `trusted`, because the pack does not know it, only the print's look is judged."""
    views = {where: view for where in PATH_FACES if (view := view_of(planes, where))}
    if not trusted:
        views = {where: {kind: view[kind] for kind in OF_THE_PRINT if kind in view} for where, view in views.items()}
    faces = {where: SeenFace(where, view) for where, view in views.items()}
    return Case(faces, scan, (sharp or scan) if trusted else None)


def first_refusal(checks: Sequence[Check], case: Case, passed: Passed) -> Verdict | None:
    sensed = sources(case.scan.planes, "upper") if case.scan else None
    for check in checks:
        for where in check.faces:
            face = case.faces.get(where)
            shown = sensed if check.of_the_paper else face.planes if face else None
            if face is None or shown is None or (check.needs and not shown.keys() >= set(check.needs)):
                continue
            if check.least_dpi and case.dpi_of(face) < check.least_dpi:
                continue
            if refusal := check.run(case, face):
                return refusal
            passed.add((check.name, where))
    return None


class Judge:
    def __init__(self, pack: Pack, paper_transmission: float = USUAL_TRANSMISSION) -> None:
        compile_loops()
        self.pack, self.checks = pack, Checks(pack, paper_transmission)
        manifest = pack.manifest
        self._taught: Passed = {
            (check.name, where)
            for check in self.checks.in_order
            for where in check.faces
            if (kinds := sources(manifest.taught_channels, where)) and set(check.needs) <= set(kinds)
        }
        self._print_limits = manifest.print_limits.model_dump()
        if manifest.alterations:
            self._print_limits |= manifest.alterations.model_dump()
        self._limits = self._print_limits | dict.fromkeys(manifest.features, 1.0)
        if manifest.fine_print:
            self._limits["fine_print"] = manifest.fine_print.limit
        if manifest.infrared:
            self._limits |= {"departure": 1, "counterfeit": manifest.infrared.counterfeit_above}

    def judge(self, scan: Observation, *, trusted: bool = True, taped: Array | None = None) -> Verdict:
        case = open_case(scan.planes, scan, trusted=trusted)
        case.taped = taped
        return self.decide(case, trusted=trusted)

    def decide(self, case: Case, *, trusted: bool = True) -> Verdict:
        passed: Passed = set()
        case.limits = self._limits if trusted else self._print_limits
        verdict = first_refusal(self.checks.in_order, case, passed)
        if verdict is None:
            # A reduced copy has every other feature in its place.
            measured = case.scan and case.scan.stream.to_scale and case.design and case.design.size_mm
            genuine = self.pack.manifest.infrared and measured and passed >= self._taught
            coarse = self.checks.fine_print and case.sharp and case.dpi_of(case.faces["upper"]) < LEAST_DPI
            return case.valued(None, "genuine" if genuine else "unchecked", TOO_COARSE if coarse else None)
        return replace(verdict, limits=case.limits)


class Photographer:
    """Stands in for the judge while notes are captured: it finds misfeeds, and values nothing."""

    def __init__(self, paper_transmission: float) -> None:
        self._checks = feed_checks([], paper_transmission)

    def judge(self, scan: Observation) -> Verdict:
        return first_refusal(self._checks, open_case(scan.planes, scan), set()) or Verdict(Reason.CAPTURED)
