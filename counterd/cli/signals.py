import asyncio
import signal
from collections.abc import Callable


def on_interrupt(callback: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)
