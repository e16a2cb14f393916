"""The machine's logic: events in, board commands and records out. No I/O.

An operator or a host says only whether the feed is wanted. Whether it runs follows from that, the faults and the
holds, worked out afresh after every event; so a pause ends by itself when its cause has gone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from counterd.imaging.lines import StreamInfo
from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import State
from counterd.ledger.ledger import Ledger, Setup
from counterd.ledger.marks import Cause
from counterd.machine import interfaces as hardware
from counterd.machine.clerk import Clerk, Signature
from counterd.machine.faults import advice
from counterd.machine.feed import BELT_RUNNING, NOTES_IN_PATH, TRANSITIONS, FeedState, Trigger
from counterd.machine.modes import Sorter
from counterd.machine.note_record import JudgedWith, note_pictures, note_record
from counterd.machine.piles import SensedPiles
from counterd.machine.routing import earns_credit, screen
from counterd.machine.situation import Hold, HostWishes, Situation, owned_by_host
from counterd.machine.tracker import Passage, Tracker
from counterd.machine.transport import Transport
from counterd.verdict.reasons import SUSPICIONS, TO_REVIEW, Reason
from counterd.verdict.verdict import Verdict

SENSOR_BEHIND_MM = 100
SENSOR_SILENT_S = 2
Wait = Literal["sensor", "board", "host", "control", "command", "shutdown"]


class Controller:
    """Runs the feed, and accounts for every note that it moves."""

    def __init__(self, transport: Transport, clerk: Clerk, *, authenticate: bool, awaited: Iterable[Wait] = ()) -> None:
        """With `authenticate`, only notes found genuine are given a value. `awaited` devices must answer first."""
        self.transport, self.judged_with = transport, JudgedWith()
        self._clerk, self._authenticate = clerk, authenticate
        self._state = FeedState.IDLE
        self._wanted_by: Signature | None = None
        self._fed_by = clerk.signature("machine")
        self._capturing = False
        self._host: HostWishes | None = None
        self._waits = set(awaited)
        self._conditions: set[str] = set()
        self._piles = SensedPiles()
        self._next_value: tuple[int, Setup] | None = None  # when a value found no stacker, and in which set-up
        self._outbox: list[hardware.Command] = []
        self._regulated_at: int | None = None  # the ledger's size; None once anything else has changed
        self._start_record = self._stopped_tick = 0
        self._ticks_per_mm = 1.0
        self._tracker = Tracker(transport, self._ticks_per_mm)
        self._behind_since: tuple[float, int] | None = None
        if (batch := clerk.ledger.feeding) is not None:
            self.raise_fault("interrupted", transport.stackers if batch else (), unseen_in=transport.by_name)
            clerk.write(records.FeedStopped(batch=batch, hopper_left=True))

    @property
    def state(self) -> FeedState:
        return self._state

    @property
    def wants_lines(self) -> bool:
        return self._state in NOTES_IN_PATH

    @property
    def awaits_devices(self) -> bool:
        return bool(self._waits & {"sensor", "board"})

    def situation(self, denominations: Sequence[Denomination]) -> Situation:
        return Situation(
            self._ledger,
            self.transport,
            denominations,
            moving=self._state is not FeedState.IDLE,
            wanted=self._asker() is not None,
            hold=self._hold(),
            capturing=self._capturing,
            hopper_loaded=bool(self._piles.hopper_loaded),
            host=self._host,
            conditions=self._conditions,
        )

    def start(self, by: Signature) -> None:
        self._wanted_by, self._regulated_at = by, None

    def stop(self) -> None:
        self._wanted_by, self._regulated_at = None, None

    def stop_for(self, operator: str) -> None:
        """Somebody has left the panel: nothing more is fed in their name."""
        if self._wanted_by and (self._wanted_by.port, self._wanted_by.operator) == ("panel", operator):
            self.stop()

    def start_capture(self, by: Signature) -> None:
        self._capturing = True
        self.start(by)

    def end_capture(self) -> None:
        self._capturing = False
        self.stop()

    def set_host(self, wishes: HostWishes) -> None:
        if wishes != self._host:
            self._host, self._regulated_at = wishes, None

    def wait_for(self, what: Wait) -> None:
        """No run begins until it is released. One that is under way goes on, unless this is the shutdown."""
        self._waits.add(what)
        self._regulated_at = None

    def release(self, what: Wait) -> None:
        self._waits.discard(what)
        self._regulated_at = None

    def raise_fault(
        self, name: str, recount: Iterable[str] = (), detail: str = "", unseen_in: Iterable[str] = ()
    ) -> None:
        ledger, known = self._ledger, self._ledger.faults.get(name)
        pockets = sorted(pocket for pocket in recount if self._holds_part_of_the_count(pocket))
        unseen = sorted(pocket for pocket in unseen_in if ledger.load(pocket).exact)
        if known is None or unseen or not all(map(ledger.deposit.holds_in_doubt, pockets)):
            fault = records.Fault(name=name, recount=pockets, advice=advice(name, pockets), detail=detail)
            self._clerk.write(fault.model_copy(update={"unseen_in": unseen}) if unseen else fault)
        if name in ledger.stopping_faults:
            self.stop()

    def set_condition(self, name: str, detail: str | None) -> None:
        """A fault that cannot be cleared while it lasts, and needs no clearing afterwards. None ends it."""
        if detail is not None:
            self._conditions.add(name)
            self.raise_fault(name, detail=detail)
        else:
            self._conditions.discard(name)
            if name in self._ledger.faults:
                self._clerk.write(records.FaultCleared(name=name))

    def take_output(self) -> list[hardware.Command]:
        """Call after each event or command."""
        for passage in self._tracker.arrivals():
            self._account_for(passage, belt_ran_on=True)
        if self._state is FeedState.LANDING and self._sensor_caught_up(self._stopped_tick):
            self._give_up(belt_ran_on=True)
            self._move(Trigger.CAUGHT_UP)
        if self._regulated_at != self._ledger.size:
            self._regulate()
            self._regulated_at = self._ledger.size
        if self._state is FeedState.STARTING and self._clerk.on_disk.size >= self._start_record:
            self._move(Trigger.RECORDED)
        output, self._outbox = self._outbox, []
        return output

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
        inhibited = self._host.inhibited if self._host else ()
        screen(passage, self._clerk, self._tracker.in_flight, inhibited, authenticate=self._authenticate)
        if steer := self._tracker.judged(passage, self._choose_pocket(passage), now_tick):
            self._outbox.append(steer)
        self._regulated_at = None
        if passage.verdict.reason is Reason.LAMP:
            self.raise_fault("lamp", detail=passage.verdict.detail or "")
        elif self.transport.stop_on_suspect and passage.verdict.reason in TO_REVIEW:
            self.raise_fault("suspect")

    def on_device(self, event: hardware.DeviceEvent) -> None:
        match event:
            case hardware.BeltAt(tick):
                self._tracker.belt_tick = tick
            case hardware.PocketSeen(pocket, tick):
                self._piles.landed(pocket)
                if self.wants_lines:
                    self._tracker.seen(event)
                else:
                    self._account_for_stray(pocket, tick)
            case hardware.SteerRefused(note, pocket):
                self._tracker.refused(note, pocket)
            case hardware.BeltStopped(tick, hopper_empty) if self._state in BELT_RUNNING:
                # Only a pause leaves the wish standing.
                if hopper_empty or self._state is FeedState.FEEDING:
                    self.stop()
                self._stopped_tick = self._tracker.belt_tick = tick
                self._move(Trigger.BELT_STOPPED)
                self._on_hopper(loaded=not hopper_empty)
            case hardware.Halted(cause):
                self._give_up(belt_ran_on=False)
                self.raise_fault(cause)
                self._move(Trigger.BROKE_OFF)
            case hardware.HopperSensed(loaded):
                self._on_hopper(loaded=loaded)
            case hardware.PocketEmptied(pocket):
                self._piles.emptied(pocket, held_counted_notes=pocket in self._ledger.deposit.piles)
                if self._ledger.may_hold_notes(pocket):
                    self._clerk.write(records.Emptied(pockets=[pocket]))
            case hardware.Connected(device):
                self.release(device)
                self.set_condition(f"{device}_lost", None)
            case hardware.Disconnected(device, cause):
                self.release(device)
                self._on_lost(device)
                self.set_condition(f"{device}_lost", cause)

    @property
    def _ledger(self) -> Ledger:
        return self._clerk.ledger

    def _on_hopper(self, *, loaded: bool) -> None:
        ledger, piles = self._ledger, self._piles
        # If a stacker was emptied while the power was off, its notes may be the ones in the hopper now.
        reloaded = piles.hopper_loaded is None and piles.stacker_emptied and ledger.deposit.state is State.RECOUNT_DUE
        piles.hopper_loaded, self._regulated_at = loaded, None
        if (reloaded or not loaded) and ledger.feeding is None and (ledger.leftover or ledger.strays == "in_hopper"):
            self._clerk.write(records.Emptied(pockets=[], hopper=True))

    def _on_lost(self, device: str) -> None:
        if device == "sensor":
            self._tracker.blind = True
        elif device == "board" and self.wants_lines:
            # The belt may run on until the board's watchdog stops it, and nobody sees where these notes land.
            headed_for = {pocket for passage in self._tracker.in_flight for pocket in passage.destinations}
            self._give_up(belt_ran_on=False)
            self.raise_fault("interrupted", headed_for, unseen_in={*headed_for, self.transport.resting})
            self._move(Trigger.BROKE_OFF)

    def _asker(self) -> Signature | None:
        """Who wants the feed."""
        if self._host and owned_by_host(self._host, self._ledger.deposit, capturing=self._capturing):
            return self._clerk.signature("ssp") if self._host.wants else None
        return self._wanted_by

    def _hold(self) -> Hold | None:
        ledger, deposit, stackers = self._ledger, self._ledger.deposit, self.transport.stackers
        if self._capturing:
            return None
        if deposit.state is State.RECOUNT_DUE:
            return Hold("recount_due")
        if self._host and self._host.busy and earns_credit(deposit):
            return Hold("host_busy")
        if deposit.may_be_a_second_pass:
            return Hold("same_notes")
        if left := [name for name in stackers if ledger.load(name).stale]:
            return Hold("earlier_notes", left)
        if self._next_value:
            since, setup = self._next_value
            if setup == ledger.setup and all(ledger.load(name).since <= since for name in stackers):
                return Hold("next_value", [name for name in stackers if ledger.load(name).pieces])
        return Sorter(self.transport, ledger, self._tracker.in_flight).hold()

    def _regulate(self) -> None:
        asker = self._asker()
        if asker is None or self._ledger.stopping_faults or "shutdown" in self._waits or self._hold():
            self._move(Trigger.UNWANTED)
            return
        # A person's start runs the belt even if the hopper seems empty; a host's waits for notes.
        has_work = asker.port != "ssp" or self._piles.hopper_loaded is not False
        if self._state is FeedState.IDLE and has_work and not self._waits:
            self._fed_by = asker
            self._move(Trigger.WANTED)

    def _move(self, trigger: Trigger) -> None:
        if (after := TRANSITIONS[self._state].get(trigger)) is None:
            return
        self._state = after
        match after:
            case FeedState.STARTING:
                self._record_start()
            case FeedState.FEEDING:
                self._tracker = Tracker(self.transport, self._ticks_per_mm, self._tracker.belt_tick)
                self._outbox.append(hardware.Feed(on=True))
            case FeedState.STOPPING:
                self._outbox.append(hardware.Feed(on=False))
            case FeedState.IDLE:
                stopped = records.FeedStopped(
                    batch=self._ledger.feeding or 0, hopper_left=bool(self._piles.hopper_loaded)
                )
                self._clerk.write(stopped, self._feeder())

    def _record_start(self) -> None:
        ledger, by = self._ledger, self._fed_by
        if self._capturing:
            self._start_record = self._clerk.write(records.FeedStarted(batch=0), by).seq
            return
        if not ledger.deposit.is_open:
            self._clerk.write(records.BatchOpened(batch=ledger.next_batch), by)
        if ledger.strays and self._piles.hopper_loaded is not False:
            self._mark("strays")
        if any(self._piles.sees_notes_in(name) and not ledger.load(name).pieces for name in self.transport.by_name):
            self._mark("not_emptied")
        self._start_record = self._clerk.write(records.FeedStarted(), by).seq

    def _feeder(self) -> Signature:
        if self._fed_by.port == "panel":
            return replace(self._fed_by, request=None)
        return self._clerk.signature(self._fed_by.port)

    def _mark(self, cause: Cause) -> None:
        if cause == "strays" or all(mark.cause != cause for mark in self._ledger.deposit.marks):
            self._clerk.write(records.Marked(cause=cause))

    def _choose_pocket(self, passage: Passage) -> str:
        """Rejects a good note that the mode has no stacker for."""
        if passage.verdict.reason is None:
            sorter = Sorter(self.transport, self._ledger, self._tracker.in_flight)
            place = sorter.place(passage.verdict)
            if not isinstance(place, Reason):
                return place
            if place is Reason.OTHER_VALUE and sorter.waits_for_a_stacker(passage.verdict):
                self._next_value = self._ledger.size, self._ledger.setup
            passage.reject(place)
        return self.transport.pocket_for(passage.verdict.reason or Reason.ERROR)

    def _holds_part_of_the_count(self, pocket: str) -> bool:
        ledger, load = self._ledger, self._ledger.load(pocket)
        counting = ledger.deposit.is_open and ledger.deposit.second_pass is None
        return counting and pocket in self.transport.stackers and (not load.stale or pocket in ledger.deposit.piles)

    def _sensor_caught_up(self, tick: int) -> bool:
        return self._tracker.blind or self._tracker.sensor_tick >= tick - SENSOR_BEHIND_MM * self._ticks_per_mm

    def _give_up(self, *, belt_ran_on: bool) -> None:
        for passage in self._tracker.abandon():
            self._account_for(passage, belt_ran_on=belt_ran_on)

    def _account_for(self, passage: Passage, *, belt_ran_on: bool) -> None:
        landed, sent_to = passage.landed, passage.sent_to
        if landed != sent_to:
            passage.reject(Reason.JAM if landed is None else Reason.MISROUTED)
        self._record_note(passage, self._feeder())
        if landed is None and belt_ran_on:  # it may have landed past a blind pocket sensor
            self.raise_fault("lost_note", [sent_to], unseen_in=[sent_to])
        elif landed and landed != sent_to:
            self.raise_fault("misrouted", [landed], f"sent to {sent_to}, seen in {landed}")

    def _account_for_stray(self, pocket: str, tick: int) -> None:
        """As when a jam is wound through by hand."""
        self._record_note(Passage(tick, tick, Verdict(Reason.UNSEEN), landed=pocket), self._clerk.signature("machine"))
        if pocket in self.transport.stackers:
            self.raise_fault("stray_note", [pocket], f"seen in {pocket}")

    def _record_note(self, passage: Passage, by: Signature) -> None:
        note = note_record(passage, self._ledger, self.judged_with, crediting=self._host is not None)
        scan = passage.scan if note.rejected and note.batch else None
        self._clerk.write(note, by, scan=scan, pictures=note_pictures(passage.verdict))
        deposit = self._ledger.deposit
        if note.second_pass and deposit.second_pass:
            if note.reason in SUSPICIONS:
                self._mark("second_pass_suspect")
            elif deposit.second_pass.exceeds(deposit.tally):
                self._mark("second_pass_more")
