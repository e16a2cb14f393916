"""The event loop: joins the devices, the inspector, the controller and the journal."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import structlog

from counterd.imaging.lines import LineBlock
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import NoteEntered, SensorTrouble
from counterd.ledger import records
from counterd.ledger.ledger import Ledger
from counterd.ledger.records import Entry, Port, Record
from counterd.machine.clerk import Clerk, Signature
from counterd.machine.controller import Controller
from counterd.machine.faults import OF_THE_DISK
from counterd.machine.feed import AT_REST
from counterd.machine.inspector import Inspector
from counterd.machine.interfaces import Board, Device, Event, Feed, StreamStarted, Vetoed
from counterd.machine.journal import Journal, Postbox
from counterd.machine.passage import Passage
from counterd.machine.situation import HostWishes, RefusedError, Situation, stopped_by_faults
from counterd.machine.status import status
from counterd.machine.vitals import Vitals
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

log = structlog.get_logger()
TICK_S = 0.25
DISK_PATIENCE_S = 60
NOT_ECHOED = (
    records.Note,
    records.Card,
    records.Snapshot,
    records.Expecting,
    records.CreditsOffered,
    records.CreditsDelivered,
)


def _discards(devices: Sequence[Device]) -> dict[str, int]:
    """Frames, by cause, from the drivers that count them."""
    return {cause: count for device in devices for cause, count in getattr(device, "discards", {}).items()}


class Daemon:
    """One machine at work. Commands reach it through a Dispatcher, and hosts through the Machine interface."""

    def __init__(
        self,
        clerk: Clerk,
        controller: Controller,
        inspector: Inspector,
        journal: Journal,
        board: Board,
        devices: Sequence[Device] = (),
    ) -> None:
        self.controller, self.inspector, self.board = controller, inspector, board
        self.devices = [board, *devices]
        self.on_entry: list[Callable[[Entry[Record]], None]] = []
        self.on_event: list[Callable[[Event], None]] = []
        self.on_scan: list[Callable[[Observation, Verdict], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.capture: dict[str, object] | None = None  # how the latest capture is going
        self._clerk, self._journal = clerk, journal
        self._vitals = Vitals()
        self._changed = asyncio.Event()
        self._announced = clerk.on_disk.size  # how far the journal has been told
        self._committing: list[int] = []  # a command's records, while they may still be withdrawn

    @property
    def ledger(self) -> Ledger:
        return self._clerk.ledger

    @property
    def on_disk(self) -> Ledger:
        return self._clerk.on_disk

    @property
    def awaits_disk(self) -> bool:
        return bool(self._clerk.unwritten)

    def situation(self) -> Situation:
        return self.controller.situation(self.inspector.denominations)

    def status(self) -> dict[str, Any]:
        described = self.inspector.status() | self._vitals.status() | {"capture": self.capture}
        described["discards"] = {"sensor": _discards(self.devices[1:]), "board": _discards([self.board])}
        return status(self.situation(), self.on_disk) | described

    def signature(self, port: Port) -> Signature:
        return self._clerk.signature(port)

    def write(self, record: Record, by: Signature | None = None) -> None:
        """For what has happened anyway, and so must reach the disk sooner or later."""
        self._clerk.write(record, by)
        self._announce()

    async def commit(self, written: Sequence[Record], by: Signature, files: Sequence[bytes] = ()) -> None:
        """All of them are on disk when it returns. If it refuses, none is or ever will be."""
        first, *rest = written
        numbers = [self._clerk.write(first, by, files=files).seq]
        numbers += [self._clerk.write(record, by).seq for record in rest]
        self._committing = numbers
        self.flush()
        await self.until(lambda: self.on_disk.size >= numbers[-1] or not self._committing)
        withdrawn, self._committing = not self._committing, []
        if withdrawn:
            raise RefusedError("not carried out: the log cannot be written. Put the fault right, and try again")

    def set_host(self, wishes: HostWishes) -> None:
        self.controller.set_host(wishes)

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Daemon"]:
        """If a device or the journal fails, the feed stops, the body is cancelled and the error is raised here."""
        # A full collection over the libraries' objects would take longer than a note's deadline.
        gc.collect()
        gc.freeze()
        try:
            async with asyncio.TaskGroup() as tasks:
                jobs = [self._journal.run(self.postbox()), self._keep_time()]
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

    def postbox(self) -> Postbox:
        return Postbox(
            self._clerk.unwritten.copy, self._on_written, self._on_not_written, self.write, self._on_condition
        )

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def synced(self) -> None:
        """Until every record so far is on disk."""
        await self._synced(lambda: False)

    async def synced_if_possible(self) -> None:
        """The same, or until the disk is at fault."""
        await self._synced(lambda: self.ledger.faults.keys() & OF_THE_DISK)

    async def at_rest(self) -> None:
        """Until every note has landed, or a single pocket waits for its operator, and every record is on disk."""
        self.flush()
        await self.until(lambda: self.controller.state in AT_REST)
        try:
            await asyncio.wait_for(self.synced(), DISK_PATIENCE_S)
        except TimeoutError:
            raise stopped_by_faults(self.ledger) from None

    def stop(self) -> None:
        self.controller.stop()
        self.flush()

    def handle(self, event: Event) -> None:
        if isinstance(event, LineBlock):
            self._on_lines(event)
        elif isinstance(event, StreamStarted):
            self.inspector.on_stream(event)
        elif isinstance(event, Vetoed):
            self.controller.on_veto(event, self.board.tick_now())
        else:
            self.controller.on_device(event)
        self.flush()
        for listener in self.on_event:
            listener(event)

    def flush(self) -> None:
        """Carry out what the controller has decided."""
        for command in self.controller.take_output():
            if isinstance(command, Feed) and command.on:
                self.inspector.forget_note()
            self.board.send(command)
        self._announce()

    def tell_listeners(self) -> None:
        """At each tick, and whenever something has changed that no record announces."""
        for listener in self.on_tick:
            listener()

    def _announce(self) -> None:
        if fresh := self._clerk.ledger.size - self._announced:
            self._announced += fresh
            postings = self._clerk.unwritten[-fresh:]
            self._journal.wake(urgent=not all(isinstance(x.entry.record, records.Note) for x in postings))
            self._changed.set()

    async def _synced(self, give_up: Callable[[], object]) -> None:
        self.flush()
        if (wanted := self.ledger.size) > self.on_disk.size:
            self._journal.wake(urgent=True)
            await self.until(lambda: self.on_disk.size >= wanted or give_up())

    def _on_lines(self, block: LineBlock) -> None:
        if not self.controller.wants_lines:
            return
        for sighting in self.inspector.sightings(block):
            match sighting:
                case Observation():
                    self._on_scan(sighting)
                case NoteEntered(lead_tick):
                    self.controller.on_leading_edge(lead_tick, self.board.tick_now())
                    self.flush()  # a guard must not wait for a verdict in the same block
                case SensorTrouble(fault, detail):
                    self.controller.raise_fault(fault, detail=detail)
        self.controller.on_lines(self.inspector.seen_up_to)

    def _why_silent(self) -> str:
        discarded = [f"discarded {count:,} {cause}" for cause, count in _discards(self.devices[1:]).items()]
        return "; ".join(filter(None, [*discarded[:3], self.inspector.silent_channels()]))

    def _on_scan(self, scan: Observation) -> None:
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
        self._vitals.latencies_ms.append(passage.latency_ms)
        for listener in self.on_scan:
            listener(scan, verdict)

    def _on_written(self, entries: list[Entry[Record]]) -> None:
        self._clerk.written(entries)
        for entry in entries:
            self._vitals.add(entry.record)
            if not isinstance(record := entry.record, NOT_ECHOED):
                say = log.warning if isinstance(record, records.Fault) else log.info
                say(record.kind, seq=entry.seq, **record.stored())
            for listener in self.on_entry:
                listener(entry)
        self.flush()
        self._changed.set()

    def _on_not_written(self) -> None:
        pending = self._committing and self._committing[0] > self.on_disk.size
        if pending and self._clerk.withdraw(self._committing):
            self._committing = []
            self._changed.set()

    def _on_condition(self, name: str, cause: str | None) -> None:
        if cause and name not in self.ledger.faults:
            log.error(name, cause=cause)  # its record may have to wait
        self.controller.set_condition(name, cause)
        self.flush()

    async def _keep_time(self) -> None:
        while True:
            due_s = time.monotonic() + TICK_S
            await asyncio.sleep(TICK_S)
            self._vitals.loop_delays_ms.append(max(time.monotonic() - due_s, 0) * 1000)
            self._clerk.watch_the_clock()
            self.controller.on_time(time.monotonic(), self._why_silent)
            self.tell_listeners()
            self.flush()
            self._changed.set()
