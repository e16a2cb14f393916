"""One run of the feed in which notes are photographed for teaching."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from counterd.imaging.observation import Observation
from counterd.machine.clerk import Signature
from counterd.machine.daemon import Daemon
from counterd.machine.situation import RefusedError
from counterd.verdict.collecting import Collector, PileCollector
from counterd.verdict.judge import Photographer
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

MOST_UNSAVED = 300  # about 300 MB of raw lines


def begin_capture(
    daemon: Daemon, collector: Collector | PileCollector, paper_transmission: float, by: Signature
) -> asyncio.Task[Counter[Reason]]:
    """It lasts until the hopper is empty or the feed is stopped. Saved notes count as CAPTURED, misfeeds by name."""
    now = daemon.situation()
    if (
        now.transport.single_pocket
        and (now.deposit.piles or now.ledger.to_lift)
        and now.holding(now.transport.stackers)
    ):
        refusal = f"empty {now.transport.resting} first: the photographed notes land there too"
        daemon.capture = {"running": False, "error": refusal}
        raise RefusedError(refusal)
    outcomes: Counter[Reason] = Counter()
    saver, saving = ThreadPoolExecutor(1), list[asyncio.Future[object]]()

    def on_scan(scan: Observation, verdict: Verdict) -> None:
        outcomes[verdict.reason or Reason.ERROR] += 1
        if verdict.reason is Reason.CAPTURED:
            saving.append(asyncio.wrap_future(saver.submit(collector.add, scan)))
            if len(saving) > MOST_UNSAVED and not saving[-MOST_UNSAVED].done():
                daemon.stop()

    async def see_through() -> Counter[Reason]:
        try:
            with saver:
                await daemon.at_rest()
                await asyncio.gather(*saving)
        finally:
            daemon.controller.end_capture()
            daemon.inspector.photographer = None
            daemon.on_scan.remove(on_scan)
            daemon.flush()
        return outcomes

    daemon.inspector.photographer = Photographer(paper_transmission)
    daemon.on_scan.append(on_scan)
    daemon.controller.start_capture(by)
    return asyncio.create_task(see_through())
