"""Why no note may be picked at this moment, though the feed is wanted."""

from collections.abc import Sequence

from counterd.ledger.deposit import State
from counterd.ledger.ledger import Ledger
from counterd.machine.modes import Sorter, ValuesWaiting
from counterd.machine.passage import Passage
from counterd.machine.routing import earns_credit
from counterd.machine.situation import Hold, HostWishes
from counterd.machine.transport import Transport


def hold_on_feed(
    transport: Transport,
    ledger: Ledger,
    in_flight: Sequence[Passage],
    host: HostWishes | None,
    values_waiting: ValuesWaiting,
    *,
    needs_room: bool,
    unclaimed: bool,
) -> Hold | None:
    """`needs_room` is the brake's. With `unclaimed`, notes are in flight whose owner is not known."""
    deposit, stackers = ledger.deposit, transport.stackers
    if ledger.to_lift:
        return Hold("lift")
    if needs_room:
        landed = Sorter(transport, ledger, [])
        return Hold("batch_stop" if landed.straps_are_complete else "make_room", stackers)
    if deposit.state is State.RECOUNT_DUE:
        return Hold("recount_due")
    if (
        (ledger.cards_in_use or ledger.stack.stop)
        and transport.rejects
        and not deposit.recount
        and ledger.load(transport.fallback).unseen
    ):
        return Hold("unseen_rejects", [transport.fallback])
    if unclaimed or ledger.stack.stop:
        return Hold("card")
    if host and host.busy and earns_credit(deposit):
        return Hold("host_busy")
    if deposit.may_be_a_second_pass:
        return Hold("same_notes")
    if left := [name for name in stackers if ledger.load(name).stale]:
        return Hold("earlier_notes", left)
    if values_waiting.hold_the_feed(ledger, stackers):
        return Hold("next_value", [name for name in stackers if ledger.load(name).pieces])
    return Sorter(transport, ledger, in_flight).hold()
