"""Customers in turn, with the vendor's library as the host, and Disable at a random moment of each turn.

Neighbouring customers bring different values, so a credit shows whose note it was.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import typer

from counterd.cli.output import json_line
from counterd.rig.processes import wait_for
from counterd_drivers.simulator.xts.mint import VALUES
from tests.support.rig import Rig

NOTES = 14


def serve_customers(folder: Path, customers: int, *, polls_on: bool) -> dict[str, Any]:
    luck, credited = random.Random(1), []
    with Rig(folder, ssp={"port": "host", "pty": True}, simulation={"distinct_notes": 1}) as rig:
        rig.start()
        command = [sys.executable, "-m", "benchmarks.vendor_host", str(folder / "host"), "turns", "1000"]
        pipe, root = subprocess.PIPE, Path(__file__).parent.parent
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=root) as host:

            def tell(line: str) -> None:
                print(line, file=host.stdin, flush=True)

            for customer in range(customers):
                value = VALUES[customer % len(VALUES)]
                rig.do(f"bundle {value} front {NOTES}")
                tell("enable")
                wait_for(lambda value=value: any(note["value"] == value for note in rig.truth()[-1:]), every_s=0.01)
                time.sleep(luck.uniform(0, 0.5))
                tell("drain" if polls_on else "leave")
                credited.append(
                    next(json.loads(line)["credits"] for line in host.stdout if line.startswith('{"credits'))
                )
                rig.do("unload")
                time.sleep(luck.choice([0, 0, 0.5]))
            host.stdin.close()
        status = rig.until(lambda status: status["state"] != "feeding" and not status["credits"]["undelivered"])
        turns = groupby(rig.truth(), lambda note: note["value"])
        stacked = [[int(note["value"]) for note in notes if note["landed"] == "stacker"] for _, notes in turns]
    doubted: list[list[int]] = [[] for _ in range(customers)]
    for credit, name in status["credits"]["in_doubt"].items():
        doubted[status["credits"]["owed_to"][credit]["customer"] - 1].append(int(name.split()[0]))
    found = Counter(customers=customers, stacked=0, credited=0, in_doubt=0, anothers=0, unaccounted=0)
    for own, got, doubt in zip(stacked, credited, doubted, strict=True):
        found.update(stacked=len(own), credited=len(got), in_doubt=len(doubt))
        found.update(anothers=(Counter(got) - Counter(own)).total(), unaccounted=int(sorted(got + doubt) != own))
    return dict(found)


def main(customers: int = 100) -> None:
    for polls_on in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            json_line(polls_on=polls_on, **serve_customers(Path(folder), customers, polls_on=polls_on))


if __name__ == "__main__":
    typer.run(main)
