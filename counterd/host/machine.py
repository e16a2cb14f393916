"""All that a host's protocol may ask of the daemon."""

from collections.abc import Callable
from typing import Protocol

from counterd.ledger.ledger import Ledger
from counterd.ledger.records import Entry, Port, Record
from counterd.machine.clerk import Signature
from counterd.machine.situation import HostWishes, Situation


class Machine(Protocol):
    on_entry: list[Callable[[Entry[Record]], None]]  # called with each record once it is on disk
    on_tick: list[Callable[[], None]]

    @property
    def ledger(self) -> Ledger: ...

    @property
    def on_disk(self) -> Ledger: ...

    def situation(self) -> Situation: ...

    def signature(self, port: Port) -> Signature: ...

    def write(self, record: Record, by: Signature | None = None) -> None: ...

    def set_host(self, wishes: HostWishes) -> None: ...

    def flush(self) -> None:
        """Act on what has been written and wished."""

    async def synced(self) -> None: ...
