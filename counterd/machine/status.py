"""The machine as the panel and the control port show it. Every figure is one that is on disk."""

from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from counterd.ledger.deposit import Deposit
from counterd.ledger.ledger import Ledger
from counterd.ledger.tally import add_to, worth
from counterd.machine.advice import advise, hold_text
from counterd.machine.faults import OF_THE_DISK
from counterd.machine.modes import Sorter
from counterd.machine.situation import Situation
from counterd.machine.transport import Transport
from counterd.money import Amounts, amount_text, as_text

MOST_LISTED = 20
FIRST_EXPECTED = 5
Json = dict[str, Any]


def status(now: Situation, shown: Ledger) -> Json:
    """Faults and advice come from `now` at once: a fault may be the very reason why nothing reaches the disk."""
    faults, deposit = now.ledger.faults, shown.deposit
    # The feed has ended when its last records are on disk, unless the disk is what stopped it.
    catching_up = shown.feeding is not None and not faults.keys() & OF_THE_DISK
    now = replace(now, moving=now.moving or catching_up)
    hold = now.hold if now.wanted or now.paused or now.ledger.to_lift or now.ledger.stack.stop else None
    if now.moving:
        state = "feeding"
    elif now.ledger.stopping_faults:
        state = "fault"
    else:
        state = "paused" if hold else "idle"
    return {
        "state": state,
        "advice": asdict(advise(now)),
        "hold": hold and {"name": hold.name, "advice": hold_text(hold), "pockets": list(hold.pockets)},
        "faults": [asdict(fault) for fault in faults.values()],
        **_deposit(deposit),
        "unsettled": _unsettled(shown.waiting),
        "waiting": [_waiting(each, now) for each in shown.waiting[-MOST_LISTED:]],
        "expecting": {
            "deposits": len(shown.expecting.lines),
            "next": [
                {"reference": reference, "expected": as_text(amounts)}
                for reference, amounts in shown.expecting.first(FIRST_EXPECTED)
            ],
        },
        "hopper": now.hopper_loaded,
        "pockets": _pockets(now.transport, shown),
        "cards": _cards(shown),
        "setup": _setup(shown),
        "credits": _credits(shown) if now.host else None,
    }


def _deposit(deposit: Deposit) -> Json:
    recount = deposit.recount
    return {
        "batch": deposit.batch,
        "open": deposit.is_open,
        "deposit_state": deposit.state if deposit.batch else None,
        **deposit.tally.in_full(),
        "reference": deposit.reference,
        "expected": as_text(deposit.expected),
        "difference": as_text(deposit.difference),
        "in_doubt": deposit.in_doubt,
        "entries": [
            {
                "record": seq,
                "pieces": {str(x): n for x, n in entry.pieces.items()},
                "adjustment": as_text(entry.adjustment),
            }
            for seq, entry in islice(reversed(deposit.entries.items()), MOST_LISTED)
        ],
        "recount": recount
        and {"scope": recount.scope, "before": as_text(recount.sought.totals), "after": as_text(recount.found.totals)},
        "doubted": deposit.to_recount("doubted")[0].summary() if deposit.in_doubt else None,
        "second_pass": deposit.second_pass and {"pieces": deposit.second_pass.fed},
    }


def _pockets(transport: Transport, ledger: Ledger) -> list[Json]:
    sorter, pockets = Sorter(transport, ledger, []), []
    for pocket in transport.pockets:
        load = ledger.load(pocket.name)
        pockets.append(
            {
                "name": pocket.name,
                "kind": pocket.kind,
                "pieces": load.pieces,
                "earlier": load.earlier,
                "rejected": load.rejected,
                "cards": load.cards,
                "since": max(load.since, load.lifted) if transport.single_pocket else load.since,
                "capacity": pocket.capacity,
                "full": pocket.capacity is not None and load.pieces >= pocket.capacity,
                "counted": load.good.fed,
                "totals": as_text(load.good.totals),
                "values": load.good.values(),
                "strap": sorter.strap_in(pocket.name),
                "deposits": [
                    {
                        "batch": part.batch,
                        "reference": ledger.deposit_of(part.batch).reference or part.reference,
                        "pieces": part.pieces,
                        "card": part.card,
                    }
                    for part in load.parts[-MOST_LISTED:]
                ],
            }
        )
    return pockets


def _cards(ledger: Ledger) -> Json | None:
    if not ledger.stack.batches:
        return None
    return {
        "deposits": len(ledger.stack.batches),
        "with_rejects": [
            {"batch": deposit.batch, "reference": deposit.reference, "rejects": deposit.rejects_out}
            for deposit in ledger.with_rejects[-MOST_LISTED:]
        ],
        "rejects_only": ledger.rejects_only,
    }


def _unsettled(deposits: list[Deposit]) -> dict[str, str]:
    amounts: Amounts = {}
    for deposit in deposits:
        add_to(amounts, deposit.unsettled)
    pieces = sum(deposit.unsettled_pieces for deposit in deposits)
    return as_text(amounts) | ({"pieces": str(pieces)} if pieces else {})


def _waiting(deposit: Deposit, now: Situation) -> Json:
    return {
        "batch": deposit.batch,
        "reference": deposit.reference,
        "unsettled": _unsettled([deposit]),
        "marks": [{"cause": mark.cause, "text": mark.text} for mark in deposit.marks],
        "creditable": as_text(worth(now.found_by_recount())) if deposit.batch == now.deposit.batch else {},
    }


def _setup(ledger: Ledger) -> Json:
    setup = ledger.setup
    return asdict(setup) | {
        "value": ledger.single_value and str(ledger.single_value),
        "value_from_first_note": setup.value is None,
        "stop_amount": setup.stop_amount and amount_text(setup.stop_amount),
    }


def _credits(ledger: Ledger) -> Json:
    in_doubt = {number: str(denomination) for number, denomination in ledger.credits.in_doubt.items()}
    owners = {number: asdict(ledger.credits.owners[number]) for number in in_doubt}
    credits = ledger.credits
    return {"undelivered": credits.undelivered, "in_doubt": in_doubt, "owed_to": owners, "customer": credits.customer}
