"""Follows what must stay flat: the memory of the daemon and of its panel, and the write-ahead log."""

import threading
from collections import defaultdict
from contextlib import suppress
from statistics import median

from counterd.audit.schema import FILE_NAME
from counterd.rig.processes import Processes, memory_mb

EVERY_S = 1


class Gauges:
    def __init__(self, machine: Processes) -> None:
        self._machine, self._ended = machine, threading.Event()
        self._series: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))  # by process
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ended.set()
        self._thread.join()

    def readings(self) -> dict[str, dict[str, float]]:
        """In MB. `early` and `late` are from the second and the last fifth of the longest-lived process."""
        readings = {}
        for name, lives in self._series.items():
            longest = max(lives.values(), key=len)
            fifth = max(len(longest) // 5, 1)
            readings[name] = {
                "early": round(median(longest[: 2 * fifth][-fifth:]), 1),
                "late": round(median(longest[-fifth:]), 1),
                "most": round(max(map(max, lives.values())), 1),
                "seconds": len(longest) * EVERY_S,
            }
        return readings

    def _run(self) -> None:
        while not self._ended.wait(EVERY_S):
            with suppress(OSError):  # between a kill and the restart
                if daemon := self._machine.daemon:
                    wal = (self._machine.state / f"{FILE_NAME}-wal").stat().st_size / 1e6
                    self._series["wal"][daemon.pid].append(wal)
                    for name, pid in (("daemon", daemon.pid), ("panel", self._machine.panel_pid)):
                        if pid and (megabytes := memory_mb(pid)):
                            self._series[name][pid].append(megabytes)
