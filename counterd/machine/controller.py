"""The machine's logic: events in, board commands and records out. No I/O.

An operator or a host says only whether the feed is wanted. Whether it runs follows from that, the faults and the
holds, worked out afresh after every event; so a pause ends by itself when its cause has gone.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from counterd.imaging.lines import StreamInfo
from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import State
from counterd.ledger.ledger import Ledger
from counterd.machine import interfaces as hardware
from counterd.machine.accounts import Accounts
from counterd.machine.braking import Brake
from counterd.machine.cards import Cards
from counterd.machine.clerk import Clerk, Signature
from counterd.machine.faults import OF_THE_DISK, UNTAUGHT, advice
from counterd.machine.feed import AT_REST, BELT_RUNNING, NOTES_ARRIVING, NOTES_IN_PATH, TRANSITIONS, FeedState, Trigger
from counterd.machine.holds import hold_on_feed
from counterd.machine.modes import Sorter, ValuesWaiting
from counterd.machine.note_record import JudgedWith
from counterd.machine.passage import Passage
from counterd.machine.piles import SensedPiles
from counterd.machine.routing import screen
from counterd.machine.situation import Hold, HostWishes, Situation, emptied, owned_by_host
from counterd.machine.tracker import Tracker
from counterd.machine.transport import Transport
from counterd.verdict.reasons import TO_REVIEW, Reason

SENSOR_BEHIND_MM = 100
SENSOR_SILENT_S = 2
Wait = Literal["sensor", "board", "host", "control", "command", "shutdown"]


class Controller:
    """Runs the feed, and has every note that it moves accounted for."""

    def __init__(self, transport: Transport, clerk: Clerk, *, authenticate: bool, awaited: Iterable[Wait] = ()) -> None:
        """With `authenticate`, only notes found genuine are given a value. `awaited` devices must answer first."""
        self.transport, self.judged_with = transport, JudgedWith()
        self._clerk, self._authenticate = clerk, authenticate
        self._accounts = Accounts(self, clerk)
        self._state = FeedState.IDLE
        self._wanted_by: Signature | None = None
        self._fed_by = clerk.signature("machine")
        self._capturing = False
        self._host: HostWishes | None = None
        self._waits = set(awaited)
        self._conditions: set[str] = set()
        self._piles = SensedPiles()
        self._cards = Cards(transport, clerk, self._accounts, self._piles)
        self._values_waiting = ValuesWaiting()
        self._outbox: list[hardware.Command] = []
        self._regulated_at: int | None = None  # the ledger's size; None once anything else has changed
        self._start_record = self._stopped_tick = 0
        self._pause_tick: int | None = None  # what the board was last told
        self._ticks_per_mm = 1.0
        self._tracker = Tracker(transport, self._ticks_per_mm)
        self._behind_since: tuple[float, int] | None = None
        if (batch := clerk.ledger.feeding) is not None:
            self.raise_fault("interrupted", transport.stackers if batch else (), unseen_in=transport.by_name)
            clerk.write(records.FeedStopped(batch=batch, hopper_left=True))
        elif clerk.ledger.paused:  # the belt was still, so the pocket's count stands
            self.raise_fault("interrupted")
            clerk.write(records.FeedStopped(hopper_left=True))
            self._cards.after_a_restart()

    @property
    def state(self) -> FeedState:
        return self._state

    @property
    def wants_lines(self) -> bool:
        return self._state in NOTES_IN_PATH

    @property
    def awaits_devices(self) -> bool:
        return bool(self._waits & {"sensor", "board"})

    @property
    def has_host(self) -> bool:
        return self._host is not None

    @property
    def stops_for_notes(self) -> bool:
        """A single pocket does, unless nothing is counted, or all that it holds will be recounted anyway."""
        if not self.transport.single_pocket or self._capturing:
            return False
        return not (self._ledger.deposit.is_open and self._ledger.deposit.holds_in_doubt(self.transport.resting))

    def situation(self, denominations: Sequence[Denomination]) -> Situation:
        return Situation(
            self._ledger,
            self.transport,
            denominations,
            moving=self._state not in AT_REST,
            wanted=self._asker() is not None,
            hold=self._hold(),
            capturing=self._capturing,
            hopper_loaded=bool(self._piles.hopper_loaded),
            host=self._host,
            conditions=self._conditions,
            paused=self._state is FeedState.PAUSED,
            seen_holding=[name for name in self.transport.by_name if self._piles.sees_notes_in(name)],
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

    def ignore_cards(self) -> None:
        """For a count that is one batch whatever it holds. A header card is then rejected like any other paper."""
        self._cards.ignored = True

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
        unseen = sorted(pocket for pocket in unseen_in if not ledger.load(pocket).unseen)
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
            self._end(passage, belt_ran_on=True)
        if self._state is FeedState.LANDING and self._sensor_caught_up(self._stopped_tick):
            self._give_up(belt_ran_on=True)
            self._move(Trigger.CAUGHT_UP)
        for veto in self._tracker.late_vetoes(last_call=not self.wants_lines):
            self._accounts.vetoed_late(veto)
        if self._regulated_at != self._ledger.size and (self.wants_lines or "command" not in self._waits):
            self._cards.close_what_has_landed(self._tracker.in_flight, self._feeder())
        if self._state is FeedState.BRAKED:
            self._after_braking()
        if self._regulated_at != self._ledger.size:
            self._regulate()
            self._regulated_at = self._ledger.size
        if self._state is FeedState.STARTING and self._clerk.on_disk.size >= self._start_record:
            self._move(Trigger.RECORDED)
        elif self._state is FeedState.RESUMING and self._clerk.on_disk.size >= self._start_record:
            self._go_on()
        output, self._outbox = self._outbox, []
        return output

    def on_time(self, monotonic_s: float, why_silent: Callable[[], str] = str) -> None:
        tracker = self._tracker
        if self._state not in NOTES_ARRIVING or self._sensor_caught_up(tracker.belt_tick):
            self._behind_since = None
        elif self._behind_since is None or self._behind_since[1] != tracker.sensor_tick:
            self._behind_since = monotonic_s, tracker.sensor_tick
        elif monotonic_s - self._behind_since[0] > SENSOR_SILENT_S:
            tracker.blind = True
            self.raise_fault("sensor_silent", detail=why_silent())

    def on_stream(self, stream: StreamInfo) -> None:
        if stream.ticks_per_mm != self._ticks_per_mm:
            self._ticks_per_mm = stream.ticks_per_mm
            if not self._tracker.in_flight:
                self._tracker = Tracker(self.transport, stream.ticks_per_mm, self._tracker.belt_tick)

    def on_lines(self, tick: int) -> None:
        self._tracker.sensor_tick = tick

    def on_leading_edge(self, lead_tick: int, now_tick: int) -> None:
        self._outbox += self._tracker.entered(lead_tick, now_tick)
        if self.transport.single_pocket:  # it may crowd the note before
            self._regulated_at = None

    def on_verdict(self, passage: Passage, now_tick: int) -> None:
        inhibited = self._host.inhibited if self._host else ()
        screen(passage, self._clerk, self._tracker.in_flight, inhibited, authenticate=self._authenticate)
        self._tracker.screen(passage)
        self._cards.judged(passage, self._tracker.in_flight, self._feeder())
        self._outbox += self._tracker.judged(passage, self._choose_pocket(passage, self._tracker.in_flight), now_tick)
        self._regulated_at = None
        if passage.verdict.reason is Reason.LAMP:
            self.raise_fault("lamp", detail=passage.verdict.detail or "")
        elif self.transport.stop_on_suspect and self.transport.rejects and passage.verdict.reason in TO_REVIEW:
            self.raise_fault("suspect")

    def on_veto(self, veto: hardware.Vetoed, now_tick: int) -> None:
        self._outbox += self._tracker.vetoed(veto, now_tick)
        for passage in self._tracker.in_flight:
            self._cards.reconsider(passage)
        self._regulated_at = None

    def on_device(self, event: hardware.DeviceEvent) -> None:
        match event:
            case hardware.BeltAt(tick):
                self._tracker.belt_tick = tick
            case hardware.PocketSeen(pocket, tick):
                self._piles.landed(pocket)
                if self._state in NOTES_ARRIVING:
                    self._tracker.seen(event)
                else:
                    self._accounts.stray(pocket, tick)
            case hardware.SteerRefused(note, pocket):
                self._tracker.refused(note, pocket)
            case hardware.BeltStopped(tick, hopper_empty) if self._state in BELT_RUNNING:
                # Only a pause leaves the wish standing.
                if hopper_empty or self._state is FeedState.FEEDING or self._cards.stopping:
                    self.stop()
                if hopper_empty:
                    self._values_waiting.hopper_ran_out()
                self._stopped_tick = self._tracker.belt_tick = tick
                self._move(Trigger.BELT_STOPPED)
                self._on_hopper(loaded=not hopper_empty)
            case hardware.BeltPaused(tick) if self._state in BELT_RUNNING:
                self._stopped_tick = self._tracker.belt_tick = tick
                self._move(Trigger.BELT_PAUSED)
            case hardware.Halted(cause):
                self._give_up(belt_ran_on=False)
                self.raise_fault(cause)
                self._move(Trigger.BROKE_OFF)
            case hardware.HopperSensed(loaded):
                self._on_hopper(loaded=loaded)
            case hardware.PocketEmptied(pocket):
                self._piles.emptied(pocket, held_counted_notes=pocket in self._ledger.deposit.piles)
                if self._ledger.may_hold_notes(pocket):
                    self._clerk.write(emptied([pocket], self._hold()))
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
        elif device == "board" and self._state in (FeedState.PAUSED, FeedState.RESUMING):
            self._leave_notes_in_path(Trigger.BROKE_OFF)
        elif device == "board" and self.wants_lines:
            # The belt may run on until the board's watchdog stops it, and nobody sees where these notes land.
            headed_for = {pocket for passage in self._tracker.in_flight for pocket in passage.destinations}
            headed_for |= {self.transport.resting, self.transport.fallback}
            self._give_up(belt_ran_on=False)
            self.raise_fault("interrupted", headed_for, unseen_in=headed_for)
            self._move(Trigger.BROKE_OFF)

    def _leave_notes_in_path(self, trigger: Trigger) -> None:
        self._give_up(belt_ran_on=False)
        self.raise_fault("interrupted")
        self._move(trigger)

    def _asker(self) -> Signature | None:
        """Who wants the feed."""
        if self._host and owned_by_host(self._host, self._ledger.deposit, capturing=self._capturing):
            return self._clerk.signature("ssp") if self._host.wants else None
        return self._wanted_by

    def _hold(self) -> Hold | None:
        if self._capturing:
            return None
        braked = self._state in (FeedState.BRAKED, FeedState.PAUSED) and self.stops_for_notes
        needs_room, in_flight = braked and self._brake.needs_room, self._tracker.in_flight
        return hold_on_feed(
            self.transport,
            self._ledger,
            in_flight,
            self._host,
            self._values_waiting,
            needs_room=needs_room,
            unclaimed=self._cards.stopping,
        )

    def _may_pick(self) -> bool:
        faults = self._ledger.stopping_faults.keys() - ({UNTAUGHT} if self._capturing else set())
        stopped = faults or "shutdown" in self._waits
        return self._asker() is not None and not stopped and not self._hold()

    def _regulate(self) -> None:
        if self._state is FeedState.PAUSED:
            self._while_paused()
            return
        if self._state in BELT_RUNNING and (tick := self._stop_tick()) is not None and tick != self._pause_tick:
            self._pause_tick = tick
            self._outbox.append(hardware.Pause(tick))
        asker = self._asker()
        if asker is None or not self._may_pick():
            self._move(Trigger.UNWANTED)
            return
        # A person's start runs the belt even if the hopper seems empty; a host's waits for notes.
        has_work = asker.port != "ssp" or self._piles.hopper_loaded is not False
        if self._state is FeedState.IDLE and has_work and not self._waits:
            self._fed_by = asker
            self._move(Trigger.WANTED)

    @property
    def _brake(self) -> Brake:
        return Brake(self.transport, self._tracker, self._ledger)

    def _stop_tick(self) -> int | None:
        return self._brake.stop_tick() if self.stops_for_notes else None

    def _needs_hands(self) -> bool:
        return self.stops_for_notes and (bool(self._ledger.to_lift) or self._brake.needs_room)

    def _after_braking(self) -> None:
        """A stop that came late may have left a note half way into the pocket. The belt then runs on to its end."""
        if self._tracker.awaits_a_verdict and not self._sensor_caught_up(self._stopped_tick):
            return
        if self._needs_hands() and self._brake.is_between_notes(self._stopped_tick):
            self._move(Trigger.NEEDS_HANDS)
        else:
            self._go_on()

    def _while_paused(self) -> None:
        # The notes in the path may land without a host or a port, but not under the hands of whoever clears a fault.
        faults = self._ledger.faults.keys() - (self._conditions - OF_THE_DISK)
        if "shutdown" in self._waits:
            self._leave_notes_in_path(Trigger.SHUT_DOWN)
        elif not (self._needs_hands() or faults or self._waits):
            self._move(Trigger.WAY_CLEAR)

    def _go_on(self) -> None:
        self._place_again()
        self._move(Trigger.GO_ON if self._may_pick() else Trigger.RUN_OUT)

    def _place_again(self) -> None:
        """The notes that were kept back at a batch stop begin the next strap."""
        in_flight = self._tracker.in_flight
        for place, passage in enumerate(in_flight):
            if passage.verdict.reason is Reason.OVER_BATCH:
                passage.verdict, passage.begins_a_strap = replace(passage.verdict, reason=None), False
            self._choose_pocket(passage, in_flight[:place])

    def _move(self, trigger: Trigger) -> None:
        if (after := TRANSITIONS[self._state].get(trigger)) is None:
            return
        self._state = after
        match after:
            case FeedState.FEEDING | FeedState.STOPPING if trigger in (Trigger.GO_ON, Trigger.RUN_OUT):
                self._pause_tick = self._stop_tick()
                self._outbox.append(hardware.Resume(after is FeedState.FEEDING, self._pause_tick))
            case FeedState.STARTING:
                self._record_start(self._fed_by)
            case FeedState.RESUMING:
                self._record_start(self._feeder())
            case FeedState.FEEDING:
                self._tracker = Tracker(self.transport, self._ticks_per_mm, self._tracker.belt_tick)
                self._pause_tick = None
                self._outbox.append(hardware.Feed(on=True))
            case FeedState.STOPPING:
                self._outbox.append(hardware.Feed(on=False))
            case FeedState.PAUSED:
                paused = records.FeedStopped(hopper_left=bool(self._piles.hopper_loaded), paused=True)
                self._clerk.write(paused, self._feeder())
            case FeedState.IDLE:
                batch = self._ledger.deposit.batch if self._ledger.paused else self._ledger.feeding or 0
                stopped = records.FeedStopped(batch=batch, hopper_left=bool(self._piles.hopper_loaded))
                self._clerk.write(stopped, self._feeder())
                self._cards.run_ended(self._feeder())

    def _record_start(self, by: Signature) -> None:
        ledger = self._ledger
        if self._capturing:
            self._start_record = self._clerk.write(records.FeedStarted(batch=0), by).seq
            return
        if not ledger.deposit.is_open:
            self._clerk.write(records.BatchOpened(batch=ledger.next_batch), by)
        if ledger.strays and self._piles.hopper_loaded is not False:
            self._accounts.mark("strays")
        if any(self._piles.sees_notes_in(name) and not ledger.load(name).pieces for name in self.transport.by_name):
            self._accounts.mark("not_emptied")
        self._start_record = self._clerk.write(records.FeedStarted(), by).seq

    def _feeder(self) -> Signature:
        if self._fed_by.port == "panel":
            return replace(self._fed_by, request=None)
        return self._clerk.signature(self._fed_by.port)

    def _choose_pocket(self, passage: Passage, ahead: Sequence[Passage]) -> str:
        """Rejects a good note that the mode has no stacker for."""
        if passage.put_back:
            return self.transport.fallback
        if passage.verdict.reason is None:
            sorter = Sorter(self.transport, self._ledger, ahead)
            place = sorter.place(passage.verdict)
            if not isinstance(place, Reason):
                self._values_waiting.stacked()
                return place
            if place is Reason.OTHER_VALUE and sorter.waits_for_a_stacker(passage.verdict):
                self._values_waiting.turned_away(passage.verdict, self._ledger)
            passage.begins_a_strap = place is Reason.OVER_BATCH and sorter.straps_are_complete
            passage.reject(place)
        return self.transport.pocket_for(passage.verdict.reason or Reason.ERROR, with_cards=self._ledger.cards_in_use)

    def _holds_part_of_the_count(self, pocket: str) -> bool:
        ledger, load = self._ledger, self._ledger.load(pocket)
        counting = ledger.deposit.is_open and ledger.deposit.second_pass is None
        return counting and pocket in self.transport.stackers and (not load.stale or pocket in ledger.deposit.piles)

    def _sensor_caught_up(self, tick: int) -> bool:
        return self._tracker.blind or self._tracker.sensor_tick >= tick - SENSOR_BEHIND_MM * self._ticks_per_mm

    def _give_up(self, *, belt_ran_on: bool) -> None:
        for passage in self._tracker.abandon(belt_ran_on=belt_ran_on):
            self._end(passage, belt_ran_on=belt_ran_on)

    def _end(self, passage: Passage, *, belt_ran_on: bool) -> None:
        self._cards.arriving(passage, self._feeder())
        self._accounts.ended(passage, self._feeder(), belt_ran_on=belt_ran_on)
