"""The machine's logic: events in, board commands and records out. No I/O.

An operator or a host says only whether the feed is wanted. Whether it runs follows from that, the faults and the
holds, worked out afresh after every event; so a pause ends by itself when its cause has gone.
"""

import copy
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, Literal

from counterd.errors import InputError
from counterd.imaging.lines import StreamInfo
from counterd.machine import interfaces as hardware
from counterd.machine.books import Books, snapshot
from counterd.machine.faults import advice
from counterd.machine.modes import Sorter
from counterd.machine.note_record import note_body, note_pictures
from counterd.machine.records import Entry, Record
from counterd.machine.routing import choose_pocket, screen
from counterd.machine.stacked import Stacked
from counterd.machine.tracker import Passage, Tracker
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason

State = Literal["idle", "starting", "feeding", "stopping"]
SNAPSHOT_EVERY = 5000  # records, which bounds what a restart has to read
SENSOR_BEHIND_MM = 100
SENSOR_SILENT_S = 2


class RefusedError(InputError):
    """A command that makes no sense at this moment. The message says why."""


class Controller:
    def __init__(
        self, transport: Transport, books: Books, *, authenticate: bool, stacked: Stacked | None = None
    ) -> None:
        """With `authenticate`, only notes found genuine are given a value. With `stacked`, no serial counts twice."""
        self.stacked = stacked
        self.transport, self.books, self.authenticate = transport, books, authenticate
        self.opening_books = copy.deepcopy(books)
        self.state: State = "idle"
        self.wanted = False
        self.hopper_loaded = True
        self.capturing = self.closing = False
        self.awaited: set[str] = set()  # devices not yet heard from
        self.crediting = False
        self.host_wants: bool | None = None  # None while the operator owns the feed
        self.host_busy = False
        self.inhibited: Collection[str] = ()
        self.signature: dict[str, Any] = {}  # who gave the command being carried out
        self.context: dict[str, Any] = {"pack": None}  # what a rejected note's record says of the judge
        self._outbox: list[hardware.Command | Record] = []
        self._conditions: set[str] = set()
        self._ticks_per_mm = 1.0
        self._tracker = Tracker(transport, self._ticks_per_mm)
        self._belt_running = self._next_value = self._changed = False
        self._stopped_tick: int | None = None
        self._behind_since: tuple[float, int] | None = None
        self._since_snapshot = self._starts_unsynced = 0
        if books.feeding:
            self.raise_fault("interrupted", transport.stackers)
            self.write("feed_stopped")

    @property
    def wants_lines(self) -> bool:
        return self._belt_running or self._stopped_tick is not None

    @property
    def hold(self) -> str | None:
        if self.capturing:
            return None
        if self.host_busy and not self.books.recount:
            return "host_busy"
        if self._next_value:
            return "next_value"
        return Sorter(self.transport, self.books, self._tracker.in_flight).hold()

    def start(self) -> None:
        books = self.books
        if books.faults:
            raise RefusedError(f"clear the fault first: {', '.join(books.faults)}")
        if self.host_wants is False and not (books.recount or self.capturing):
            raise RefusedError("the host owns the feed, and has not enabled it")
        emptied = not any(books.load(name).pieces for name in self.transport.stackers)
        finished = self.state == "idle" and not (self.wanted or self.capturing or books.recount or books.in_doubt)
        if not books.setup.add and emptied and finished and books.batch_open and books.tally.counted:
            self.close_batch()
        self.wanted = self.hopper_loaded = self._changed = True

    def stop(self) -> None:
        self.wanted, self._changed = False, True

    def set_host(self, *, wants: bool | None, busy: bool, inhibited: Collection[str]) -> None:
        self._changed |= (wants, busy) != (self.host_wants, self.host_busy)
        self.host_wants, self.host_busy, self.inhibited = wants, busy, inhibited

    def open_batch(self) -> None:
        if not self.books.batch_open:
            self.write("batch_opened", batch=self.books.batch + 1)

    def close_batch(self) -> None:
        self.require_idle()
        self.require_batch()
        if self.books.recount:
            raise RefusedError("finish the recount first")
        self.wanted = False
        self.write("batch_closed", **self.books.batch_summary())

    def clear_faults(self) -> None:
        self.require_idle()
        for name in sorted(set(self.books.faults) - self._conditions):
            self.write("fault_cleared", name=name)

    def empty(self, pockets: Iterable[str]) -> None:
        if names := [name for name in pockets if self.books.load(name).pieces or self.books.load(name).doubted]:
            self.write("emptied", pockets=names)

    def require_idle(self) -> None:
        if self.state != "idle":
            raise RefusedError("stop the feed first")

    def require_batch(self) -> None:
        if not self.books.batch_open:
            raise RefusedError("no batch is open")

    def stopped_by_faults(self) -> RefusedError:
        faults = self.books.faults.values()
        return RefusedError("\n".join(f"{fault['name']}: {fault['advice']} {fault['detail']}" for fault in faults))

    def raise_fault(self, name: str, recount: Iterable[str] = (), detail: str = "") -> None:
        known = self.books.faults.get(name)
        pockets = sorted({*recount, *(known["recount"] if known else ())})
        if known is None or pockets != known["recount"] or not all(self.books.load(x).doubted for x in recount):
            self.write("fault", name=name, recount=pockets, advice=advice(name, pockets), detail=detail)
        self.stop()

    def set_condition(self, name: str, detail: str | None) -> None:
        """A fault that cannot be cleared while it lasts, and needs no clearing afterwards. None ends it."""
        if detail is not None:
            self._conditions.add(name)
            self.raise_fault(name, detail=detail)
        else:
            self._conditions.discard(name)
            if name in self.books.faults:
                self.write("fault_cleared", name=name)

    def write(self, kind: str, /, files: dict[str, bytes] | None = None, **body: Any) -> None:
        self._emit(Record.naming(kind, self._heading() | self.signature | body, files))

    def take_output(self) -> list[hardware.Command | Record]:
        """Call after each event or command."""
        for passage in self._tracker.arrivals():
            self._account_for(passage, belt_ran_on=True)
        if self._stopped_tick is not None and self._sensor_caught_up(self._stopped_tick):
            self._give_up(belt_ran_on=True)
        if self._changed:
            self._regulate()
            self._changed = False
        output, self._outbox = self._outbox, []
        return output

    def on_disk(self, entry: Entry) -> None:
        if entry.kind != "feed_started":
            return
        # The motor waits for this record, so that a restart always knows whether notes were moving.
        self._starts_unsynced -= 1
        if self.state == "starting" and not self._starts_unsynced:
            self.state, self._belt_running = "feeding", True
            self._tracker = Tracker(self.transport, self._ticks_per_mm, self._tracker.belt_tick)
            self._outbox.append(hardware.Feed(on=True))

    def on_time(self, monotonic_s: float) -> None:
        tracker = self._tracker
        if not self.wants_lines or self._sensor_caught_up(tracker.belt_tick):
            self._behind_since = None
        elif self._behind_since is None or self._behind_since[1] != tracker.sensor_tick:
            self._behind_since = monotonic_s, tracker.sensor_tick
        elif monotonic_s - self._behind_since[0] > SENSOR_SILENT_S:
            tracker.blind = True
            self.raise_fault("sensor_silent")

    def on_stream(self, stream: StreamInfo) -> None:
        if stream.ticks_per_mm != self._ticks_per_mm:
            self._ticks_per_mm = stream.ticks_per_mm
            if not self._tracker.in_flight:
                self._tracker = Tracker(self.transport, stream.ticks_per_mm, self._tracker.belt_tick)

    def on_lines(self, tick: int) -> None:
        self._tracker.sensor_tick = tick

    def on_leading_edge(self, lead_tick: int, now_tick: int) -> None:
        if steer := self._tracker.entered(lead_tick, now_tick):
            self._outbox.append(steer)

    def on_verdict(self, passage: Passage, now_tick: int) -> None:
        in_flight = self._tracker.in_flight
        screen(passage, self.books, in_flight, self.stacked, self.inhibited, authenticate=self.authenticate)
        pocket = choose_pocket(passage, self.books, in_flight, self.transport)
        self._next_value |= passage.verdict.reason is Reason.OTHER_VALUE and self.books.setup.mode == "value"
        if steer := self._tracker.judged(passage, pocket, now_tick):
            self._outbox.append(steer)
        self._changed = True
        if passage.verdict.reason is Reason.LAMP:
            self.raise_fault("lamp")
        elif self.transport.stop_on_suspect and passage.verdict.authenticity in ("suspect", "counterfeit"):
            self.raise_fault("suspect")

    def on_device(self, event: hardware.DeviceEvent) -> None:
        match event:
            case hardware.BeltAt(tick):
                self._tracker.belt_tick = tick
            case hardware.PocketSeen():
                self._tracker.seen(event)
            case hardware.SteerRefused(note, pocket):
                self._tracker.refused(note, pocket)
            case hardware.BeltStopped(tick, hopper_empty) if self._belt_running:
                self.wanted &= self.state == "stopping" and not hopper_empty
                self.state, self.hopper_loaded, self._changed = "stopping", not hopper_empty, True
                self._belt_running, self._stopped_tick, self._tracker.belt_tick = False, tick, tick
            case hardware.Halted(cause):
                self._give_up(belt_ran_on=False)
                self.raise_fault(cause)
            case hardware.HopperSensed(loaded):
                self.hopper_loaded, self._changed = loaded, True
            case hardware.PocketEmptied(pocket):
                self.empty([pocket])
            case hardware.Connected(device):
                self.awaited.discard(device)
                self._changed = True
                self.set_condition(f"{device}_lost", None)
            case hardware.Disconnected(device, cause):
                self.awaited.discard(device)
                self._on_lost(device)
                self.set_condition(f"{device}_lost", cause)

    def _on_lost(self, device: str) -> None:
        if device == "sensor":
            self._tracker.blind = True
        elif device == "board" and self.wants_lines:
            # The belt may run on until the board's watchdog stops it, and nobody sees where these notes land.
            headed_for = {pocket for passage in self._tracker.in_flight for pocket in passage.destinations}
            self._give_up(belt_ran_on=False)
            self.raise_fault("interrupted", headed_for & set(self.transport.stackers))

    def _regulate(self) -> None:
        by_hand = self.host_wants is None or self.books.recount or self.capturing
        wanted = self.wanted if by_hand else self.host_wants
        run = wanted and not (self.books.faults or self.closing or self.awaited or self.hold)
        if not run and self.state in ("starting", "feeding"):
            self._outbox += [hardware.Feed(on=False)] * self._belt_running
            self.state = "stopping"
        if self.state in ("feeding", "stopping") and not self.wants_lines:
            self.state = "idle"
            self.write("feed_stopped")
        if run and self.state == "idle" and self.hopper_loaded:
            if not self.capturing:
                self.open_batch()
            self.state = "starting"
            self._starts_unsynced += 1
            self.write("feed_started")

    def _sensor_caught_up(self, tick: int) -> bool:
        return self._tracker.blind or self._tracker.sensor_tick >= tick - SENSOR_BEHIND_MM * self._ticks_per_mm

    def _give_up(self, *, belt_ran_on: bool) -> None:
        self._belt_running, self._stopped_tick, self._changed = False, None, True
        for passage in self._tracker.abandon():
            self._account_for(passage, belt_ran_on=belt_ran_on)

    def _account_for(self, passage: Passage, *, belt_ran_on: bool) -> None:
        landed, sent_to, books = passage.landed, passage.sent_to, self.books
        if landed != sent_to:
            passage.reject(Reason.JAM if landed is None else Reason.MISROUTED)
        body = self._heading() | note_body(passage)
        body |= {"pack": self.context["pack"]} if body["counted"] else self.context
        if landed:
            body["place"] = books.load(landed).pieces + 1
        if books.recount:
            body["recount"] = True
        elif self.crediting and body["counted"] and body["value"]:
            body["credit"] = books.credits.issued + 1
        # A captured note belongs to no batch: it is neither counted nor a reject of the deposit.
        record = Record(
            "note", body | {"batch": 0} if self.capturing else body, pictures=note_pictures(passage.verdict)
        )
        self._emit(record if body["counted"] or self.capturing else replace(record, scan=passage.scan))
        stackers = set(self.transport.stackers)
        if landed is None and belt_ran_on:  # it may have landed past a blind pocket sensor
            self.raise_fault("lost_note", {sent_to} & stackers)
        elif landed and landed != sent_to:
            self.raise_fault("misrouted", {landed} & stackers, f"sent to {sent_to}, seen in {landed}")

    def _heading(self) -> dict[str, Any]:
        return {"batch": self.books.batch, "operator": self.books.setup.operator}

    def _emit(self, record: Record) -> None:
        self.books.apply(record)
        if self.stacked:
            self.stacked.apply(record.kind, record.body)
        self._outbox.append(record)
        self._changed = True
        if record.kind in ("setting", "recount_started") or set(record.body.get("pockets", ())) & set(
            self.transport.stackers
        ):
            self._next_value = False
        self._since_snapshot += 1
        if self._since_snapshot >= SNAPSHOT_EVERY or record.kind == "started":
            self._since_snapshot = 0
            self._outbox.append(Record("books", self._heading() | {"books": snapshot(self.books)}))
