"""The machine's logic: events and commands in, board commands and records out. No I/O."""

import copy
from typing import Any, Literal

from counterd.imaging.lines import StreamInfo
from counterd.machine.books import Books
from counterd.machine.faults import Fault
from counterd.machine.interfaces import (
    BeltAt,
    BeltStopped,
    BoardEvent,
    Command,
    Feed,
    Jammed,
    PocketSeen,
    SteerRefused,
)
from counterd.machine.records import Entry, Record, note_body
from counterd.machine.tracker import Passage, Tracker
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason

State = Literal["idle", "starting", "feeding", "stopping"]


class RefusedError(Exception):
    """A command that makes no sense at this moment. The message says why."""


class Controller:
    def __init__(self, transport: Transport, books: Books, pack_hash: str, *, authenticate: bool) -> None:
        """With `authenticate`, only notes found genuine are stacked."""
        self.transport, self.books, self.pack_hash, self.authenticate = transport, books, pack_hash, authenticate
        self.opening_books = copy.deepcopy(books)
        self.state: State = "idle"
        self.faults: dict[str, Fault] = {}
        self.hopper_empty = False
        self._outbox: list[Command | Record] = []
        self._ticks_per_mm = 1.0
        self._tracker = Tracker(transport, self._ticks_per_mm)
        self._belt_running = False
        if books.feeding:
            self.raise_fault(Fault("interrupted", tuple(transport.stackers)))
            self._write("feed_stopped")

    def start(self) -> None:
        if self.faults:
            raise RefusedError(f"clear the fault first: {', '.join(self.faults)}")
        if self.state != "idle":
            raise RefusedError(f"the machine is {self.state}")
        if not self.books.batch_open:
            self._write("batch_opened", batch=self.books.batch + 1)
        self.state, self.hopper_empty = "starting", False
        self._write("feed_started")

    def stop(self) -> None:
        if self.state == "feeding":
            self._outbox.append(Feed(on=False))
        if self.state != "idle":
            self.state = "stopping"

    def close_batch(self) -> None:
        self._require_idle()
        if not self.books.batch_open:
            raise RefusedError("no batch is open")
        self._write("batch_closed", **self.books.tally.summary(), in_doubt=sorted(self.books.in_doubt))

    def clear_faults(self) -> None:
        self._require_idle()
        for name in self.faults:
            self._write("fault_cleared", name=name)
        self.faults.clear()

    def change_pack(self, pack_hash: str, name: str) -> None:
        if self.books.batch_open:
            raise RefusedError("close the batch first")
        self.pack_hash = pack_hash
        self._write("pack", pack=pack_hash, name=name)

    def raise_fault(self, fault: Fault) -> None:
        known = self.faults.get(fault.name)
        if known is None or not set(fault.recount) <= set(known.recount):
            recount = tuple(sorted({*fault.recount, *(known.recount if known else ())}))
            fault = self.faults[fault.name] = Fault(fault.name, recount, fault.detail)
            self._write("fault", name=fault.name, recount=list(recount), advice=fault.advice, detail=fault.detail)
        self.stop()

    def on_disk(self, entry: Entry) -> None:
        # The motor waits for this record, so that a restart always knows whether notes were moving.
        if entry.kind == "feed_started" and self.state == "starting":
            self.state, self._belt_running = "feeding", True
            self._outbox.append(Feed(on=True))

    def on_stream(self, stream: StreamInfo) -> None:
        if stream.ticks_per_mm != self._ticks_per_mm:
            self._give_up()
            self._ticks_per_mm = stream.ticks_per_mm
            self._tracker = Tracker(self.transport, stream.ticks_per_mm)

    def on_lines(self, tick: int) -> None:
        self._tracker.sensor_at(tick)

    def on_leading_edge(self, lead_tick: int, now_tick: int) -> None:
        if steer := self._tracker.entered(lead_tick, now_tick):
            self._outbox.append(steer)

    def on_verdict(self, passage: Passage, now_tick: int) -> None:
        if self.authenticate and passage.verdict.authenticity != "genuine":
            passage.reject(Reason.UNAUTHENTICATED)
        reason, transport = passage.verdict.reason, self.transport
        pocket = transport.stackers[0] if reason is None else transport.routes.get(reason, transport.resting)
        if steer := self._tracker.judged(passage, pocket, now_tick):
            self._outbox.append(steer)
        if reason is Reason.LAMP:
            self.raise_fault(Fault("lamp"))

    def on_board(self, event: BoardEvent) -> None:
        match event:
            case BeltAt(tick):
                self._tracker.belt_at(tick)
            case PocketSeen():
                self._tracker.seen(event)
            case SteerRefused(note, pocket):
                self._tracker.refused(note, pocket)
            case BeltStopped(hopper_empty) if self._belt_running:
                self.state, self._belt_running, self.hopper_empty = "stopping", False, hopper_empty
                for passage in self._tracker.abandon():
                    self._account_for(passage, belt_ran_on=True)
            case Jammed():
                self._give_up()
                self._belt_running = False
                self.raise_fault(Fault("jam"))

    def take_output(self) -> list[Command | Record]:
        """Call after each event or command."""
        self._settle()
        output, self._outbox = self._outbox, []
        return output

    def _settle(self) -> None:
        for passage in self._tracker.arrivals():
            self._account_for(passage, belt_ran_on=True)
        if self.state == "stopping" and not self._belt_running and self._tracker.empty:
            self.state = "idle"
            self._write("feed_stopped")

    def _give_up(self) -> None:
        for passage in self._tracker.abandon():
            self._account_for(passage, belt_ran_on=False)

    def _account_for(self, passage: Passage, *, belt_ran_on: bool) -> None:
        fault, stackers = None, self.transport.stackers
        if passage.landed is None:
            passage.reject(Reason.JAM)
            # It may have landed past a blind pocket sensor.
            fault = (
                Fault("lost_note", (passage.sent_to,) if passage.sent_to in stackers else ()) if belt_ran_on else None
            )
        elif passage.landed != passage.sent_to:
            passage.reject(Reason.MISROUTED)
            detail = f"sent to {passage.sent_to}, seen in {passage.landed}"
            fault = Fault("misrouted", (passage.landed,) if passage.landed in stackers else (), detail)
        body = {"batch": self.books.batch, **note_body(passage), "pack": self.pack_hash}
        self._emit(Record("note", body, None if body["counted"] else passage.planes))
        if fault:
            self.raise_fault(fault)

    def _require_idle(self) -> None:
        if self.state != "idle":
            raise RefusedError("stop the feed first")

    def _write(self, kind: str, /, **body: Any) -> None:
        self._emit(Record(kind, {"batch": self.books.batch, **body}))

    def _emit(self, record: Record) -> None:
        self.books.apply(record)
        self._outbox.append(record)
