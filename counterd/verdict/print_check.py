"""Names each face, and checks that all its print belongs to that design. A NaN fails every comparison here."""

from dataclasses import replace

from counterd.arrays import Array
from counterd.verdict.case import Case, SeenFace
from counterd.verdict.closer_look import CloserLook, Misfit
from counterd.verdict.holes import filled, find_holes, much_is_gone, unseen_windows
from counterd.verdict.manifest import FACES, Design
from counterd.verdict.network import Reading
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.regions import PrintMatch, Templates
from counterd.verdict.verdict import Verdict

# The templates are the real guard; this only stops a network that is torn between answers.
MIN_PROBABILITY = 0.5
CLEARLY_BETTER = 0.02  # of likeness


class PrintCheck:
    def __init__(self, pack: Pack) -> None:
        manifest = pack.manifest
        self._network, self._manifest = pack.network, manifest
        looks, added, tones = manifest.looks, manifest.added.looks, pack.arrays.get("tones")
        self.templates = Templates(pack.arrays["templates"], looks, manifest.designs, manifest.wandering, tones, added)
        sides = dict.fromkeys(looks[len(looks) - added :])
        self._added = [(side.design, 2 * FACES.index(side.face) + turned) for side in sides for turned in (0, 1)]
        self.closer_look = CloserLook(pack, self.templates) if manifest.alterations else None

    def name(self, face: SeenFace) -> Reading:
        """By the network, unless a face that was added to the pack later fits better."""
        reading = face.reading or self._network.read(face.joint)
        if not self._added:
            return reading
        likeness, (design, direction) = max((self.templates.likeness(reading.cells, *way), way) for way in self._added)
        if likeness <= self.templates.likeness(reading.cells, reading.design, reading.direction) + CLEARLY_BETTER:
            return reading
        return Reading(design, 1, direction, 1, 0, reading.cells)

    def was_added(self, face: SeenFace) -> bool:
        return face.way in self._added

    def upper_face(self, case: Case, face: SeenFace) -> Verdict | None:
        face.reading = self.name(face)
        if misfit := self._misfit(case, face):
            return case.unvalued(misfit.reason, self._design_of(face), misfit.detail)
        case.design = self._design_of(face)
        return None

    def lower_face(self, case: Case, face: SeenFace) -> Verdict | None:
        """It must be the other face of the same design, either way up."""
        upper, design = case.faces["upper"], case.design
        assert design
        face.reading = own = self.name(face)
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
    def flawed(case: Case, face: SeenFace) -> Verdict | None:
        """After the security features: a counterfeit that looks a little odd must not be given back as defaced."""
        if face.flaw is None:
            return None
        assert case.design
        return case.unvalued(
            Reason.DEFACED, case.design, face.flaw if face.where == "upper" else f"lower face: {face.flaw}"
        )

    @staticmethod
    def as_other_face(own: Reading, upper: Reading) -> Reading:
        """What the lower face ought to be, lying the way that the network found it."""
        direction = (0 if upper.direction >= 2 else 2) + own.direction % 2
        return replace(own, design=upper.design, design_probability=1, direction=direction)

    def _design_of(self, face: SeenFace) -> Design:
        return self._manifest.designs[face.named.design]

    def _misfit(self, case: Case, face: SeenFace) -> Misfit | None:
        reading = face.named
        scores = {"value": reading.design_probability, "direction": reading.direction_probability}
        misfit = self._against_templates(face, scores)
        if misfit and self._manifest.allows_holes:
            # Print under a dark dye is as black as a hole.
            if misfit.reason is not Reason.INKED and self._fits_around_holes(face, around := dict(scores)):
                misfit, scores = None, around
            elif misfit.reason in (Reason.COMPOSED, Reason.INKED) and much_is_gone(face.planes["vis"]):
                misfit = Misfit(Reason.DEFACED, "too much of it is missing")
        for name, score in scores.items():
            case.score(name, face, score)
        if misfit and misfit.slight:
            face.flaw = misfit.detail
            return None
        return misfit

    def _fits_around_holes(self, face: SeenFace, scores: dict[str, float]) -> bool:
        holes = find_holes(face.planes["vis"])
        if holes is None:
            return False
        whole = SeenFace(face.where, filled(face.planes, holes))
        whole.reading = self.name(whole)
        return whole.way == face.way and self._against_templates(whole, scores, holes) is None

    def _against_templates(self, face: SeenFace, scores: dict[str, float], holes: Array | None = None) -> Misfit | None:
        reading, unseen = face.named, None if holes is None else unseen_windows(holes)
        match = self.templates.match(reading.cells, face.planes["vis"], *face.way, unseen)
        if match is None:
            return Misfit(Reason.UNRECOGNISED)
        scores |= {"likeness": match.likeness, "shortfall": match.shortfall}
        face.look = self.templates.choices[face.way].looks[match.look]
        if self.closer_look:
            misfit = self.closer_look.misfit(
                face, match, scores, holes if unseen is not None and unseen.any() else None
            )
        else:
            misfit = self._rivalled(face, match, scores)
        if misfit and misfit.reason is not Reason.DEFACED:
            return misfit
        if not match.likeness >= self._manifest.print_limits.likeness:
            return Misfit(Reason.UNRECOGNISED)
        if not match.shortfall <= self._manifest.print_limits.shortfall:
            return misfit or Misfit(Reason.DEFACED, f"only partly like a {self._design_of(face).money}")
        if not (reading.design_probability > MIN_PROBABILITY and reading.direction_probability > MIN_PROBABILITY):
            return Misfit(Reason.UNRECOGNISED)
        return replace(misfit, slight=True) if misfit else None

    def _rivalled(self, face: SeenFace, match: PrintMatch, scores: dict[str, float]) -> Misfit | None:
        """For a pack that has no comparer."""
        limits, where = self._manifest.print_limits, (face.named.cells, match, *face.way)
        if match.likeness >= limits.likeness:
            scores["rivalry"], rival = self.templates.rivalry(*where)
            rival = None if scores["rivalry"] <= limits.rivalry else rival
        else:
            rival = self.templates.other_half(*where)
        money = self._design_of(face).money
        return Misfit(Reason.COMPOSED, f"a {money} with parts like a {rival.money}") if rival else None
