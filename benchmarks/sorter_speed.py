"""`counterd run` at 200 dpi with serials, a long watch list and fitness sorting, against `counterd simulate`."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from benchmarks.rig import Rig
from counterd.cli.output import json_line
from counterd.machine.transport import Transport


def main(notes: int = 2400, rate: int = 1200, watched: int = 100_000) -> None:
    transport = Transport(notes_per_minute=rate).with_unfit_stacker().model_dump(mode="json")
    # Every note lies face up, so each is read. The simulator loops its notes, so their serials repeat.
    simulation = {"dpi": 200, "fronts": 1, "distinct_notes": 100}
    serials = {"watch_list": "watch.csv", "reject_duplicates": False}
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "watch.csv").write_text("\n".join(f"QQ{number:07}" for number in range(watched)))
        with Rig(Path(name), transport=transport, simulation=simulation, serials=serials) as rig:
            rig.start()
            rig.call("mode", name="fitness")
            rig.do(f"load {notes}")
            rig.call("start")
            status, records = rig.at_rest(120 * notes / rate + 60), rig.records("note")
            stacked = sum(int(note["value"]) for pocket in ("stacker", "unfit") for note in rig.truth(pocket))
    latencies = [note["latency_ms"] for note in records if note["latency_ms"]]
    json_line(
        notes=len(records),
        read=sum(bool(note["serial"]) for note in records),
        pockets=Counter(note["pocket"] for note in records),
        reasons=Counter(note["reason"] for note in records if note["reason"]),
        faults=[fault["name"] for fault in status["faults"]],
        total_agrees=status["totals"] == {"XTS": str(stacked)},
        latency_ms=dict(zip(("p50", "p99", "most"), np.percentile(latencies, (50, 99, 100)).round(1), strict=True)),
    )


if __name__ == "__main__":
    typer.run(main)
