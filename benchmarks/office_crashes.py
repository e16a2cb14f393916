"""Simulated machines count into an office on PostgreSQL, while each process is killed and the network cut at random."""

import random
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import typer

from counterd.audit import schema
from counterd.cli.output import json_line
from counterd.host.client import MachineError
from counterd.office import logs
from counterd.office.held_log import rows_after
from counterd.rig.processes import COUNTERD, wait_for
from tests.support.office_process import Network, OfficeProcess
from tests.support.offices import machines_table, offices_table, standing_alerts
from tests.support.postgres import Postgres
from tests.support.rig import Rig

VICTIMS = ("machine", "shipper", "office", "database", "network")


class Till:
    """A machine with its shipper, and an operator who cares only that notes keep coming."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.shipper, self._deposits = rig, None, 0

    def ship(self) -> None:
        command = [*COUNTERD, "office", "ship", "--config", str(self.rig.config), "--every", "0.05"]
        with (self.rig.folder / "shipper.log").open("a") as log:
            self.shipper = subprocess.Popen(command, stderr=log)

    def kill_shipper(self) -> None:
        if self.shipper:
            self.shipper.kill()
            self.shipper.wait()

    def tend(self, luck: random.Random) -> None:
        rig = self.rig
        if rig.call("status")["state"] == "feeding":
            return
        self._deposits += 1
        rig.do("aside", "empty", "discard")
        steps = [("clear", {}), ("empty", {}), ("close", {"force": True})]
        steps.append(("open", {"reference": f"Bag {self._deposits}", "expected": str(luck.randrange(2000))}))
        steps.append(("adjust", {"amount": f"0.{luck.randrange(1, 99):02}", "comment": "Coins"}))
        for command, arguments in steps:
            with suppress(MachineError):
                rig.call(command, **arguments)
        rig.do(f"load {luck.randint(10, 60)}")
        with suppress(MachineError):
            rig.call("start")


def trial(folder: Path, server: Postgres, machines: int, rounds: int, seed: int = 0) -> dict[str, Any]:
    """In each round every kind of victim is struck once, in random order and at random moments."""
    luck, names, struck = random.Random(seed), [f"counter-{n + 1}" for n in range(machines)], Counter[str]()
    with ExitStack() as stack:
        office = stack.enter_context(OfficeProcess(folder, server.new_database()))
        network = stack.enter_context(closing(Network(office.machines_port)))
        office.enrol(names, network.port)
        office.launch()
        counters = []
        for name in names:
            (folder / name).mkdir()
            rig = Rig(folder / name, rate=600, machine=name, office={"credential": f"../{name}.credential"})
            counters.append(counter := Till(stack.enter_context(rig)))
            stack.callback(counter.kill_shipper)
            rig.start()
            counter.ship()

        def count_for(seconds: float) -> None:
            until_s = time.monotonic() + seconds
            while time.monotonic() < until_s:
                for counter in counters:
                    counter.tend(luck)
                time.sleep(0.1)

        def heard() -> list[int]:
            return [each["records"] for each in office.get("machines")["machines"]]

        def until_all_are_heard() -> None:
            """So that the next blow meets parcels on their way."""
            office.start()
            before = heard()
            wait_for(lambda: count_for(0.2) or all(map(int.__gt__, heard(), before)), what="the shippers")

        for victim in [each for _ in range(rounds) for each in luck.sample(VICTIMS, len(VICTIMS))]:
            until_all_are_heard()
            count_for(luck.random() / 2)
            counter = luck.choice(counters)
            struck[victim] += 1
            if victim == "machine":
                counter.rig.stop(signal.SIGKILL)
                counter.rig.start()
            elif victim == "shipper":
                counter.kill_shipper()
                counter.ship()
            elif victim == "office":
                office.kill()
            elif victim == "database":
                server.kill()
                count_for(luck.random())
                server.start()
            else:
                network.cut()
                count_for(2 * luck.random())
                network.up = True
        office.start()
        for counter in counters:
            counter.rig.stop()
        own = [_records_of(counter.rig.state) for counter in counters]
        wait_for(lambda: heard() == list(map(len, own)), what="the office to catch up")
        return {"struck": dict(struck)} | _compare(office, counters, own)


def _records_of(state: Path) -> list[tuple[Any, ...]]:
    with closing(sqlite3.connect(state / schema.FILE_NAME)) as log:
        return log.execute("SELECT seq, time, kind, body FROM records ORDER BY seq").fetchall()


def _compare(office: OfficeProcess, counters: list[Till], own: list[list[tuple[Any, ...]]]) -> dict[str, Any]:
    table = machines_table(*(counter.rig.state for counter in counters))
    days = {time[:10] for rows in own for _, time, *_ in rows}
    shown = sum(Decimal(office.get(f"days/{day}")["figures"]["totals"].get("XTS", 0)) for day in days)
    with office.database() as database, database.reading() as db:
        return {
            "records": sum(map(len, own)),
            "deposits": len(table),
            "machines_total": str(sum(Decimal(row["counted"]) for row in table)),
            "offices_total": str(shown),
            "same_records": [rows_after(db, log.id, 0, 10**9) for log in logs.every(db)] == own,
            "same_deposits": offices_table(database) == table,
            "alerts": [alert["text"] for alert in standing_alerts(database)],
            "tracebacks": sum(log.read_text().count("Traceback") for log in office.folder.rglob("*.log")),
        }


def main(machines: int = 2, rounds: int = 10, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        json_line(**trial(Path(folder), server, machines, rounds, seed))


if __name__ == "__main__":
    typer.run(main)
