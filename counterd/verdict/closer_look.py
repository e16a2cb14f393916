"""Decides whether a named face has been altered, and says only what was found. A NaN fails every comparison here."""

from dataclasses import dataclass

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.alterations import Alteration
from counterd.verdict.case import SeenFace
from counterd.verdict.comparison import compare, excused
from counterd.verdict.infrared import region_of
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.regions import PrintMatch, Templates
from counterd.verdict.tones import broad_tones, off_tone

LEAST_LIKENESS = 0.55  # below it, too little is of this design to say what the rest is
CALM_SHORTFALL = 0.3
DYE_DARKENS_BY = 0.2
SURELY_DYED = 1.5  # in log odds


@dataclass(frozen=True)
class Misfit:
    reason: Reason
    detail: str | None = None
    slight: bool = False  # the face is still surely of its design


class CloserLook:
    def __init__(self, pack: Pack, templates: Templates) -> None:
        assert pack.comparer
        assert pack.manifest.alterations
        self._comparer, self._limits = pack.comparer, pack.manifest.alterations
        self._manifest, self._templates = pack.manifest, templates
        self._broad_tones = {way: broad_tones(choices.tones) for way, choices in templates.choices.items()}

    def look(self, face: SeenFace, match: PrintMatch, holes: Array | None = None) -> Alteration:
        comparison = compare(face.named.cells, face.planes, self._templates.choices[face.way], match.look)
        return self._comparer.read(comparison if holes is None else excused(comparison, holes))

    def misfit(self, face: SeenFace, match: PrintMatch, scores: dict[str, float], holes: Array | None) -> Misfit | None:
        money = self._manifest.designs[face.named.design].money
        if not match.likeness >= LEAST_LIKENESS:
            return self._of_two_halves(face, match, money)
        if self._beyond_doubt(face, match, scores):
            return None
        found = self.look(face, match, holes)
        scores["altered"] = found.altered
        if found.altered <= self._limits.altered:
            return None
        scores["other_value"] = found.other_value
        left, top, right, bottom = box = found.box
        region = region_of((WIDTH - right, HEIGHT - bottom, WIDTH - left, HEIGHT - top) if face.is_turned else box)
        if found.other_value > max(self._limits.other_value, found.dye) and found.rival:
            return Misfit(Reason.COMPOSED, f"a {money} with parts like a {found.rival.money}, at the {region}")
        # A wrong colour that darkens nothing is a counterfeit's, as a pack that knows its sensor's colours will say.
        knows_colours = "colour" in self._manifest.features and "green" in face.planes
        misprinted = knows_colours and found.comparison.shading < DYE_DARKENS_BY
        if found.dye > SURELY_DYED and not misprinted:
            return Misfit(Reason.INKED, f"a {money}, dyed at the {region}")
        if not match.likeness >= self._manifest.print_limits.likeness:
            return self._of_two_halves(face, match, money)
        if found.blank > 0:
            return Misfit(Reason.DEFACED, f"a {money}, blank at the {region}")
        return Misfit(Reason.DEFACED, f"only partly like a {money}, and least at the {region}")

    def _of_two_halves(self, face: SeenFace, match: PrintMatch, money: str) -> Misfit:
        """For a face that is too little like its design."""
        if rival := self._templates.other_half(face.named.cells, match, *face.way):
            return Misfit(Reason.COMPOSED, f"a {money} with parts like a {rival.money}")
        return Misfit(Reason.UNRECOGNISED)

    def _beyond_doubt(self, face: SeenFace, match: PrintMatch, scores: dict[str, float]) -> bool:
        """A sensor's own pictures vary so little that most notes need no closer look."""
        if not (self._manifest.infrared and "irr" in face.planes and match.shortfall <= CALM_SHORTFALL):
            return False
        scores["rivalry"], _ = self._templates.rivalry(face.named.cells, match, *face.way)
        if not scores["rivalry"] <= self._manifest.print_limits.rivalry:
            return False
        return not off_tone(face.planes, self._broad_tones[face.way][match.look])
