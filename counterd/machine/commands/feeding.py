"""Commands that run the feed."""

from counterd.ledger import records
from counterd.machine.advice import PASS_ANSWERS, SAME_NOTES
from counterd.machine.card_advice import stop_answers, stop_text
from counterd.machine.commands.base import (
    ANYONE,
    Caller,
    Command,
    Comment,
    Decision,
    Text,
    opening,
    require_belt_still,
    require_lifted,
    require_no_recount,
    require_still,
)
from counterd.machine.commands.services import Services
from counterd.machine.faults import UNTAUGHT, advice
from counterd.machine.situation import Action, QuestionError, RefusedError, Situation, emptied, stopped_by_faults


class Status(Command):
    """The machine's state, totals and faults, and the advice on what to do next."""

    roles = ANYONE
    at_once = True


class Start(Command):
    """Feed until the hopper is empty. Opens a batch if none is open. With again=true, as a second pass."""

    again: bool | None = None

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        deposit, ledger = now.deposit, now.ledger
        if UNTAUGHT in ledger.faults:
            raise stopped_by_faults(ledger)
        if ledger.stopping_faults:
            raise RefusedError(f"clear the fault first: {', '.join(ledger.stopping_faults)}")
        if not now.moving:
            require_lifted(now)
        if now.capturing:
            raise RefusedError("wait for the capture to end")
        if deposit.doubts and deposit.is_open:
            raise RefusedError(f"a recount of {' and '.join(deposit.in_doubt)} is due, and only the recount feeds")
        if (stop := ledger.stack.stop) and not (now.moving or now.paused or deposit.recount):
            raise RefusedError(f"{stop_text(now, stop)} {_answer_by(stop_answers(now, stop))}")
        if self.again is None and deposit.may_be_a_second_pass:
            raise QuestionError(SAME_NOTES, *PASS_ANSWERS)
        written = [] if self.again is None else _second_pass(now, on=self.again)
        if now.host_owns_feed and not now.wanted and not self.again:
            raise RefusedError("the host owns the feed, and has not enabled it")
        if not written and _run_stands_alone(now):
            written += [deposit.closing_record(), records.BatchOpened(batch=ledger.next_batch)]
        if caller.operator != ledger.setup.operator:
            written.insert(0, records.Setting(changes=records.Changes(operator=caller.operator)))
        return Decision([*opening(now), *written], feed="start")


def _answer_by(answers: list[Action]) -> str:
    lines = (answer.line if answer.arguments else "open reference=..." for answer in answers)
    return f"Then press its key, or send {' or '.join(f'`{line}`' for line in lines)}."


def _run_stands_alone(now: Situation) -> bool:
    """With runs not added, a start begins a new batch. A customer's deposit is only ever closed by a person."""
    deposit = now.deposit
    if now.ledger.setup.add or deposit.reference or deposit.expected or not deposit.is_open:
        return False
    feeding = now.moving or now.paused or now.wanted
    under_way = feeding or deposit.recount or deposit.just_recounted or deposit.second_pass is not None
    return bool(deposit.tally.counted) and not under_way and not now.holding(now.transport.stackers)


def _second_pass(now: Situation, *, on: bool) -> list[records.Record]:
    deposit, was_on = now.deposit, now.deposit.second_pass is not None
    if on == was_on and not deposit.may_be_a_second_pass:
        return []
    require_still(now)
    require_lifted(now)
    require_no_recount(now)
    if now.ledger.stack.stop:
        raise RefusedError("first say whose the rejected notes are; see the advice")
    if on and not (deposit.is_open and deposit.tally.fed):
        raise RefusedError("a second pass is for notes that the open batch has counted, and there are none")
    if on and not was_on and (now.hopper_leftover or now.holding(now.transport.rejects)):
        raise RefusedError("uncounted notes are still in the hopper or among the rejects; feed them or take them out")
    if was_on and not on and (now.hopper_leftover or now.holding(now.transport.rejects)):
        raise RefusedError("counted notes are still in the hopper or among the rejects; feed them or take them out")
    return [records.SecondPass(on=on)]


class Again(Command):
    """On, the notes fed are a second pass: they are already counted, and add nothing. Off, they are new again."""

    on: bool

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        written = _second_pass(now, on=self.on)
        return Decision(written, feed="stop" if written else None)


class Stop(Command):
    """Stop picking notes; those in flight still land."""

    at_once = True

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        if now.host_owns_feed and now.wanted and "stopped" not in now.ledger.faults:
            fault = records.Fault(name="stopped", recount=[], advice=advice("stopped", []), detail="")
            return Decision([fault], feed="stop")
        return Decision(feed="stop")


class Clear(Command):
    """Say that the faults have been dealt with."""

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        require_belt_still(now)
        return Decision([records.FaultCleared(name=name) for name in now.ledger.faults if name not in now.conditions])


class Empty(Command):
    """Say that pockets have been emptied, on a machine that cannot sense it: one, several with commas, or all."""

    pocket: Comment | None = None

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        named = [name.strip() for name in self.pocket.split(",")] if self.pocket else list(now.transport.by_name)
        if not set(named) <= set(now.transport.by_name):
            raise RefusedError(f"the pockets are {', '.join(now.transport.by_name)}")
        require_belt_still(now)
        pockets = now.holding(list(dict.fromkeys(named)))
        return Decision([emptied(pockets, now.hold)] if pockets else [])


class Lifted(Command):
    """Say that what the advice named has been taken off a single pocket. The feed goes on."""

    record: int | None = None  # of the top note, as the advice gave it

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        require_belt_still(now)
        pieces, pocket = now.ledger.to_lift, now.transport.resting
        if not pieces:
            raise RefusedError("no note has to come off")
        if self.record not in (None, pieces[-1].record):
            raise RefusedError("another note has to come off now; read the advice again")
        if pocket in now.seen_holding and 0 < now.ledger.load(pocket).pieces <= len(pieces):
            raise RefusedError(f"{pocket} should now be empty, but its sensor still sees notes")
        return Decision([records.Emptied(pockets=[], lifted=pocket)])


class Operator(Command):
    """Name the person who gives the commands on this port."""

    name: Text

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        if caller.port == "panel":
            raise RefusedError("the operator is the one who logged in")
        name = self.name or None
        if name == caller.operator == now.ledger.setup.operator:
            return Decision()
        return Decision([records.Setting(operator=name, changes=records.Changes(operator=name))])
