"""Runs the scanner, the judge and the controller between the devices and the journal."""

import asyncio
import copy
import gc
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import structlog

from counterd.imaging.lines import Calibration, LineBlock
from counterd.imaging.scanner import NoteEntered, Scan, Scanner, SensorBlocked
from counterd.machine.controller import Controller
from counterd.machine.faults import Fault
from counterd.machine.interfaces import Board, Device, Event, Jammed, StreamStarted
from counterd.machine.records import Entry, Journal, Record
from counterd.machine.tracker import Passage
from counterd.verdict.judge import Judge, Photographer, Verdict
from counterd.verdict.reasons import Reason

log = structlog.get_logger()


class Daemon:
    def __init__(
        self, controller: Controller, judge: Judge, journal: Journal, board: Board, devices: Sequence[Device] = ()
    ) -> None:
        self.controller, self.judge = controller, judge
        self.books = copy.deepcopy(controller.opening_books)  # only what is on disk
        self.photographer: Photographer | None = None
        self.calibration: Calibration | None = None
        self.on_entry: list[Callable[[Entry], None]] = []
        self.on_scan: list[Callable[[Scan, Verdict], None]] = []
        self._journal, self._board, self._devices = journal, board, [board, *devices]
        self._scanner: Scanner | None = None
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Daemon"]:
        """If a device or the journal fails, the body is cancelled and the error is raised here."""
        # A full collection over the libraries' objects would take longer than a note's deadline.
        gc.collect()
        gc.freeze()
        try:
            async with asyncio.TaskGroup() as tasks:
                parts = [tasks.create_task(self._journal.run(self._on_disk, self._on_log_trouble))]
                parts += [tasks.create_task(device.run(self.handle)) for device in self._devices]
                self.flush()
                yield self
                for part in parts:
                    part.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            gc.unfreeze()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def at_rest(self) -> None:
        """Until every note has landed and every record is on disk."""
        self.flush()
        await self.until(lambda: self.controller.state == "idle")
        await self._journal.drained()

    def stop(self) -> None:
        self.controller.stop()
        self.flush()

    async def finish(self) -> None:
        self.stop()
        await self.at_rest()
        if self.controller.books.batch_open:
            self.controller.close_batch()
            await self.at_rest()

    def load_pack(self, judge: Judge) -> None:
        self.controller.change_pack(judge.pack.sha256, judge.pack.manifest.name)
        self.judge = judge
        self.flush()

    def handle(self, event: Event) -> None:
        if isinstance(event, LineBlock):
            self._on_lines(event)
        elif isinstance(event, StreamStarted):
            self._scanner, self.calibration = Scanner(event.stream, event.calibration), event.calibration
            self.controller.on_stream(event.stream)
        else:
            if isinstance(event, Jammed) and self._scanner:
                self._scanner.reset()
            self.controller.on_board(event)
        self.flush()

    def flush(self) -> None:
        """Carry out what the controller has decided."""
        for item in self.controller.take_output():
            if isinstance(item, Record):
                self._journal.append(item)
                self._changed.set()
            else:
                self._board.send(item)

    def _on_lines(self, block: LineBlock) -> None:
        if self._scanner is None:
            return
        for sighting in self._scanner.push(block):
            match sighting:
                case Scan():
                    self._on_scan(sighting)
                case NoteEntered(lead_tick):
                    self.controller.on_leading_edge(lead_tick, self._board.tick_now())
                case SensorBlocked():
                    self.controller.raise_fault(Fault("sensor_blocked"))
        self.controller.on_lines(int(block.ticks[-1, 0]))

    def _on_scan(self, scan: Scan) -> None:
        try:
            verdict = (self.photographer or self.judge).judge(scan)
        except Exception as error:  # whatever went wrong, the note must still be followed into the reject pocket
            log.exception("judging failed")
            verdict = Verdict(Reason.ERROR)
            self.controller.raise_fault(Fault("internal", detail=repr(error)))
        size_mm = (scan.outline.length_mm, scan.outline.width_mm) if scan.stream.to_scale else None
        passage = Passage(scan.lead_tick, scan.trail_tick, verdict, scan.planes, size_mm)
        self.controller.on_verdict(passage, self._board.tick_now())
        passage.latency_ms = (time.perf_counter_ns() - scan.last_line_ns) / 1e6
        self.flush()
        for listener in self.on_scan:
            listener(scan, verdict)

    def _on_disk(self, entries: list[Entry]) -> None:
        for entry in entries:
            self.books.apply(entry)
            self.controller.on_disk(entry)
            if entry.kind != "note":
                (log.warning if entry.kind == "fault" else log.info)(entry.kind, seq=entry.seq, **entry.body)
            for listener in self.on_entry:
                listener(entry)
        self.flush()
        self._changed.set()

    def _on_log_trouble(self, cause: str) -> None:
        self.controller.raise_fault(Fault("log", detail=cause))
        self.flush()
