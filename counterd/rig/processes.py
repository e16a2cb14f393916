"""`counterd run` against `counterd simulate`, each in its own process, with their real drivers between them."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml

from counterd.errors import CheckError
from counterd.host.client import Client

COUNTERD = [sys.executable, "-m", "counterd"]
WIRING: dict[str, Any] = {
    "simulated": True,
    "state": "state",
    "sensor": {"driver": "stream", "path": "sensor"},
    "board": {"driver": "serial", "port": "board"},
    "control": {"port": "control", "pty": True, "role": "supervisor"},
}
PATIENCE_S = 90
Result = TypeVar("Result")


def wait_for(
    condition: Callable[[], Result], seconds: float = PATIENCE_S, what: str = "an answer", every_s: float = 0.05
) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise CheckError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(every_s)
    return result


def memory_mb(pid: int | None, field: str = "VmRSS") -> float:
    """VmRSS is resident now, VmHWM at the most, and Pss divides shared pages. Zero for a process that is not there."""
    try:
        found = re.search(
            rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/{'smaps_rollup' if field == 'Pss' else 'status'}").read_text()
        )
    except OSError:
        return 0
    return int(found[1]) * 1024 / 1e6 if found else 0


class Processes:
    def __init__(self, folder: Path, settings: dict[str, Any], *simulate: object) -> None:
        """The hopper starts empty. `simulate` are more arguments for that command."""
        self.folder, self.config, self.settings = folder, folder / "machine.yaml", WIRING | settings
        self.state, self.truth_file, self._log = (
            folder / self.settings["state"],
            folder / "truth",
            folder / "daemon.log",
        )
        self.config.write_text(yaml.safe_dump(self.settings))
        arguments = ["simulate", "--config", self.config, "--notes", 0, "--truth", self.truth_file, *simulate]
        pipe = subprocess.PIPE
        self.simulator = subprocess.Popen(
            [*COUNTERD, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
        )
        self.daemon: subprocess.Popen[bytes] | None = None
        self.client: Client | None = None
        self.panel_port = 0

    def __enter__(self) -> Self:
        try:
            self._expect("Ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)
        self.simulator.kill()
        self.simulator.communicate()

    @property
    def daemon_pid(self) -> int | None:
        return self.daemon.pid if self.daemon else None

    @property
    def panel_pid(self) -> int | None:
        pid = self.daemon_pid
        return next(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()), None) if pid else None

    def do(self, *lines: str) -> None:
        """Commands for the simulator."""
        for line in lines:
            print(line, file=self.simulator.stdin, flush=True)
            self._expect("ok")

    def start(self, *arguments: object, **environment: str) -> float:
        """Starts the daemon, and returns the seconds until it was ready."""
        command, started_s = [*COUNTERD, "run", "--config", str(self.config), *map(str, arguments)], time.monotonic()
        with self._log.open("w") as file:
            self.daemon = daemon = subprocess.Popen(command, stderr=file, env=os.environ | environment)
        wait_for(lambda: "] ready" in self._log.read_text() or daemon.poll() is not None, what="run", every_s=0.01)
        seconds = time.monotonic() - started_s
        self._require_daemon()
        if url := re.search(r"\] panel +url=.*:(\d+)/", self._log.read_text()):
            self.panel_port = int(url[1])
        self.client = Client(str(self.folder / "control"), timeout_s=8)
        return seconds

    def stop(self, number: int = signal.SIGTERM) -> int | None:
        daemon, self.daemon = self.daemon, None
        if daemon is None:
            return None
        daemon.send_signal(number)
        if self.client:
            self.client.close()
        return daemon.wait(PATIENCE_S)

    def call(self, command: str, /, **arguments: object) -> dict[str, Any]:
        """A command on the control port."""
        return self._connected().call(command, **arguments)

    def call_as(self, identifier: str, command: str, /, **arguments: object) -> dict[str, Any]:
        return self._connected().call_as(identifier, command, **arguments)

    def until(
        self, condition: Callable[[dict[str, Any]], object], seconds: float = PATIENCE_S, what: str = "the machine"
    ) -> dict[str, Any]:
        return wait_for(lambda: status if condition(status := self.call("status")) else {}, seconds, what)

    def at_rest(self, seconds: float = PATIENCE_S) -> dict[str, Any]:
        return self.until(lambda status: status["state"] != "feeding", seconds, "the feed to stop")

    def run_hopper(self) -> dict[str, Any]:
        self.call("start")
        return self.at_rest()

    def _connected(self) -> Client:
        self._require_daemon()
        assert self.client
        return self.client

    def _require_daemon(self) -> None:
        if self.daemon is None or self.daemon.poll() is not None:
            raise CheckError(f"the daemon has ended, saying:\n{self._log.read_text()[-2000:]}")

    def _expect(self, word: str) -> None:
        assert self.simulator.stdout
        line = self.simulator.stdout.readline()
        if not line.startswith(word):
            rest = self.simulator.stdout.read() if line.startswith("Traceback") else ""
            raise CheckError(f"the simulator said: {line + rest or 'nothing, and ended'}")
