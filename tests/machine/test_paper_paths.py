"""A resting stacker, vetoes, and what the tracker says of a path that was measured wrongly."""

import pytest
from pydantic import ValidationError

from counterd.config import Config
from counterd.errors import InputError
from counterd.machine import interfaces as hardware
from counterd.machine.passage import Passage
from counterd.machine.tracker import Tracker
from counterd.machine.transport import Pocket, Transport
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict
from counterd_drivers.simulator.hands import Hands
from counterd_drivers.simulator.paper_path import PaperPath
from tests.support.bench import Note
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline

STACKER, REJECT = (
    Pocket(name="stacker", kind="stacker", sensor_mm=440),
    Pocket(name="reject", kind="reject", gate_mm=200, sensor_mm=260),
)


def faults(bench):
    return [(fault["name"], fault["recount"]) for fault in bench.status["faults"]]


@pytest.mark.parametrize(
    ("pockets", "problem"),
    [
        ([REJECT], "exactly one pocket must have no gate_mm"),
        ([REJECT.model_copy(update={"gate_mm": None})], "there must be a stacker"),
        ([STACKER, REJECT.model_copy(update={"kind": "stacker"})], "one must be a reject pocket"),
    ],
)
def test_a_path_that_cannot_work_is_refused(pockets, problem):
    with pytest.raises(ValidationError, match=problem):
        Transport(pockets=pockets)


def test_a_resting_stacker_gets_only_good_notes(make_bench):
    bench = make_bench(resting="stacker")
    bench.misfeeds = [None, None, "double", "too_close", "chained"]
    bench.run(5, Note(50, forged=True), 20, 20, 20, 20, 20, 20, 10)
    assert (bench.values("s0"), faults(bench)) == ([5, 10], [])
    assert bench.status["rejects"] == {"suspect": 1, "double": 1, "too_close": 2, "chained": 1}


def test_every_misfeed_is_kept_out_of_a_resting_stacker_with_real_lines(xts, mint, feeder):
    sheets, kinds = mint.stack(), ["double", "chained", "too_close", "half", "dropped_lines"] * 2
    good = feeder.pick(mint.note("10", wear=0.1))
    strips = [strip for kind in kinds for strip in (feeder.pick(next(sheets), kind, next(sheets)), good)]
    rig = Simulated(xts, strips, Config(transport=Transport(pockets=[REJECT, STACKER]))).run()
    assert rig.pockets.count("stacker") == rig.reasons.count(None) == len(kinds)
    assert not rig.bodies("fault")


def test_a_late_verdict_leaves_the_reject_gate_open(make_bench):
    bench = make_bench(resting="stacker")
    bench.verdict_lag = 150
    bench.run(5)
    assert (bench.values("reject"), bench.status["rejects"], faults(bench)) == ([5], {"late": 1}, [])


def test_a_verdict_that_never_comes_leaves_it_open_too(make_bench):
    bench = make_bench(resting="stacker").load(5)
    bench.command("start")
    while not bench.unscanned:
        bench.step()
    bench.unscanned.clear()
    assert (bench.run_out().values("reject"), bench.status["rejects"], faults(bench)) == ([5], {"unseen": 1}, [])


@pytest.mark.parametrize(("misfeeds", "lag"), [([], 300), (["unseen"], 0)])
def test_an_uncounted_note_in_a_resting_stacker_calls_for_a_recount(make_bench, misfeeds, lag):
    bench = make_bench(resting="stacker").run(5)
    bench.misfeeds, bench.lag = misfeeds, lag
    bench.run(Note(50, forged=True))
    assert (bench.values("s0"), bench.status["totals"]) == ([5, 50], {"EUR": "5"})
    assert faults(bench) == [("mixed_in", ["s0"])]


def vetoed(bench, after_mm, detector="magnetic"):
    bench.vetoes[note := Note(50)] = detector, after_mm
    return bench.run(5, note, 10)


@pytest.mark.parametrize("resting", ["reject", "stacker"])
@pytest.mark.parametrize("after_mm", [0, 100], ids=["before the verdict", "after it"])
def test_a_veto_in_time_rejects_that_note_only(make_bench, resting, after_mm):
    bench = vetoed(make_bench(resting=resting), after_mm)
    assert (bench.values("s0"), bench.values("reject"), faults(bench)) == ([5, 10], [50], [])
    (note,) = [note for note in bench.records("note") if note["reason"]]
    assert (note["reason"], note["detail"]) == ("vetoed", "the board's magnetic detector")
    assert (note["authenticity"], note["category"]) == ("unchecked", "3")


@pytest.mark.parametrize("resting", ["reject", "stacker"])
@pytest.mark.parametrize(("after_mm", "lag"), [(200, 0), (100, 100)], ids=["past the gate", "refused by the board"])
def test_a_veto_too_late_for_the_gate_counts_nothing_and_calls_for_a_recount(make_bench, resting, after_mm, lag):
    bench = make_bench(resting=resting)
    bench.lag = lag
    vetoed(bench, after_mm)
    assert (bench.values("s0"), bench.status["totals"]) == ([5, 50, 10], {"EUR": "15"})
    assert faults(bench) == [("mixed_in", ["s0"])]


@pytest.mark.parametrize("resting", ["reject", "stacker", "single"])
def test_a_veto_of_a_counted_note_calls_for_a_recount_and_a_supervisor(make_bench, resting):
    bench = vetoed(make_bench(resting=resting), 600)
    assert faults(bench) == [("late_veto", ["s0"])]
    assert [mark.cause for mark in bench.deposit.marks] == ["late_veto"]


def test_a_veto_that_fits_no_note_doubts_every_stacker(make_bench):
    bench = make_bench(2).run(5)
    bench.tell(hardware.Vetoed(10**6, "other"))
    assert faults(bench) == [("late_veto", ["s0", "s1"])]


@pytest.mark.parametrize(("detector", "hold"), [("ultraviolet", "lift"), ("thickness", "make_room")])
def test_a_single_pocket_stops_for_a_veto(make_bench, detector, hold):
    assert vetoed(make_bench(resting="single"), 300, detector).hold == hold


@pytest.mark.parametrize(("after_mm", "step"), [(0, "take_out"), (480, "clear_fault")])
def test_a_suspect_that_may_be_two_sheets_is_not_lifted_as_one(make_bench, after_mm, step):
    bench = make_bench(resting="single")
    bench.vetoes[note := Note(50, forged=True)] = "thickness", after_mm + 40
    assert bench.run(5, note, 10).status["advice"]["step"] == step


def test_the_simulator_vetoes_the_next_note(xts, mint, feeder, rng):
    rig = Simulated(xts, [feeder.pick(mint.note("10", wear=0.1))] * 2)
    hands = Hands(rig.simulator, None, rng)
    hands.do("veto ultraviolet 120")
    assert (rig.run().reasons, rig.pockets) == (["vetoed", None], ["reject", "stacker"])
    with pytest.raises(InputError, match="single pocket only"):
        hands.do("lift")


@pytest.mark.parametrize(("off_mm", "words"), [(25, "25 mm late: 285 mm"), (-30, "30 mm early: 230 mm")])
def test_a_lost_note_gives_the_distance_that_was_measured(make_bench, off_mm, words):
    bench = make_bench()
    stacker, reject = bench.transport.pockets
    bench.path = PaperPath(Transport(pockets=[stacker.model_copy(update={"sensor_mm": 260 + off_mm}), reject]), 1)
    (fault,) = bench.run(5, 5, 5, 5).status["faults"]
    assert (fault["name"], fault["recount"]) == ("lost_note", ["s0"])
    assert words in fault["detail"]


@pytest.mark.parametrize(("misfeeds", "expected"), [("uuu", [("sensor_blind", [])]), ("uu....uu", [])])
def test_three_unseen_pieces_in_a_row_mean_that_the_sensor_sees_nothing(make_bench, misfeeds, expected):
    bench = make_bench()
    bench.misfeeds = ["unseen" if each == "u" else None for each in misfeeds]
    assert faults(bench.run(*[5] * len(misfeeds))) == expected


def test_a_chain_fed_short_edge_first_may_land_long_before_its_verdict():
    tracker, chain = Tracker(Transport(leading_edge="short", pitch_mm=200), 1), Passage(0, 400, Verdict(Reason.CHAINED))
    tracker.seen(hardware.PocketSeen("reject", 320))
    tracker.sensor_tick = tracker.belt_tick = 400 + 25 + 100
    assert not tracker.arrivals()
    tracker.judged(chain, "reject", tracker.belt_tick)
    assert (tracker.arrivals(), chain.landed) == ([chain], "reject")
