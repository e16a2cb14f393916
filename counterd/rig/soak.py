"""A long shift of deposits, with a mishap in each."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from counterd.audit.reader import read_log
from counterd.audit.verify import verify
from counterd.config import machine_file, read_config
from counterd.money import amount_text
from counterd.rig.attendant import Attendant, Deposit
from counterd.rig.findings import Logged, disagreements, growth, late_but_stacked
from counterd.rig.gauges import Gauges
from counterd.rig.host import Host
from counterd.rig.mishaps import HOST_SILENCE_S, Mishaps
from counterd.rig.processes import WIRING, Processes, wait_for
from counterd.rig.truth import Truth
from counterd.rig.viewer import Viewer

DEPOSIT_NOTES = 500
FEWEST_DEPOSITS = 8  # one for each kind of mishap
DISTINCT_NOTES = 400
USUAL_RATE = 2000


def _example(machine: str) -> dict[str, Any]:
    return yaml.safe_load(machine_file(machine).read_text())


def usual_rate(machine: str) -> float:
    """The machine's own, if its configuration gives one."""
    return (_example(machine).get("transport") or {}).get("notes_per_minute", USUAL_RATE)


def soak_settings(machine: str, state: Path, notes: int, rate: float) -> dict[str, Any]:
    settings = _example(machine) | WIRING
    own: dict[str, dict[str, Any]] = {
        "transport": {"notes_per_minute": rate},
        "ssp": {"port": "host", "pty": True, "silence_s": HOST_SILENCE_S, "events_per_reply": 20},
        "panel": {"port": 0},
        "simulation": {"distinct_notes": min(DISTINCT_NOTES, notes // 4)},
    }
    if "serials" in settings:
        own["serials"] = {"reject_duplicates": False}  # the simulator feeds the same notes over and over
    return settings | {name: (settings.get(name) or {}) | own[name] for name in own} | {"state": str(state)}


def run_soak(
    folder: Path,
    state: Path,
    notes: int,
    rate: float,
    seed: int,
    progress: Callable[[str, int, int], None],
    example: str = "basic",
) -> dict[str, Any]:
    settings, transport = soak_settings(example, state, notes, rate), read_config(None, example).transport
    gated_stackers = [name for name in transport.stackers if name != transport.resting]
    count, luck, deposits = max(math.ceil(notes / DEPOSIT_NOTES), FEWEST_DEPOSITS), random.Random(seed), []
    with ExitStack() as stack:
        machine = stack.enter_context(Processes(folder, settings, "--seed", seed))
        truth = Truth(machine.truth_file, transport.stackers)
        viewer = stack.enter_context(closing(Viewer(state, lambda: machine.panel_port)))
        host = stack.enter_context(closing(Host(folder / "host")))
        machine.start()
        wait_for(lambda: viewer.status, what="the panel")
        attendant, mishaps = Attendant(machine, truth, host, viewer, luck), Mishaps(machine, host)
        plan, started_s = mishaps.plan(count, luck), time.monotonic()
        with closing(Gauges(machine)) as gauges:
            for number, name in enumerate(plan):
                size = notes // count + (number < notes % count)
                mishap, after_notes = mishaps.by_name()[name], luck.randint(1, size * 3 // 4)
                deposits.append(attendant.count_deposit(f"deposit-{number + 1}", size, mishap, after_notes))
                progress("Deposits", number + 1, count)
        seconds, status = time.monotonic() - started_s, machine.stop()
    with read_log(state) as log:
        logged = Logged.read(log)
    verification, readings = verify(state), gauges.readings()
    problems = [*disagreements(deposits, logged), *late_but_stacked(logged, gated_stackers), *growth(readings)]
    problems += [f"{forged} forgeries were stacked"] if (forged := truth.forgeries_kept) else []
    problems += [f"the log does not verify: {verification.problem}"] if verification.problem else []
    problems += [f"the daemon exited with status {status}"] if status else []
    stalled = {deposit.batch for deposit, name in zip(deposits, plan, strict=True) if name == "stall"}
    return {
        "machine": example,
        "notes": notes,
        "rate": rate,
        "seconds": round(seconds),
        "deposits": count,
        "landed": truth.landed,
        "forgeries": truth.forgeries,
        "mishaps": Counter(plan),
        "mistakes": attendant.mistakes,
        "faults": logged.faults,
        "recounts": logged.recounts,
        "reconciled": logged.reconciled,
        "totals": _totals(deposits, logged),
        "late": [note | {"stalled": note["batch"] in stalled} for note in logged.late],
        "latency_ms": {f"p{x}": round(float(np.percentile(logged.latencies_ms, x)), 2) for x in (50, 99, 99.9)},
        "megabytes": readings,
        "panel": {"events": viewer.events, "pictures": viewer.pictures},
        "records": verification.records,
        "problems": problems,
    }


def _totals(deposits: list[Deposit], logged: Logged) -> dict[str, str]:
    amounts = {
        "truth": (deposit.truth for deposit in deposits),
        "log": (logged.total(deposit.batch) for deposit in deposits),
        "panel": (deposit.panel for deposit in deposits),
        "credited": (deposit.credited for deposit in deposits),
        "settled": (logged.settled[deposit.batch] for deposit in deposits),
    }
    return {who: amount_text(sum(each, Decimal(0))) for who, each in amounts.items()}
