"""How the daemon has been doing since it started."""

from collections import deque
from typing import Any

from counterd.ledger.records import Note, Record
from counterd.ledger.tally import Tally

RECENT_VERDICTS = 500
RECENT_TICKS = 240


class Vitals:
    def __init__(self) -> None:
        self.latencies_ms: deque[float] = deque(maxlen=RECENT_VERDICTS)
        self.loop_delays_ms: deque[float] = deque(maxlen=RECENT_TICKS)
        self._notes = Tally()

    def add(self, record: Record) -> None:
        if isinstance(record, Note) and record.batch:
            self._notes.apply(record)

    def status(self) -> dict[str, Any]:
        times, notes = sorted(self.latencies_ms), self._notes
        return {
            "latency_ms": {str(share): round(times[len(times) * share // 100], 2) for share in (50, 99) if times},
            "loop_delay_ms": round(max(self.loop_delays_ms, default=0.0), 1),
            "since_start": {
                "notes": {"counted": notes.fed, "rejected": notes.rejected},
                "rejects": dict(notes.rejects),
            },
        }
