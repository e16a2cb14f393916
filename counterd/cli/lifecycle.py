"""How a running daemon begins and ends."""

import asyncio
import signal
from collections.abc import Callable

from counterd.errors import InputError
from counterd.host.ssp.service import SspService
from counterd.machine.daemon import Daemon

LAST_CREDITS_S = 3
SHUTDOWN_S = 20


async def devices_answered(daemon: Daemon) -> None:
    """Until the sensor and the board have each answered, or been found missing."""
    await daemon.until(lambda: not daemon.controller.awaited)


async def shut_down(daemon: Daemon, ssp: SspService | None, *, force: bool = False) -> None:
    daemon.controller.closing = True
    try:
        await asyncio.wait_for(daemon.finish(force=force), SHUTDOWN_S)
    except TimeoutError:
        raise InputError("the last records could not be written; the next start will ask for a recount") from None
    if ssp:
        # What the host does not fetch now waits for the next start.
        await asyncio.wait(
            [fetched := asyncio.create_task(daemon.until(lambda: ssp.all_delivered))], timeout=LAST_CREDITS_S
        )
        fetched.cancel()
        await daemon.journal.synced()


def on_interrupt(callback: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)
