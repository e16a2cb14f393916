"""What the operator of a single pocket is told about the notes that have to come off."""

from collections.abc import Sequence

from counterd.ledger.pockets import Uncounted
from counterd.machine.situation import Situation
from counterd.verdict.reasons import TO_REVIEW, Reason


def sheets_to_lift(pieces: Sequence[Uncounted]) -> int | None:
    """None for all that the pocket holds."""
    return None if any(piece.of_unknown_thickness for piece in pieces) else len(pieces)


def has_suspect(pieces: Sequence[Uncounted]) -> bool:
    return any(piece.reason in TO_REVIEW for piece in pieces)


def is_a_card(pieces: Sequence[Uncounted]) -> bool:
    return [piece.reason for piece in pieces] == [Reason.CARD]


def lift_text(now: Situation) -> str:
    pieces, pocket = now.ledger.to_lift[::-1], f"“{now.transport.resting}”"
    if is_a_card(pieces):
        return f"Take the header card off {pocket}, and lay it on the pile of cards and rejects."
    sheets = sheets_to_lift(pieces)
    notes = "note" if sheets == 1 else f"{sheets} notes"
    if sheets is None:
        words = [f"Take everything out of {pocket}."]
    elif not now.ledger.load(now.transport.resting).pieces:
        words = [f"Keep the top {notes} that you took out of {pocket} apart from the counted ones."]
    else:
        words = [f"Take the top {notes} off {pocket}."]
    words += _what_they_are(pieces, in_order=sheets is not None)
    if now.deposit.second_pass is not None and not has_suspect(pieces):
        words.append("What you take is already counted: feed it again only within this second pass.")
    elif now.deposit.recount and not all(piece.reason in TO_REVIEW for piece in pieces):
        words.append("Feed it again before you finish the recount, or key in a good note that is still refused.")
    elif now.deposit.second_pass is None and (now.ledger.cards_in_use or now.ledger.stack.stop):
        words.append("Lay what may be fed again on one pile with the header cards, in the order in which it came.")
    elif now.deposit.second_pass is None:
        words.append("It is not in the total." if sheets == 1 else "They are not in the total.")
    return " ".join(words)


def _what_they_are(top_first: Sequence[Uncounted], *, in_order: bool) -> list[str]:
    advice = list(dict.fromkeys(map(_advice, top_first)))
    if len(advice) == 1:
        return advice
    if in_order:
        return [f"No. {place} from the top: {_advice(piece)}" for place, piece in enumerate(top_first, 1)]
    if has_suspect(top_first):
        return ["A suspect note is among them. Give none back: feed them again one by one."]
    return ["Separate them and feed them again."]


def _advice(piece: Uncounted) -> str:
    advice = Reason(piece.reason).advice
    if piece.reason == Reason.UNCLAIMED:
        return "It is not known whose it is."
    if piece.reason not in TO_REVIEW:
        return advice
    return f"{advice} Keep it apart{'' if 'give it back' in advice else ', and do not give it back'}."
