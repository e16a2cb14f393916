"""The event loop: joins the devices, the inspector, the controller and the journal."""

import asyncio
import gc
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import structlog

from counterd.imaging.lines import LineBlock
from counterd.imaging.scan import Scan
from counterd.imaging.scanner import NoteEntered, SensorBlocked
from counterd.machine.controller import Controller
from counterd.machine.inspector import Inspector
from counterd.machine.interfaces import Board, Device, Event, Feed, StreamStarted
from counterd.machine.records import Entry, Journal, Record
from counterd.machine.tracker import Passage
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

log = structlog.get_logger()
TICK_S = 0.25
CLOCK_STEP_S = 2
DISK_PATIENCE_S = 60
ROUTINE = ("note", "books", "credits_offered", "credits_delivered")


class Daemon:
    def __init__(
        self,
        controller: Controller,
        inspector: Inspector,
        journal: Journal,
        board: Board,
        devices: Sequence[Device] = (),
    ) -> None:
        self.controller, self.inspector, self.journal, self.board = controller, inspector, journal, board
        self.devices = [board, *devices]
        self.books = controller.opening_books  # only what is on disk
        self.on_entry: list[Callable[[Entry], None]] = []
        self.on_event: list[Callable[[Event], None]] = []
        self.on_scan: list[Callable[[Scan, Verdict], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.latencies_ms: deque[float] = deque(maxlen=500)
        self.capture: dict[str, object] | None = None  # how the latest capture is going
        self._changed = asyncio.Event()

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

    def handle(self, event: Event) -> None:
        if isinstance(event, LineBlock):
            self._on_lines(event)
        elif isinstance(event, StreamStarted):
            self.inspector.on_stream(event)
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
                if isinstance(item, Feed) and item.on:
                    self.inspector.forget_note()
                self.board.send(item)

    def _on_lines(self, block: LineBlock) -> None:
        if not self.controller.wants_lines:
            return
        for sighting in self.inspector.sightings(block):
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
            scan, verdict = self.inspector.examine(scan)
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
