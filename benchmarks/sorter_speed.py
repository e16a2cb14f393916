"""The daemon at 200 dpi with serials, a long watch list and fitness, against the paced simulator."""

import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import typer
import yaml

from counterd.audit.reader import Filter, read_log
from counterd.cli.output import json_line
from counterd.machine.transport import Transport
from counterd.rig.processes import COUNTERD
from tests.support.rig import Rig


def with_own_processes(folder: Path, settings: dict[str, Any], notes: int) -> None:
    with Rig(folder, **settings) as rig:
        rig.start()
        rig.call("mode", name="fitness")
        rig.do(f"load {notes}")
        rig.call("start")
        rig.at_rest(notes)


def in_one_process(folder: Path, settings: dict[str, Any], notes: int) -> None:
    (config := folder / "demo.yaml").write_text(yaml.safe_dump(settings | {"fitness": {"always": True}}))
    arguments = ["demo", "--json", "--port", 0, "--notes", notes, "--config", config, "--state", folder / "state"]
    subprocess.run([*COUNTERD, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def main(notes: int = 2400, rate: int = 1200, watched: int = 100_000, socket: bool = True) -> None:
    """With --no-socket the lines are handed over in memory, as by a camera's driver."""
    settings = {
        "transport": Transport(notes_per_minute=rate).with_unfit_stacker().model_dump(mode="json"),
        # Every note lies face up, so each is read. The simulator loops its notes, so their serials repeat.
        "simulation": {"dpi": 200, "fronts": 1, "distinct_notes": 100},
        "serials": {"watch_list": "watch.csv", "reject_duplicates": False},
    }
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "watch.csv").write_text("\n".join(f"ZZ{number:07}" for number in range(watched)))
        (with_own_processes if socket else in_one_process)(Path(name), settings, notes)
        with read_log(Path(name) / "state") as log:
            records = [entry.flat() for entry in log.entries(Filter(kind="note"))]
    latencies = [note["latency_ms"] for note in records if note["latency_ms"]]
    json_line(
        notes=len(records),
        read=sum(bool(note["serial"]) for note in records),
        graded=sum("defects" in note for note in records),
        reasons=Counter(note["reason"] for note in records if note["reason"]),
        latency_ms=dict(zip(("p50", "p99", "most"), np.percentile(latencies, (50, 99, 100)).round(1), strict=True)),
    )


if __name__ == "__main__":
    typer.run(main)
