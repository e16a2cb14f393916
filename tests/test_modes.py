"""Modes, recounts and the conservation of money: the controller alone, with paper that needs no scanning."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from counterd.machine import interfaces as hardware
from counterd.machine.books import Books, from_snapshot, snapshot
from counterd.machine.commands import parse
from counterd.machine.controller import Controller, RefusedError
from counterd.machine.records import Record
from counterd.machine.stacked import Stacked
from counterd.machine.tracker import Passage
from counterd.machine.transport import Pocket, Transport
from counterd.verdict.fitness.grading import Fitness
from counterd.verdict.manifest import Design
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.reader import Serial
from counterd.verdict.verdict import Verdict
from counterd_drivers.simulator.paper_path import JAMMED, Flight, PaperPath

DESIGNS = [
    Design(currency="EUR", value=value, series=series) for value in (5, 10, 50) for series in ("first", "europa")
]
STEP_MM = 40


@dataclass(eq=False)
class Note:
    value: int
    direction: str = "A"
    series: str = "first"
    forged: bool = False
    serial: str | None = None
    fitness: str = "fit"


class Bench:
    def __init__(self, stackers=1, capacity=None, takes=()):
        pockets = [
            Pocket(name=f"s{n}", kind="stacker", gate_mm=200 + 100 * n, sensor_mm=260 + 100 * n, capacity=capacity)
            for n in range(stackers)
        ]
        pockets[-1] = pockets[-1].model_copy(update={"takes": list(takes)})
        self.transport = Transport(pockets=[*pockets, Pocket(name="reject", kind="reject", sensor_mm=460)])
        self.controller, self.path = (
            Controller(self.transport, Books(), authenticate=True, stacked=Stacked()),
            PaperPath(self.transport, 1),
        )
        self.controller.crediting = True
        self.hopper, self.log, self.piles = [], [], {name: [] for name in (*self.transport.by_name, JAMMED)}
        self.path.on_landing.append(lambda landing: self.piles[landing.pocket].append(landing.sheet))
        self.tick, self.running, self.feeding, self.unscanned, self.lag = 0, False, False, [], 0

    @property
    def books(self):
        return self.controller.books

    def command(self, name, /, **arguments):
        inspector = SimpleNamespace(manifest=SimpleNamespace(designs=DESIGNS))
        desk = SimpleNamespace(daemon=SimpleNamespace(inspector=inspector, controller=self.controller))
        parse(name, arguments).apply(desk, self.controller)
        self.tell()

    def tell(self, *events):
        for event in events:
            self.controller.on_device(event)
        while output := self.controller.take_output():
            for item in output:
                if isinstance(item, Record):
                    self.log.append(item)
                    self.controller.on_disk(item)
                elif isinstance(item, hardware.Feed):
                    self.feeding, self.running = item.on, self.running or item.on
                else:
                    for refusal in self.path.steer(item, self.tick + self.lag):
                        self.controller.on_device(refusal)

    def step(self):
        self.tick += STEP_MM
        if self.feeding and self.hopper and self.tick % 120 == 0:
            self.path.flights.append(flight := Flight(self.tick + 40, self.tick + 110, (self.hopper.pop(0),)))
            self.unscanned.append(flight)
        if self.unscanned and self.unscanned[0].trail_tick <= self.tick:
            flight = self.unscanned.pop(0)
            (note,) = flight.sheets
            design = next(x for x in DESIGNS if (x.value, x.series) == (note.value, note.series))
            verdict = Verdict(
                *(
                    (Reason.SUSPECT, design, note.direction, "suspect")
                    if note.forged
                    else (None, design, note.direction, "genuine")
                )
            )
            serial = note.serial and Serial(note.serial, np.zeros((1, 2, 2), np.uint8))
            verdict = replace(verdict, serial=serial, fitness=Fitness(note.fitness, [], []))
            self.controller.on_verdict(Passage(flight.lead_tick, flight.trail_tick, verdict), self.tick)
        self.controller.on_lines(self.tick)
        self.tell()
        self.tell(*self.path.move_to(self.tick), hardware.BeltAt(self.tick))
        if not self.path.flights and not (self.feeding and self.hopper):
            self.running = self.feeding = False
            self.tell(hardware.BeltStopped(self.tick, not self.hopper))

    def halt(self):
        self.path.clear_by_hand()
        self.running, self.feeding, self.unscanned = False, False, []

    def run(self, *notes):
        self.hopper += [note if isinstance(note, Note) else Note(note) for note in notes]
        self.command("start")
        return self.run_out()

    def run_out(self):
        while self.running:
            self.step()
        return self

    def take(self, pocket):
        notes, self.piles[pocket] = self.piles[pocket], []
        if pocket != JAMMED:
            self.tell(hardware.PocketEmptied(pocket))
        return notes

    def values(self, pocket):
        return [note.value for note in self.piles[pocket]]

    def bodies(self, kind):
        return [record.body for record in self.log if record.kind == kind]


def test_a_batch_stop_is_exact_with_notes_in_flight_and_resumes_when_emptied():
    bench = Bench()
    bench.command("limit", notes=7)
    assert len(bench.run(*[5] * 30).values("s0")) == 7 and bench.controller.hold == "batch_stop"
    bench.take("s0")
    assert len(bench.run_out().values("s0")) == 7 and bench.books.tally.counted == 14


def test_a_batch_stop_at_an_amount_passes_over_notes_that_would_overshoot():
    bench = Bench()
    bench.command("limit", amount="75")
    assert bench.run(50, 10, 50, 10, 10, 5, 5, 5).values("s0") == [50, 10, 10, 5]
    with pytest.raises(RefusedError, match="add up"):
        bench.command("limit", amount="77")


def test_a_late_last_note_does_not_leave_the_batch_short():
    bench = Bench()
    bench.command("limit", notes=1)
    bench.hopper, bench.lag = [Note(5) for _ in range(9)], 500
    bench.command("start")
    for _ in range(7):
        bench.step()
    bench.lag = 0
    assert bench.run_out().values("s0") == [5] and bench.books.tally.rejects["late"] == 1


MIXED = [Note(10, "A"), Note(5, "B"), Note(10, "C", "europa"), Note(10, "A", "europa")]


@pytest.mark.parametrize(
    ("mode", "stackers", "expected"),
    [
        ({"name": "mixed"}, 1, {"s0": [0, 1, 2, 3]}),
        ({"name": "single"}, 2, {"s0": [0, 2, 3], "reject": [1]}),
        ({"name": "single", "value": "5"}, 1, {"s0": [1], "reject": [0, 2, 3]}),
        ({"name": "value"}, 2, {"s0": [0, 2, 3], "s1": [1]}),
        ({"name": "face"}, 1, {"s0": [0, 1, 3], "reject": [2]}),
        ({"name": "orientation"}, 2, {"s0": [0, 3], "s1": [1], "reject": [2]}),
        ({"name": "series"}, 2, {"s0": [0, 1], "s1": [2, 3]}),
    ],
)
def test_each_mode_sorts_as_a_banks_counter_does(mode, stackers, expected):
    bench = Bench(stackers)
    bench.command("mode", **mode)
    assert {
        name: [MIXED.index(note) for note in pile] for name, pile in bench.run(*MIXED).piles.items() if pile
    } == expected


def test_a_stacker_that_names_values_gets_those_and_no_others():
    bench = Bench(2, takes=["50 EUR"]).run(5, 50, 10, 50)
    assert (bench.values("s0"), bench.values("s1")) == ([5, 10], [50, 50])
    assert Bench(1, takes=["50 EUR"]).run(5, 50).books.tally.rejects == {"other_value": 1}


def test_a_machine_told_to_stop_on_a_suspect_lands_the_notes_in_flight_and_stops():
    bench = Bench()
    bench.controller.transport = bench.transport.model_copy(update={"stop_on_suspect": True})
    bench.run(5, Note(50, forged=True), *[5] * 9)
    assert (
        list(bench.books.faults) == ["suspect"] and bench.hopper and bench.books.tally.counted == len(bench.piles["s0"])
    )


def test_sorting_by_value_with_one_stacker_pauses_at_each_change():
    bench = Bench()
    bench.command("mode", name="value")
    assert bench.run(5, 5, *[10] * 9).values("s0") == [5, 5] and bench.controller.hold == "next_value"
    bench.take("s0")
    assert set(bench.run_out().values("s0")) == {10}


def test_a_piece_count_has_no_value_and_still_rejects_a_suspect():
    bench = Bench()
    bench.controller.crediting = False
    bench.command("mode", name="pieces")
    tally = bench.run(5, 50, Note(50, forged=True)).books.tally
    assert (tally.counted, tally.rejected, tally.totals, tally.authenticated) == (2, 1, {}, False)
    with pytest.raises(RefusedError, match="close the batch"):
        bench.command("mode", name="mixed")


def test_full_stackers_pause_the_feed_without_rejecting():
    bench = Bench(2, capacity=4).run(*[5] * 20)
    assert len(bench.piles["s0"]) == 4 and bench.controller.hold == "stacker_full" and not bench.piles["reject"]
    bench.take("s0")
    assert len(bench.run_out().piles["s0"]) == 4


@pytest.mark.parametrize(("add", "batches", "total"), [(True, 1, 15), (False, 2, 10)])
def test_add(add, batches, total):
    bench = Bench()
    bench.command("add", on=add)
    bench.run(5).take("s0")
    assert (bench.run(10).books.batch, bench.books.tally.totals) == (batches, {"EUR": total})


def test_a_recount_replaces_the_doubted_load_keeps_both_figures_and_credits_nothing():
    bench = Bench()
    bench.run(50, 50).take("s0")
    bench.run(10)
    bench.path.stuck["s0"] = True
    bench.run(Note(50, forged=True))
    bench.path.stuck.clear()
    bench.command("clear")
    with pytest.raises(RefusedError, match="recount of s0 is due"):
        bench.command("close")
    doubted = bench.take("s0")
    bench.command("recount")
    bench.run(*doubted, 5).command("recounted")
    (finished,) = bench.bodies("recount_finished")
    assert (finished["before"]["totals"], finished["after"]["totals"]) == ({"EUR": "10"}, {"EUR": "15"})
    assert (bench.books.tally.totals, bench.books.credits.issued, bench.books.unsettled) == (
        {"EUR": 115},
        3,
        {"EUR": 5},
    )
    bench.command("settle", comment="a stray five")
    assert not bench.books.unsettled


def test_keyed_in_notes_and_adjustments_count_but_are_not_authenticated_or_credited():
    bench = Bench().run(10)
    bench.command("manual", value="50", count=2)
    bench.command("adjust", amount="-0.50", comment="fee")
    tally = bench.books.tally
    assert (tally.totals, tally.authenticated, bench.books.credits.issued) == ({"EUR": Decimal("109.50")}, False, 1)
    for value in ("7", "1.000", "-5"):
        with pytest.raises(RefusedError):
            bench.command("manual", value=value)


def test_fitness_mode_counts_unfit_notes_apart_and_keeps_them_out_of_the_strap():
    bench = Bench(2)
    bench.command("mode", name="fitness")
    bench.command("limit", notes=2)
    bench.run(Note(50, fitness="unfit"), 5, Note(10, fitness="unchecked"), 5, *[10] * 6)
    assert (bench.values("s0"), bench.values("s1"), bench.controller.hold) == ([5, 5], [50, 10], "batch_stop")
    assert (bench.books.tally.totals, bench.books.tally.unfit_totals) == ({"EUR": 70}, {"EUR": 50})
    bench.command("recount", scope="batch")
    assert not bench.books.tally.unfit


def test_with_one_stacker_an_unfit_note_is_rejected_with_its_value_and_not_counted():
    bench = Bench()
    bench.command("mode", name="fitness")
    unfit = bench.run(5, Note(50, fitness="unfit")).bodies("note")[1]
    assert (unfit["reason"], unfit["value"], unfit["category"]) == ("unfit", "50", "4b")
    assert bench.books.tally.totals == {"EUR": 5}


def test_a_serial_is_stacked_once_in_a_deposit_unless_a_recount_voided_it():
    bench, early, late = Bench(), Note(5, serial="AA01"), Note(5, serial="AA02")
    bench.run(early, replace(early), Note(10, serial="AA01"), Note(5, serial="A?01"), Note(5, serial="A?01"))
    assert bench.books.tally.rejects == {"duplicate": 1}
    bench.take("s0")
    bench.run(late).controller.raise_fault("interrupted", ["s0"])
    bench.command("clear")
    bench.take("s0")
    bench.command("recount")
    assert bench.run(late, early).piles["s0"] == [late]
    bench.take("s0")
    bench.command("recount")
    assert bench.run(late).piles["s0"] == [late]
    bench.command("recounted")
    bench.command("close")
    assert bench.run(early).piles["s0"] == [late, early]


NOTES = st.builds(
    Note,
    st.sampled_from([5, 10, 50]),
    st.sampled_from("ABCD"),
    st.sampled_from(["first", "europa"]),
    st.sampled_from([False] * 5 + [True]),
    st.none(),
    st.sampled_from(["fit", "fit", "unfit"]),
)
COMMANDS = st.one_of(
    st.sampled_from(["start", "start", "start", "stop", "clear", "clear"]).map(lambda name: (name, {})),
    st.sampled_from(["mixed", "single", "value", "face", "orientation", "series", "fitness"]).map(
        lambda name: ("mode", {"name": name})
    ),
    st.sampled_from([{}, {"notes": 3}, {"amount": "60"}]).map(lambda limit: ("limit", limit)),
)


class MoneyIsConserved(RuleBasedStateMachine):
    """The total equals the genuine notes really stacked, or a recount is due; and a recount makes it equal again."""

    def __init__(self):
        super().__init__()
        self.bench, self.loaded, self.table = Bench(2, capacity=6), 0, []

    @rule(notes=st.lists(NOTES, min_size=3, max_size=10))
    def load_and_start(self, notes):
        self.bench.hopper += notes
        self.loaded += len(notes)
        self.command(("start", {}))

    @rule(command=COMMANDS)
    def command(self, command):
        with suppress(RefusedError):
            self.bench.command(command[0], **command[1])

    @rule(steps=st.integers(1, 30), lag=st.sampled_from([0, 0, 0, 150]))
    def run(self, steps, lag):
        self.bench.lag = lag
        for _ in range(steps):
            if self.bench.running:
                self.bench.step()
        self.bench.lag = 0

    @rule(stuck=st.sampled_from([{}, {}, {"s0": True}, {"s0": False}, {"s1": True}]))
    def stick(self, stuck):
        self.bench.path.stuck = stuck

    @precondition(lambda self: self.bench.running)
    @rule(mishap=st.sampled_from(["jam", "board", "crash"]), steps=st.integers(0, 8))
    def mishap(self, mishap, steps):
        bench = self.bench
        if mishap != "jam":  # the belt runs on, unseen
            bench.path.move_to(bench.tick + steps * STEP_MM)
        bench.halt()
        if mishap == "crash":
            books = Books()
            for record in bench.log:
                books = from_snapshot(snapshot(books))
                books.apply(record)
            assert books.tally == bench.books.tally
            bench.controller = Controller(bench.transport, books, authenticate=True, stacked=bench.controller.stacked)
            bench.controller.crediting = True
        lost = [hardware.Disconnected("board", "gone"), hardware.Connected("board")]
        bench.tell(*{"jam": [hardware.Halted("jam")], "board": lost, "crash": []}[mishap])

    @precondition(lambda self: not self.bench.running)
    @rule(pocket=st.sampled_from(["s0", "s1", "reject", JAMMED]))
    def take_out(self, pocket):
        (self.table if pocket.startswith("s") else self.bench.hopper).extend(self.bench.take(pocket))

    @precondition(lambda self: self.bench.books.batch_open and not self.bench.running)
    @rule()
    def recount(self):
        bench, credited = self.bench, self.bench.books.credits.issued
        for name, arguments in (("stop", {}), ("clear", {}), ("mode", {"name": "mixed"}), ("limit", {})):
            bench.command(name, **arguments)
        waiting = bench.hopper + bench.take("reject")
        bench.hopper, self.table, bench.path.stuck = self.table + bench.take("s0") + bench.take("s1"), [], {}
        bench.command("recount", scope="batch")
        while bench.hopper:
            bench.run().command("stop")
            self.table += bench.take("s0") + bench.take("s1")
        bench.command("recounted")
        bench.hopper = waiting
        assert not bench.books.in_doubt and bench.books.credits.issued == credited

    @invariant()
    def every_note_is_somewhere_and_the_total_is_true(self):
        bench, books = self.bench, self.bench.books
        places = [bench.hopper, self.table, bench.path.flights, *bench.piles.values()]
        assert sum(map(len, places)) == self.loaded
        stacked = self.table + bench.piles["s0"] + bench.piles["s1"]
        genuine = Counter(f"{note.value} EUR" for note in stacked if not note.forged)
        assert not Counter(books.tally.notes) - genuine
        assert Counter(money for money, _ in bench.controller.stacked.notes.values()) == Counter(books.tally.notes)
        if not books.in_doubt:
            assert Counter(books.tally.notes) == genuine and genuine.total() == len(stacked)
        for pocket in ("s0", "s1"):
            assert books.load(pocket).doubted or books.load(pocket).tally.counted == len(bench.piles[pocket])


TestMoneyIsConserved = MoneyIsConserved.TestCase
TestMoneyIsConserved.settings = settings(max_examples=120, stateful_step_count=40)
