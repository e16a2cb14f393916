"""Counts deposits as the operator's guide says to, and does a supervisor's part too."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from counterd.errors import CheckError
from counterd.rig.host import Host
from counterd.rig.processes import PATIENCE_S, Processes, wait_for
from counterd.rig.truth import Truth
from counterd.rig.viewer import Viewer

Status = dict[str, Any]
MOST_PASSES = 10  # of a recount
REJECT_PASSES = 3
STANDING_FAULTS = ("sensor_lost", "board_lost", "host_lost", "disk_slow")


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

    def count_deposit(self, notes: int, mishap: Callable[[], object], after_notes: int) -> Deposit:
        credited_before, batch = self.host.amount, self.machine.call("open")["batch"]
        while notes > 0:
            first = self.truth.fed()
            self.machine.do(f"load {notes}")
            if after_notes:
                self._until_fed(first + after_notes)
                after_notes = 0
                mishap()
            self._until_fed(first + notes)
            self.machine.do("unload")
            status = self._settled()
            notes -= self.truth.fed() - first
            self.machine.do("discard")
            self._recount() if status["in_doubt"] else self.machine.call("clear")
        self._settled()
        self._reconcile()
        self.machine.call("close")
        shown = wait_for(lambda: self._shown_closed(batch), what="the panel to show the closed batch")
        self.machine.do("empty", "discard")
        self.machine.until(lambda status: not any(x["pieces"] for x in status["pockets"]), what="empty pockets")
        credited = Decimal(self.host.amount - credited_before)
        return Deposit(batch, self.truth.take_stacked(), amount_of(shown["totals"]), credited)

    def _until_fed(self, notes: int) -> None:
        """Or until a fault."""
        seconds = PATIENCE_S + max(notes - self.truth.fed(), 0)
        self.machine.until(lambda status: self.truth.fed() >= notes or status["faults"], seconds, "notes to be fed")

    def _settled(self) -> Status:
        """With every device back and the belt still."""

        def settled(status: Status) -> bool:
            return status["state"] != "feeding" and not any(x["name"] in STANDING_FAULTS for x in status["faults"])

        return self.machine.until(settled, what="the devices to come back and the feed to stop")

    def _recount(self) -> None:
        machine, status = self.machine, self.machine.call("status")
        for attempt in range(1, MOST_PASSES + 1):
            if status["in_doubt"]:
                machine.call("recount")
                self.truth.take_stacked()
                machine.do("refeed stackers")
            machine.do("refeed rejects")
            machine.call("clear")
            machine.call("start")
            status = self._settled()
            rejects = sum(pocket["pieces"] for pocket in status["pockets"] if pocket["kind"] == "reject")
            if not (status["faults"] or status["in_doubt"]) and (not rejects or attempt >= REJECT_PASSES):
                break
        else:
            raise CheckError(f"a recount did not end in {MOST_PASSES} passes")
        if machine.call("recounted")["unsettled"]:
            machine.call("settle", comment="soak")

    def _reconcile(self) -> None:
        """The host's shortfall against the device's counter is among the credits in doubt."""
        while True:
            self.machine.until(lambda status: not status["credits"]["undelivered"], what="the host to take its credits")
            shortfall = self.host.shortfall()
            doubted = list(self.machine.call("status")["credits"]["in_doubt"])
            if not doubted:
                return
            for credit in doubted[: max(shortfall, 0)]:
                self.machine.call("reconcile", outcome="resend", credit=credit)
                doubted.remove(credit)
            if doubted:
                self.machine.call("reconcile", outcome="received")

    def _shown_closed(self, batch: int) -> Status:
        shown = self.viewer.status
        return shown if shown.get("batch") == batch and not shown["open"] else {}
