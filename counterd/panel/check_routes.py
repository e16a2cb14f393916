"""Checks of the whole log, and how long a passed one may be shown."""

import asyncio
import json
import sys
import tempfile
import time
from asyncio.subprocess import PIPE
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body

from counterd.audit import schema
from counterd.audit.checkpoints import read_checkpoint
from counterd.audit.failed_check import read_failed_check
from counterd.audit.reader import read_log
from counterd.errors import InputError
from counterd.machine.clerk import local_time
from counterd.panel.context import Anyone, PanelContext, needs

router = APIRouter(prefix="/api", dependencies=[needs("supervisor", "auditor")])
FRESH_S = 60
REST = 20  # times as long as a check took, before a page asks for the next
Json = dict[str, Any]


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
    return [(x.st_ino, x.st_size, x.st_mtime_ns) for x in (path.stat() for path in paths if path.exists())]


def _size(state: Path) -> int | None:
    with suppress(InputError), read_log(state) as log:
        return log.size()
    return None


@router.get("/verification")
def last_verification(panel: PanelContext) -> Json:
    """The last check, and the records `unchecked` since. `due` asks for another. Without `ok`, none holds."""
    if failed := read_failed_check(panel.state):
        return {"ok": False, "problem": failed.problem, "time": failed.time}
    if not _last.outcome.get("ok"):  # a failure that was ended elsewhere, or that could not be kept
        return _last.outcome | {"due": time.monotonic() > _last.due_s}
    written, size = _files(panel.state) != _last.files, _size(panel.state)
    # The daemon only adds records. It keeps a failure itself when it finds that another program has spoilt any.
    if size is None or _last.size is None or (written and size <= _last.size):
        return {"due": True}
    unchecked = max(size - _last.outcome["records"], 0)
    return _last.outcome | {"unchecked": unchecked, "due": written and time.monotonic() > _last.due_s}


@router.post("/verification")
async def verify(
    panel: PanelContext, person: Anyone, checkpoint: Annotated[str | None, Body(embed=True)] = None
) -> Json:
    """Verify the whole log now: against the kept `checkpoint`, if its text is given, and against the office's."""
    if checkpoint is None:
        joined = _checking.locked()
        async with _checking:
            return _last.outcome if joined else await _check(panel.state)
    with tempfile.TemporaryDirectory() as folder:
        kept = Path(folder, "checkpoint")
        await asyncio.to_thread(_write_if_own, kept, checkpoint, panel.state)
        async with _checking:
            return await _check(panel.state, "--checkpoint", kept, f"--given-by={person.name}")


def _write_if_own(path: Path, checkpoint: str, state: Path) -> None:
    """The wrong file, given by mistake, must not brand the log as failed."""
    path.write_text(checkpoint, "utf-8", "replace")
    try:
        machine = read_checkpoint(path).origin.split("/")[1]
    except InputError as error:
        raise InputError(f"that file cannot be used: {str(error).removeprefix(f'{path}: ')}") from None
    with read_log(state) as log:
        if machine != log.identity.machine:
            raise InputError(f"that checkpoint is of the machine {machine}, and this is {log.identity.machine}")


async def _check(state: Path, *options: str | Path) -> Json:
    started_s, size, files = time.monotonic(), await asyncio.to_thread(_size, state), _files(state)
    command = (sys.executable, "-P", "-m", "counterd", "audit", "verify", "--json", "--record", "--state", state)
    child = await asyncio.create_subprocess_exec(*command, *options, stdout=PIPE, stderr=PIPE)
    said, complaint = await child.communicate()
    cause = complaint.decode(errors="replace").strip()[-300:]
    outcome = json.loads(said) if said else {"ok": False, "problem": f"it could not be checked ({cause})"}
    rest_s = max(FRESH_S, REST * (time.monotonic() - started_s))
    _last.outcome, _last.size, _last.files = outcome | {"time": local_time(time.time())}, size, files
    _last.due_s = time.monotonic() + rest_s
    return _last.outcome
