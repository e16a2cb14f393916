"""An office with simulated machines, each with its own panel and shipper, on this computer alone."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import yaml

from counterd.errors import CheckError
from counterd.office.database import Database
from counterd.office.enrolling import enrol
from counterd.office.server import Server
from counterd.panel.listening import free_port

COUNTERD = (sys.executable, "-P", "-m", "counterd")
RATE = 400  # notes a minute, so that two sorters can share a small computer
LAST_WORDS = 1500


@contextmanager
def _process(log: Path, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as file:
        command = [*COUNTERD, *map(str, arguments)]
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0)
    try:
        yield child
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)
        child.wait()


class Demo:
    def __init__(self, database: Database, folder: Path, server: Server, resources: ExitStack) -> None:
        self._database, self._folder, self._server, self._resources = database, folder, server, resources
        self._children: dict[Path, subprocess.Popen[bytes]] = {}  # by the file of its output
        self.panels: dict[str, int] = {}  # ports, by machine

    def add_machine(self, name: str, kind: str, options: Sequence[object]) -> None:
        home, port = self._folder / name, free_port()
        home.mkdir(exist_ok=True)
        door = f"https://127.0.0.1:{self._server.machines_port}"
        enrol(self._database, self._folder, name, door, home / "office.credential", replace=True)
        config = home / "machine.yaml"
        config.write_text(yaml.safe_dump({"machine": name, "office": {"credential": "office.credential"}}))
        own = ("--config", config, "--state", home / "state")
        panel = ("--machine", kind, "--rate", RATE, "--port", port, "--no-browser", "--json")
        self._start(home / "machine.log", "demo", *own, *panel, *options)
        self._start(home / "shipper.log", "office", "ship", *own, "--every", 1)
        self.panels[name] = port

    def _start(self, log: Path, *arguments: object) -> None:
        self._children[log] = self._resources.enter_context(_process(log, *arguments))

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Until it is interrupted, or one of its processes ends."""
        serving = asyncio.create_task(self._server.run())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        on_ready()
        while not (await asyncio.wait([serving], timeout=0.5))[0]:
            for log, child in self._children.items():
                if child.poll() is not None:
                    raise CheckError(f"{log.parent.name} has ended, saying:\n{log.read_text()[-LAST_WORDS:]}")
        if not serving.cancelled():
            serving.result()
