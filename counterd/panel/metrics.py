"""The status, for Prometheus."""

from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from counterd.machine.faults import ADVICE


def metrics(status: dict[str, Any]) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> None:
        family = Gauge(f"counterd_{name}", meaning, [label], registry=registry)
        for key, value in values.items():
            family.labels(key).set(value)

    states = ("idle", "feeding", "paused", "fault")
    standing = {fault["name"] for fault in status["faults"]}
    gauge("state", "1 for the machine's state", "state", {state: state == status["state"] for state in states})
    gauge("fault", "1 while the fault stands", "name", {name: name in standing for name in ADVICE})
    gauge("batch_notes", "Notes in the latest batch", "outcome", {key: status[key] for key in ("counted", "rejected")})
    gauge("batch_rejects", "Rejects in the latest batch", "reason", status["rejects"])
    gauge("pocket_notes", "Notes in each pocket", "pocket", {x["name"]: x["pieces"] for x in status["pockets"]})
    gauge("verdict_milliseconds", "Last line to gate command, of recent notes", "percentile", status["latency_ms"])
    if credits := status["credits"]:
        owed = {"undelivered": credits["undelivered"], "in_doubt": len(credits["in_doubt"])}
        gauge("credits", "Credits that the host has not confirmed", "state", owed)
    return generate_latest(registry)
