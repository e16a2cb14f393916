"""From a verdict to a pocket: first what this machine will not take, then what its mode wants."""

from collections.abc import Collection, Sequence

from counterd.machine.books import Books
from counterd.machine.modes import Sorter
from counterd.machine.stacked import Stacked
from counterd.machine.tracker import Passage
from counterd.machine.transport import Transport
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.layout import UNSURE
from counterd.verdict.verdict import Verdict

STILL_A_PIECE = (None, Reason.UNRECOGNISED, Reason.DEFACED, Reason.WRONG_SIZE, Reason.DAMAGED)


def screen(
    passage: Passage,
    books: Books,
    in_flight: Sequence[Passage],
    stacked: Stacked | None,
    inhibited: Collection[str],
    *,
    authenticate: bool,
) -> None:
    """Changes the passage's verdict."""
    verdict = passage.verdict
    if books.setup.mode == "pieces":
        if verdict.reason in STILL_A_PIECE:
            passage.verdict = Verdict(scores=verdict.scores, serial=verdict.serial)
    elif authenticate and verdict.authenticity != "genuine":
        passage.reject(Reason.UNAUTHENTICATED)
    elif verdict.design and verdict.design.money in inhibited and not books.recount:
        passage.reject(Reason.INHIBITED)
    if stacked and _is_duplicate(passage.verdict, stacked, in_flight):
        passage.reject(Reason.DUPLICATE)


def choose_pocket(passage: Passage, books: Books, in_flight: Sequence[Passage], transport: Transport) -> str:
    """Rejects a good note that the mode has no stacker for."""
    if passage.verdict.reason is None:
        place = Sorter(transport, books, in_flight).place(passage.verdict)
        if not isinstance(place, Reason):
            return place
        passage.reject(place)
    return transport.routes.get(passage.verdict.reason or Reason.ERROR, transport.resting)


def _is_duplicate(verdict: Verdict, stacked: Stacked, in_flight: Sequence[Passage]) -> bool:
    if verdict.design is None or verdict.serial is None or UNSURE in verdict.serial.text:
        return False
    own, ahead = (verdict.design.money, verdict.serial.text), (x.verdict for x in in_flight)
    on_their_way = [(x.design.money, x.serial.text) for x in ahead if x.reason is None and x.design and x.serial]
    return own in on_their_way or stacked.count(*own) > 0
