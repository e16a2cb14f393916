"""The vendor's library as the host, on a clean wire and on one that drops, splits and corrupts frames."""

import json
import os
import random
import select
import subprocess
import sys
import tempfile
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from counterd.cli.output import json_line
from counterd.rig.processes import wait_for
from tests.support.rig import Rig


@contextmanager
def wire(device: Path, bad_share: float) -> Iterator[str]:
    """Yields the host's end."""
    near, far = os.openpty()
    tty.setraw(far)
    port, luck, done = os.open(device, os.O_RDWR | os.O_NOCTTY), random.Random(1), threading.Event()

    def carry() -> None:
        while not done.is_set():
            for source in select.select([near, port], [], [], 0.1)[0]:
                frame, target = bytearray(os.read(source, 512)), port if source == near else near
                mishap = luck.choice(("drop", "split", "corrupt")) if luck.random() < bad_share else None
                place = luck.randrange(len(frame))
                if mishap == "corrupt":
                    frame[place] ^= 1 << luck.randrange(8)
                if mishap == "split":
                    os.write(target, frame[:place])
                    time.sleep(0.02)
                    del frame[:place]
                if mishap != "drop":
                    os.write(target, frame)

    (carrier := threading.Thread(target=carry)).start()
    try:
        yield os.ttyname(far)
    finally:
        done.set()
        carrier.join()
        for descriptor in (near, far, port):
            os.close(descriptor)


def credit_run(
    folder: Path, notes: int, *, encrypted: bool, bad_share: float, timeout_ms: int = 1000
) -> dict[str, Any]:
    with Rig(folder, ssp={"port": "host", "pty": True, "events_per_reply": 20}) as rig:
        rig.do(f"load {notes}")
        rig.start()
        with wire(folder / "host", bad_share) as port, (folder / "host.log").open("w") as log:
            command = ["-m", "benchmarks.vendor_host", port, "encrypted" if encrypted else "clear", str(timeout_ms)]
            host = subprocess.Popen(
                [sys.executable, *command], stdin=subprocess.PIPE, stdout=log, cwd=Path(__file__).parent.parent
            )
            try:
                wait_for(lambda: time.sleep(0.5) or len(rig.truth()) == notes, 90 + notes / 5)
                rig.at_rest()
                host.communicate(timeout=90)
            finally:
                host.kill()
        heard = [json.loads(line) for line in (folder / "host.log").read_text().splitlines() if line.startswith("{")]
        credits = [line["credit"] for line in heard if "credit" in line]
        doubted = [int(money.split()[0]) for money in rig.call("status")["credits"]["in_doubt"].values()]
        return {
            "stacked": [len(rig.truth("stacker")), rig.stacked_value()],
            "credited": [len(credits), sum(credits)],
            "in_doubt": [len(doubted), sum(doubted)],
            "device_counter": heard[-1]["counter"],
            "sessions": sum("begun" in line for line in heard),
            "late": sum(note["reason"] == "late" for note in rig.records("note")),
        }


def main(notes: int = 2000) -> None:
    for bad_share, encrypted in ((0, False), (0, True), (0.1, False), (0.1, True), (0.3, True)):
        with tempfile.TemporaryDirectory() as folder:
            result = credit_run(Path(folder), notes, encrypted=encrypted, bad_share=bad_share)
        json_line(encrypted=encrypted, bad_share=bad_share, **result)


if __name__ == "__main__":
    typer.run(main)
