"""Adds to the judge's verdict what a sorter wants besides: the note's fitness and its serial number."""

from dataclasses import replace

from counterd.imaging.observation import Observation
from counterd.verdict.fitness.grading import Grader
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.fitness.regrading import graded
from counterd.verdict.judge import Judge
from counterd.verdict.manifest import DIRECTIONS, FACES, Design
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.serials.layout import UNSURE
from counterd.verdict.serials.reader import SerialReader
from counterd.verdict.serials.watch_list import WatchList
from counterd.verdict.verdict import Verdict


class Examiner:
    def __init__(self, judge: Judge, limits: Limits, reader: SerialReader | None = None) -> None:
        """Serials are read if there is a `reader`."""
        self.judge, self.reader = judge, reader
        self._limits, self._grader = limits, Grader(judge.pack, limits)

    def with_judge(self, judge: Judge) -> "Examiner":
        return Examiner(judge, self._limits, self.reader)

    def examine(
        self, scan: Observation, *, infrared: bool = True, fitness: bool = False, watch_list: WatchList | None = None
    ) -> tuple[Observation, Verdict]:
        """The scan is returned as it was judged, which for a shortened note is at its full size."""
        verdict = self.judge.judge(scan, infrared=infrared)
        if fitness and verdict.seen_as:
            scan, verdict = graded(self.judge, self._grader, scan, verdict, infrared=infrared)
        if self.reader and verdict.seen_as:
            verdict = self._numbered(self.reader, scan, verdict, *verdict.seen_as)
        return scan, verdict if watch_list is None else _watched(verdict, watch_list)

    def _numbered(
        self, reader: SerialReader, scan: Observation, verdict: Verdict, design: Design, direction: str
    ) -> Verdict:
        face, turned = divmod(DIRECTIONS.index(direction), 2)
        layout = self.judge.pack.manifest.layout_of(design, FACES[face])
        if layout is None:
            return verdict
        own_sensor = scan.stream.sensor is not None and scan.stream.sensor == self.judge.pack.manifest.provenance.sensor
        serial = reader.read(
            scan, layout, turned=bool(turned), close=own_sensor and verdict.reason is not Reason.WRONG_SIZE
        )
        # What the pack does not know may have no serial there at all.
        stray = verdict.reason is Reason.UNRECOGNISED and serial.text.count(UNSURE) > 1
        return verdict if stray else replace(verdict, serial=serial)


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
