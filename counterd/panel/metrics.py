"""The status, for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from counterd.machine.faults import ADVICE
from counterd.verdict.reasons import Reason

STATES = ("idle", "feeding", "paused", "fault")


def metrics(status: dict[str, Any]) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Status(status))
    return generate_latest(registry)


@dataclass(eq=False)
class _Status(Collector):
    status: dict[str, Any]

    def collect(self) -> Iterator[Metric]:
        status, since_start = self.status, self.status["since_start"]
        standing = {fault["name"] for fault in status["faults"]}
        yield _gauge("state", "1 for the machine's state", "state", {x: x == status["state"] for x in STATES})
        yield _gauge("fault", "1 while the fault stands", "name", {name: name in standing for name in ADVICE})
        outcomes = {key: status[key] for key in ("counted", "rejected")}
        yield _gauge("batch_notes", "Notes in the latest batch", "outcome", outcomes)
        yield _gauge("batch_rejects", "Rejects in the latest batch", "reason", status["rejects"])
        pockets = {pocket["name"]: pocket["pieces"] for pocket in status["pockets"]}
        yield _gauge("pocket_notes", "Notes in each pocket", "pocket", pockets)
        yield _counter("notes", "Notes since the daemon started", "outcome", since_start["notes"])
        # A counter that first appears at 1 shows no increase.
        rejects = {reason.value: 0 for reason in Reason} | since_start["rejects"]
        yield _counter("rejects", "Rejects since the daemon started", "reason", rejects)
        latencies_s = {percentile: ms / 1000 for percentile, ms in status["latency_ms"].items()}
        yield _gauge("verdict_seconds", "Last line to gate command, of recent notes", "percentile", latencies_s)
        delay_s = status["loop_delay_ms"] / 1000
        yield GaugeMetricFamily("counterd_loop_delay_seconds", "The event loop's worst recent lateness", delay_s)
        if credits := status["credits"]:
            owed = {"undelivered": credits["undelivered"], "in_doubt": len(credits["in_doubt"])}
            yield _gauge("credits", "Credits that the host has not confirmed", "state", owed)


def _gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"counterd_{name}", meaning, labels=[label]), values)


def _counter(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    return _filled(CounterMetricFamily(f"counterd_{name}", meaning, labels=[label]), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: dict[str, float]) -> Metric:
    for key, value in values.items():
        family.add_metric([key], value)
    return family
