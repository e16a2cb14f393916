"""An office on PostgreSQL, fed over TLS by made-up machines whose signed records are as long as a sorter's."""

import hashlib
import json
import random
import statistics
import string
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg
import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from counterd.audit import schema
from counterd.audit.checkpoints import origin_of, public_hex, sign
from counterd.audit.merkle import Tree
from counterd.cli.output import json_line
from counterd.office.credentials import Credential
from counterd.office.parcels import RECORDS_IN_A_PARCEL, Parcel
from counterd.office.remote import RemoteOffice
from counterd.rig.processes import memory_mb
from tests.support.office_process import OfficeProcess
from tests.support.postgres import Postgres

DAY, MORNING = "2026-03-31", datetime.fromisoformat("2026-03-31T08:00:00+01:00")
NOTES_A_SECOND = 20  # of one machine
LIVE_PARCEL = 100  # what it counts between two deliveries
LIVE_SHARE = 0.03
VALUES = (5, 10, 20, 50, 100)
SCORES = json.dumps({f"a_score_{number}": 0.1234 for number in range(19)}, separators=(",", ":"))
NOTE = (
    '{"batch":%d,"operator":"olga","port":"panel","counted":%s,"currency":"XTS","value":"%d","series":null,'
    '"direction":"C","authenticity":"genuine","category":"4a","fitness":"fit","serial":"%s","pocket":"stacker",'
    f'"reason":%s,"detail":null,"size_mm":[140.0,66.1],"scores":{SCORES},"tick":%d,"latency_ms":13.498,"defects":[],'
    f'"unchecked":[],"pack":"{hashlib.sha256().hexdigest()}","place":1,"evidence":{{"serial":"%064x"}}}}'
)


class MadeUpMachine:
    """Deposits of 20 to 480 notes, of which 3% are rejected, and 1% of the serials have a ? in them."""

    def __init__(self, credential: Credential) -> None:
        self.office, self._luck = RemoteOffice(credential), random.Random(credential.machine)
        self._key, self._tree, self._rows = Ed25519PrivateKey.generate(), Tree(), []
        self._origin = origin_of(credential.machine, "simulation", public_hex(self._key))
        self.notes, self.total, self.serials = 0, 0, deque[str](maxlen=1)
        self._batch, self._left, self._counted, self._now = 0, 0, Counter[int](), MORNING.isoformat()
        founding = {"machine": credential.machine, "source": "simulation", "public_key": public_hex(self._key)}
        self._write("log_created", json.dumps({"batch": 0, "version": 1} | founding))

    def deliver(self, notes: int) -> None:
        self._now = (MORNING + timedelta(seconds=self.notes / NOTES_A_SECOND)).isoformat(timespec="milliseconds")
        for _ in range(notes):
            self._count()
        rows, self._rows, signed = self._rows, [], sign(self._origin, self._tree, self._key)
        after, size = self._tree.size - len(rows), self._tree.size
        parcel = Parcel(held=after, after=after, records=rows, checkpoints={size: signed}, latest=signed)
        assert self.office.take(parcel).size == size

    def _count(self) -> None:
        luck = self._luck
        if not self._left:
            self._next_deposit()
        value, chance = luck.choice(VALUES), luck.random()
        serial = "".join(luck.choices(string.ascii_uppercase, k=2)) + f"{luck.randrange(10**8):08}"
        reason = '"suspect"' if chance < 0.0005 else '"double"' if chance < 0.03 else "null"
        if reason == "null":
            self.total += value
            self._counted[value] += 1
        if chance > 0.99:
            serial = f"{serial[:4]}?{serial[5:]}"
        else:
            self.serials.append(serial)
        counted = "true" if reason == "null" else "false"
        self._write("note", NOTE % (self._batch, counted, value, serial, reason, self.notes, luck.getrandbits(256)))
        self.notes, self._left = self.notes + 1, self._left - 1

    def _next_deposit(self) -> None:
        if self._batch:
            totals = {"XTS": str(sum(value * count for value, count in self._counted.items()))}
            figures = {"counted": self._counted.total(), "rejected": 0, "totals": totals, "authenticated": True}
            self._event("feed_stopped")
            self._event(
                "batch_closed", **figures, reference=None, expected={}, difference={}, in_doubt=[], unsettled={}
            )
        self._batch, self._left, self._counted = self._batch + 1, self._luck.randint(20, 480), Counter()
        self._event("batch_opened")
        self._event("deposit", reference=f"Shop {self._luck.randrange(10**6)}", expected={"XTS": str(36 * self._left)})
        self._event("feed_started")

    def _event(self, kind: str, **fields: object) -> None:
        self._write(kind, json.dumps({"batch": self._batch, "operator": "olga", "port": "panel", **fields}))

    def _write(self, kind: str, body: str) -> None:
        self._rows.append(row := (self._tree.size + 1, self._now, kind, body))
        self._tree.append(schema.record_hash(*row))


def notes_a_second(machines: list[MadeUpMachine], notes_each: int, in_a_parcel: int) -> int:
    started_s = time.perf_counter()
    with ThreadPoolExecutor(8) as senders:
        for done in range(0, notes_each, in_a_parcel):
            list(senders.map(MadeUpMachine.deliver, machines, [min(in_a_parcel, notes_each - done)] * len(machines)))
    return round(notes_each * len(machines) / (time.perf_counter() - started_s))


def timed(ask: Callable[[int], object], times: int) -> dict[str, float]:
    seconds = []
    for number in range(times):
        started_s = time.perf_counter()
        ask(number)
        seconds.append(time.perf_counter() - started_s)
    return {"median_s": round(statistics.median(seconds), 3), "worst_s": round(max(seconds), 3)}


def questions(office: OfficeProcess, machines: list[MadeUpMachine], times: int) -> dict[str, Any]:
    """Each search is for another serial, so that none is answered from what the one before has left in memory."""

    def serial(form: Callable[[str], str]) -> Callable[[int], None]:
        def search(number: int) -> None:
            assert office.get("deposits", text=form(machines[number % len(machines)].serials[0]))["notes"]

        return search

    def page(path: str) -> Callable[[int], object]:
        return lambda _: office.client.get(path).raise_for_status()

    first = office.get("machines")["machines"][0]["machine"]
    asked = {
        "day": page(f"api/days/{DAY}"),
        "day_report": page(f"api/reports/day/{DAY}"),
        "serial": serial(str),
        "serial_start": serial(lambda text: f"{text[:4]}*"),
        "serial_end": serial(lambda text: f"*{text[-5:]}"),
        "serial_middle": serial(lambda text: f"*{text[2:9]}*"),
        "reference": lambda number: office.get("deposits", text=f"shop {number}23"),
        "deposits_table": page(f"api/table?day={DAY}"),
        "seen_twice": page(f"api/twins/{DAY}"),
        "suspects": page("api/suspects"),
        "health": page("api/machines"),
        "one_machines_day": page(f"machines/{first}/api/days/{DAY}"),
        "one_deposit": page(f"machines/{first}/api/deposits/1"),
    }
    return {name: timed(ask, times) for name, ask in asked.items()}


def measure(folder: Path, url: str, machine_count: int, notes: int, times: int = 10) -> dict[str, Any]:
    """All on one day. Most notes come as after an outage, and the last as from machines that are keeping up."""
    each = notes // machine_count
    live = max(round(each * LIVE_SHARE / LIVE_PARCEL), 1) * LIVE_PARCEL
    with OfficeProcess(folder, url) as office:
        machines = [MadeUpMachine(x) for x in office.enrol([f"counter-{n + 1}" for n in range(machine_count)])]
        office.start()
        result: dict[str, Any] = {"machines": machine_count, "notes": each * machine_count}
        result["produced_a_second"] = NOTES_A_SECOND * machine_count
        result["catching_up_a_second"] = notes_a_second(machines, each - live, RECORDS_IN_A_PARCEL)
        for machine in machines:  # or the first live parcels would do the last large ones' search for twins
            machine.deliver(1)
        result["keeping_up_a_second"] = notes_a_second(machines, live - 1, LIVE_PARCEL)
        counted = Decimal(office.get(f"days/{DAY}")["figures"]["totals"]["XTS"])
        result["off_by"] = str(counted - sum(machine.total for machine in machines))
        result |= questions(office, machines, times)
        result["export"] = timed(lambda _: office.client.get("api/export/deposits.csv").raise_for_status(), 1)
        result["office_mb"] = round(memory_mb(office.process.pid, "VmHWM"))
        for machine in machines:
            machine.office.close()
    if url.startswith("postgresql"):
        with psycopg.connect(url) as database:
            result["database_mb"] = database.execute("SELECT pg_database_size(current_database())").fetchone()[0] >> 20
    return result


def main(machines: int = 100, notes: int = 10_000_000, tenth: bool = True, sqlite: bool = False) -> None:
    for size in (notes // 10, notes) if tenth else (notes,):
        with tempfile.TemporaryDirectory() as folder:
            if sqlite:
                json_line(**measure(Path(folder), f"sqlite:///{folder}/office.db", machines, size))
                continue
            with Postgres(shared_buffers="2GB", max_wal_size="8GB") as server:
                json_line(**measure(Path(folder), server.new_database(), machines, size))


if __name__ == "__main__":
    typer.run(main)
