"""Sorting and teaching, each as a process of its own. One runs at a time."""

import asyncio
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from fastapi import HTTPException

Kind = Literal["group", "teach"]
DOING = {"group": "sorted", "teach": "taught"}
MOST_LINES = 50
BAD_INPUT = 2


@dataclass
class Job:
    kind: Kind
    running: bool = True
    lines: list[str] = field(default_factory=list)
    scorecard: dict[str, Any] | None = None
    error: str | None = None
    task: asyncio.Task[None] | None = None

    async def run(self, arguments: list[str | Path]) -> None:
        command = (sys.executable, "-P", "-m", "counterd", self.kind, *arguments, "--json")
        pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
        status = None
        try:
            child = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=merged, limit=1 << 22)
            status = await self._follow(child)
        finally:
            self.running = False
            if status != 0 and self.scorecard is None:
                cause = "\n".join(self.lines).rpartition("error: ")[2] if status == BAD_INPUT else ""
                self.error = cause or " ".join(["it was interrupted.", *self.lines[-1:]])

    async def _follow(self, child: asyncio.subprocess.Process) -> int:
        assert child.stdout is not None
        try:
            async for line in child.stdout:
                if not line.startswith(b"{"):
                    self.lines = [*self.lines[-MOST_LINES:], line.decode(errors="replace").strip()]
                elif (result := json.loads(line))["type"] == "scorecard":
                    self.scorecard = result
            return await child.wait()
        finally:
            if child.returncode is None:
                child.terminate()


class Jobs:
    def __init__(self) -> None:
        self.latest: dict[str, Job] = {}  # by the lesson's name

    def require_idle(self, name: str | None = None) -> None:
        """For that lesson, or for all."""
        for own, job in self.latest.items():
            if job.running and name in (None, own):
                raise HTTPException(409, f"{own} is being {DOING[job.kind]}; wait for that to end")

    def start(self, name: str, kind: Kind, arguments: list[str | Path]) -> None:
        self.require_idle()
        self.latest[name] = job = Job(kind)
        job.task = asyncio.create_task(job.run(arguments))
