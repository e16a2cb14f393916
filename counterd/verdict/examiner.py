"""Adds to the judge's verdict what a sorter wants besides: header cards, and a note's fitness and serial number."""

from collections.abc import Callable
from dataclasses import replace

from counterd.imaging.channels import visible_name
from counterd.imaging.observation import Observation
from counterd.verdict.cards.reader import NotePaper, card_verdict
from counterd.verdict.fitness.grading import Grader
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.fitness.regrading import graded
from counterd.verdict.judge import Judge
from counterd.verdict.jury import Jury
from counterd.verdict.manifest import DIRECTIONS, FACES, Manifest
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.serials.layout import UNSURE
from counterd.verdict.serials.reader import SerialReader
from counterd.verdict.serials.watch_list import WatchList
from counterd.verdict.verdict import Verdict


class Examiner:
    def __init__(self, jury: Jury, limits: Limits, reader: SerialReader | None = None) -> None:
        """Serials are read if there is a `reader`."""
        self.jury, self.reader, self._limits = jury, reader, limits
        self._graders = {judge: Grader(judge.pack, limits) for judge in jury.judges}

    def with_jury(self, jury: Jury) -> "Examiner":
        return Examiner(jury, self._limits, self.reader)

    def examine(
        self,
        scan: Observation,
        *,
        trusts: Callable[[Judge], bool] = lambda _: True,
        fitness: bool = False,
        watch_list: WatchList | None = None,
    ) -> tuple[Observation, Verdict]:
        """The scan is returned as it was judged, which for a shortened note is at its full size."""
        judge, verdict = self.jury.judge(scan, trusts)
        if verdict.reason:  # so a good note pays nothing for the search
            paper = NotePaper(judge.checks.paper_transmission, judge.pack.manifest.paper_thickness)
            if card := card_verdict(scan, paper):
                return scan, card
        if fitness and verdict.seen_as and verdict.reason is not Reason.AMBIGUOUS:
            scan, verdict = graded(judge, self._graders[judge], scan, verdict, trusted=trusts(judge))
        if self.reader:
            verdict = _numbered(self.reader, judge.pack.manifest, scan, verdict)
        return scan, verdict if watch_list is None else _watched(verdict, watch_list)


def _numbered(reader: SerialReader, manifest: Manifest, scan: Observation, verdict: Verdict) -> Verdict:
    """From the first face that is seen and has a serial."""
    for where, direction in verdict.directions.items():
        assert verdict.seen_as
        face, turned = divmod(DIRECTIONS.index(direction), 2)
        layout = manifest.layout_of(verdict.seen_as[0], FACES[face])
        if layout is None or visible_name(scan.planes, where) is None:
            continue
        own_sensor = scan.stream.sensor is not None and manifest.provenance.knows(scan.stream.sensor)
        close = own_sensor and verdict.reason is not Reason.WRONG_SIZE
        serial = reader.read(scan, where, layout, turned=bool(turned), close=close)
        # What the pack does not know may have no serial there at all.
        stray = verdict.reason in (Reason.UNRECOGNISED, Reason.FACES_DIFFER) and serial.text.count(UNSURE) > 1
        return verdict if stray else replace(verdict, serial=serial)
    return verdict


def _watched(verdict: Verdict, watch_list: WatchList) -> Verdict:
    if verdict.serial is None or not verdict.serial.text.strip(UNSURE):
        return replace(verdict, reason=verdict.reason or Reason.TURN_OVER)
    entry = watch_list.match(verdict.serial.text)
    if entry is None:
        return verdict
    finding = (
        f"serial {verdict.serial.text} {'may be' if UNSURE in verdict.serial.text else 'is'} {entry} of the watch list"
    )
    # A suspicion of forgery stands. Any lesser reason would have the note given back.
    reason = verdict.reason if verdict.reason in SUSPICIONS else Reason.WATCHED
    return replace(verdict, reason=reason, watched=entry, detail="; ".join(filter(None, (verdict.detail, finding))))
