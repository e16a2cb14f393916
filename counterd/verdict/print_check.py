"""Names each face, and checks that all its print belongs to that design. A NaN fails every comparison here."""

from dataclasses import dataclass, replace

from counterd.arrays import Array
from counterd.verdict.case import Case, SeenFace
from counterd.verdict.holes import filled, find_holes, much_is_gone, unseen_windows
from counterd.verdict.manifest import Design
from counterd.verdict.network import Reading
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.regions import Templates
from counterd.verdict.verdict import Verdict

# The templates are the real guard; this only stops a network that is torn between answers.
MIN_PROBABILITY = 0.5


@dataclass(frozen=True)
class _Misfit:
    reason: Reason
    detail: str | None = None


class PrintCheck:
    def __init__(self, pack: Pack) -> None:
        manifest = pack.manifest
        self._network, self._manifest = pack.network, manifest
        self.templates = Templates(pack.arrays["templates"], manifest.looks, manifest.designs, manifest.wandering)

    def upper_face(self, case: Case, face: SeenFace) -> Verdict | None:
        face.reading = face.reading or self._network.read(face.joint)
        if misfit := self._misfit(case, face):
            return case.unvalued(misfit.reason, self._design_of(face), misfit.detail)
        case.design = self._design_of(face)
        return None

    def lower_face(self, case: Case, face: SeenFace) -> Verdict | None:
        """It must be the other face of the same design, either way up."""
        upper, design = case.faces["upper"], case.design
        assert design
        face.reading = own = self._network.read(face.joint)
        claimed, same_face = self._design_of(face), face.side.face == upper.side.face
        wanted = f"not the {'back' if upper.side.face == 'front' else 'front'} of a {design.name}"
        if claimed.money == design.money and not same_face:
            # Two series of one value may have much the same back, so the templates say whether it fits this one.
            face.reading = self.as_other_face(own, upper.named)
            misfit = self._misfit(case, face)
            if misfit is None:
                return None
            reason = Reason.FACES_DIFFER if misfit.reason is Reason.UNRECOGNISED else misfit.reason
            return case.unvalued(reason, design, f"lower face: {misfit.detail or wanted}")
        found = None if self._misfit(case, face) else f"the {face.side.face} of a {claimed.money}"
        face.reading = None
        if found and claimed.money != design.money:
            return case.unvalued(Reason.COMPOSED, design, f"a {design.money} whose lower face is {found}")
        return case.unvalued(Reason.FACES_DIFFER, design, f"lower face: {found or wanted}")

    @staticmethod
    def as_other_face(own: Reading, upper: Reading) -> Reading:
        """What the lower face ought to be, lying the way that the network found it."""
        direction = (0 if upper.direction >= 2 else 2) + own.direction % 2
        return replace(own, design=upper.design, design_probability=1, direction=direction)

    def _design_of(self, face: SeenFace) -> Design:
        return self._manifest.designs[face.named.design]

    def _misfit(self, case: Case, face: SeenFace) -> _Misfit | None:
        reading = face.named
        scores = {"value": reading.design_probability, "direction": reading.direction_probability}
        misfit = self._against_templates(face.planes["vis"], reading, scores)
        if misfit and self._manifest.allows_holes:
            if self._fits_around_holes(face, around := dict(scores)):
                misfit, scores = None, around
            elif misfit.reason is Reason.COMPOSED and much_is_gone(face.planes["vis"]):
                misfit = _Misfit(Reason.DEFACED, "too much of it is missing")
        for name, score in scores.items():
            case.score(name, face, score)
        return misfit

    def _fits_around_holes(self, face: SeenFace, scores: dict[str, float]) -> bool:
        holes = find_holes(face.planes["vis"])
        if holes is None:
            return False
        again = self._network.read(whole := filled(face.joint, holes))
        agrees = (again.design, again.direction) == (face.named.design, face.named.direction)
        return agrees and self._against_templates(whole[0], again, scores, unseen_windows(holes)) is None

    def _against_templates(
        self, visible: Array, reading: Reading, scores: dict[str, float], unseen: Array | None = None
    ) -> _Misfit | None:
        limits, named = self._manifest.print_limits, self._manifest.designs[reading.design]
        match = self.templates.match(reading.cells, visible, reading.design, reading.direction, unseen)
        if match is None:
            return _Misfit(Reason.UNRECOGNISED)
        scores |= {"likeness": match.likeness, "shortfall": match.shortfall}
        where = reading.cells, match, reading.design, reading.direction
        if match.likeness >= limits.likeness:
            scores["rivalry"], rival = self.templates.rivalry(*where)
            rival = None if scores["rivalry"] <= limits.rivalry else rival
        elif not (rival := self.templates.other_half(*where)):
            return _Misfit(Reason.UNRECOGNISED)
        if rival:
            return _Misfit(Reason.COMPOSED, f"a {named.money} with parts like a {rival.money}")
        if not match.shortfall <= limits.shortfall:
            return _Misfit(Reason.DEFACED, f"only partly like a {named.money}")
        if not (reading.design_probability > MIN_PROBABILITY and reading.direction_probability > MIN_PROBABILITY):
            return _Misfit(Reason.UNRECOGNISED)
        return None
