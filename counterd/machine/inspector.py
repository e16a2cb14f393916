"""Lines in, verdicts out: keeps a sensor, a calibration and a pack that may be used together."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import Scanner, Sighting
from counterd.ledger.records import SensorAdmitted, digest
from counterd.machine.admission import (
    SWITCHED_OFF,
    blindness,
    knows_sensor,
    pack_shortcoming,
    sensor_objection,
    stream_objection,
    trusts_files,
)
from counterd.machine.clerk import Clerk
from counterd.machine.controller import Controller
from counterd.machine.faults import UNTAUGHT
from counterd.machine.interfaces import StreamStarted
from counterd.machine.quiet_channels import QuietChannels
from counterd.verdict.examiner import Examiner
from counterd.verdict.judge import Judge, Photographer
from counterd.verdict.jury import Jury
from counterd.verdict.pack_set import PackSet
from counterd.verdict.serials.watch_list import WatchList
from counterd.verdict.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class OwnSensor:
    """A machine's sensor, which must be what its configuration says."""

    simulated: bool
    authenticate: bool


@dataclass(frozen=True)
class AnyStream:
    """Pictures, recordings and the built-in simulator, each taken as it comes."""


class Inspector:
    """Turns the sensor's lines into verdicts."""

    def __init__(
        self,
        clerk: Clerk,
        controller: Controller,
        examiner: Examiner,
        source: OwnSensor | AnyStream,
        *,
        always_fitness: bool = False,
        calibration: StoredCalibration | None = None,
        untaught: bool = False,
    ) -> None:
        """The owner's `calibration` beats the sensor's own. If `untaught`, the packs only stand in."""
        self.examiner, self._clerk, self._controller = examiner, clerk, controller
        self._source, self._always_fitness, self._calibration = source, always_fitness, calibration
        self.references: Calibration | None = None  # those in use
        self.watch_list: WatchList | None = None
        self.photographer: Photographer | None = None
        self._started: StreamStarted | None = None
        self._scanner: Scanner | None = None
        self._trusting: set[Judge] = set()  # those whose packs know this sensor
        self._quiet = QuietChannels()
        self._untaught = untaught
        self.seen_up_to = 0
        self._describe_packs()

    @property
    def packs(self) -> PackSet:
        return self.examiner.jury.packs

    @property
    def stream(self) -> StreamInfo | None:
        return self._started.stream if self._started else None

    @property
    def fitting_calibration(self) -> StoredCalibration | None:
        """The owner's, if it was taken on this kind of stream."""
        return self._calibration if self._calibration and self.stream and self._calibration.fits(self.stream) else None

    def status(self) -> dict[str, Any]:
        watched = len(self.watch_list.entries) if self.watch_list else 0
        name = "no pack" if self._untaught else self.packs.name
        return {
            "pack": {
                "name": name,
                "values": list(map(str, self.denominations)),
                "unchecked_because": self._unchecked(),
            },
            "serials": {"watched": watched} if self.examiner.reader else None,
        }

    def sightings(self, block: LineBlock) -> list[Sighting]:
        if self._scanner is None:
            self.seen_up_to = block.ticks.item(-1, 0)
            return []
        sightings = self._scanner.push(block)
        self.seen_up_to = self._scanner.seen_up_to
        return sightings

    def silent_channels(self) -> str:
        return self._scanner.silent_channels() if self._scanner else ""

    def forget_note(self) -> None:
        if self._scanner:
            self._scanner.reset()

    def examine(self, scan: Observation) -> tuple[Observation, Verdict]:
        if self.photographer:
            return scan, self.photographer.judge(scan)
        fitness = self._always_fitness or self._clerk.ledger.setup.mode == "fitness"
        scan, verdict = self.examiner.examine(
            scan, trusts=self._trusting.__contains__, fitness=fitness, watch_list=self.watch_list
        )
        # A machine told not to authenticate claims nothing, though it still turns away what it finds suspect.
        if verdict.authenticity == "genuine" and isinstance(self._source, OwnSensor) and not self._source.authenticate:
            verdict = replace(verdict, authenticity="unchecked")
        if finding := self._quiet.finding(scan, verdict):
            self._controller.raise_fault("lamp", detail=finding)
        return scan, verdict

    def on_stream(self, started: StreamStarted) -> None:
        self._started = started
        self._admit()

    def calibrate(self, calibration: StoredCalibration) -> None:
        self._calibration = calibration
        self._admit()

    def objection_to(self, packs: PackSet) -> str | None:
        if isinstance(self._source, OwnSensor) and self._source.authenticate and self.stream:
            return packs.objection(partial(sensor_objection, stream=self.stream))
        return None

    def use_packs(self, jury: Jury) -> None:
        self.examiner, self._untaught = self.examiner.with_jury(jury), False
        self._describe_packs()
        self._admit()

    def _admit(self) -> None:
        """Whenever the sensor, the pack or the calibration has changed."""
        if self._started is None:
            return
        controller, stream, source = self._controller, self._started.stream, self._source
        objection = blindness(stream)
        if isinstance(source, OwnSensor) and not objection:
            packs = PackSet([], b"") if self._untaught else self.packs
            objection = stream_objection(stream, packs, simulated=source.simulated, authenticate=source.authenticate)
        self._trusting = {judge for judge in self.examiner.jury.judges if self._trusts(judge, stream)}
        stored = self.fitting_calibration
        if stored is None and self._started.calibration:
            stored = StoredCalibration.of(self._started.calibration, stream)
        controller.set_condition("wrong_sensor", objection)
        controller.set_condition("uncalibrated", None if stored else "")
        self.references = stored.levels() if stored else None
        edge = controller.transport.leading_edge
        self._scanner = Scanner(stream, self.references, edge) if self.references and not objection else None
        if stored and (sha256 := digest(content := stored.to_bytes())) != controller.judged_with.calibration:
            controller.judged_with = replace(controller.judged_with, calibration=sha256)
            self._clerk.write(_admitted(stream, sha256), files=[content])
        controller.on_stream(stream)

    def _unchecked(self) -> str | None:
        """Why no note of some loaded pack will be called genuine."""
        if isinstance(self._source, OwnSensor) and not self._source.authenticate:
            return SWITCHED_OFF
        return self.packs.objection(pack_shortcoming)

    def _trusts(self, judge: Judge, stream: StreamInfo) -> bool:
        manifest = judge.pack.manifest
        if isinstance(self._source, AnyStream):
            return trusts_files(manifest, stream)
        return stream.sensor is not None and knows_sensor(manifest, stream)

    def _describe_packs(self) -> None:
        self._controller.set_condition(UNTAUGHT, "" if self._untaught else None)
        self.denominations = self.packs.denominations
        self._controller.judged_with = replace(self._controller.judged_with, pack=self.packs.sha256)


def _admitted(stream: StreamInfo, calibration: str) -> SensorAdmitted:
    brief: dict[str, Any] = {"channels": len(stream.names), "width": stream.banks[stream.main].pixels}
    return SensorAdmitted(**stream.model_dump(mode="json"), **brief, dpi=stream.dpi, files={"calibration": calibration})
