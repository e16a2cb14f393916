"""Teaching a currency: notes are captured by the daemon, and `counterd teach` runs as a process of its own."""

import asyncio
import json
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, HTTPException

from counterd.errors import InputError
from counterd.machine.commands.preparing import PACK_NAME_PATTERN
from counterd.panel.context import PanelContext, needs
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import shipped_names

router = APIRouter(prefix="/api/teaching", dependencies=[needs("supervisor")])
Name = Annotated[str, fastapi.Path(pattern=PACK_NAME_PATTERN)]


@dataclass
class _Job:
    task: asyncio.Task[None] | None = None
    lines: list[str] = field(default_factory=list)
    scorecard: dict[str, Any] | None = None

    @property
    def running(self) -> bool:
        return self.task is not None and not self.task.done()


_jobs: dict[str, _Job] = {}


@router.get("/{name}")
def progress(name: Name, panel: PanelContext) -> dict[str, Any]:
    """What has been captured under this name, and how teaching it went."""
    try:
        labels = read_labels(panel.state / "teaching" / name)
    except InputError:
        labels = []
    captured = Counter(f"{label.side_name} (counterfeit)" if label.counterfeit else label.side_name for label in labels)
    job = _jobs.get(name, _Job())
    failed = job.task is not None and not job.running and job.scorecard is None
    return {
        "captured": dict(captured),
        "running": job.running,
        "progress": job.lines[-1] if job.running and job.lines else None,
        "error": "\n".join(job.lines).rpartition("error: ")[2] or "teaching was interrupted" if failed else None,
        "scorecard": job.scorecard,
    }


@router.post("/{name}")
async def teach(name: Name, panel: PanelContext) -> dict[str, bool]:
    """Start teaching the pack of this name. It takes a few minutes."""
    if any(job.running for job in _jobs.values()):
        raise HTTPException(409, "a pack is being taught already")
    if name.upper() in shipped_names():
        raise HTTPException(409, f"{name} is the name of a shipped pack; choose another")
    _jobs[name] = job = _Job()
    job.task = asyncio.create_task(_teach(job, panel.state / "teaching" / name, panel.state / "packs" / f"{name}.pack"))
    return {"running": True}


async def _teach(job: _Job, folder: Path, pack: Path) -> None:
    pack.parent.mkdir(exist_ok=True)
    command = (sys.executable, "-P", "-m", "counterd", "teach", folder, "-o", pack, "--json")
    pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    child = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=merged, limit=1 << 22)
    assert child.stdout is not None
    try:
        async for line in child.stdout:
            if line.startswith(b"{"):
                job.scorecard = json.loads(line)
            else:
                job.lines = [*job.lines[-50:], line.decode(errors="replace").strip()]
        await child.wait()
    finally:
        if child.returncode is None:
            child.terminate()
