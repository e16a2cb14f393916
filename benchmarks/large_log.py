"""The audit tools on a log of made-up records, and an export while a simulated machine counts into it."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import typer

from counterd.audit.reader import Filter, read_log
from counterd.audit.store import Store
from counterd.audit.verify import verify
from counterd.cli.output import json_line
from counterd.ledger import records as kinds
from counterd.machine.clerk import Clerk, Signature, local_time
from counterd.machine.note_record import JudgedWith, note_record
from counterd.machine.tracker import Passage
from counterd.rig.processes import COUNTERD
from counterd.verdict.pack import load_pack
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict
from tests.support.rig import Rig

BATCH = 1000
SCORES = dict.fromkeys(("value", "direction", "likeness", "shortfall", "rivalry", "departure", "counterfeit"), 0.1234)


def fill_log(state: Path, records: int) -> None:
    """Batches of 1,000 notes, one a second until now, signed every 150 records. The rejects have no pictures."""
    luck, designs = random.Random(0), load_pack("XTS").manifest.designs
    judged_with, started_s = JudgedWith(pack=kinds.digest(b"a stand-in")), time.time() - records
    with closing(Store(state, "counterd", "simulation")) as store:
        clerk = Clerk(store.recover())
        clerk.write(kinds.PackLoaded(name="made up", files={"pack": judged_with.pack}), files=[b"a stand-in"])
        for number in range(records):
            by = Signature(f"op{number // BATCH % 7}", "panel")
            if number % BATCH == 0:
                if number:
                    clerk.write(clerk.ledger.deposit.closing_record(), by)
                clerk.write(kinds.BatchOpened(batch=number // BATCH + 1), by)
                clerk.write(kinds.Described(reference=f"D{number // BATCH}", expected={}), by)
            reason = Reason.DOUBLE if luck.random() < 0.03 else None
            verdict = Verdict(reason, luck.choice(designs), "A", "genuine", scores=SCORES)
            passage = Passage(number, number, verdict, latency_ms=2.345, landed="reject" if reason else "stacker")
            clerk.write(note_record(passage, clerk.ledger, judged_with, crediting=False), by)
            if number % 150 == 149 or number == records - 1:
                store._kept_at_s, then = 0, local_time(started_s + number)
                clerk.written(store.write([replace(x, entry=replace(x.entry, time=then)) for x in clerk.unwritten]))


def measure(folder: Path, records: int) -> dict[str, Any]:
    fill_log(state := folder / "state", records)

    def seconds(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return round(time.perf_counter() - started, 4)

    def start_up() -> None:
        with closing(Store(state, "counterd", "simulation")) as store:
            store.recover()

    def day(days_ago: float) -> str:
        return datetime.fromtimestamp(time.time() - days_ago * 86400, UTC).astimezone().date().isoformat()

    filters = [
        *(Filter(batch=1), Filter(deposit="D0"), Filter(operator="op3"), Filter(reason="double"), Filter(serial="X")),
        *(Filter(since="2000-01-01"), Filter(until=day(records / 86400 - 1)), Filter(since=day(1), operator="op1")),
        *(
            Filter(operator="op2", reason="late"),
            Filter(unreviewed=True),
            Filter(until=day(records / 86400 / 2), kind="note"),
            Filter(until="2000-01-01T00:00Z"),
            Filter(rejected=True, operator="nobody"),
            Filter(kind="fault"),
            Filter(rejected=True),
        ),
    ]
    with read_log(state) as log:
        result = {"records": log.size(), "start_up_s": seconds(start_up), "checkpoint_s": seconds(log.checkpoint)}
        result["slowest_page_s"] = max(seconds(lambda wanted=wanted: log.page(wanted)) for wanted in filters)
    outcomes = []
    result |= {"verify_s": seconds(lambda: outcomes.append(verify(state))), "problem": outcomes[0].problem}
    with Rig(folder) as rig:
        rig.do("load 1000000")
        rig.start()
        rig.call("empty")
        before = rig.call("start")["counted"]
        export = subprocess.Popen([*COUNTERD, "audit", "export", "--state", state], stdout=subprocess.DEVNULL)
        result["export_s"] = seconds(lambda: outcomes.append(os.wait4(export.pid, 0)))
        result |= {"export_status": outcomes[1][1], "export_mb": outcomes[1][2].ru_maxrss // 1024}
        result["counted_meanwhile"] = rig.call("status")["counted"] - before
        result["wal_mb"] = round((state / "audit.db-wal").stat().st_size / 1e6, 1)
    return result


def main(records: int = 1_000_000) -> None:
    for size in (records // 10, records):
        with tempfile.TemporaryDirectory() as folder:
            json_line(**measure(Path(folder), size))


if __name__ == "__main__":
    typer.run(main)
