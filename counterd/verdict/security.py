"""The checks of a named face against genuine notes of its design. A NaN fails every comparison here."""

import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import channel_name, title_of
from counterd.imaging.normalise import turn
from counterd.verdict.case import Case, SeenFace
from counterd.verdict.features import Feature
from counterd.verdict.infrared import Departure, InfraredCheck, Reference, region_of
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict


class Infrared:
    def __init__(self, pack: Pack) -> None:
        infrared = pack.manifest.infrared
        assert infrared
        self._counterfeit_above = infrared.counterfeit_above
        references = [Reference(x, knows_windows=pack.manifest.knows_windows) for x in pack.arrays["reference_planes"]]
        learnt = zip(infrared.sides, references, pack.arrays["reference_statistics"], strict=True)
        self.sides = {side: InfraredCheck(reference, usual, infrared.limits) for side, reference, usual in learnt}

    def measured(self, case: Case, face: SeenFace) -> Departure:
        if face.departure is None:
            taped = None if case.taped is None else face.as_upright(case.taped)
            upright = turn(face.joint) if face.is_turned else face.joint
            face.departure = self.sides[face.side].departure(upright, taped)
            case.score("departure", face, face.departure.score)
        return face.departure

    def known_counterfeit(self, case: Case, face: SeenFace) -> Verdict | None:
        """The network's own head, which has a say only for designs that had counterfeits to learn from."""
        finding, probability = self._finding(case, face), face.named.counterfeit_probability
        if case.design is None or not case.design.counterfeits or self.measured(case, face).paper_missing:
            return None
        case.score("counterfeit", face, probability)
        if not probability <= self._counterfeit_above:
            return case.valued(Reason.COUNTERFEIT, "counterfeit", finding)
        return None

    def unlike_genuine(self, case: Case, face: SeenFace) -> Verdict | None:
        finding = self._finding(case, face)
        return case.valued(Reason.SUSPECT, "suspect", finding) if finding else None

    def _finding(self, case: Case, face: SeenFace) -> str | None:
        departure = self.measured(case, face)
        if departure.score <= 1 or departure.paper_missing:
            return None
        return departure.finding if face.where == "upper" else f"lower face, {departure.finding}"


class FeatureCheck:
    def __init__(self, feature: Feature, pack: Pack) -> None:
        self.feature, learnt = feature, pack.manifest.features[feature.name]
        statistics = pack.arrays[f"{feature.name}_statistics"]
        self._usual = {
            side: (mean, learnt.limit * spread.clip(min=1e-6))
            for side, (mean, spread) in zip(learnt.sides, statistics, strict=True)
        }

    def departures(self, face: SeenFace) -> Array:
        """Signed, in the order of the feature's layout; 1 is the limit."""
        mean, allowed = self._usual[face.side]
        return (self.feature.measure(face.upright) - mean) / allowed

    def __call__(self, case: Case, face: SeenFace) -> Verdict | None:
        departures = self.departures(face)
        worst = int(np.abs(departures).argmax())
        case.score(self.feature.name, face, abs(float(departures[worst])))
        # Where much paper is gone, so are its features, and that is no sign of forgery.
        if abs(departures[worst]) <= 1 or case.paper_missing:
            return None
        statistic, box = self.feature.layout[worst]
        finding = statistic.too_high if departures[worst] > 0 else statistic.too_low
        detail = f"{title_of(channel_name(statistic.kind, face.where))}, {region_of(box)}: {finding}"
        return case.valued(Reason.SUSPECT, "suspect", detail)


def too_damaged(case: Case, _: SeenFace) -> Verdict | None:
    return case.valued(Reason.DAMAGED, "unchecked") if case.paper_missing else None
