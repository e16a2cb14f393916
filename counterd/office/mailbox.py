"""The folder `office` in a machine's state, through which the shipper and the daemon leave things for each other."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from counterd.audit.witness import WITNESSED
from counterd.errors import InputError
from counterd.files import write_whole
from counterd.ledger.records import digest
from counterd.office.parcels import Order
from counterd.settings import ConfigPath, Settings

ALIVE_EVERY_S = 10


class OfficeSettings(Settings):
    credential: ConfigPath


class Mailbox:
    def __init__(self, state: Path) -> None:
        self._state, self.folder = state, state / WITNESSED.parent
        self._orders, self._alive = self.folder / "orders", self.folder / "alive"
        self._witnessed: str | None = None
        for folder in (state, self.folder, self._orders):
            folder.mkdir(0o750, parents=True, exist_ok=True)

    def say_alive(self) -> None:
        self._alive.touch()

    @property
    def daemon_is_alive(self) -> bool:
        return self._alive.exists() and abs(time.time() - self._alive.stat().st_mtime) < 3 * ALIVE_EVERY_S

    def keep_witnessed(self, checkpoint: str) -> None:
        """The panel checks the log against it."""
        if checkpoint != self._witnessed:
            write_whole(self._state / WITNESSED, checkpoint.encode())
            self._witnessed = checkpoint

    def deliver(self, orders: Sequence[Order], fetch: Callable[[str], bytes]) -> None:
        """Afterwards it holds just these."""
        names = {f"{order.number}.json" for order in orders} | {order.file for order in orders}
        for path in self._orders.iterdir():
            if path.name not in names:
                path.unlink()
        for order in orders:
            if order.file and not (self._orders / order.file).exists():
                if digest(content := fetch(order.file)) != order.file:
                    raise InputError(f"the office's file for {order.title} is not the one that it named")
                write_whole(self._orders / order.file, content)
            if not (path := self._orders / f"{order.number}.json").exists():
                write_whole(path, order.model_dump_json().encode())

    def orders(self) -> list[Order]:
        found = []
        for path in self._orders.glob("[0-9]*.json"):
            with contextlib.suppress(OSError, ValueError):  # the shipper has just taken it back
                found.append(Order.model_validate_json(path.read_bytes()))
        return sorted(found, key=lambda order: order.number)

    def file_of(self, order: Order) -> bytes:
        return (self._orders / order.file).read_bytes() if order.file else b""
