"""The one thing to do next. Whoever does just that, time after time, ends with the true total.

The panel's banner shows it, and the soak's attendant acts on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from counterd.ledger.deposit import Recount, State
from counterd.ledger.marks import differing_by
from counterd.ledger.tally import Tally
from counterd.machine import card_advice
from counterd.machine.faults import NOTES_LEFT_IN_PATH
from counterd.machine.lifting import has_suspect, is_a_card, lift_text, sheets_to_lift
from counterd.machine.situation import Action, Hold, Situation
from counterd.money import totals_text

Step = Literal[
    "wait",
    "clear_fault",
    "lift",
    "put_back",
    "choose_deposit",
    "set_aside",
    "take_out",
    "begin_recount",
    "load_recount",
    "finish_recount",
    "choose_pass",
    "finish_pass",
    "start",
    "feed_rejects",
    "settle",
    "reconcile",
    "load_or_close",
    "load",
]
HOPPER, ASIDE = "the hopper", "those kept aside"  # no pocket's name has a space
START = Action("Start", "start")
SAME_NOTES = "The mode has changed. Are the notes in the hopper the ones that were already counted?"
PASS_ANSWERS = (
    Action("The same notes, so add nothing", "start", {"again": True}),
    Action("New notes, so add them", "start", {"again": False}),
)
HOLDS = {
    "recount_due": "A recount is due, and nothing else is fed until it has been made.",
    "host_busy": "Waiting for the host to take its credits.",
    "same_notes": SAME_NOTES,
    "earlier_notes": "Take the notes out of {pockets}: they are no part of what is fed next.",
    "batch_stop": "A strap is complete. Empty {pockets} to go on.",
    "stacker_full": "A stacker is full. Empty {pockets} to go on.",
    "reject_full": "A reject pocket is full. Empty {pockets} to go on, and keep those notes apart from the rest.",
    "lift": "A note that is not counted has to come off the stacker.",
    "make_room": "A misfeed comes next, and must land alone. Take the counted notes out of {pockets} to go on.",
    "next_value": "Other values found no stacker. Empty {pockets}, and feed the rejected notes again.",
    "unseen_rejects": "A header card may have landed unseen. Move all of {pockets} to the very front of the hopper.",
    "card": "It is not known whose the next notes are.",
}


@dataclass(frozen=True)
class Advice:
    step: Step
    title: str
    text: str
    level: Literal["routine", "notice", "alarm"] = "notice"
    places: Sequence[str] = ()  # the pockets and other places whose notes the step moves
    actions: Sequence[Action] = ()
    sheets: int | None = None  # how many of them, from the top; None for all


def listed(places: Sequence[str]) -> str:
    return " and ".join(place if place == HOPPER else f"“{place}”" for place in places)


def hold_text(hold: Hold) -> str:
    return HOLDS[hold.name].format(pockets=listed(hold.pockets))


def counted_as(tally: Tally) -> str:
    pieces = f"{tally.counted} {'piece' if tally.counted == 1 else 'pieces'}"
    return f"{totals_text(tally.totals)} in {pieces}" if tally.totals else pieces


def advise(now: Situation) -> Advice:
    deposit = now.deposit
    if now.moving:
        return Advice("wait", "Counting", "Wait until the belt has stopped.", "routine")
    if now.ledger.to_lift:
        return _lifting(now)
    if now.ledger.stopping_faults:
        return _at_a_fault(now)
    if now.paused:
        return _with_notes_in_the_path(now)
    if deposit.state is State.RECOUNT_DUE:
        return _before_a_recount(now)
    if deposit.recount:
        return _in_a_recount(now, deposit.recount)
    if now.hold and now.hold.name == "unseen_rejects":
        text, pile = f"{hold_text(now.hold)} {card_advice.IN_ORDER}", now.hold.pockets
        return Advice("put_back", "Feed the rejects first", text, places=pile, actions=_emptying(pile))
    if stop := now.ledger.stack.stop:
        text, answers = card_advice.stop_text(now, stop), card_advice.stop_answers(now, stop)
        return Advice(
            "put_back", card_advice.TITLES[stop.why], text, "alarm", [now.transport.fallback], answers, stop.pieces
        )
    if now.hold and now.hold.name == "same_notes":
        if deposit.just_recounted and not now.hopper_loaded:  # answering would lose the advice on the notes kept aside
            return _after_a_recount(now)
        return Advice("choose_pass", "Same notes?", SAME_NOTES, actions=PASS_ANSWERS)
    if deposit.second_pass is not None:
        return _in_a_second_pass(now)
    return _in_between(now)


def _emptying(places: Sequence[str]) -> list[Action]:
    """For a machine that cannot sense it. One key for all of them, as the first might set the feed going again."""
    pockets = [place for place in places if place != HOPPER]
    return [Action("Emptied", "empty", {"pocket": ",".join(pockets)})] if pockets else []


def _paused(hold: Hold, title: str = "Paused") -> Advice:
    step: Step = "take_out" if hold.pockets else "wait"
    return Advice(step, title, hold_text(hold), places=hold.pockets, actions=_emptying(hold.pockets))


def _lifting(now: Situation) -> Advice:
    pieces, places = now.ledger.to_lift, [now.transport.resting]
    # The key names the top note, so that one pressed twice cannot answer for the next.
    done = [Action("Done, go on", "lifted", {"record": pieces[-1].record})]
    if has_suspect(pieces):
        return Advice("lift", "Suspect note", lift_text(now), "alarm", places, done, sheets_to_lift(pieces))
    title = "Header card" if is_a_card(pieces) else "Not counted"
    return Advice("lift", title, lift_text(now), "notice", places, done, sheets_to_lift(pieces))


def _with_notes_in_the_path(now: Situation) -> Advice:
    if now.hold is None or not now.hold.pockets:
        return Advice("wait", "Counting", "Wait until the belt has stopped.", "routine")
    advice, setup = _paused(now.hold), now.ledger.setup
    if now.hold.name == "make_room" and now.deposit.recount:
        advice = replace(advice, text=f"{advice.text} Keep them together: they belong to the recount.")
    if now.hold.name == "make_room" and (setup.stop_notes or setup.stop_amount):
        advice = replace(advice, text=f"{advice.text} They still count towards the batch stop.")
    return advice


def _at_a_fault(now: Situation) -> Advice:
    faults = list(now.ledger.stopping_faults.values())
    words = [f"{fault.advice} ({fault.detail})" if fault.detail else fault.advice for fault in faults]
    places = []  # where the notes from the path go
    if any(fault.name in NOTES_LEFT_IN_PATH for fault in faults):
        if now.deposit.state is State.RECOUNT_DUE and not now.deposit.recount:
            places, words = [ASIDE], [*words, "Keep what you take from the path aside."]
            if now.ledger.cards_in_use:
                words.append(card_advice.IN_ORDER)
        elif now.ledger.cards_in_use and not now.deposit.recount:
            places, words = [HOPPER], [*words, card_advice.PATH_FIRST]
        else:
            places, words = [HOPPER], [*words, "Put what you take from the path in the hopper."]
    title = faults[0].name.replace("_", " ").capitalize()
    if all(fault.name in now.conditions for fault in faults):
        return Advice("wait", title, " ".join(words), "alarm")
    return Advice("clear_fault", title, " ".join(words), "alarm", places, [Action("Done, clear it", "clear")])


def _before_a_recount(now: Situation) -> Advice:
    deposit, title = now.deposit, "Recount due"
    begin = [Action("Recount", "recount", {"scope": "doubted"})]
    if deposit.recount:
        text = "The recount itself is in doubt. Press Recount to begin it again, before you move any notes."
        return Advice("begin_recount", title, text, "alarm", actions=begin)
    doubt = f"The count of {listed(deposit.in_doubt)} is in doubt."
    uncounted = now.holding(now.transport.rejects)
    if now.hopper_loaded:
        uncounted.insert(0, HOPPER)
    if uncounted:
        text = f"{doubt} First take the uncounted notes out of {listed(uncounted)}, and keep them aside for later."
        if now.ledger.cards_in_use:
            text += f" {card_advice.one_pile(now)}"
        if uncounted == [HOPPER] and not now.hopper_leftover and not now.holding(deposit.in_doubt):
            text += " If the hopper holds only the notes from there, press Recount."
            return Advice("set_aside", title, text, "alarm", uncounted, begin)
        return Advice("set_aside", title, text, "alarm", uncounted, _emptying(uncounted))
    if sound := [name for name in now.holding(now.transport.stackers) if not deposit.holds_in_doubt(name)]:
        text = f"{doubt} First put the notes from {listed(sound)} with the counted ones: their count stands."
        return Advice("take_out", title, text, "alarm", sound, _emptying(sound))
    text = f"{doubt} Press Recount, and then put those notes in the hopper."
    if now.ledger.others_to_recount(deposit.in_doubt).fed:
        text += " Take all of them: the machine knows how many are of earlier deposits."
    for name in deposit.in_doubt:
        if earlier := now.ledger.load(name).earlier:
            text += f" Leave out the bottom {earlier} in {listed([name])}: they are not this deposit's."
    return Advice("begin_recount", title, text, "alarm", actions=begin)


def _in_a_recount(now: Situation, recount: Recount) -> Advice:
    title, finish = "Recounting", [Action("Finish recount", "recounted")]
    stale = [name for name in now.transport.by_name if now.ledger.load(name).stale]
    if not recount.fed and (set(stale) & set(now.transport.stackers) or not now.hopper_loaded):
        if recount.scope == "batch":
            which = "every note of this deposit, with any bills that were keyed in"
            if recount.others.fed:
                which += ", and the other deposits' notes that lay in the stackers"
        elif now.deposit.recount_begun_again:
            which = "every note of the recount, with its rejects and any that were keyed in"
        else:
            which = "the notes that were in the doubted stacker when it stopped, and no others"
        text = f"Put in the hopper {which}. They were counted as {counted_as(recount.sought)}."
        if stale:
            return Advice("load_recount", title, text, places=stale, actions=_emptying(stale))
        return Advice("load_recount", title, f"{text} If there are none, finish.", actions=finish)
    if now.hold:
        return _paused(now.hold, title)
    if now.hopper_loaded:
        return Advice(
            "start", title, "Press Start. Feed no other notes until the recount is finished.", actions=[START]
        )
    so_far = f"So far: {counted_as(recount.found)}. Counted before: {counted_as(recount.sought)}."
    if rejects := now.holding(now.transport.rejects):
        text = f"{so_far} Feed again any notes in {listed(rejects)}. Key in a good one that is still refused."
        return Advice("feed_rejects", title, text, places=rejects, actions=finish)
    if now.transport.single_pocket:
        so_far += " Feed again the good notes that you lifted off during the recount."
    return Advice("finish_recount", title, f"{so_far} If all its notes have been fed, finish.", actions=finish)


def _in_a_second_pass(now: Situation) -> Advice:
    title, counted = "Second pass", "These notes are already counted, and add nothing."
    if now.hold and now.hold.name == "earlier_notes":
        text = f"Take the notes out of {listed(now.hold.pockets)}. Put those that you want to sort in the hopper."
        return Advice("take_out", title, text, places=now.hold.pockets, actions=_emptying(now.hold.pockets))
    if now.hold:
        return _paused(now.hold, title)
    if now.hopper_loaded:
        return Advice("start", title, f"{counted} Press Start.", actions=[START])
    if rejects := now.holding(now.transport.rejects):
        text = f"The notes in {listed(rejects)} are counted too. Feed them again now, or put them with the rest."
        return Advice("take_out", title, text, places=rejects, actions=_emptying(rejects))
    finish = Action("Finish second pass", "again", {"on": False})
    return Advice("finish_pass", title, f"{counted} Finish before you feed new ones.", actions=[finish])


def _in_between(now: Situation) -> Advice:
    deposit, ledger = now.deposit, now.ledger
    if left := [name for name in now.transport.by_name if ledger.load(name).stale]:
        paused = now.wanted and now.hold is not None and now.hold.name == "earlier_notes"
        return _paused(Hold("earlier_notes", left), "Paused" if paused else "Empty the pockets")
    if now.hold and (now.hold.pockets or now.wanted):
        advice = _paused(now.hold)
        if now.hold.name == "reject_full" and ledger.cards_in_use:
            return replace(
                advice, text=f"{advice.text} {card_advice.IN_ORDER} Lay them on any that you took out before."
            )
        return advice
    if ledger.strays == "in_hopper":
        text = "The hopper holds notes of the batch that was closed. Take them out, and give them to a supervisor."
        return Advice("set_aside", "Notes left over", text, places=[HOPPER])
    rejects = now.holding(now.transport.rejects)
    if now.hopper_loaded and deposit.is_open and ledger.loose:
        card_first = [] if now.host_owns_feed else [Action("A header card", "start")]
        answers = [*card_first, *card_advice.whose_choices(now)]
        return Advice("choose_deposit", "Whose notes?", card_advice.WHAT_COMES_FIRST, actions=answers)
    if now.hopper_loaded and not now.host_owns_feed:
        return Advice("start", "Ready", "Press Start.", "routine", actions=[START])
    if now.hopper_loaded:
        return Advice("wait", "Ready", "The host starts the feed.", "routine")
    if deposit.just_recounted and deposit.is_open:
        return _after_a_recount(now)
    if ledger.cards_in_use:
        pile = [now.transport.fallback]
        if any(part.to_feed_again for part in ledger.load(pile[0]).parts) and rejects:
            return Advice("feed_rejects", "Rejects", card_advice.rejects_text(now), "routine", pile, _emptying(pile))
    elif rejects and deposit.is_open:
        text = "The rejected notes are not in the total. Feed them again, or take them out."
        return Advice("feed_rejects", "Rejects", text, "routine", rejects)
    if waiting := ledger.waiting:
        text = f"Batch {waiting[-1].batch}: {' '.join(mark.text for mark in waiting[-1].marks)}"
        if len(waiting) > 1:
            text += f" {len(waiting) - 1} more waiting."
        settle = Action("Settle", "settle", {"batch": waiting[-1].batch})
        return Advice("settle", "Waiting for a supervisor", f"{text} Counting can go on.", actions=[settle])
    if doubted := len(ledger.credits.in_doubt):
        text = f"The host may have missed {doubted}. A supervisor compares its count."
        return Advice("reconcile", "Credits in doubt", text, actions=[Action("Reconcile", "reconcile")])
    if ledger.cards_in_use:
        return _between_cards(now)
    if deposit.is_open:
        return Advice("load_or_close", "Ready", "Feed more notes, or close the batch.", "routine")
    return Advice("load", "Ready", "Put notes in the hopper.", "routine")


def _between_cards(now: Situation) -> Advice:
    ledger, words, actions = now.ledger, [], []
    if ledger.with_rejects or now.deposit.rejects_out:
        words.append("If you still hold rejects, feed them with their cards, or key them in.")
    if ledger.rejects_only or ledger.stack.passed:
        words.append("Other notes need a card in front of them. When all is counted, close the batch.")
        actions.append(card_advice.back_to_newest(now))
    else:
        words.append(f"Feed more of {card_advice.named(now.deposit)} or further cards, or close the batch.")
    return Advice("load_or_close", "Ready", " ".join(words), "routine", actions=actions)


def _after_a_recount(now: Situation) -> Advice:
    deposit, text = now.deposit, "If you kept notes aside, feed them now."
    if not deposit.marks:
        return Advice("load_or_close", "The recount agrees", text, places=[ASIDE])
    by = differing_by(deposit.unsettled, deposit.unsettled_pieces)
    title = f"The recount differs by {by}" if by else "Waiting for a supervisor"
    settle = Action("Settle", "settle", {"batch": deposit.batch})
    return Advice("settle", title, f"A supervisor settles this. {text}", places=[ASIDE], actions=[settle])
