"""From a scan to a verdict. Every comparison is written so that a NaN fails it."""

from dataclasses import replace

from counterd.arrays import Array
from counterd.imaging.normalise import turn
from counterd.imaging.observation import Observation
from counterd.verdict.feed_faults import FeedCheck, fits_size
from counterd.verdict.holes import filled, find_holes, much_is_gone, unseen_windows
from counterd.verdict.infrared import Departure, InfraredCheck
from counterd.verdict.manifest import DIRECTIONS, FACES, Side
from counterd.verdict.network import Reading
from counterd.verdict.pack import Pack
from counterd.verdict.reasons import Reason
from counterd.verdict.regions import Templates
from counterd.verdict.verdict import Verdict

# The print check is the real guard; this only stops a network that is torn between answers.
MIN_PROBABILITY = 0.5
USUAL_TRANSMISSION = 0.45


class Judge:
    def __init__(self, pack: Pack, paper_transmission: float = USUAL_TRANSMISSION) -> None:
        """`paper_transmission` finds doubles when the pack has not measured its own paper."""
        self.pack = pack
        manifest, infrared = pack.manifest, pack.manifest.infrared
        self._feed = FeedCheck(manifest.designs, infrared.paper_transmission if infrared else paper_transmission)
        self.templates = Templates(pack.arrays["templates"], manifest.looks, manifest.designs)
        self._infrared: dict[tuple[int, int], InfraredCheck] = {}
        if infrared:
            references = pack.arrays["reference_planes"], pack.arrays["reference_statistics"]
            for side, planes, statistics in zip(infrared.sides, *references, strict=True):
                self._infrared[side.design, FACES.index(side.face)] = InfraredCheck(planes, statistics, infrared.limits)

    def judge(self, scan: Observation, *, infrared: bool = True, taped: Array | None = None) -> Verdict:
        """Without `infrared`, as for a sensor that the pack does not know, only visible light is judged.

        `taped` is where tape was found on the upright note.
        """
        if fault := self._feed.fault(scan):
            return Verdict(fault)
        verdict = self.judge_planes(scan.planes if infrared else scan.planes[:1], taped)
        if verdict.design and not fits_size(scan, verdict.design) and verdict.reason in (None, Reason.DAMAGED):
            measured = f"{scan.outline.length_mm:.0f} x {scan.outline.width_mm:.0f} mm"
            detail, likeliest = f"{measured} for a {verdict.design.name}", verdict.seen_as
            return Verdict(Reason.WRONG_SIZE, detail=detail, scores=verdict.scores, likeliest=likeliest)
        # A reduced copy has every other feature in its place.
        if verdict.authenticity == "genuine" and not (
            scan.stream.to_scale and verdict.design and verdict.design.size_mm
        ):
            return replace(verdict, authenticity="unchecked")
        return verdict

    def judge_planes(self, planes: Array, taped: Array | None = None) -> Verdict:
        reading = self.pack.network.read(planes)
        scores = {"value": reading.design_probability, "direction": reading.direction_probability}
        fault = self._print_fault(planes, reading, scores)
        # A record is judged again with its own pack, and one of version 1 made no allowance for holes.
        if fault and self.pack.manifest.version > 1:
            if self._fits_around_holes(planes, reading, around := dict(scores)):
                fault, scores = None, around
            elif fault.reason is Reason.COMPOSED and much_is_gone(planes[0]):
                fault = Verdict(Reason.DEFACED, detail="too much of it is missing", scores=scores)
        if fault:
            return replace(fault, likeliest=(self.pack.manifest.designs[reading.design], DIRECTIONS[reading.direction]))
        return self._authenticate(planes, reading, scores, taped)

    def departure(self, planes: Array, reading: Reading, taped: Array | None = None) -> Departure | None:
        check = self._infrared.get((reading.design, reading.direction // 2))
        if check is None or len(planes) < 3:
            return None
        return check.departure(turn(planes) if reading.direction % 2 else planes, taped)

    def genuine_planes(self, reading: Reading) -> Array | None:
        """The mean genuine note of that design, lying the same way. A visible-only pack holds no picture."""
        infrared, side = self.pack.manifest.infrared, Side(design=reading.design, face=FACES[reading.direction // 2])
        if infrared is None or side not in infrared.sides:
            return None
        planes = self.pack.arrays["reference_planes"][infrared.sides.index(side)]
        return turn(planes) if reading.direction % 2 else planes

    def _fits_around_holes(self, planes: Array, reading: Reading, scores: dict[str, float]) -> bool:
        holes = find_holes(planes[0])
        if holes is None:
            return False
        again = self.pack.network.read(whole := filled(planes, holes))
        agrees = (again.design, again.direction) == (reading.design, reading.direction)
        return agrees and self._print_fault(whole, again, scores, unseen_windows(holes)) is None

    def _print_fault(
        self, planes: Array, reading: Reading, scores: dict[str, float], unseen: Array | None = None
    ) -> Verdict | None:
        limits, named = self.pack.manifest.print_limits, self.pack.manifest.designs[reading.design]
        match = self.templates.match(reading.cells, planes[0], reading.design, reading.direction, unseen)
        if match is None:
            return Verdict(Reason.UNRECOGNISED, scores=scores)
        scores |= {"likeness": match.likeness, "shortfall": match.shortfall}
        where = reading.cells, match, reading.design, reading.direction
        if match.likeness >= limits.likeness:
            scores["rivalry"], rival = self.templates.rivalry(*where)
            rival = None if scores["rivalry"] <= limits.rivalry else rival
        elif not (rival := self.templates.other_half(*where)):
            return Verdict(Reason.UNRECOGNISED, scores=scores)
        if rival:
            return Verdict(Reason.COMPOSED, detail=f"a {named.money} with parts like a {rival.money}", scores=scores)
        if not match.shortfall <= limits.shortfall:
            return Verdict(Reason.DEFACED, detail=f"only partly like a {named.money}", scores=scores)
        if not (reading.design_probability > MIN_PROBABILITY and reading.direction_probability > MIN_PROBABILITY):
            return Verdict(Reason.UNRECOGNISED, scores=scores)
        return None

    def _authenticate(self, planes: Array, reading: Reading, scores: dict[str, float], taped: Array | None) -> Verdict:
        manifest = self.pack.manifest
        design, direction = manifest.designs[reading.design], DIRECTIONS[reading.direction]
        departure = self.departure(planes, reading, taped)
        if departure is None or manifest.infrared is None:
            return Verdict(None, design, direction, "unchecked", scores=scores)
        scores["departure"] = departure.score
        if departure.paper_missing:
            return Verdict(Reason.DAMAGED, design, direction, "unchecked", scores=scores)
        finding = None if departure.score <= 1 else departure.finding
        if design.counterfeits:
            scores["counterfeit"] = reading.counterfeit_probability
            if not reading.counterfeit_probability <= manifest.infrared.counterfeit_above:
                return Verdict(Reason.COUNTERFEIT, design, direction, "counterfeit", finding, scores)
        if finding:
            return Verdict(Reason.SUSPECT, design, direction, "suspect", finding, scores)
        return Verdict(None, design, direction, "genuine", scores=scores)


class Photographer:
    """Stands in for the judge while notes are captured: it finds misfeeds, and values nothing."""

    def __init__(self, paper_transmission: float) -> None:
        self._feed = FeedCheck([], paper_transmission)

    def judge(self, scan: Observation) -> Verdict:
        return Verdict(self._feed.fault(scan) or Reason.CAPTURED)
