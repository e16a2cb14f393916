"""The daemon and the simulator as processes, set up for short trials on a busy computer."""

import json
import subprocess
from pathlib import Path
from typing import Any

import serial

from counterd.audit.reader import Filter, read_log
from counterd.host.ssp.frames import Frame, FrameParser
from counterd.rig.processes import Processes, wait_for


def wake_ups(process: subprocess.Popen[Any]) -> int:
    """How often its main thread has gone to sleep."""
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("voluntary_ctxt_switches:")[2].split()[0])


class Rig(Processes):
    def __init__(self, folder: Path, *simulate: object, rate: int = 1200, **settings: Any) -> None:
        usual = {
            "board": {"driver": "serial", "port": "board", "watchdog_ms": 1500},
            "transport": {"notes_per_minute": rate},
            "simulation": {"distinct_notes": 40},
        }
        super().__init__(folder, usual | settings, *simulate)

    def truth(self, landed: str | None = None) -> list[dict[str, Any]]:
        notes = map(json.loads, self.truth_file.read_text().split("\n")[:-1])
        return [note for note in notes if landed in (None, note["landed"])]

    def stacked_value(self) -> int:
        return sum(int(note["value"]) for note in self.truth("stacker"))

    def records(self, kind: str) -> list[dict[str, Any]]:
        with read_log(self.state) as log:
            return [entry.flat() for entry in log.entries(Filter(kind=kind))]


class PlainHost:
    def __init__(self, path):
        self.line, self.flag, self.credits = serial.Serial(str(path), timeout=0.02), 0, []

    def ask(self, *payload):
        self.flag ^= 1
        parser = FrameParser()
        self.line.write(Frame(self.flag, 0, bytes(payload)).encode())
        (reply,) = wait_for(lambda: list(parser.feed(self.line.read(300), 0)), 20)
        return reply.payload

    def poll(self):
        reply = self.ask(7)
        self.credits += [reply[place + 1] for place, byte in enumerate(reply) if byte == 0xEE]
        return reply
