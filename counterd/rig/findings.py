"""What the log says of a soak, and whether everything agrees with it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from counterd.audit.reader import Filter, Reader
from counterd.ledger import records
from counterd.ledger.tally import Tally
from counterd.rig.attendant import Deposit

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
            record = entry.record
            logged.tallies[record.batch].apply(record)
            match record:
                case records.Note():
                    if record.latency_ms:
                        logged.latencies_ms.append(record.latency_ms)
                    if record.reason == "late":
                        logged.late.append(
                            {"seq": entry.seq} | record.model_dump(include={"batch", "pocket", "latency_ms"})
                        )
                case records.Settled():
                    logged.settled[record.batch] += sum(record.difference.values())
                    logged.settled[record.batch] -= sum(each.value for each in record.credits.values())
                case records.Fault():
                    logged.faults[record.name] += 1
                case records.CreditsReconciled():
                    logged.reconciled[record.outcome] += len(record.credits)
                case records.RecountFinished():
                    logged.recounts += 1
        return logged

    def total(self, batch: int) -> Decimal:
        return sum(self.tallies[batch].totals.values(), Decimal(0))


def disagreements(deposits: Sequence[Deposit], logged: Logged) -> list[str]:
    """The host's figure is its credits, and any difference that was settled without them."""
    found = []
    for deposit in deposits:
        host = deposit.credited + logged.settled[deposit.batch]
        says = {"truth": deposit.truth, "log": logged.total(deposit.batch), "panel": deposit.panel, "host": host}
        if len(set(says.values())) > 1:
            found.append(f"batch {deposit.batch}: " + ", ".join(f"{who} {amount}" for who, amount in says.items()))
    return found


def late_but_stacked(logged: Logged, gated_stackers: Collection[str] = ("stacker",)) -> list[str]:
    """A stacker without a gate cannot keep a late note out. There, the deposit's total shows whether it was noticed."""
    stacked = [note for note in logged.late if note["pocket"] in gated_stackers]
    return [f"record {note['seq']} was late, and landed in the stacker" for note in stacked]


def growth(readings: dict[str, dict[str, float]]) -> list[str]:
    found = [
        f"the {name}'s memory grew from {readings[name]['early']} to {readings[name]['late']} MB"
        for name in ("daemon", "panel")
        if readings[name]["seconds"] >= SHORTEST_LIFE_S
        and readings[name]["late"] - readings[name]["early"] > MOST_GROWTH_MB
    ]
    if readings["wal"]["most"] > MOST_WAL_MB:
        found.append(f"the write-ahead log reached {readings['wal']['most']} MB")
    return found
