"""The machine as the panel and the control port show it. Every figure is one that is on disk."""

from dataclasses import asdict
from typing import Any

from counterd.machine.daemon import Daemon
from counterd.machine.faults import HOLDS
from counterd.machine.tally import PIECES, as_text
from counterd.money import amount_text


def status(daemon: Daemon) -> dict[str, Any]:
    controller, books, manifest = daemon.controller, daemon.books, daemon.inspector.manifest
    # A fault shows at once: it may be the very reason why nothing reaches the disk.
    faults = list(controller.books.faults.values())
    hold = controller.hold if controller.wanted or controller.host_wants else None
    # The feed has ended when its last records are on disk, unless the disk is what stopped it.
    catching_up = books.feeding and not any(fault["name"].startswith("disk_") for fault in faults)
    moving = controller.state != "idle" or catching_up
    times = sorted(daemon.latencies_ms)
    recount, credits = books.recount, books.credits
    return {
        "state": "feeding" if moving else "fault" if faults else "paused" if hold else "idle",
        "hold": hold and {"name": hold, "advice": HOLDS[hold]},
        "faults": faults,
        "batch": books.batch,
        "open": books.batch_open,
        **books.batch_summary(),
        "values": [
            {"currency": currency, "value": amount_text(value), "count": count, "amount": amount_text(value * count)}
            for currency, value, count in books.tally.by_value()
        ],
        "rejects": books.tally.rejects,
        "adjustments": as_text(books.tally.adjustments),
        "pieces": books.tally.notes.get(PIECES, 0),
        "manual": sum(books.tally.manual.values()),
        "unfit": {"counted": sum(books.tally.unfit.values()), "totals": as_text(books.tally.unfit_totals)},
        "serials": daemon.inspector.examiner.reader
        and {"watched": len(daemon.inspector.watch_list.entries) if daemon.inspector.watch_list else 0},
        "recount": recount and {"before": as_text(recount.before.totals), "after": as_text(recount.after.totals)},
        "doubted": books.doubted_count().summary() if books.in_doubt else None,
        "pockets": [
            {
                "name": pocket.name,
                "kind": pocket.kind,
                "pieces": books.load(pocket.name).pieces,
                "earlier": books.load(pocket.name).earlier,
                "capacity": pocket.capacity,
            }
            for pocket in controller.transport.pockets
        ],
        "setup": asdict(books.setup),
        "capture": daemon.capture,
        "latency_ms": {str(share): round(times[len(times) * share // 100], 2) for share in (50, 99) if times},
        "pack": {"name": manifest.name, "values": list(dict.fromkeys(design.money for design in manifest.designs))},
        "credits": {"undelivered": len(credits.waiting) + len(credits.offered), "in_doubt": credits.in_doubt}
        if controller.crediting
        else None,
    }
