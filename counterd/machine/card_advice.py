"""What the operator is told while header cards are in use."""

from counterd.ledger.cards import Stop
from counterd.ledger.deposit import Deposit
from counterd.machine.situation import Action, Situation

IN_ORDER = "Keep their order, with any header cards in their places."
PATH_FIRST = f"Put what you take from the path at the front of the hopper, so that it is fed first. {IN_ORDER}"
WHAT_COMES_FIRST = (
    "Notes of an earlier deposit are out, with no card in front of them. What comes first in the hopper?"
    " Notes that lie in front of a card are of the deposit before that card."
)
TITLES = {
    "unreadable_card": "Card not read",
    "misfeed": "A card may be hidden",
    "too_many": "Whose notes?",
    "no_card": "Whose notes?",
}
MOST_OFFERED = 2


def named(deposit: Deposit) -> str:
    return f"“{deposit.reference}”" if deposit.reference else f"batch {deposit.batch}"


def resuming(label: str, deposit: Deposit) -> Action:
    return Action(label, "resume", {"batch": deposit.batch})


def one_pile(now: Situation) -> str:
    if now.transport.single_pocket:
        return "Put those from the path in front of them. The pile that you lifted off stays as it is."
    return "Make one pile in the order of feeding: the rejects with their cards, then the path's, then the hopper's."


def whose_choices(now: Situation) -> list[Action]:
    loose = [resuming(f"Rejects of {named(deposit)}", deposit) for deposit in now.ledger.loose[:MOST_OFFERED]]
    return [*loose, resuming(f"More of {named(now.deposit)}", now.deposit)]


def stop_text(now: Situation, stop: Stop) -> str:
    name, moving = named(now.ledger.deposit_of(stop.batch)), _put_back(now, stop)
    match stop.why:
        case "unreadable_card":
            return (
                f"A header card could not be read{f': {stop.detail}' if stop.detail else ''}. {moving}Leave the card,"
                " and type the reference that it bears. If a note went through with it, separate the two"
                " and put both back instead."
            )
        case "misfeed":
            return f"A misfeed may hide a header card. {moving}Separate any sheets that went through together."
        case "no_card":
            return (
                f"These notes came without a card, and may be an earlier deposit's rejects. {moving}Say whose they are."
            )
    if now.ledger.stack.finished:
        return f"Deposit {name} is finished, and its card has come again. {moving}Say whose the notes behind it are."
    return f"More notes follow the card of {name} than it had rejects. {moving}Say whose they are."


def stop_answers(now: Situation, stop: Stop) -> list[Action]:
    ledger = now.ledger
    match stop.why:
        case "unreadable_card":
            return [Action("Type its reference", "open"), resuming("It is no card, or I put it back", now.deposit)]
        case "misfeed":
            return [resuming("Done, they are back", now.deposit)]
        case "no_card":
            return whose_choices(now)
    deposit = ledger.deposit_of(stop.batch)
    answers = [resuming(f"Add them to {named(deposit)}", deposit)]
    if deposit.card:
        answers.append(Action(f"A new deposit {named(deposit)}", "open", {"reference": deposit.card, "close": True}))
    if not ledger.stack.finished and (newest := ledger.stack.batches[-1:]) and newest != [deposit.batch]:
        answers.append(back_to_newest(now))
    return answers


def back_to_newest(now: Situation) -> Action:
    newest = now.ledger.deposit_of(now.ledger.stack.batches[-1])
    return resuming(f"More of {named(newest)}", newest)


def rejects_text(now: Situation) -> str:
    transport = now.transport
    text = (
        f"The rejected notes are not in the totals. Feed the pile in “{transport.fallback}” again as it lies, with its"
        " cards, behind any that you took out earlier. Key in a good note that is still refused, and take out the rest."
    )
    if apart := now.holding([name for name in transport.rejects if name != transport.fallback]):
        text += f" Do not feed the notes in “{apart[0]}”: it has no cards."
    return text


def _put_back(now: Situation, stop: Stop) -> str:
    if not stop.pieces:
        return ""
    pile = "the pile that you lifted off" if now.transport.single_pocket else f"“{now.transport.fallback}”"
    if stop.pieces == 1:
        return f"Move the top piece of {pile} to the front of the hopper. "
    return (
        f"Move the top {stop.pieces} pieces of {pile} to the front of the hopper, in the order in which they came."
        " Sheets that went through together count as one. "
    )
