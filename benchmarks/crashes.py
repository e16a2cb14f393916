"""Kills the daemon at random moments, every other time as a power cut that discards what was not synced."""

import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import typer

from counterd.audit.verify import verify
from counterd.cli.output import json_line
from tests.support.rig import Rig


def faulty_disk(folder: Path) -> dict[str, str]:
    """The environment that preloads faulty_disk.c."""
    (disk := folder / "disk").mkdir()
    source = Path(__file__).with_name("faulty_disk.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-o", folder / "disk.so", source, "-ldl"], check=True)
    return {"LD_PRELOAD": str(folder / "disk.so"), "FAULTY_DISK": str(disk)}


def cut_power(rig: Rig) -> None:
    for name in ("audit.db", "audit.db-wal", "audit.db-shm"):
        (rig.state / name).unlink(missing_ok=True)
        if (rig.folder / "disk" / name).exists():
            shutil.copy(rig.folder / "disk" / name, rig.state)


def crash_repeatedly(folder: Path, kills: int) -> dict[str, Any]:
    luck, environment = random.Random(1), faulty_disk(folder)
    acknowledged: dict[int, dict[str, Any]] = {}
    found = Counter(kills=kills, lost=0, unflagged=0, overcounted=0, differed=0)
    after = banked = 0
    with Rig(folder, rate=2000) as rig:
        rig.do("load 100000")
        rig.start(**environment)
        for kill in range(kills):
            assert rig.client
            rig.call("start")
            deadline = time.monotonic() + luck.uniform(0, 0.8)
            while time.monotonic() < deadline:
                for note in rig.call("notes", after=after, limit=200)["notes"]:
                    acknowledged[after := note["seq"]] = note
            time.sleep(luck.uniform(0, 0.02))
            rig.stop(signal.SIGKILL)
            if kill % 2:
                cut_power(rig)
            rig.start(**environment)
            status = rig.call("status")
            stacked = rig.stacked_value()
            difference, banked = stacked - banked - int(status["totals"].get("XTS", 0)), stacked
            flagged = any("stacker" in fault["recount"] for fault in status["faults"])
            found.update(
                differed=difference != 0, overcounted=difference < 0, unflagged=difference != 0 and not flagged
            )
            rig.call("clear")
            if status["open"]:
                rig.call("close", force=True)
            rig.do("empty")
        notes = {note["seq"]: note for note in rig.records("note")}
        found["lost"] = sum(not note.items() <= notes.get(seq, {}).items() for seq, note in acknowledged.items())
        doubled = len(notes) - len({note["tick"] for note in notes.values()})
        rig.stop()
        return {**found, "acknowledged": len(acknowledged), "doubled": doubled, "problem": verify(rig.state).problem}


def main(kills: int = 200) -> None:
    with tempfile.TemporaryDirectory() as folder:
        json_line(**crash_repeatedly(Path(folder), kills))


if __name__ == "__main__":
    typer.run(main)
