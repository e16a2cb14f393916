"""Runs the whole daemon, log included, on a recording in a loop."""

import asyncio
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path

from counterd.app import open_app
from counterd.cli.feeding import play
from counterd.config import Config
from counterd.imaging.observation import Observation
from counterd.ledger.records import Entry, Note, Record
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.looped_recording import LoopedRecording

RATES = (250, 500, 750, 1000, 1200, 1500, 2000, 2500, 3000, 4000, 5000, 6000, 8000, 10_000, 12_000, 15_000, 20_000)
TRIAL_S = 15
LEAST_BUDGET_MS = 1


@dataclass
class Laps:
    """What one or more runs came to."""

    latencies_ms: list[float] = field(default_factory=list)
    notes: int = 0
    counted: int = 0
    late: int = 0
    seconds: float = 0
    cpu_seconds: float = 0  # of every thread

    def add(self, entry: Entry[Record]) -> None:
        if isinstance(note := entry.record, Note):
            self.notes, self.counted = self.notes + 1, self.counted + note.counted
            self.late += note.reason == "late"
            if note.latency_ms:
                self.latencies_ms.append(note.latency_ms)


@dataclass(frozen=True)
class Track:
    config: Config
    packs: PackSet
    recording: Path

    def run(self, laps: Laps, notes: int, rate: float | None = None, scans: list[Observation] | None = None) -> Laps:
        """Without a `rate` there is no belt to wait for. The clock stops when the last record is on disk."""
        config = self.config.at_rate(rate)
        board = LoopedRecording(self.recording, config.transport, notes, paced=rate is not None)

        async def timed() -> None:
            async with daemon.running():
                started_s, cpu_s = time.perf_counter(), time.process_time()
                await play(app, board)
                laps.seconds += time.perf_counter() - started_s
                laps.cpu_seconds += time.process_time() - cpu_s

        with open_app(config, self.packs, None, "replay", board) as app:
            daemon = app.daemon
            daemon.on_entry.append(laps.add)
            daemon.on_scan += [] if scans is None else [lambda scan, _: scans.append(scan)]
            asyncio.run(timed())
        return laps

    def highest_rate_held(self, notes: int, flat_out_npm: float) -> int:
        """With no late verdict. A short trial could end before a backlog showed, so `flat_out_npm` bounds it."""
        possible = [
            rate
            for rate in RATES
            if rate < flat_out_npm and self.config.at_rate(rate).transport.verdict_budget_ms > LEAST_BUDGET_MS
        ]

        def late_at(rate: int) -> bool:
            return self.run(Laps(), min(notes, rate * TRIAL_S // 60), rate).late > 0

        return [0, *possible][bisect_left(possible, True, key=late_at)]
