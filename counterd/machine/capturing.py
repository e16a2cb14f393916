"""One run of the feed in which notes are photographed for teaching."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from counterd.imaging.scan import Scan
from counterd.machine.daemon import Daemon
from counterd.verdict.collecting import Collector
from counterd.verdict.judge import Photographer
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

MOST_UNSAVED = 300  # about 300 MB of raw lines


async def capture_notes(daemon: Daemon, collector: Collector, paper_transmission: float) -> Counter[Reason]:
    """Until the hopper is empty or the feed is stopped. Counts saved notes under CAPTURED, and misfeeds by name."""
    outcomes: Counter[Reason] = Counter()
    saving: list[asyncio.Future[object]] = []

    def on_scan(scan: Scan, verdict: Verdict) -> None:
        outcomes[verdict.reason or Reason.ERROR] += 1
        if verdict.reason is Reason.CAPTURED:
            saving.append(asyncio.wrap_future(saver.submit(collector.add, scan)))
            if len(saving) > MOST_UNSAVED and not saving[-MOST_UNSAVED].done():
                daemon.stop()

    daemon.controller.require_idle()
    daemon.controller.capturing = True
    daemon.inspector.photographer = Photographer(paper_transmission)
    daemon.on_scan.append(on_scan)
    try:
        daemon.controller.start()
        with ThreadPoolExecutor(1) as saver:
            await daemon.at_rest()
            await asyncio.gather(*saving)
    finally:
        daemon.stop()
        daemon.inspector.photographer, daemon.controller.capturing = None, False
        daemon.on_scan.remove(on_scan)
    return outcomes
