"""Checks of the whole log, and how long a passed one may be shown."""

import asyncio
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body

from counterd.audit import schema
from counterd.audit.checkpoints import read_checkpoint
from counterd.audit.failed_check import FailedCheck, keep_failed_check, read_failed_check
from counterd.audit.reader import read_log
from counterd.audit.witness import WITNESSED
from counterd.errors import InputError
from counterd.machine.clerk import local_time
from counterd.panel.context import Anyone, Context, PanelContext, needs

router = APIRouter(prefix="/api", dependencies=[needs("supervisor", "auditor")])
FRESH_S = 60
REST = 20  # times as long as a check took, before a page asks for the next
Json = dict[str, Any]


@dataclass(frozen=True)
class Given:
    note: str
    by: str | None


@dataclass
class LastCheck:
    outcome: Json = field(default_factory=dict)
    size: int | None = None
    files: object = None
    due_s: float = 0


_last, _checking = LastCheck(), asyncio.Lock()


def _files(state: Path) -> object:
    """It differs after any write to the log."""
    paths = (state / schema.FILE_NAME, state / f"{schema.FILE_NAME}-wal")
    return [(x.st_ino, x.st_size, x.st_ctime_ns) for x in (path.stat() for path in paths if path.exists())]


def _size(state: Path) -> int | None:
    with suppress(InputError), read_log(state) as log:
        return log.size()
    return None


@router.get("/verification")
def last_verification(panel: PanelContext) -> Json:
    """The last check, and the records `unchecked` since. `due` asks for another. Without `ok`, none holds."""
    if failed := read_failed_check(panel.state):
        return _last.outcome | {"ok": False, "problem": failed.problem, "time": failed.time, "due": False}
    if not _last.outcome.get("ok"):
        return _last.outcome or {"due": True}
    written, size = _files(panel.state) != _last.files, _size(panel.state)
    # The daemon only adds records, and raises a fault when another program has spoilt any.
    if size is None or _last.size is None or (written and size <= _last.size) or _found_damaged(panel):
        return {"due": True}
    unchecked = max(size - _last.outcome["records"], 0)
    return _last.outcome | {"unchecked": unchecked, "due": written and time.monotonic() > _last.due_s}


def _found_damaged(panel: Context) -> bool:
    return any(fault["name"] == "log_damaged" for fault in (panel.link.status or {}).get("faults", ()))


@router.post("/verification")
async def verify(
    panel: PanelContext, person: Anyone, checkpoint: Annotated[str | None, Body(embed=True)] = None
) -> Json:
    """Verify the whole log now: against the kept `checkpoint`, if its text is given, and against the office's."""
    given = Given(checkpoint, person.name) if checkpoint is not None else None
    if given:
        await asyncio.to_thread(_require_own, panel.state, given.note)
    joined = _checking.locked() and not given
    async with _checking:
        if not joined:
            await _check(panel, given)
    return _last.outcome


@contextmanager
def _as_file(note: str) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="replace") as file:
        file.write(note)
        file.flush()
        yield Path(file.name)


def _require_own(state: Path, note: str) -> None:
    """The wrong file, given by mistake, must not brand the log as failed."""
    with _as_file(note) as path:
        try:
            machine = read_checkpoint(path).origin.split("/")[1]
        except InputError as error:
            raise InputError(f"that cannot be used: {str(error).removeprefix(f'{path}: ')}") from None
    with read_log(state) as log:
        if machine != log.identity.machine:
            raise InputError(f"that checkpoint is of the machine {machine}, and this is {log.identity.machine}")


async def _check(panel: Context, given: Given | None) -> None:
    state, started_s = panel.state, time.monotonic()
    size = await asyncio.to_thread(_size, state)
    files, failed = _files(state), read_failed_check(state)
    if given is None and failed and failed.given:
        given = Given(failed.given, failed.given_by)
    outcome = await _against(state, given) if given else {}
    if not given or (outcome["ok"] and (state / WITNESSED).is_file()):
        of_the_office = await _run(state)
        if not given or not of_the_office["ok"]:
            outcome, given = of_the_office, None
    if outcome["ok"] and _found_damaged(panel):
        outcome |= {"ok": False, "problem": "the machine has found that it was changed or replaced"}
    outcome["time"], failed = local_time(time.time()), None
    if not outcome["ok"]:
        failed = FailedCheck(time=outcome["time"], problem=outcome["problem"])
        if given:
            failed.given, failed.given_by = given.note, given.by
    with suppress(OSError):  # on a full disk, the page still shows it
        await asyncio.to_thread(keep_failed_check, state, failed)
    rest_s = max(FRESH_S, REST * (time.monotonic() - started_s))
    _last.outcome, _last.size, _last.files, _last.due_s = outcome, size, files, time.monotonic() + rest_s


async def _against(state: Path, given: Given) -> Json:
    with _as_file(given.note) as path:
        outcome = await _run(state, "--checkpoint", path)
    if outcome.get("kept"):
        outcome["kept"]["given_by"] = given.by
    return outcome


async def _run(state: Path, *options: str | Path) -> Json:
    command = (sys.executable, "-P", "-m", "counterd", "audit", "verify", "--json", "--state", state, *options)
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
    said, complaint = await child.communicate()
    if said:
        return json.loads(said)
    return {"ok": False, "problem": f"it could not be checked ({complaint.decode(errors='replace').strip()[-300:]})"}
