"""A check of the log against the checkpoints that are known, whose failure is kept until a later one passes."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from counterd.audit.checkpoints import Checkpoint
from counterd.audit.failed_check import FailedCheck, Given, keep_failed_check, read_failed_check
from counterd.audit.verify import Verification, verify
from counterd.audit.witness import office_checkpoint
from counterd.machine.clerk import local_time


@dataclass(frozen=True)
class Check:
    verification: Verification
    kept: Checkpoint | None
    given: Given | None  # if `kept` came from a person, and not from the office

    def as_json(self) -> dict[str, Any]:
        kept: dict[str, Any] | None = None
        if self.given:
            kept = {"whose": "given", "records": self.given.checkpoint.size, "given_by": self.given.by}
        elif self.kept:
            kept = {"whose": "office", "records": self.kept.size}
        return {"ok": self.verification.problem is None, **asdict(self.verification), "kept": kept}


def check(state: Path, given: Given | None) -> Check:
    kept = given.checkpoint if given else office_checkpoint(state)
    return Check(verify(state, kept), kept, given)


def check_and_record(state: Path, given: Given | None) -> Check:
    """No failure is ended by leaving out the checkpoint that showed it, or by giving one for the office's."""
    if given is None and (failed := read_failed_check(state)):
        given = failed.given
    outcome = check(state, given)
    if given and not outcome.verification.problem and office_checkpoint(state):
        of_the_office = check(state, None)
        if of_the_office.verification.problem:
            outcome = of_the_office
    problem, now = outcome.verification.problem, local_time(time.time())
    with suppress(OSError):  # on a full disk, whoever asked is still told
        keep_failed_check(state, FailedCheck(time=now, problem=problem, given=outcome.given) if problem else None)
    return outcome
