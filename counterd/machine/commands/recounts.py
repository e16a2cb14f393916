"""Commands that count a deposit again, and settle what was found."""

from collections import Counter
from typing import Literal

from pydantic import Field

from counterd.ledger import records
from counterd.ledger.deposit import Deposit, Scope
from counterd.ledger.marks import differing_by
from counterd.ledger.tally import Tally
from counterd.machine.advice import counted_as
from counterd.machine.commands.base import (
    SUPERVISOR,
    Caller,
    Command,
    Comment,
    Decision,
    require_lifted,
    require_open,
    require_still,
)
from counterd.machine.commands.services import Services
from counterd.machine.situation import Action, QuestionError, RefusedError, Situation
from counterd.money import difference


class Recount(Command):
    """Void the count of the doubted stackers, or of the whole batch. Then put those notes in the hopper, and start."""

    scope: Scope | None = None
    force: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        require_still(now)
        require_lifted(now)
        require_open(now)
        deposit = now.deposit
        scope = self.scope or ("doubted" if deposit.in_recount else "batch")
        if scope == "doubted" and not deposit.in_recount:
            raise RefusedError("no stacker is in doubt")
        if self.scope is None and scope == "batch" and caller.port == "panel":
            raise QuestionError(
                f"No stacker is in doubt. A recount voids the whole batch, which holds {counted_as(deposit.tally)}.",
                self.answer("Recount the whole batch", scope="batch"),
            )
        written: list[records.Record] = [_starting(now, scope)]
        if _hopper_holds_other_notes(now):
            if not self.force:
                raise QuestionError(
                    "The hopper holds notes that have not been counted. Take them out and keep them aside;"
                    " then begin the recount.",
                    self.answer("They are mixed up already", force=True),
                )
            written.append(records.Marked(cause="recount_mixed"))
        return Decision(written, feed="stop")


def _starting(now: Situation, scope: Scope) -> records.RecountStarted:
    ledger, deposit = now.ledger, now.deposit
    if scope == "batch" and len(ledger.stack.batches) > 1 and ledger.cards_in_use:
        all_in_stackers = sum(pile.fed for pile in deposit.piles.values()) == deposit.tally.fed
        begun_again = deposit.recount is not None and deposit.recount.scope == "batch"
        if not begun_again and (deposit.in_recount or ledger.stack.stop or not all_in_stackers):
            raise RefusedError(
                "this deposit's notes lie among those of other header cards, and cannot be recounted by themselves"
            )
    doubted = filter(deposit.holds_in_doubt, now.transport.stackers)
    others = ledger.others_to_recount(now.transport.stackers if scope == "batch" else doubted)
    started = deposit.recount_record(scope)
    return started.model_copy(update={"others": others.as_counts()}) if others.fed else started


def _hopper_holds_other_notes(now: Situation) -> bool:
    deposit = now.deposit
    if deposit.recount or deposit.second_pass is not None or not now.hopper_loaded:
        return False
    # While every counted note is still in a stacker, those in the hopper cannot be among them.
    all_in_stackers = sum(pile.fed for pile in deposit.piles.values()) == deposit.tally.fed > 0
    return now.hopper_leftover or all_in_stackers


class Recounted(Command):
    """End the recount, once every one of its notes has been through. If it is short, it must be forced."""

    force: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        require_still(now)
        require_lifted(now)
        if (recount := now.deposit.recount) is None:
            raise RefusedError("no recount is under way")
        if now.deposit.in_doubt:
            raise RefusedError("the recount is itself in doubt; begin it again")
        if recount.fed and now.hopper_leftover:
            raise RefusedError("notes of the recount are still in the hopper; feed them, or take them out")
        if (mark := recount.mark) and recount.short and not self.force:
            raise QuestionError(
                f"The recount is short: it has {counted_as(recount.found)}, and there were"
                f" {counted_as(recount.sought)}. Feed or key in the rest. If you finish now, the difference of"
                f" {differing_by(mark.amounts, mark.pieces)} waits for a supervisor.",
                self.answer("Finish short", force=True),
            )
        finished = records.RecountFinished(
            before=_figures(recount.sought),
            after=_figures(recount.found),
            difference=difference(recount.found.totals, recount.sought.totals),
        )
        return Decision([finished], feed="stop")


def _figures(tally: Tally) -> records.Figures:
    return records.Figures(counted=tally.counted, totals=tally.totals)


class Settle(Command):
    """Record what was done about a batch that waits. With credit=true the host gets the notes that a recount found."""

    roles = SUPERVISOR
    comment: Comment = Field(min_length=1)
    batch: int | None = Field(None, ge=1)
    credit: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        deposit = self._deposit(now)
        if deposit.in_recount:
            raise RefusedError("finish the recount first")
        settled = records.Settled(batch=deposit.batch, difference=deposit.unsettled, comment=self.comment)
        if deposit.unsettled_pieces:
            settled = settled.model_copy(update={"pieces": deposit.unsettled_pieces})
        if self.credit:
            found = now.found_by_recount() if deposit is now.deposit else {}
            if not found:
                raise RefusedError("the host can be credited only with whole notes that it lacks from the open batch")
            credits = dict(enumerate(Counter(found).elements(), now.ledger.credits.issued + 1))
            settled = settled.model_copy(update={"credits": credits})
        return Decision([settled])

    def _deposit(self, now: Situation) -> Deposit:
        waiting = [deposit for deposit in now.ledger.waiting if self.batch in (None, deposit.batch)]
        if not waiting:
            raise RefusedError("there is no difference to settle")
        if len(waiting) > 1 and waiting[-1] is not now.deposit:
            answers: list[Action] = [self.answer(f"Batch {each.batch}", batch=each.batch) for each in waiting[-5:]]
            raise QuestionError(f"{len(waiting)} batches are waiting. Which one?", *answers)
        return waiting[-1]


class Reconcile(Command):
    """Settle credits in doubt, all or one: the host received them, they were paid by hand, or resend them."""

    roles = SUPERVISOR
    outcome: Literal["received", "resend", "paid"]
    credit: int | None = None
    force: bool = False

    def decide(self, now: Situation, caller: Caller, services: Services) -> Decision:
        credits = now.ledger.credits
        chosen = [number for number in credits.in_doubt if self.credit in (None, number)]
        if not chosen:
            raise RefusedError("no such credit is in doubt")
        if self.outcome == "resend" and any(credits.in_doubt[number] not in credits.channels for number in chosen):
            raise RefusedError("the host no longer has a channel for that value; load the earlier pack first")
        earlier = any(credits.owners[number].customer != credits.customer for number in chosen)
        if self.outcome == "resend" and earlier and not self.force:
            raise QuestionError(
                "The host has ended that customer's turn, and would credit whoever is at the machine now.",
                self.answer("The customer was paid by hand", outcome="paid"),
                self.answer("It is the same customer", force=True),
            )
        return Decision([records.CreditsReconciled(credits=chosen, outcome=self.outcome)])
