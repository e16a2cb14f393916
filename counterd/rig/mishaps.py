"""What the soak does to a machine while it counts."""

import os
import random
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice

from counterd.rig.host import Host
from counterd.rig.processes import Processes, wait_for

HOST_SILENCE_S = 3
STALL_S = 0.08  # longer than any deadline at full speed, and shorter than the board's watchdog
KILLS = ("kill", "kill_panel")


@dataclass
class Mishaps:
    machine: Processes
    host: Host

    def by_name(self) -> dict[str, Callable[[], object]]:
        return {
            "jam": lambda: self.machine.do("jam"),
            "cover": lambda: self.machine.do("cover"),
            "unplug_sensor": lambda: self._unplug("sensor"),
            "unplug_board": lambda: self._unplug("board"),
            "unplug_host": self._unplug_host,
            "stall": self._stall,
            "kill": self._kill,
            "kill_panel": lambda: os.kill(wait_for(lambda: self.machine.panel_pid or 0), signal.SIGKILL),
        }

    def plan(self, deposits: int, luck: random.Random) -> list[str]:
        """One for each deposit. Kills end halfway, so that the processes then live long enough to show a leak."""
        others = cycle(name for name in self.by_name() if name not in KILLS)
        kills = list(islice(cycle(("kill_panel", "kill", "kill")), max(deposits // 6, len(KILLS))))
        first_half = kills + list(islice(others, deposits // 2 - len(kills)))
        luck.shuffle(first_half)
        return first_half + list(islice(others, deposits - len(first_half)))

    def _unplug(self, device: str) -> None:
        self.machine.do(f"unplug {device}")
        self._noticed(device)
        self.machine.do(f"plug {device}")

    def _unplug_host(self) -> None:
        self.host.plugged = False
        self._noticed("host")
        self.host.plugged = True

    def _noticed(self, device: str) -> None:
        name = f"{device}_lost"
        self.machine.until(lambda status: any(x["name"] == name for x in status["faults"]), what=f"the fault {name}")

    def _stall(self) -> None:
        assert self.machine.daemon
        self.machine.daemon.send_signal(signal.SIGSTOP)
        time.sleep(STALL_S)
        self.machine.daemon.send_signal(signal.SIGCONT)

    def _kill(self) -> None:
        self.machine.stop(signal.SIGKILL)
        self.machine.start()
