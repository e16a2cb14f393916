"""Counts deposits by the advice that the machine gives, does a supervisor's part too, and makes some mistakes."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from counterd.errors import CheckError
from counterd.host.client import MachineError
from counterd.machine.advice import ASIDE
from counterd.rig.host import Host
from counterd.rig.processes import PATIENCE_S, Processes, wait_for
from counterd.rig.truth import Truth
from counterd.rig.viewer import Viewer

Status = dict[str, Any]
MOST_STEPS = 1000  # for one deposit
REJECT_PASSES = 3  # in a recount
ERRING = 0.3  # the chance of each mistake, whenever there is an occasion for it
# What somebody in a hurry presses instead. The machine must refuse each.
HASTY = {
    "set_aside": (("start", {}), ("close", {})),
    "begin_recount": (("start", {}), ("close", {})),
    "load_recount": (("close", {"force": True}),),
}


@dataclass(frozen=True)
class Deposit:
    """What each witness says that it came to."""

    batch: int
    truth: Decimal
    panel: Decimal
    credited: Decimal


def amount_of(totals: dict[str, str]) -> Decimal:
    return sum(map(Decimal, totals.values()), Decimal(0))


def stackers_of(status: Status) -> list[str]:
    return [pocket["name"] for pocket in status["pockets"] if pocket["kind"] == "stacker"]


@dataclass
class Attendant:
    machine: Processes
    truth: Truth
    host: Host
    viewer: Viewer
    luck: random.Random
    mistakes: Counter[str] = field(default_factory=Counter)
    _reject_passes: int = 0
    _kept_aside: bool = False
    _recounted: int = 0  # notes taken out of stackers during this recount
    _holds_rejects: bool = False  # taken out or lifted off during it

    def count_deposit(self, name: str, notes: int, mishap: Callable[[], object], after_notes: int) -> Deposit:
        machine, credited_before = self.machine, self.host.amount
        batch, first = machine.call("open", reference=name)["batch"], self.truth.fed()
        machine.do(f"load {notes}")
        self._follow_advice(until=lambda: self.truth.fed() >= first + after_notes)
        mishap()
        self._follow_advice()
        self._err_at_the_end(name)
        self._follow_advice()
        machine.call("close")
        shown = wait_for(lambda: self._shown_closed(batch), what="the panel to show the closed batch")
        deposit = Deposit(
            batch, self.truth.end_deposit(), amount_of(shown["totals"]), Decimal(self.host.amount - credited_before)
        )
        if not self._errs("notes left in the stacker"):
            self._follow_advice()
        return deposit

    def _follow_advice(self, until: Callable[[], bool] = lambda: False) -> None:
        """Until that, or until there is nothing left to do but to load more notes."""
        for _ in range(MOST_STEPS):
            status = self.machine.until(
                lambda status: until() or status["advice"]["step"] != "wait", 10 * PATIENCE_S, "advice"
            )
            if until() or not self._act(status):
                return
        raise CheckError(f"the advice did not end in {MOST_STEPS} steps; the last was: {status['advice']['text']}")

    def _act(self, status: Status) -> bool:
        machine, advice = self.machine, status["advice"]
        for command, arguments in HASTY.get(advice["step"], ()):
            if status["deposit_state"] in ("recount_due", "recounting") and self._errs(f"{command} before a recount"):
                self._be_refused(command, **arguments)
        match advice["step"]:
            case "clear_fault":
                if ASIDE in advice["places"]:
                    self._keep_aside()
                elif advice["places"]:
                    machine.do("refeed jammed")
                self._press(advice)
            case "set_aside":
                self._keep_aside()
                self._noticed(status)
            case "lift":
                self._lift(status)
            case "put_back" | "choose_deposit":
                self._go_on_with_the_deposit(status)
            case "take_out":
                self._take_out(status)
            case "load_recount" if advice["places"] or self._recounted or self._holds_rejects:
                self._load_recount(status)
            case "finish_recount" if self._holds_rejects and self._reject_passes < REJECT_PASSES:
                self._reject_passes, self._holds_rejects = self._reject_passes + 1, False
                self._move("refeed rejects", status)
            case "feed_rejects" if status["recount"] and self._reject_passes < REJECT_PASSES:
                self._reject_passes, self._holds_rejects = self._reject_passes + 1, False
                self._move("refeed rejects", status)
            case "feed_rejects":
                self._move("discard", status)
            case "load_recount" | "finish_recount":
                machine.do("discard")
                self._recounted, self._holds_rejects = 0, False
                machine.call("recounted", force=True)
            case "begin_recount" | "start":
                self._press(advice)
            case "settle":
                (waiting,) = status["waiting"]
                machine.call("settle", comment="soak", credit=bool(waiting["creditable"]))
            case "reconcile":
                self._reconcile()
            case "load_or_close" if ASIDE in advice["places"] and self._kept_aside:
                self._kept_aside = False
                machine.do("refeed aside")
            case _:
                return self._reconcile()
        return True

    def _lift(self, status: Status) -> None:
        advice = status["advice"]
        if self._errs("closing before the note is lifted"):
            self._be_refused("close")
        self.machine.do(f"lift {advice['sheets'] or 'all'}")
        self._keep_rejects(status)
        # The key is refused until the board has noticed a pocket that is now empty.
        wait_for(lambda: self._tries(advice), what=f"the key to be taken after: {advice['text']}")

    def _go_on_with_the_deposit(self, status: Status) -> None:
        """A soak has one customer at a time, so whatever was taken for a header card was none."""
        if sheets := status["advice"]["sheets"]:
            self.machine.do(f"put back {sheets}")
        self.machine.call("resume", batch=status["batch"])

    def _take_out(self, status: Status) -> None:
        places = status["advice"]["places"]
        notes = self.truth.take_out(places)
        self._recounted += notes if status["recount"] else 0
        self.machine.do(f"empty {' '.join(places)}")
        if set(places) - set(stackers_of(status)):
            self._keep_rejects(status)
        self._noticed(status)

    def _keep_rejects(self, status: Status) -> None:
        """Those of a recount are fed again at its end, and the others are given back."""
        if status["recount"]:
            self._holds_rejects = True
        else:
            self.machine.do("discard")

    def _load_recount(self, status: Status) -> None:
        stackers, notes = stackers_of(status), self._recounted
        notes += self.truth.take_out(stackers)
        self.truth.feed_again(notes)
        self._reject_passes, self._recounted, self._holds_rejects = 0, 0, False
        self.machine.do("refeed rejects", f"empty {' '.join(stackers)}", f"refeed counted {notes}")
        self.machine.until(lambda now: now["advice"] != status["advice"] and (now["hopper"] or not notes))

    def _tries(self, advice: Status) -> bool:
        try:
            self._press(advice)
        except MachineError:
            return False
        return True

    def _press(self, advice: Status) -> None:
        (action,) = advice["actions"]
        self.machine.call(action["command"], **action["arguments"])

    def _move(self, line: str, before: Status) -> None:
        self.machine.do(line)
        self._noticed(before)

    def _noticed(self, before: Status) -> None:
        advice = before["advice"]
        # By then the feed may have gone on, and have stopped with the same advice.
        self.machine.until(
            lambda status: (status["advice"], status["pockets"]) != (advice, before["pockets"]),
            what=f"other advice than: {advice['text']}",
        )

    def _keep_aside(self) -> None:
        self.machine.do("aside")
        self._kept_aside = True

    def _errs(self, mistake: str) -> bool:
        if erring := self.luck.random() < ERRING:
            self.mistakes[mistake] += 1
        return erring

    def _be_refused(self, command: str, **arguments: object) -> None:
        try:
            self.machine.call(command, **arguments)
        except MachineError:
            return
        raise CheckError(f"the machine did not refuse a mistaken {command}")

    def _err_at_the_end(self, name: str) -> None:
        machine = self.machine
        if self._errs("another reference typed over"):
            self._be_refused("open", reference=f"after {name}")
        if self._errs("wrong notes keyed in, the reply lost"):
            for _ in range(2):
                entries = machine.call_as(name, "manual", value="50", count=2)["entries"]
            machine.call("void", record=entries[0]["record"])
        if self._errs("a note put in the stacker by hand"):
            machine.do(f"drop {stackers_of(machine.call('status'))[0]}")
            machine.until(lambda status: status["faults"], what="the stray note to be noticed")

    def _reconcile(self) -> bool:
        """Whether any credits were in doubt. The host's shortfall against the device's counter is among them."""
        self.machine.until(lambda status: not status["credits"]["undelivered"], what="the host to take its credits")
        shortfall = max(self.host.shortfall(), 0)
        doubted = list(self.machine.call("status")["credits"]["in_doubt"])
        for credit in doubted[:shortfall]:
            self.machine.call("reconcile", outcome="resend", credit=credit)
        if doubted[shortfall:]:
            self.machine.call("reconcile", outcome="received")
        return bool(doubted)

    def _shown_closed(self, batch: int) -> Status:
        shown = self.viewer.status
        return shown if shown.get("batch") == batch and not shown["open"] else {}
