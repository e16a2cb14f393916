"""Lines in, verdicts out: keeps a sensor, a calibration and a pack that may be used together."""

from collections.abc import Callable
from dataclasses import replace

from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.scan import Scan
from counterd.imaging.scanner import Scanner, Sighting
from counterd.machine.admission import sensor_objection, stream_objection
from counterd.machine.controller import Controller, RefusedError
from counterd.machine.interfaces import StreamStarted
from counterd.machine.records import digest
from counterd.verdict.examiner import Examiner
from counterd.verdict.judge import Judge, Photographer
from counterd.verdict.manifest import Manifest
from counterd.verdict.serials.watch_list import WatchList
from counterd.verdict.verdict import Verdict


class Inspector:
    def __init__(self, controller: Controller, examiner: Examiner, *, always_fitness: bool = False) -> None:
        self.examiner, self._controller, self._always_fitness = examiner, controller, always_fitness
        self.simulated: bool | None = None  # what the sensor must declare; None takes any stream as it comes
        self.calibration: StoredCalibration | None = None  # the owner's, which beats the sensor's own
        self.references: Calibration | None = None  # those in use
        self.watch_list: WatchList | None = None
        self.photographer: Photographer | None = None
        self.pack_objections: list[Callable[[Manifest], str | None]] = []
        self._started: StreamStarted | None = None
        self._scanner: Scanner | None = None
        self._infrared_fits = True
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
        return self.calibration if self.calibration and self.stream and self.calibration.fits(self.stream) else None

    def sightings(self, block: LineBlock) -> list[Sighting]:
        return self._scanner.push(block) if self._scanner else []

    def forget_note(self) -> None:
        if self._scanner:
            self._scanner.reset()

    def examine(self, scan: Scan) -> tuple[Scan, Verdict]:
        if self.photographer:
            return scan, self.photographer.judge(scan)
        fitness = self._always_fitness or self._controller.books.setup.mode == "fitness"
        scan, verdict = self.examiner.examine(
            scan, infrared=self._infrared_fits, fitness=fitness, watch_list=self.watch_list
        )
        # A machine told not to authenticate claims nothing, though it still turns away what it finds suspect.
        if verdict.authenticity == "genuine" and self.simulated is not None and not self._controller.authenticate:
            verdict = replace(verdict, authenticity="unchecked")
        return scan, verdict

    def on_stream(self, started: StreamStarted) -> None:
        self._started = started
        self._admit()

    def calibrate(self, calibration: StoredCalibration) -> None:
        self.calibration = calibration
        self._admit()

    def load_pack(self, judge: Judge) -> None:
        controller, manifest = self._controller, judge.pack.manifest
        controller.require_idle()
        if controller.books.batch_open:
            raise RefusedError("close the batch first")
        strict = self.simulated is not None and controller.authenticate
        if strict and self.stream and (objection := sensor_objection(manifest, self.stream)):
            raise RefusedError(objection)
        if objections := [objection for check in self.pack_objections if (objection := check(manifest))]:
            raise RefusedError(objections[0])
        self.examiner = self.examiner.with_judge(judge)
        self._describe_judge()
        controller.write("pack", {"pack": judge.pack.content}, name=manifest.name)
        if controller.books.setup.value or controller.books.setup.currency:
            controller.write("setting", changes={"value": None, "currency": None})
        self._admit()

    def watch(self, watch_list: WatchList) -> None:
        self.watch_list = watch_list
        self._controller.write(
            "watch_list", {"watch_list": watch_list.content}, batch=0, entries=len(watch_list.entries)
        )

    def _admit(self) -> None:
        """Whenever the sensor, the pack or the calibration has changed."""
        if self._started is None:
            return
        controller, stream, objection = self._controller, self._started.stream, None
        self._infrared_fits = not sensor_objection(self.manifest, stream)
        if self.simulated is None:
            self._infrared_fits |= stream.sensor is None or self.manifest.provenance.sensor is None
        else:
            manifest = self.manifest if controller.authenticate else None
            objection = stream_objection(stream, simulated=self.simulated, authenticating_with=manifest)
        self._describe_judge()
        stored = self.fitting_calibration
        if stored is None and self._started.calibration:
            stored = StoredCalibration.of(self._started.calibration, stream)
        controller.set_condition("wrong_sensor", objection)
        controller.set_condition("uncalibrated", None if stored else "")
        self.references = stored.levels() if stored else None
        self._scanner = Scanner(stream, self.references) if self.references and not objection else None
        if stored and digest(content := stored.to_bytes()) != controller.context.get("calibration"):
            controller.context["calibration"] = digest(content)
            controller.write("sensor", {"calibration": content}, **stream.model_dump())
        controller.on_stream(stream)

    def _describe_judge(self) -> None:
        manifest = self.manifest
        limits = manifest.print_limits.model_dump()
        if manifest.infrared and self._infrared_fits:
            limits |= {"departure": 1, "counterfeit": manifest.infrared.counterfeit_above}
        self._controller.context |= {
            "pack": self.examiner.judge.pack.sha256,
            "limits": {k: round(v, 4) for k, v in limits.items()},
        }
