"""What the log says of a soak, and whether everything agrees with it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from counterd.audit.reader import Filter, Reader
from counterd.machine.tally import Tally
from counterd.rig.attendant import Deposit, amount_of

MOST_GROWTH_MB = 10
SHORTEST_LIFE_S = 120  # before that, a process is still warming up
MOST_WAL_MB = 16  # SQLite checkpoints at 4 MB, and a reader may put that off


@dataclass
class Logged:
    tallies: dict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))  # by batch
    settled: dict[int, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    late: list[dict[str, object]] = field(default_factory=list)
    latencies_ms: list[float] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)
    reconciled: Counter[str] = field(default_factory=Counter)
    recounts: int = 0

    @classmethod
    def read(cls, log: Reader) -> "Logged":
        logged = cls()
        for entry in log.entries(Filter()):
            body = entry.body
            logged.tallies[body["batch"]].apply(entry.kind, body)
            match entry.kind:
                case "note":
                    logged.latencies_ms += [body["latency_ms"]] if body["latency_ms"] else []
                    if body["reason"] == "late":
                        logged.late.append({"seq": entry.seq} | {x: body[x] for x in ("batch", "pocket", "latency_ms")})
                case "settled":
                    logged.settled[body["batch"]] += amount_of(body["difference"])
                case "fault":
                    logged.faults[body["name"]] += 1
                case "credits_reconciled":
                    logged.reconciled[body["outcome"]] += len(body["credits"])
                case "recount_finished":
                    logged.recounts += 1
        return logged

    def total(self, batch: int) -> Decimal:
        return sum(self.tallies[batch].totals.values(), Decimal(0))


def disagreements(deposits: Sequence[Deposit], logged: Logged) -> list[str]:
    """A recount sends no credits, so the host is owed what a supervisor settled besides."""
    found = []
    for deposit in deposits:
        host = deposit.credited + logged.settled[deposit.batch]
        says = {"truth": deposit.truth, "log": logged.total(deposit.batch), "panel": deposit.panel, "host": host}
        if len(set(says.values())) > 1:
            found.append(f"batch {deposit.batch}: " + ", ".join(f"{who} {amount}" for who, amount in says.items()))
    return found


def late_but_stacked(logged: Logged) -> list[str]:
    return [f"record {x['seq']} was late, and landed in the stacker" for x in logged.late if x["pocket"] == "stacker"]


def growth(readings: dict[str, dict[str, float]]) -> list[str]:
    found = [
        f"the {name}'s memory grew from {readings[name]['early']} to {readings[name]['late']} MB"
        for name in ("daemon", "panel")
        if readings[name]["seconds"] >= SHORTEST_LIFE_S
        and readings[name]["late"] - readings[name]["early"] > MOST_GROWTH_MB
    ]
    return found + [f"the write-ahead log reached {readings['wal']['most']} MB"] * (
        readings["wal"]["most"] > MOST_WAL_MB
    )
