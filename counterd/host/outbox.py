"""The credits that a host is owed, whatever its protocol.

A credit is offered once. If the host confirms it, it is delivered. If nobody can know, it is in doubt, and is not sent
again by itself: a shortfall can be reconciled, and a doubled credit is spent.
"""

from collections.abc import Sequence
from itertools import islice

from counterd.host.machine import Machine
from counterd.ledger import records
from counterd.ledger.credits import Credits
from counterd.ledger.denomination import Denomination


class Outbox:
    def __init__(self, machine: Machine, port: records.Port) -> None:
        self._machine, self._port = machine, port

    @property
    def credits(self) -> Credits:
        return self._machine.ledger.credits

    def offer(self, at_most: int) -> list[Denomination]:
        """They may go on the wire only once `safe_to_send` has returned."""
        offered = dict(islice(self.credits.waiting.items(), at_most))
        if offered:
            self._write(records.CreditsOffered(credits=list(offered)))
        return list(offered.values())

    def confirm(self) -> None:
        if offered := self.credits.offered:
            self._write(records.CreditsDelivered(credits=list(offered)))

    def doubt(self, cause: str) -> None:
        if offered := self.credits.offered:
            self._write(records.CreditsInDoubt(credits=list(offered), values=list(offered.values()), cause=cause))

    def announce(self, channels: Sequence[Denomination]) -> None:
        self._write(records.Channels(channels=list(channels)))

    def reset_counters(self) -> None:
        self._write(records.CountersReset())

    async def safe_to_send(self) -> None:
        """Until every credit and counter that a reply may hold is on disk."""
        credits, on_disk = self.credits, self._machine.on_disk.credits
        if credits.offered or credits.issued_since_reset != on_disk.issued_since_reset:
            await self._machine.synced()

    def _write(self, record: records.Record) -> None:
        self._machine.write(record, self._machine.signature(self._port))
