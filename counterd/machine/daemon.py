"""Runs the scanner, the judge and the controller between the devices and the journal."""

import asyncio
import gc
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

import structlog

from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.scanner import NoteEntered, Scan, Scanner, SensorBlocked
from counterd.machine.admission import sensor_objection
from counterd.machine.controller import Controller, RefusedError
from counterd.machine.interfaces import Board, Device, Event, Feed, StreamStarted
from counterd.machine.records import Entry, Journal, Record, digest
from counterd.machine.tracker import Passage
from counterd.verdict.examiner import Examiner
from counterd.verdict.judge import Judge, Photographer, Verdict
from counterd.verdict.manifest import Manifest
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.watch_list import WatchList

log = structlog.get_logger()
TICK_S = 0.25
CLOCK_STEP_S = 2
DISK_PATIENCE_S = 60
ROUTINE = ("note", "books", "credits_offered", "credits_delivered")


class Daemon:
    def __init__(
        self, controller: Controller, examiner: Examiner, journal: Journal, board: Board, devices: Sequence[Device] = ()
    ) -> None:
        self.controller, self.examiner, self.journal, self.board = controller, examiner, journal, board
        self.devices = [board, *devices]
        self.books = controller.opening_books  # only what is on disk
        self.simulated: bool | None = None  # what the sensor must declare; None takes any stream as it comes
        self.calibration: StoredCalibration | None = None  # the owner's, which beats the sensor's own
        self.references: Calibration | None = None  # those in use
        self.watch_list: WatchList | None = None
        self.always_fitness = False
        self.photographer: Photographer | None = None
        self.pack_objections: list[Callable[[Manifest], str | None]] = []
        self.on_entry: list[Callable[[Entry], None]] = []
        self.on_event: list[Callable[[Event], None]] = []
        self.on_scan: list[Callable[[Scan, Verdict], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self._started: StreamStarted | None = None
        self._scanner: Scanner | None = None
        self._changed = asyncio.Event()
        self._infrared_fits = True
        self.latencies_ms: deque[float] = deque(maxlen=500)
        self.capture: dict[str, object] | None = None  # how the latest capture is going
        self._describe_judge()

    @property
    def judge(self) -> Judge:
        return self.examiner.judge

    @property
    def stream(self) -> StreamInfo | None:
        return self._started.stream if self._started else None

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Daemon"]:
        """If a device or the journal fails, the feed stops, the body is cancelled and the error is raised here."""
        # A full collection over the libraries' objects would take longer than a note's deadline.
        gc.collect()
        gc.freeze()
        try:
            async with asyncio.TaskGroup() as tasks:
                jobs = [self.journal.run(self._on_disk, self._on_condition), self._keep_time()]
                parts = [tasks.create_task(job) for job in jobs + [device.run(self.handle) for device in self.devices]]
                self.flush()
                yield self
                for part in parts:
                    part.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self.board.send(Feed(on=False))
            gc.unfreeze()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def at_rest(self) -> None:
        """Until every note has landed and every record is on disk."""
        self.flush()
        await self.until(lambda: self.controller.state == "idle")
        try:
            await asyncio.wait_for(self.journal.synced(), DISK_PATIENCE_S)
        except TimeoutError:
            raise self.controller.stopped_by_faults() from None

    def stop(self) -> None:
        self.controller.stop()
        self.flush()

    async def finish(self, *, force: bool = False) -> None:
        """Unless forced, a batch stays open while a recount is due, so that it can still be put right."""
        self.stop()
        await self.at_rest()
        books = self.controller.books
        if books.batch_open and not books.recount and (force or not books.in_doubt):
            self.controller.close_batch()
            await self.at_rest()

    def load_pack(self, judge: Judge) -> None:
        controller, manifest = self.controller, judge.pack.manifest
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
        self.admit_stream()

    def watch(self, watch_list: WatchList) -> None:
        self.watch_list = watch_list
        self.controller.write(
            "watch_list", {"watch_list": watch_list.content}, batch=0, entries=len(watch_list.entries)
        )

    def admit_stream(self) -> None:
        """Whenever the sensor, the pack or the calibration has changed."""
        if self._started is None:
            return
        controller, stream, objection = self.controller, self._started.stream, None
        if self.simulated is not None and self.simulated != stream.simulated:
            objection = f"the sensor is {'' if stream.simulated else 'not '}simulated, unlike the configuration"
        elif self.simulated is not None and controller.authenticate:
            objection = sensor_objection(self.judge.pack.manifest, stream)
        self._infrared_fits = not sensor_objection(self.judge.pack.manifest, stream) or (
            self.simulated is None and (stream.sensor is None or self.judge.pack.manifest.provenance.sensor is None)
        )
        self._describe_judge()
        stored = self.calibration if self.calibration and self.calibration.fits(stream) else None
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
        self.flush()

    def handle(self, event: Event) -> None:
        if isinstance(event, LineBlock):
            self._on_lines(event)
        elif isinstance(event, StreamStarted):
            self._started = event
            self.admit_stream()
        else:
            self.controller.on_device(event)
        self.flush()
        for listener in self.on_event:
            listener(event)

    def flush(self) -> None:
        """Carry out what the controller has decided."""
        for item in self.controller.take_output():
            if isinstance(item, Record):
                self.journal.append(item)
                self._changed.set()
            else:
                if isinstance(item, Feed) and item.on and self._scanner:
                    self._scanner.reset()
                self.board.send(item)

    def _describe_judge(self) -> None:
        manifest = self.judge.pack.manifest
        limits = manifest.print_limits.model_dump()
        if manifest.infrared and self._infrared_fits:
            limits |= {"departure": 1, "counterfeit": manifest.infrared.counterfeit_above}
        self.controller.context |= {
            "pack": self.judge.pack.sha256,
            "limits": {k: round(v, 4) for k, v in limits.items()},
        }

    def _on_lines(self, block: LineBlock) -> None:
        if not self.controller.wants_lines:
            return
        for sighting in self._scanner.push(block) if self._scanner else ():
            match sighting:
                case Scan():
                    self._on_scan(sighting)
                case NoteEntered(lead_tick):
                    self.controller.on_leading_edge(lead_tick, self.board.tick_now())
                case SensorBlocked():
                    self.controller.raise_fault("sensor_blocked")
        self.controller.on_lines(block.ticks.item(-1, 0))

    def _on_scan(self, scan: Scan) -> None:
        try:
            scan, verdict = (scan, self.photographer.judge(scan)) if self.photographer else self._examined(scan)
        except Exception as error:  # whatever went wrong, the note must still be followed into the reject pocket
            log.exception("judging failed")
            verdict = Verdict(Reason.ERROR)
            self.controller.raise_fault("internal", detail=repr(error))
        passage = Passage(scan.lead_tick, scan.trail_tick, verdict, scan)
        self.controller.on_verdict(passage, self.board.tick_now())
        passage.latency_ms = (time.perf_counter_ns() - scan.last_line_ns) / 1e6
        self.flush()
        self.latencies_ms.append(passage.latency_ms)
        for listener in self.on_scan:
            listener(scan, verdict)

    def _examined(self, scan: Scan) -> tuple[Scan, Verdict]:
        fitness = self.always_fitness or self.controller.books.setup.mode == "fitness"
        scan, verdict = self.examiner.examine(
            scan, infrared=self._infrared_fits, fitness=fitness, watch_list=self.watch_list
        )
        # A machine told not to authenticate claims nothing, though it still turns away what it finds suspect.
        if verdict.authenticity == "genuine" and self.simulated is not None and not self.controller.authenticate:
            verdict = replace(verdict, authenticity="unchecked")
        return scan, verdict

    def _on_disk(self, entries: list[Entry]) -> None:
        for entry in entries:
            self.books.apply(entry)
            self.controller.on_disk(entry)
            if entry.kind not in ROUTINE:
                (log.warning if entry.kind == "fault" else log.info)(entry.kind, seq=entry.seq, **entry.body)
            for listener in self.on_entry:
                listener(entry)
        self.flush()
        self._changed.set()

    def _on_condition(self, name: str, cause: str | None) -> None:
        if cause and name not in self.controller.books.faults:
            log.error(name, cause=cause)  # its record may have to wait
        self.controller.set_condition(name, cause)
        self.flush()

    async def _keep_time(self) -> None:
        offset = time.time() - time.monotonic()
        while True:
            await asyncio.sleep(TICK_S)
            previous, offset = offset, time.time() - time.monotonic()
            if abs(offset - previous) > CLOCK_STEP_S:
                self.controller.write("clock_step", seconds=round(offset - previous, 1))
            self.controller.on_time(time.monotonic())
            self.flush()
            for listener in self.on_tick:
                listener()
            self._changed.set()
