"""Lines in, verdicts out: keeps a sensor, a calibration and a pack that may be used together."""

from dataclasses import dataclass, replace
from typing import Any

from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import Scanner, Sighting
from counterd.ledger.records import SensorAdmitted, digest
from counterd.machine.admission import sensor_objection, stream_objection
from counterd.machine.clerk import Clerk
from counterd.machine.controller import Controller
from counterd.machine.interfaces import StreamStarted
from counterd.verdict.examiner import Examiner
from counterd.verdict.judge import Judge, Photographer
from counterd.verdict.manifest import Manifest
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
    ) -> None:
        """The owner's `calibration` beats the sensor's own."""
        self.examiner, self._clerk, self._controller = examiner, clerk, controller
        self._source, self._always_fitness, self._calibration = source, always_fitness, calibration
        self.references: Calibration | None = None  # those in use
        self.watch_list: WatchList | None = None
        self.photographer: Photographer | None = None
        self._started: StreamStarted | None = None
        self._scanner: Scanner | None = None
        self._infrared_fits = True
        self.seen_up_to = 0
        self._describe_judge()

    @property
    def manifest(self) -> Manifest:
        return self.examiner.judge.pack.manifest

    @property
    def stream(self) -> StreamInfo | None:
        return self._started.stream if self._started else None

    @property
    def fitting_calibration(self) -> StoredCalibration | None:
        """The owner's, if it was taken on this kind of stream."""
        return self._calibration if self._calibration and self.stream and self._calibration.fits(self.stream) else None

    def status(self) -> dict[str, Any]:
        watched = len(self.watch_list.entries) if self.watch_list else 0
        return {
            "pack": {"name": self.manifest.name, "values": list(map(str, self.denominations))},
            "serials": {"watched": watched} if self.examiner.reader else None,
        }

    def sightings(self, block: LineBlock) -> list[Sighting]:
        self.seen_up_to = block.ticks.item(-1, 0)
        return self._scanner.push(block) if self._scanner else []

    def forget_note(self) -> None:
        if self._scanner:
            self._scanner.reset()

    def examine(self, scan: Observation) -> tuple[Observation, Verdict]:
        if self.photographer:
            return scan, self.photographer.judge(scan)
        fitness = self._always_fitness or self._clerk.ledger.setup.mode == "fitness"
        scan, verdict = self.examiner.examine(
            scan, infrared=self._infrared_fits, fitness=fitness, watch_list=self.watch_list
        )
        # A machine told not to authenticate claims nothing, though it still turns away what it finds suspect.
        if verdict.authenticity == "genuine" and isinstance(self._source, OwnSensor) and not self._source.authenticate:
            verdict = replace(verdict, authenticity="unchecked")
        return scan, replace(verdict, limits=self._limits)

    def on_stream(self, started: StreamStarted) -> None:
        self._started = started
        self._admit()

    def calibrate(self, calibration: StoredCalibration) -> None:
        self._calibration = calibration
        self._admit()

    def objection_to(self, manifest: Manifest) -> str | None:
        if isinstance(self._source, OwnSensor) and self._source.authenticate and self.stream:
            return sensor_objection(manifest, self.stream)
        return None

    def use_pack(self, judge: Judge) -> None:
        self.examiner = self.examiner.with_judge(judge)
        self._describe_judge()
        self._admit()

    def _admit(self) -> None:
        """Whenever the sensor, the pack or the calibration has changed."""
        if self._started is None:
            return
        controller, stream, objection = self._controller, self._started.stream, None
        self._infrared_fits = not sensor_objection(self.manifest, stream)
        if isinstance(self._source, OwnSensor):
            manifest = self.manifest if self._source.authenticate else None
            objection = stream_objection(stream, simulated=self._source.simulated, authenticating_with=manifest)
        elif stream.sensor is None or self.manifest.provenance.sensor is None:
            self._infrared_fits = True
        self._describe_judge()
        stored = self.fitting_calibration
        if stored is None and self._started.calibration:
            stored = StoredCalibration.of(self._started.calibration, stream)
        controller.set_condition("wrong_sensor", objection)
        controller.set_condition("uncalibrated", None if stored else "")
        self.references = stored.levels() if stored else None
        self._scanner = Scanner(stream, self.references) if self.references and not objection else None
        if stored and (sha256 := digest(content := stored.to_bytes())) != controller.judged_with.calibration:
            controller.judged_with = replace(controller.judged_with, calibration=sha256)
            self._clerk.write(SensorAdmitted(**stream.model_dump(), files={"calibration": sha256}), files=[content])
        controller.on_stream(stream)

    def _describe_judge(self) -> None:
        manifest, controller = self.manifest, self._controller
        self.denominations = manifest.denominations
        limits = manifest.print_limits.model_dump()
        if manifest.infrared and self._infrared_fits:
            limits |= {"departure": 1, "counterfeit": manifest.infrared.counterfeit_above}
        self._limits = limits
        controller.judged_with = replace(controller.judged_with, pack=self.examiner.judge.pack.sha256)
