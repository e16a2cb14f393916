"""The modes, the batch stop and the holds, on the bench."""

from dataclasses import replace
from decimal import Decimal

import pytest

from counterd.machine.situation import RefusedError
from tests.support.bench import Note

pytestmark = pytest.mark.offline


def test_a_batch_stop_is_exact_with_notes_in_flight_and_resumes_when_emptied(make_bench):
    bench = make_bench()
    bench.command("limit", notes=7)
    assert len(bench.run(*[5] * 30).values("s0")) == 7
    assert bench.hold == "batch_stop"
    bench.take("s0")
    assert len(bench.run_out().values("s0")) == 7
    assert bench.deposit.tally.counted == 14


def test_a_batch_stop_at_an_amount_passes_over_notes_that_would_overshoot(make_bench):
    bench = make_bench()
    bench.command("limit", amount="75")
    assert bench.run(50, 10, 50, 10, 10, 5, 5, 5).values("s0") == [50, 10, 10, 5]
    with pytest.raises(RefusedError, match="add up"):
        bench.command("limit", amount="77")


def straps(bench):
    return [(pocket["counted"], pocket["strap"]) for pocket in bench.status["pockets"] if pocket["kind"] == "stacker"]


def test_a_full_strap_moves_on_to_an_empty_stacker_and_the_feed_pauses_only_when_none_is_left(make_bench):
    bench = make_bench(2)
    bench.command("limit", notes=5)
    bench.run(*[5] * 8)
    assert (straps(bench), len(bench.records("feed_started"))) == ([(5, "complete"), (3, "filling")], 1)
    bench.take("s0")
    bench.run(*[10] * 20)
    assert (bench.values("s0"), bench.values("s1")) == ([10] * 5, [5, 5, 5, 10, 10])
    assert bench.status["advice"]["text"] == "A strap is complete. Empty “s0” and “s1” to go on."
    assert bench.status["pockets"][1]["values"] == [
        {"currency": "EUR", "value": "5", "count": 3, "amount": "15"},
        {"currency": "EUR", "value": "10", "count": 2, "amount": "20"},
    ]
    bench.command("limit", notes=4)
    assert straps(bench) == [(5, None), (5, None)]


def test_a_note_that_would_overshoot_an_amount_begins_the_next_strap(make_bench):
    bench = make_bench(2)
    bench.command("limit", amount="60")
    bench.run(50, 20, 10, 20)
    assert (bench.values("s0"), bench.values("s1"), bench.values("reject")) == ([50, 10], [20, 20], [])


def test_each_value_makes_its_own_strap(make_bench):
    bench = make_bench(2)
    bench.command("setup", mode="value", stop_notes=3)
    assert straps(bench.run(5, 10, 5, 10, 5)) == [(3, "complete"), (2, "filling")]
    assert bench.status["advice"]["places"] == ["s0"]


def test_mixed_notes_are_sorted_by_value_in_one_run_for_each_value(make_bench):
    bench, pile, sorted_out = make_bench(), [5, 10, 20, 50] * 4 + [5], []
    bench.command("mode", name="value")
    while pile:
        bench.run(*pile)
        assert not bench.hopper
        sorted_out.append(bench.values("s0"))
        if bench.piles["reject"]:
            assert bench.status["advice"]["places"] == ["s0"]
        bench.take("s0")
        pile = bench.take("reject")
    assert sorted_out == [[5] * 5, [10] * 4, [20] * 4, [50] * 4]
    assert len(bench.records("feed_started")) == 4


def test_a_late_last_note_does_not_leave_the_batch_short(make_bench):
    bench = make_bench()
    bench.command("limit", notes=1)
    bench.hopper, bench.lag = [Note(5) for _ in range(9)], 500
    bench.command("start")
    for _ in range(7):
        bench.step()
    bench.lag = 0
    assert bench.run_out().values("s0") == [5]
    assert bench.deposit.tally.rejects["late"] == 1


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
def test_each_mode_sorts_as_a_banks_counter_does(make_bench, mode, stackers, expected):
    bench = make_bench(stackers)
    bench.command("mode", **mode)
    assert {
        name: [MIXED.index(note) for note in pile] for name, pile in bench.run(*MIXED).piles.items() if pile
    } == expected


def test_a_stacker_that_names_values_gets_those_and_no_others(make_bench):
    bench = make_bench(2, takes=["50 EUR"]).run(5, 50, 10, 50)
    assert (bench.values("s0"), bench.values("s1")) == ([5, 10], [50, 50])


def test_a_value_that_no_stacker_takes_is_rejected(make_bench):
    assert make_bench(1, takes=["50 EUR"]).run(5, 50).deposit.tally.rejects == {"other_value": 1}


def test_a_machine_told_to_stop_on_a_suspect_lands_the_notes_in_flight_and_stops(make_bench):
    bench = make_bench()
    bench.controller.transport = bench.transport.model_copy(update={"stop_on_suspect": True})
    bench.run(5, Note(50, forged=True), *[5] * 9)
    assert list(bench.daemon.ledger.faults) == ["suspect"]
    assert bench.hopper
    assert bench.deposit.tally.counted == len(bench.piles["s0"])


def test_sorting_by_value_with_one_stacker_pauses_at_each_change(make_bench):
    bench = make_bench()
    bench.command("mode", name="value")
    assert bench.run(5, 5, *[10] * 9).values("s0") == [5, 5]
    assert bench.hold == "next_value"
    bench.take("s0")
    assert set(bench.run_out().values("s0")) == {10}


def test_a_piece_count_has_no_value_and_still_rejects_a_suspect(make_bench):
    bench = make_bench()
    bench.command("mode", name="pieces")
    tally = bench.run(5, 50, Note(50, forged=True)).deposit.tally
    assert (tally.counted, tally.rejected, tally.totals, tally.authenticated) == (2, 1, {}, False)
    with pytest.raises(RefusedError, match="close the batch"):
        bench.command("mode", name="mixed")


def test_full_stackers_pause_the_feed_without_rejecting(make_bench):
    bench = make_bench(2, capacity=4).run(*[5] * 20)
    assert len(bench.piles["s0"]) == 4
    assert bench.hold == "stacker_full"
    assert not bench.piles["reject"]
    bench.take("s0")
    assert len(bench.run_out().piles["s0"]) == 4


@pytest.mark.parametrize(("add", "batches", "total"), [(True, 1, 15), (False, 2, 10)])
def test_add(make_bench, add, batches, total):
    bench = make_bench()
    bench.command("add", on=add)
    bench.run(5).take("s0")
    assert (bench.run(10).deposit.batch, bench.deposit.tally.totals) == (batches, {"EUR": total})


def test_keyed_in_notes_and_adjustments_count_but_are_not_authenticated_or_credited(make_bench):
    bench = make_bench(host="listener").run(10)
    bench.command("manual", value="50", count=2)
    bench.command("adjust", amount="-0.50", comment="fee")
    tally = bench.deposit.tally
    assert (tally.totals, tally.authenticated, bench.daemon.ledger.credits.issued) == (
        {"EUR": Decimal("109.50")},
        False,
        1,
    )
    for value in ("0", "1.000", "-5"):
        with pytest.raises(RefusedError):
            bench.command("manual", value=value)


def test_fitness_mode_counts_unfit_notes_apart_and_keeps_them_out_of_the_strap(make_bench):
    bench = make_bench(2)
    bench.command("mode", name="fitness")
    bench.command("limit", notes=2)
    bench.run(Note(50, fitness="unfit"), 5, Note(10, fitness="unchecked"), 5, *[10] * 6)
    assert (bench.values("s0"), bench.values("s1"), bench.hold) == ([5, 5], [50, 10], "batch_stop")
    assert (bench.deposit.tally.totals, bench.deposit.tally.unfit_totals) == ({"EUR": 70}, {"EUR": 50})
    bench.unload()
    bench.command("recount", scope="batch")
    assert not bench.deposit.tally.unfit


def test_with_one_stacker_an_unfit_note_is_rejected_with_its_value_and_not_counted(make_bench):
    bench = make_bench()
    bench.command("mode", name="fitness")
    unfit = bench.run(5, Note(50, fitness="unfit")).records("note")[1]
    assert (unfit["reason"], unfit["value"], unfit["category"]) == ("unfit", "50", "4b")
    assert bench.deposit.tally.totals == {"EUR": 5}


def test_a_serial_is_stacked_once_in_a_deposit_unless_a_recount_voided_it(make_bench):
    bench, early, late = make_bench(), Note(5, serial="AA01"), Note(5, serial="AA02")
    bench.run(early, replace(early), Note(10, serial="AA01"), Note(5, serial="A?01"), Note(5, serial="A?01"))
    assert bench.deposit.tally.rejects == {"duplicate": 1}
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
    bench.take("s0")
    assert bench.run(early).piles["s0"] == [early]


def test_a_recount_takes_back_every_note_whatever_the_mode_has_become(make_bench):
    bench = make_bench().run(5, 10)
    bench.command("mode", name="single", value="5")
    bench.command("recount")
    assert bench.run(*bench.take("s0")).command("recounted")["waiting"] == []
