"""Backs a machine up at a random moment of a count, lets it count on, kills it, and restores it in a new folder."""

import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import typer

from counterd.audit.checkpoints import Checkpoint, open_checkpoint
from counterd.audit.reader import read_log
from counterd.audit.verify import verify
from counterd.cli.output import json_line
from counterd.rig.host import Host
from counterd.rig.processes import COUNTERD
from tests.support.rig import Rig


def checkpoint(state: Path) -> Checkpoint:
    with read_log(state) as log:
        return open_checkpoint(log.checkpoint())


def audit(*arguments: object) -> None:
    subprocess.run([*COUNTERD, "audit", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def restore_repeatedly(folder: Path, restores: int) -> dict[str, Any]:
    """Each restore is of the machine that the last one brought back; every other one has the old key."""
    luck, batches, kept = random.Random(2), Counter[int](), []
    found = Counter(restores=restores, credited_twice=0, unverified=0, loss_unseen=0, in_doubt=0, owed_unflagged=0)
    ssp = {"port": "host", "pty": True, "events_per_reply": 2}  # slow, so that credits are waiting in each backup
    with (
        Rig(folder, ssp=ssp, simulation={"distinct_notes": 20, "forgeries": 0, "misfeeds": 0}) as rig,
        closing(Host(folder / "host")) as host,
    ):
        rig.start()
        for number in range(restores):
            backup, dead = folder / "backup", folder / "dead"
            batches[rig.call("open", reference=f"before {number}")["batch"]] += 1
            rig.do("load 100000")
            time.sleep(luck.uniform(0.3, 1.5))
            kept.append(checkpoint(rig.state))
            audit("backup", "--state", rig.state, "-o", backup)
            time.sleep(luck.uniform(0, 0.5))
            rig.do("unload")
            rig.at_rest()
            batches[rig.call("open", reference=f"after {number}", close=True)["batch"]] += 1
            rig.stop(signal.SIGKILL)
            rig.state.rename(dead)
            rig.do("empty", "discard")
            heard = host.credits

            audit("restore", backup, "--state", rig.state, *(["--key", dead / "audit.key"] if number % 2 else []))
            rig.start()
            host.shortfall()  # which waits until it has polled and got nothing
            with read_log(backup) as log:
                owed = log.ledger().credits
            in_doubt = set(map(int, rig.call("status")["credits"]["in_doubt"]))
            found.update(credited_twice=host.credits - heard, in_doubt=owed.undelivered)
            found.update(owed_unflagged=len({*owed.waiting, *owed.offered} - in_doubt))
            found.update(unverified=sum(bool(verify(rig.state, each).problem) for each in (kept[0], kept[-1])))
            found.update(
                loss_unseen=int("restored from a backup" not in str(verify(rig.state, checkpoint(dead)).problem))
            )
            for path in (backup, dead):
                shutil.rmtree(path)
        outcome = verify(rig.state)
    return {
        **found,
        "credits": host.credits,
        "batches": len(batches),
        "numbers_reused": batches.total() - len(batches),
        "recorded": len(outcome.restores),
        "endorsed": sum(restore.endorsed for restore in outcome.restores),
    }


def main(restores: int = 50) -> None:
    with tempfile.TemporaryDirectory() as folder:
        json_line(**restore_repeatedly(Path(folder), restores))


if __name__ == "__main__":
    typer.run(main)
