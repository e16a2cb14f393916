"""Writes down where each note ended, and raises the fault for one that ended where it should not."""

from collections.abc import Iterable
from typing import Protocol

from counterd.ledger import records
from counterd.ledger.ledger import Ledger
from counterd.ledger.marks import Cause
from counterd.ledger.tally import together
from counterd.machine.clerk import Clerk, Signature
from counterd.machine.note_record import JudgedWith, card_record, note_pictures, note_record
from counterd.machine.passage import Passage
from counterd.machine.transport import Transport
from counterd.machine.vetoes import LateVeto
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.verdict import Verdict

UNSEEN_IN_A_ROW = 3
SENSOR_FAULTS = {"sensor_lost", "sensor_silent", "sensor_blocked"}  # each already says why nothing is seen


class Owner(Protocol):
    transport: Transport
    judged_with: JudgedWith

    @property
    def has_host(self) -> bool: ...

    @property
    def stops_for_notes(self) -> bool: ...

    def raise_fault(
        self, name: str, recount: Iterable[str] = (), detail: str = "", unseen_in: Iterable[str] = ()
    ) -> None: ...


class Accounts:
    def __init__(self, owner: Owner, clerk: Clerk) -> None:
        self._owner, self._clerk, self._transport = owner, clerk, owner.transport
        self._unseen = 0  # in a row

    def ended(self, passage: Passage, by: Signature, *, belt_ran_on: bool) -> None:
        landed, sent_to, raise_fault = passage.landed, passage.sent_to, self._owner.raise_fault
        if landed != sent_to:
            passage.reject(Reason.JAM if landed is None else Reason.MISROUTED)
        elif self._ledger.to_lift:
            passage.reject(Reason.COVERING)
        to_lift = self._can_be_lifted(passage)
        self._record(passage, by, to_lift=to_lift)
        self._watch_the_sensor(passage)
        if landed is None:
            if belt_ran_on or passage.seen_off_mm is not None:  # it may have landed past a blind pocket sensor
                raise_fault("lost_note", self._may_hide(passage), self._miss(passage), self._may_hide(passage))
        elif landed != sent_to and not (passage.unguarded and landed == self._transport.resting):
            raise_fault("misrouted", [landed], f"sent to {sent_to}, seen in {landed}")
        elif not to_lift and self._spoils_a_stacker(passage):
            raise_fault("mixed_in", [landed], f"{passage.verdict.reason}, seen in {landed}")

    def stray(self, pocket: str, tick: int) -> None:
        """As when a jam is wound through by hand."""
        self._record(Passage(tick, tick, Verdict(Reason.UNSEEN), landed=pocket), self._clerk.signature("machine"))
        if pocket in self._transport.stackers:
            self._owner.raise_fault("stray_note", [pocket], f"seen in {pocket}")

    def vetoed_late(self, veto: LateVeto) -> None:
        """The note may have left its stacker since, and the detector may pass it in a recount. Hence the mark."""
        pockets = [veto.landed_in] if veto.landed_in else self._transport.stackers
        where = f"the note is in {veto.landed_in}" if veto.landed_in else "its tick fits no note"
        self._owner.raise_fault("late_veto", pockets, f"the {veto.detector} detector; {where}")
        if self._ledger.deposit.fed and self._ledger.feeding != 0:
            self.mark("late_veto")
            self.mark("late_veto", veto.batch)

    def mark(self, cause: Cause, batch: int | None = None) -> None:
        """By default the deposit that is being fed."""
        deposit = self._ledger.deposit_of(batch) if batch else self._ledger.deposit
        if deposit.opened and (cause == "strays" or all(mark.cause != cause for mark in deposit.marks)):
            self._clerk.write(records.Marked(batch=deposit.batch, cause=cause))

    @property
    def _ledger(self) -> Ledger:
        return self._clerk.ledger

    def _can_be_lifted(self, passage: Passage) -> bool:
        """Whether the operator can be told exactly what to take off a single pocket."""
        # That a piece went unseen is known only once others may have landed on it.
        if not (self._owner.stops_for_notes and passage.landed) or passage.verdict.reason in (None, Reason.UNSEEN):
            return False
        on_counted_notes = self._ledger.load(passage.landed).pieces > len(self._ledger.to_lift)
        return not (passage.of_unknown_thickness and on_counted_notes)

    def _spoils_a_stacker(self, passage: Passage) -> bool:
        captured_in_its_place = self._transport.single_pocket and self._ledger.feeding == 0
        return bool(passage.verdict.reason) and passage.landed in self._transport.stackers and not captured_in_its_place

    def _may_hide(self, passage: Passage) -> set[str]:
        return {passage.sent_to, self._transport.resting} if self._transport.rests_on_stacker else {passage.sent_to}

    def _miss(self, passage: Passage) -> str:
        if (off_mm := passage.seen_off_mm) is None:
            return ""
        sensor_mm = self._transport.by_name[passage.sent_to].sensor_mm
        return (
            f"{passage.sent_to} saw a note {abs(off_mm):.0f} mm {'late' if off_mm > 0 else 'early'}:"
            f" {sensor_mm + off_mm:.0f} mm after the line sensor, where its sensor_mm says {sensor_mm:g}."
            " Check that distance, and that the board and the sensor count the same ticks"
        )

    def _watch_the_sensor(self, passage: Passage) -> None:
        unexplained = passage.verdict.reason is Reason.UNSEEN and not SENSOR_FAULTS & self._ledger.faults.keys()
        self._unseen = self._unseen + 1 if unexplained else 0
        if self._unseen >= UNSEEN_IN_A_ROW:
            self._unseen = 0
            self._owner.raise_fault("sensor_blind")

    def _record(self, passage: Passage, by: Signature, *, to_lift: bool = False) -> None:
        if passage.is_card:
            self._clerk.write(card_record(passage, self._ledger).model_copy(update={"to_lift": to_lift}), by)
            return
        note = note_record(passage, self._ledger, self._owner.judged_with, crediting=self._owner.has_host)
        if to_lift:
            note = note.model_copy(update={"to_lift": True})
        scan = passage.scan if note.rejected and note.batch else None
        self._clerk.write(note, by, scan=scan, pictures=note_pictures(passage.verdict))
        deposit = self._ledger.deposit
        if note.second_pass and deposit.second_pass:
            if note.reason in SUSPICIONS:
                self.mark("second_pass_suspect")
            elif deposit.second_pass.exceeds(
                together(*(self._ledger.deposit_of(x).tally for x in self._ledger.resumable))
            ):
                self.mark("second_pass_more")
