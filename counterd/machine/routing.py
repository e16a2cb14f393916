"""What this machine will not take, whatever its mode wants."""

from collections.abc import Collection, Sequence

from counterd.ledger.denomination import Denomination
from counterd.ledger.deposit import Deposit
from counterd.machine.clerk import Clerk
from counterd.machine.passage import Passage
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.layout import UNSURE
from counterd.verdict.verdict import Verdict

STILL_A_PIECE = (None, Reason.UNRECOGNISED, Reason.DEFACED, Reason.WRONG_SIZE, Reason.DAMAGED)


def screen(
    passage: Passage,
    clerk: Clerk,
    in_flight: Sequence[Passage],
    inhibited: Collection[Denomination],
    *,
    authenticate: bool,
) -> None:
    """Changes the passage's verdict."""
    verdict, deposit = passage.verdict, clerk.ledger.deposit
    if clerk.ledger.setup.mode == "pieces":
        if verdict.reason in STILL_A_PIECE:
            passage.verdict = Verdict(scores=verdict.scores, serial=verdict.serial)
    elif authenticate and verdict.authenticity != "genuine":
        passage.reject(Reason.UNAUTHENTICATED)
    elif verdict.design and verdict.design.denomination in inhibited and earns_credit(deposit):
        passage.reject(Reason.INHIBITED)
    if deposit.second_pass is None and _is_duplicate(passage.verdict, clerk, in_flight):
        passage.reject(Reason.DUPLICATE)


def earns_credit(deposit: Deposit) -> bool:
    return deposit.recount is None and deposit.second_pass is None


def _is_duplicate(verdict: Verdict, clerk: Clerk, in_flight: Sequence[Passage]) -> bool:
    if clerk.serials is None or verdict.design is None or verdict.serial is None or UNSURE in verdict.serial.text:
        return False
    deposit = clerk.ledger.deposit
    own, ahead = (
        (verdict.design.denomination, verdict.serial.text),
        (x.verdict for x in in_flight if x.batch == deposit.batch),
    )
    coming = [(x.design.denomination, x.serial.text) for x in ahead if x.reason is None and x.design and x.serial]
    return own in coming or bool(clerk.serials.standing(deposit, *own))
