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
MOST_STEPS = 200  # for one deposit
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
            batch, self.truth.take_stacked(), amount_of(shown["totals"]), Decimal(self.host.amount - credited_before)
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
            case "take_out":
                self._move(f"empty {' '.join(advice['places'])}", status, "discard")
            case "load_recount" if advice["places"]:
                self.truth.take_stacked()
                self._reject_passes = 0
                if set(advice["places"]) - {"stacker"}:
                    machine.do("refeed rejects")
                self._move("refeed stackers", status)
            case "feed_rejects" if status["recount"] and self._reject_passes < REJECT_PASSES:
                self._reject_passes += 1
                self._move("refeed rejects", status)
            case "feed_rejects":
                self._move("discard", status)
            case "load_recount" | "finish_recount":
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

    def _press(self, advice: Status) -> None:
        (action,) = advice["actions"]
        self.machine.call(action["command"], **action["arguments"])

    def _move(self, line: str, before: Status, *more: str) -> None:
        self.machine.do(line, *more)
        self._noticed(before)

    def _noticed(self, before: Status) -> None:
        advice = before["advice"]
        self.machine.until(lambda status: status["advice"] != advice, what=f"other advice than: {advice['text']}")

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
            machine.do("drop stacker")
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
