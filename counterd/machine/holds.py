"""Why no note may be picked at this moment, though the feed is wanted."""

from collections.abc import Sequence

from counterd.ledger.deposit import State
from counterd.ledger.ledger import Ledger, Setup
from counterd.machine.modes import Sorter
from counterd.machine.passage import Passage
from counterd.machine.routing import earns_credit
from counterd.machine.situation import Hold, HostWishes
from counterd.machine.transport import Transport


def hold_on_feed(
    transport: Transport,
    ledger: Ledger,
    in_flight: Sequence[Passage],
    host: HostWishes | None,
    next_value: tuple[int, Setup] | None,
    *,
    needs_room: bool,
) -> Hold | None:
    """`next_value` says when a value found no stacker, and in which set-up. `needs_room` is the brake's."""
    deposit, stackers = ledger.deposit, transport.stackers
    if ledger.to_lift:
        return Hold("lift")
    if needs_room:
        landed = Sorter(transport, ledger, [])
        return Hold("batch_stop" if landed.strap_is_complete else "make_room", stackers)
    if deposit.state is State.RECOUNT_DUE:
        return Hold("recount_due")
    if host and host.busy and earns_credit(deposit):
        return Hold("host_busy")
    if deposit.may_be_a_second_pass:
        return Hold("same_notes")
    if left := [name for name in stackers if ledger.load(name).stale]:
        return Hold("earlier_notes", left)
    if next_value:
        since, setup = next_value
        if setup == ledger.setup and all(ledger.load(name).since <= since for name in stackers):
            return Hold("next_value", [name for name in stackers if ledger.load(name).pieces])
    return Sorter(transport, ledger, in_flight).hold()
