"""Two operators at the bench, as state machines: one who does what the status advises, and one who does anything.

Each note is an object of its own, and the checks follow those objects, not the machine's account of them.
"""

import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from counterd.errors import InputError
from counterd.ledger.tally import worth
from counterd.machine import interfaces as hardware
from counterd.machine.advice import ASIDE, HOPPER
from counterd.machine.commands import Caller
from counterd.money import as_text
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.paper_path import JAMMED
from tests.support.bench import SUPERVISOR, Bench, Note
from tests.support.papers import Papers, without_zeros

POCKETS = ("s0", "s1", "reject")  # a single pocket has only the first
MISFEEDS = st.lists(st.sampled_from([None, None, "double", "triple", "chained", "too_close"]), min_size=1, max_size=4)
CALLERS = (SUPERVISOR, Caller("operator", "panel", "olga"), Caller("supervisor", "panel", "sam"))
NOTES = st.builds(
    Note,
    value=st.sampled_from([5, 10, 20, 50]),
    direction=st.sampled_from("AC"),
    forged=st.sampled_from([False] * 7 + [True]),
    currency=st.sampled_from(["EUR", "EUR", "USD"]),
    refused=st.sampled_from([None] * 9 + [Reason.UNRECOGNISED]),
)
PILES = st.lists(NOTES, min_size=2, max_size=9)
SORTS = st.sampled_from(["mixed", "single", "value", "face"])
LIMITS = st.sampled_from([{}, {"notes": 3}, {"amount": "60", "currency": "EUR"}])
SEEN = Counter()  # what all the runs of this process came across


def value_of(pile):
    totals = Counter()
    for note in pile:
        if not note.forged:
            totals[note.currency] += Decimal(note.value)
    return without_zeros(totals)


class AtTheBench(RuleBasedStateMachine):
    """What befalls either operator, and what must hold for both."""

    bench = None
    resting = "reject"

    @initialize(host=st.sampled_from([None, "owner", "listener"]), senses=st.sampled_from([True, True, False]))
    def switch_on(self, host, senses):
        self.folder = tempfile.TemporaryDirectory()
        state = Path(self.folder.name)
        self.bench = Bench(
            state,
            1 if self.resting == "single" else 2,
            resting=self.resting,
            capacity=5,
            currencies=("EUR", "USD"),
            host=host,
            senses=senses,
        )
        self.stackers = self.bench.transport.stackers
        self.papers, self.checked_at = Papers(state), 0
        self.begin()

    def teardown(self):
        if self.bench:
            try:
                self.end()
            finally:
                self.bench.close()
                self.folder.cleanup()

    @precondition(lambda self: self.bench.running)
    @rule(steps=st.integers(1, 40), lag=st.sampled_from([0, 0, 0, 150]))
    def the_belt_runs(self, steps, lag):
        self.bench.lag = lag
        self.bench.steps(steps)
        self.bench.lag = 0

    @precondition(lambda self: self.bench.running)
    @rule(
        mishap=st.sampled_from(["jam", "jam wound through", "board", "plug", "gate open", "gate shut"]),
        before=st.integers(0, 20),
        after=st.integers(0, 8),
    )
    def mishap(self, mishap, before, after):
        bench = self.bench
        SEEN[mishap] += 1
        self.befalls(mishap)
        if mishap.startswith("gate"):
            bench.path.stuck["reject" if self.resting == "stacker" else "s0"] = mishap == "gate open"
            bench.steps(before + after)
            bench.path.stuck.clear()
            return
        bench.steps(before)
        if mishap == "plug":
            bench.steps(after, sync=False)
            bench.pull_the_plug(after)
        elif mishap == "board" and bench.running:
            bench.halt(after)
            bench.tell(hardware.Disconnected("board", "gone"), hardware.Connected("board"))
            bench.sense()
            bench.tell()
        elif bench.running:
            bench.halt()
            bench.tell(hardware.Halted("jam"))
            if mishap == "jam wound through" and bench.piles[JAMMED]:
                bench.drop(bench.piles[JAMMED].pop(), self.stackers[after % len(self.stackers)])

    def befalls(self, mishap):
        pass

    @precondition(lambda self: self.resting != "reject" and not self.bench.misfeeds)
    @rule(misfeeds=MISFEEDS)
    def the_picker_slips(self, misfeeds):
        self.bench.misfeeds = misfeeds

    @precondition(lambda self: self.bench.path.paused)
    @rule(mishap=st.sampled_from(["cover", "board"]))
    def mishap_in_a_pause(self, mishap):
        SEEN[f"{mishap} in a pause"] += 1
        self.bench.halt()
        if mishap == "cover":
            self.bench.tell(hardware.Halted("cover_opened"))
        else:
            self.bench.tell(hardware.Disconnected("board", "gone"), hardware.Connected("board"))
            self.bench.sense()
            self.bench.tell()

    @precondition(lambda self: not self.bench.running)
    @rule()
    def the_plug_is_pulled_at_rest(self):
        before = self.bench.status
        self.bench.pull_the_plug()
        assert as_text(self.bench.daemon.on_disk.deposit_of(before["batch"]).tally.totals) == before["totals"]
        assert self.bench.status["waiting"] == before["waiting"]

    @precondition(lambda self: self.bench.host)
    @rule(arrives=st.booleans())
    def the_host_polls(self, arrives):
        self.bench.poll(confirm=arrives)

    def send(self, name, /, trouble=None, caller=SUPERVISOR, **arguments):
        """Whatever the trouble, the command acts once if it was answered, and not at all if it was refused."""
        bench = self.bench
        caller, before = bench.new_request(caller), money(bench.status)
        if bench.daemon.ledger.ending and bench.path.paused and trouble != "reply lost":
            trouble = None  # a restart would go back to the deposit whose notes are first in the path
        bench.disk_full = trouble == "disk full" and not bench.running
        try:
            reply = bench.command(name, caller, **arguments)
        except InputError:
            SEEN["refusals"] += 1
            if bench.disk_full and name != "stop":
                bench.disk_full = False
                bench.pull_the_plug()
            assert money(bench.status) == before or bench.host == "owner"
            raise
        finally:
            bench.disk_full = False
            bench.tell()
        if trouble in ("reply lost", "reply lost in a power cut") and not bench.running:
            SEEN["lost replies"] += 1
            answered = money(bench.status)
            if trouble == "reply lost in a power cut":
                bench.pull_the_plug()
            if not bench.running:
                with suppress(InputError):
                    bench.command(name, caller, **arguments)
                assert money(bench.status)[1:] == answered[1:] or name == "start"
        return reply

    @invariant()
    def every_paper_agrees(self):
        SEEN["steps"] += 1
        bench = self.bench
        if (size := bench.daemon.on_disk.size) == self.checked_at:
            return
        self.checked_at, status = size, bench.status
        if not (batch := status["batch"]):
            return
        totals = self.papers.totals(batch)
        assert totals == dict.fromkeys(totals, without_zeros(status["totals"]))
        assert {row["state"] for row in self.papers.deposits(batch=batch)} == {status["deposit_state"]}
        waits = any(each["batch"] == batch for each in status["waiting"])
        assert ("WAITS FOR A SUPERVISOR" in self.papers.receipt(batch)) == waits
        assert bench.store.recover() == bench.daemon.on_disk == bench.daemon.ledger
        if bench.host:
            credits = bench.daemon.ledger.credits
            numbers = [*bench.credited, *credits.waiting, *credits.offered, *credits.in_doubt]
            assert len(numbers) == len(set(numbers))
            if not bench.deposit.recounts and "shared_stacker" not in (x.cause for x in bench.deposit.all_marks):
                assert bench.deposit.credited == bench.deposit.tally.notes


def money(status):
    return status["setup"], status["batch"], status["open"], status["totals"], status["expected"], status["waiting"]


TROUBLES = st.sampled_from([None, None, None, "reply lost", "reply lost in a power cut", "disk full"])


class Obedient(AtTheBench):
    """Does what the status advises, and so must end each deposit with the true total."""

    def begin(self):
        self.brought, self.aside, self.counted, self.keyed, self.recounted, self.rekeyed = [], [], [], [], [], []
        self.passing, self.owed_to_host, self.coins = False, Counter(), Decimal(0)
        self.in_hand, self.lifted_for = [], None  # lifted notes, and the record that the advice last named

    def end(self):
        if self.brought and self.bench.deposit.is_open:
            self.bench.run_out()
            self.finish_the_deposit()
        if self.bench.host:
            assert without_zeros(worth(Counter(self.bench.credited.values()))) == without_zeros(self.owed_to_host)

    def press(self, name, /, trouble=None, **arguments):
        try:
            return self.send(name, trouble, **arguments)
        except InputError:
            if trouble != "disk full":
                raise
            return None  # the advice will say it again

    @property
    def step(self):
        return self.bench.status["advice"]["step"]

    def between_runs(self):
        return self.step in ("load", "load_or_close") and not (self.aside or self.in_hand)

    @precondition(between_runs)
    @rule(pile=PILES)
    def a_customer_brings_notes(self, pile):
        if not self.brought:
            self.press("open", reference=f"customer {self.bench.deposit.batch + 1}")
        self.brought += pile
        self.bench.load(*pile)

    @precondition(lambda self: self.brought)
    @rule(troubles=st.lists(TROUBLES, min_size=1, max_size=4))
    def follow_the_advice(self, troubles):
        for trouble in troubles:
            self.act(trouble)

    @precondition(lambda self: self.between_runs() or self.step == "start")
    @rule(mode=SORTS, limit=LIMITS)
    def choose_a_mode(self, mode, limit):
        if not self.passing:
            with suppress(InputError):
                self.send("mode", name=mode)
                self.send("limit", **limit)

    @precondition(lambda self: self.between_runs() and self.bench.deposit.is_open and self.bench.deposit.tally.fed)
    @rule(mode=st.sampled_from(["value", "face"]))
    def sort_the_same_notes_again(self, mode):
        if mode != self.bench.status["setup"]["mode"] and not self.bench.piles.get("reject"):
            SEEN["second passes"] += 1
            self.press("mode", name=mode)
            self.take_out(self.stackers, self.counted)
            self.passing, pile, self.counted = True, self.counted, []
            self.bench.load(*pile)

    @precondition(lambda self: self.between_runs() and self.brought)
    @rule()
    def recount_everything(self):
        self.press("recount", scope="batch")

    @precondition(lambda self: self.between_runs() and self.brought)
    @rule(trouble=TROUBLES, mistaken=st.booleans())
    def add_coins(self, trouble, mistaken):
        if status := self.press("tray", trouble, items=[{"currency": "EUR", "value": "0.50", "kind": "coin"}]):
            if mistaken:
                self.press("void", record=status["entries"][0]["record"])
            else:
                self.coins += Decimal("0.50")

    @precondition(lambda self: self.brought and not self.bench.running)
    @rule()
    def finish_the_deposit(self):
        bench = self.bench
        self.see_it_through()
        status, true = self.press("close"), Counter(value_of(self.brought)) + Counter(EUR=self.coins)
        assert without_zeros(status["totals"]) == true
        assert status["deposit_state"] == "closed"
        assert {mark.cause for mark in bench.deposit.all_marks} <= {"difference"}
        self.owed_to_host += Counter(value_of(note for note in self.brought if not note.refused))
        SEEN["true deposits"] += 1
        while self.step in ("take_out", "reconcile"):
            self.act()
        bench.poll()
        self.brought, self.counted, self.keyed, self.coins = [], [], [], Decimal(0)

    def see_it_through(self):
        bench = self.bench
        for _ in range(400):
            bench.run_out()
            if bench.host:
                bench.poll()
            if self.between_runs() and not bench.running:
                break
            feeds_again = self.step in ("feed_rejects", "start") or (self.step == "load_or_close" and self.in_hand)
            if feeds_again and not self.passing:  # or it may reject them for ever
                self.press("setup", mode="mixed", stop_notes=0, stop_amount="")
            self.act()
        else:
            raise AssertionError(f"the advice does not end: {bench.status['advice']}")

    def take_out(self, pockets, onto):
        for pocket in pockets:
            onto += self.bench.take(pocket)
        if pockets and not self.bench.senses:
            self.press("empty", pocket=",".join(pockets))

    def act(self, trouble=None):
        bench, status = self.bench, self.bench.status
        advice, recount = status["advice"], status["recount"]
        places, pockets = advice["places"], [place for place in advice["places"] if place in POCKETS]
        SEEN[f"advice: {advice['step']}"] += 1
        match advice["step"]:
            case "wait":
                bench.steps(6)
            case "clear_fault":
                if ASIDE in places:
                    self.aside += bench.take(JAMMED)
                elif HOPPER in places:
                    bench.load(*bench.take(JAMMED))
                self.press("clear", trouble)
            case "lift":
                self.lift(advice, recount, trouble)
            case "set_aside":
                self.aside += bench.unload() if HOPPER in places else []
                self.take_out(pockets, self.aside)
            case "take_out" if pockets == ["reject"] and not (status["second_pass"] or status["pockets"][2]["earlier"]):
                self.feed_rejects(recount)
            case "take_out":
                self.take_out(pockets, self.recounted if recount else self.counted)
            case "begin_recount":
                self.press("recount", trouble, scope="doubted")
            case "load_recount":
                self.load_recount(pockets, whole=recount["scope"] == "batch")
            case "feed_rejects":
                self.feed_rejects(recount)
            case "finish_recount":
                self.finish_recount(trouble)
            case "choose_pass":
                self.press("start", trouble, again=self.passing)
            case "finish_pass":
                if self.press("again", trouble, on=False):
                    self.passing = False
            case "start":
                self.press("start", trouble)
            case "settle":
                (waiting,) = status["waiting"]
                self.press("settle", trouble, comment="found", credit=bool(waiting["creditable"]))
            case "reconcile":
                for credit in status["credits"]["in_doubt"]:
                    self.press("reconcile", credit=credit, outcome="received" if credit in bench.credited else "resend")
            case "load_or_close":
                if ASIDE in places:
                    pile, self.aside = self.aside, []
                    bench.load(*pile)
                pile, self.in_hand = self.in_hand, []
                self.key_in_or_feed(pile, None)

    def load_recount(self, pockets, *, whole):
        pile, self.recounted = self.recounted + self.rekeyed, []
        self.rekeyed = []
        if whole:
            pile, self.counted, self.keyed = pile + self.counted + self.keyed, [], []
        self.take_out(pockets, pile)
        self.bench.load(*pile)
        if not pockets and not self.bench.hopper:
            self.finish_recount(None)

    def finish_recount(self, trouble):
        """Never by force: what was counted before is all there."""
        if self.press("recounted", trouble):
            SEEN["recounts"] += 1
            self.counted, self.keyed = self.counted + self.recounted, self.keyed + self.rekeyed
            self.recounted, self.rekeyed = [], []

    def lift(self, advice, recount, trouble):
        (key,) = advice["actions"]
        if self.lifted_for != key["arguments"]["record"]:  # or it was done, and only the key went astray
            self.lifted_for, pile = key["arguments"]["record"], self.bench.lift(advice["sheets"])
            assert (
                advice["level"] == "alarm"
                or advice["sheets"] is None
                or not any(x.forged and not x.refused for x in pile)
            )
            if self.bench.status["second_pass"]:
                self.counted += pile
            elif recount:
                self.key_in_or_feed(pile, recount)
            else:
                self.in_hand += pile
        self.press(key["command"], trouble, **key["arguments"])

    def feed_rejects(self, recount):
        pile = []
        self.take_out(["reject"], pile)
        self.key_in_or_feed(pile, recount)

    def key_in_or_feed(self, pile, recount):
        for note in pile:
            if note.refused and not note.forged:
                self.press("manual", value=note.value, currency=note.currency)
                (self.rekeyed if recount else self.keyed).append(note)
        self.bench.load(*(note for note in pile if not (note.refused or note.forged)))


COMMANDS = st.one_of(
    st.sampled_from(
        ["start", "start", "start", "clear", "clear", "stop", "close", "recounted", "empty", "open", "lifted"]
    ).map(lambda name: (name, {})),
    st.tuples(st.sampled_from(["close", "recounted", "recount"]), st.just({"force": True})),
    st.tuples(st.just("recount"), st.fixed_dictionaries({"scope": st.sampled_from(["doubted", "batch"])})),
    st.tuples(st.just("start"), st.fixed_dictionaries({"again": st.booleans()})),
    st.tuples(st.sampled_from(["again", "add"]), st.fixed_dictionaries({"on": st.booleans()})),
    st.tuples(st.just("mode"), st.fixed_dictionaries({"name": SORTS})),
    st.tuples(st.just("limit"), LIMITS),
    st.tuples(st.just("open"), st.fixed_dictionaries({"reference": st.sampled_from("AB"), "close": st.booleans()})),
    st.sampled_from(
        [
            ("open", {"expected": "100", "currency": "USD"}),
            ("manual", {"value": "20", "currency": "EUR"}),
            ("adjust", {"amount": "-1", "currency": "EUR", "comment": "fee"}),
            ("void", {}),
            ("void", {}),
            ("settle", {"comment": "seen"}),
            ("settle", {"comment": "seen", "credit": True}),
            ("reconcile", {"outcome": "resend"}),
            ("empty", {"pocket": "s0"}),
        ]
    ),
)
PLACES = (HOPPER, *POCKETS, JAMMED, "table")


class Fallible(AtTheBench):
    """Does anything at any time. Whatever the machine's sensors could show must be refused, or mark the deposit."""

    def begin(self):
        self.table, self.landed_at = [], {}
        self.true = Counter()  # by batch and currency: each pass into a stacker, and each entry that was answered
        self.stacked_in, self.waited_through = {}, {}  # by note: the phase of its landing, and of its last wait
        self.must_be_marked, self.closed_by_start, self.before_recount = set(), set(), None
        self.bench.path.on_landing.append(self.on_landing)
        self.bench.on_entry.append(self.on_entry)

    def end(self):
        pass

    def phase(self):
        deposit = self.bench.deposit
        return deposit.batch, "recount" if deposit.recount else "again" if deposit.second_pass is not None else "count"

    def on_landing(self, landing):
        bench, note, phase = self.bench, landing.sheet, self.phase()
        if landing.lifted_from:
            return
        for waiting in bench.hopper:
            self.waited_through.setdefault(waiting, phase)
        earlier = self.waited_through.pop(note, phase)
        if landing.pocket not in self.stackers:
            return
        batch, kind = phase
        if kind == "count" and not note.forged:
            self.true[batch, note.currency] += note.value
            self.landed_at.setdefault(landing.lead_tick, []).append((batch, note))
        # Notes that were left in the hopper are counted where they do not belong.
        runs_stand_alone = earlier[0] != batch and earlier[0] in self.closed_by_start
        if earlier != phase and kind != "again" and (earlier[1], kind) != ("again", "recount") and not runs_stand_alone:
            self.must_be_marked.add((batch, f"left in the hopper from {earlier} into {phase}"))
        beneath = {self.stacked_in.get(other, phase)[0] for other in bench.piles[landing.pocket] if other is not note}
        if beneath - {batch} and bench.senses and landing.pocket in bench.reported_empty:
            self.must_be_marked.add((batch, "stacked on another deposit's notes"))
        self.stacked_in[note] = phase

    def on_entry(self, entry):
        """What the operator is told to take off is no part of the total."""
        if getattr(entry.record, "to_lift", False):
            for batch, note in self.landed_at.pop(entry.record.tick, ()):
                self.true[batch, note.currency] -= note.value

    @rule(pile=PILES, start=st.booleans())
    def a_customer_brings_notes(self, pile, start):
        self.bench.load(*pile)
        if start:
            self.any_command(("start", {}), None, SUPERVISOR)

    @precondition(lambda self: self.bench.status["advice"]["step"] == "lift")
    @rule()
    def lift_as_told(self):
        """Lifting anything else is among the things that the machine cannot see."""
        advice = self.bench.status["advice"]
        self.table += self.bench.lift(advice["sheets"])
        self.any_command(("lifted", {}), None, SUPERVISOR)

    @rule(command=COMMANDS, trouble=TROUBLES, caller=st.sampled_from(CALLERS))
    def any_command(self, command, trouble, caller):
        (name, arguments), before = command, self.bench.status
        if name == "void":
            arguments = {"record": before["entries"][0]["record"] if before["entries"] else 1}
        with suppress(InputError):
            status = self.send(name, trouble, caller, **arguments)
            SEEN[f"command: {name}"] += 1
            self.keep_own_account(name, before, status)

    def keep_own_account(self, name, before, status):
        batch = status["batch"]
        if name == "start" and before["open"] and batch != before["batch"]:
            assert not before["reference"]
            self.closed_by_start |= {before["batch"]}
        if name == "start":
            assert before["deposit_state"] != "recount_due"
        if name == "open" and before["open"] and before["reference"] and before["counted"] and batch == before["batch"]:
            assert status["reference"] == before["reference"]
        if name == "manual" and not before["recount"]:
            self.true[batch, "EUR"] += 20
        if name == "adjust":
            self.true[batch, "EUR"] -= 1
        if name == "void":
            self.true[batch, "EUR"] += 1 if before["entries"][0]["adjustment"] else -20
        if name == "recount" and not before["recount"]:
            self.before_recount = without_zeros(before["totals"])
        if name in ("adjust", "void") and before["recount"]:
            self.before_recount = None
        if name == "recounted":
            SEEN["recounts"] += 1
            if self.before_recount not in (None, without_zeros(status["totals"])):
                self.must_be_marked.add((batch, "a recount changed the total"))
            # That a recount lacks just the notes that went unrecorded is among the things that nobody can see.
            for currency in ("EUR", "USD"):
                self.true[batch, currency] = Decimal(status["totals"].get(currency, 0))

    @precondition(lambda self: not self.bench.running and self.bench.deposit.is_open)
    @rule(skipped=st.sets(st.integers(0, 8), max_size=2), scope=st.sampled_from(["doubted", "batch"]))
    def hurry_through_a_recount(self, skipped, scope):
        """Chance alone seldom gets this far."""
        steps = [
            lambda: self.any_command(("clear", {}), None, SUPERVISOR),
            lambda: self.move_a_pile(HOPPER, "table"),
            lambda: self.any_command(("recount", {"scope": scope}), None, SUPERVISOR),
            *(lambda name=name: self.move_a_pile(name, HOPPER) for name in self.stackers),
            lambda: self.any_command(("empty", {}), None, SUPERVISOR),
            lambda: self.any_command(("start", {}), None, SUPERVISOR),
            self.bench.run_out,
            lambda: self.any_command(("recounted", {"force": True}), None, SUPERVISOR),
        ]
        for number, step in enumerate(steps):
            if number not in skipped:
                step()

    @precondition(lambda self: self.bench.deposit.is_open)
    @rule(cleared=st.sets(st.sampled_from([HOPPER, *POCKETS])))
    def go_on_to_the_next_customer(self, cleared):
        self.bench.run_out()
        self.any_command(("close", {}), None, SUPERVISOR)
        for place in sorted(cleared):
            self.move_a_pile(place, "table")

    @rule(source=st.sampled_from(PLACES), onto=st.sampled_from([HOPPER, HOPPER, "table"]))
    def move_a_pile(self, source, onto):
        bench = self.bench
        if source not in (HOPPER, "table", *bench.piles):
            return
        if source == onto or (bench.running and source in POCKETS and bench.path.flights):
            return
        if source == "table":
            pile, self.table = self.table, []
        else:
            pile = bench.unload() if source == HOPPER else bench.take(source)
        for note in pile:
            self.waited_through.pop(note, None)
        if onto == HOPPER:
            bench.load(*pile)
        else:
            self.table += pile

    @precondition(lambda self: not self.bench.running and self.table)
    @rule(pocket=st.sampled_from(POCKETS))
    def put_a_note_in_a_pocket(self, pocket):
        bench, note = self.bench, replace(self.table.pop())
        pocket = pocket if pocket in bench.piles else "s0"
        joins_the_count = pocket in self.stackers and self.phase()[1] != "again" and bench.deposit.is_open
        joins_the_count = joins_the_count and not bench.daemon.ledger.load(pocket).stale
        bench.drop(note, pocket)
        assert not joins_the_count or pocket in bench.status["in_doubt"]

    @invariant()
    def the_total_is_true_or_the_deposit_says_otherwise(self):
        deposit = self.bench.deposit
        if not self.bench.running and not deposit.all_marks:
            assert not [why for batch, why in self.must_be_marked if batch == deposit.batch]
            if not deposit.in_recount:
                true = {currency: amount for (batch, currency), amount in self.true.items() if batch == deposit.batch}
                assert without_zeros(deposit.tally.totals) == without_zeros(true)
                SEEN["unmarked totals checked"] += 1

    @invariant()
    def no_credit_for_what_is_fed_again(self):
        assert not any(x.get("credit") for x in self.new_notes() if x.get("recount") or x.get("second_pass"))

    def new_notes(self):
        return self.bench.records("note")[-20:] if self.bench.host and self.bench.deposit.recounts else []


def on_a_machine(operator, resting):
    """`resting` is as the bench takes it."""
    return type(operator.__name__, (operator,), {"resting": resting})
