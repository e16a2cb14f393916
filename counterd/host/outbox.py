"""The credits that a host is owed, whatever its protocol.

A credit is offered once. If the host confirms it, it is delivered. If nobody can know, it is in doubt, and is not sent
again by itself: a shortfall can be reconciled, and a doubled credit is spent. So is one that reaches the wrong
customer: what is left of a turn is in doubt as soon as the host has moved on.
"""

from collections.abc import Sequence
from itertools import islice

from counterd.host.machine import Machine
from counterd.ledger import records
from counterd.ledger.credits import Credits
from counterd.ledger.denomination import Denomination


class Outbox:
    """A host's view of the ledger's credits."""

    def __init__(self, machine: Machine, port: records.Port) -> None:
        self._machine, self._port = machine, port
        self._moved_on = True  # from the last turn that it ended

    @property
    def credits(self) -> Credits:
        return self._machine.ledger.credits

    @property
    def moving(self) -> bool:
        """Notes that wait in a paused path are still this customer's."""
        return self._machine.ledger.feeding is not None or self._machine.ledger.paused

    def offer(self, at_most: int) -> list[Denomination]:
        """They may go on the wire only once `safe_to_send` has returned."""
        self.sweep()
        offered = dict(islice(self.credits.waiting.items(), at_most))
        if offered:
            self._write(records.CreditsOffered(credits=list(offered)))
        return list(offered.values())

    def confirm(self) -> None:
        if offered := self.credits.offered:
            self._write(records.CreditsDelivered(credits=list(offered)))

    def doubt(self, cause: str) -> None:
        for record in self.credits.doubting(self.credits.offered, cause):
            self._write(record)

    def end_turn(self) -> None:
        """The host may still fetch this customer's credits, until it moves on."""
        if not self.credits.turn_ending:
            self.sweep()
            self._moved_on = False
            self._write(records.HostDisabled(customer=self.credits.customer, moving=self.moving))

    def move_on(self) -> None:
        self._moved_on = True
        self.sweep()

    def sweep(self) -> None:
        if self._moved_on:
            for record in self.credits.doubting(self.credits.of_ended_turns, "the host ended the turn without them"):
                self._write(record)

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
