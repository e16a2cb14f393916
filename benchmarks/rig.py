"""`counterd run` against `counterd simulate`, each in its own process, with their real drivers between them."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml

from counterd.audit.reader import Filter, read_log
from counterd.host.client import Client

COUNTERD = [sys.executable, "-m", "counterd"]
Result = TypeVar("Result")


def wait_for(condition: Callable[[], Result], seconds: float = 90) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.05)
    return result


def cpu_seconds(process: subprocess.Popen[Any]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Rig:
    def __init__(self, folder: Path, *simulate: object, rate: int = 1200, **settings: Any) -> None:
        self.folder, self.state, self.config = folder, folder / "state", folder / "machine.yaml"
        self.settings = {
            "simulated": True,
            "state": "state",
            "sensor": {"driver": "stream", "path": "sensor"},
            "board": {"driver": "serial", "port": "board", "watchdog_ms": 1500},
            "control": {"port": "control", "pty": True},
            "transport": {"notes_per_minute": rate},
            "simulation": {"distinct_notes": 40},
        } | settings
        self.config.write_text(yaml.safe_dump(self.settings))
        arguments = ["simulate", "--config", self.config, "--notes", 0, "--truth", folder / "truth", *simulate]
        pipe = subprocess.PIPE
        self.simulator = subprocess.Popen(
            [*COUNTERD, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
        )
        self.daemon: subprocess.Popen[bytes] | None = None
        self.client: Client | None = None
        self._expect("Ready")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)
        self.simulator.kill()
        self.simulator.communicate()

    def do(self, *lines: str) -> None:
        assert self.simulator.stdin
        for line in lines:
            print(line, file=self.simulator.stdin, flush=True)
            self._expect("ok")

    def start(self, *arguments: object, **environment: str) -> None:
        log = self.folder / "daemon.log"
        with log.open("w") as file:
            command = [*COUNTERD, "run", "--config", str(self.config), *map(str, arguments)]
            self.daemon = daemon = subprocess.Popen(command, stderr=file, env=os.environ | environment)
        wait_for(lambda: "] ready" in log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, log.read_text()
        self.client = Client(str(self.folder / "control"), timeout_s=8)

    def stop(self, number: int = signal.SIGTERM) -> int | None:
        daemon, self.daemon = self.daemon, None
        if daemon is None:
            return None
        daemon.send_signal(number)
        if self.client:
            self.client.close()
        return daemon.wait(60)

    def call(self, command: str, /, **arguments: object) -> dict[str, Any]:
        assert self.client
        return self.client.call(command, **arguments)

    def until(self, condition: Callable[[dict[str, Any]], object], seconds: float = 90) -> dict[str, Any]:
        return wait_for(lambda: status if condition(status := self.call("status")) else {}, seconds)

    def at_rest(self, seconds: float = 90) -> dict[str, Any]:
        return self.until(lambda status: status["state"] != "feeding", seconds)

    def run_hopper(self) -> dict[str, Any]:
        self.call("start")
        return self.at_rest()

    def truth(self, landed: str | None = None) -> list[dict[str, Any]]:
        notes = map(json.loads, (self.folder / "truth").read_text().split("\n")[:-1])
        return [note for note in notes if landed in (None, note["landed"])]

    def stacked_value(self) -> int:
        return sum(int(note["value"]) for note in self.truth("stacker"))

    def records(self, kind: str) -> list[dict[str, Any]]:
        with read_log(self.state) as log:
            return [entry.flat() for entry in log.entries(Filter(kind=kind))]

    def _expect(self, word: str) -> None:
        assert self.simulator.stdout
        line = self.simulator.stdout.readline()
        assert line.startswith(word), line + (self.simulator.stdout.read() if line.startswith("Traceback") else "")
