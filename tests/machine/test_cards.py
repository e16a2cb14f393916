"""Header cards, on the bench. In a pile, a text is a card and a number is a good note."""

import time
from dataclasses import replace

import pytest

from counterd.ledger import records
from counterd.ledger.pockets import is_to_review
from counterd.machine import interfaces as hardware
from counterd.machine.commands import Caller
from counterd.machine.situation import QuestionError, RefusedError
from counterd.verdict.reasons import TO_REVIEW, Reason
from counterd_drivers.simulator.paper_path import JAMMED
from tests.support.bench import Card, Note, notes
from tests.support.card_operator import WithCards

pytestmark = pytest.mark.offline
OLGA = Caller("operator", "panel", "olga")


def shy(value):
    """A good note that is refused until `mend` is called."""
    return Note(value, refused=Reason.UNRECOGNISED)


def mend(pile):
    return [replace(sheet, refused=None) if isinstance(sheet, Note) else sheet for sheet in pile]


def books(bench):
    return [(deposit.reference, deposit.tally.totals.get("EUR", 0)) for deposit in bench.deposits()]


def marks(bench):
    return {deposit.batch: [mark.cause for mark in deposit.marks] for deposit in bench.deposits() if deposit.marks}


def answer(bench, label):
    (action,) = [action for action in bench.put_back().status["advice"]["actions"] if action["label"] == label]
    bench.command(action["command"], **action["arguments"])
    return bench.run()


@pytest.fixture
def stack(make_bench):
    """Three deposits, of which the first two have a reject."""
    return make_bench(2).run("A", 5, shy(50), 10, "B", shy(20), 20, "C", 10, 10)


def test_cards_part_the_deposits_in_one_run_and_lie_between_their_rejects(stack):
    assert books(stack) == [("A", 15), ("B", 20), ("C", 20)]
    assert [(x.state, x.tally.rejected, x.awaits_rejects) for x in stack.deposits()] == [
        ("closed", 1, 1),
        ("closed", 1, 1),
        ("open", 0, 0),
    ]
    assert len(stack.records("feed_started")) == 1
    assert stack.values("reject") == ["A", 50, "B", 20, "C"]
    stacker, _, reject = (status := stack.status)["pockets"]
    assert [(part["reference"], part["pieces"]) for part in stacker["deposits"]] == [("A", 2), ("B", 1), ("C", 2)]
    assert (reject["pieces"], reject["rejected"], reject["cards"]) == (5, 2, 3)
    assert status["since_start"]["notes"] == {"counted": 5, "rejected": 2}
    assert [note["place"] for note in stack.records("note") if note["reason"]] == [2, 4]


def test_rejects_fed_again_go_to_their_own_deposits_whose_receipts_are_superseded(stack):
    stack.pull_the_plug()
    stack.run(*mend(stack.take("reject"))).run(5)
    assert (books(stack), marks(stack)) == ([("A", 65), ("B", 40), ("C", 25)], {})
    first, _, last = stack.deposits()
    assert (first.superseded.totals, first.awaits_rejects, last.superseded.totals) == ({"EUR": 15}, 0, {"EUR": 20})


def test_a_reject_is_keyed_in_for_its_own_deposit(stack):
    with pytest.raises(QuestionError, match="Whose note"):
        stack.command("manual", OLGA, value="50")
    assert stack.command("manual", OLGA, value="50", batch=1)["reference"] == "C"
    assert books(stack) == [("A", 65), ("B", 20), ("C", 20)]
    assert stack.records("batch_closed")[-1]["totals"] == {"EUR": "65"}
    with pytest.raises(RefusedError, match="not that many"):
        stack.command("manual", OLGA, value="50", batch=1)


def test_a_card_gets_its_expected_amount_and_an_empty_bag_is_short(make_bench):
    bench = make_bench()
    bench.daemon.write(records.Expecting(batch=0, deposits={"a": {"EUR": "5"}, "b": {"EUR": "50"}}))
    bench.run("A", 5, "B", "C", 10)
    assert [deposit.difference for deposit in bench.deposits()] == [{"EUR": 0}, {"EUR": -50}, {}]


def test_a_card_is_new_again_once_the_batch_is_closed(stack):
    stack.take("reject")
    stack.command("close")
    stack.take("s0")
    assert books(stack.run("A", 5, 5, "C", 50))[3:] == [("A", 10), ("C", 50)]


@pytest.mark.parametrize(("hours", "expected"), [(24, [("A", 15), ("C", 20), ("C", 5), ("A", 50)]), (1, None)])
def test_tomorrows_card_begins_a_new_deposit_though_nobody_closed_the_batch(make_bench, monkeypatch, hours, expected):
    before_midnight = time.mktime((2031, 5, 5, 23, 30, 0, 0, 0, -1))
    monkeypatch.setattr(time, "time", lambda: before_midnight)
    bench = make_bench().run("A", 5, 10, shy(50), "C", 20)
    bench.take("reject")
    monkeypatch.setattr(time, "time", lambda: before_midnight + hours * 3600)
    assert books(bench.run("C", 5).run("A", 50)) == (expected or [("A", 65), ("C", 25)])


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Add them to “A”", [("A", 65), ("B", 40), ("C", 20), (None, 0)]),
        ("A new deposit “A”", [("A", 15), ("B", 20), ("C", 20), ("A", 50), ("B", 20), ("C", 0)]),
    ],
)
def test_rejects_fed_after_the_batch_was_closed_are_asked_about(stack, label, expected):
    stack.command("close")
    stack.take("s0")
    assert books(answer(stack.run(*mend(stack.take("reject"))), label)) == expected


def test_a_card_that_comes_twice_does_not_add_to_a_complete_deposit_unasked(make_bench):
    bench = make_bench().run("A", "A", 5, "B", 10, "A", 20, 20, "C", 50)
    assert (books(bench), bench.status["state"]) == ([("A", 5), ("B", 10)], "paused")
    assert (books(answer(bench, "A new deposit “A”")), marks(bench)) == (
        [("A", 5), ("B", 10), ("A", 40), ("C", 50)],
        {},
    )


def test_a_reused_card_takes_no_more_notes_than_it_had_rejects_and_leaves_a_mark(stack):
    stack.take("reject")
    answer(stack.run("A", 5, 10, 10), "A new deposit “A”")
    assert (books(stack)[::3], marks(stack)) == ([("A", 20), ("A", 20)], {1: ["card_order"]})


def test_a_pile_fed_from_the_wrong_end_leaves_a_mark(stack):
    stack.run(*reversed(mend(stack.take("reject"))))
    assert marks(stack) == {2: ["card_order"], 3: ["card_order"]}


def test_rejects_that_lay_under_the_first_card_are_not_the_last_customers(make_bench):
    bench = make_bench()
    bench.command("open", reference="by hand")
    bench.run(5, shy(50), "B", 10).load(*mend(bench.take("reject")))
    assert bench.status["advice"]["step"] == "choose_deposit"
    assert books(answer(bench.run(), "Rejects of “by hand”")) == [("by hand", 55), ("B", 10)]


def test_a_suspect_that_lay_under_the_first_card_is_not_put_down_to_the_last_customer(make_bench):
    bench = make_bench().run(Note(50, forged=True), "B", 10)
    answer(bench.run(*bench.take("reject")), "Rejects of batch 1")
    assert [deposit.tally.rejects for deposit in bench.deposits()] == [{"suspect": 2}, {}]


def test_an_unreadable_card_stops_the_feed_and_nothing_behind_it_is_counted(make_bench):
    bench = make_bench().run("A", 5, Card("B", readable=False), *[10] * 8, "C", 20)
    assert (books(bench), bench.deposit.tally.rejected, bench.status["hold"]["name"]) == ([("A", 5)], 0, "card")
    bench.pull_the_plug()
    bench.command("clear")
    for command, refusal in (("start", "type the reference"), ("close", "back in the hopper"), ("open", "reference")):
        with pytest.raises(RefusedError, match=refusal):
            bench.command(command)
    with pytest.raises(QuestionError, match="was being counted"):
        bench.command("open", reference="A")
    bench.put_back().command("open", reference="B", expected="80")
    assert (books(bench.run()), marks(bench)) == ([("A", 5), ("B", 80), ("C", 20)], {})
    assert bench.deposits()[1].difference == {"EUR": 0}
    assert [part["reference"] for part in bench.status["pockets"][1]["deposits"]] == ["A", "B", "C"]


def test_a_card_that_is_not_put_back_leaves_a_mark(make_bench):
    bench = make_bench().run("A", 5, Card("B", readable=False), "C", *[20] * 9)
    bench.command("open", reference="B")
    assert marks(bench.run()) == {2: ["card_order"]}


@pytest.mark.parametrize("misfeed", ["double", "chained"])
def test_a_misfeed_that_hides_a_card_merges_nobody(make_bench, misfeed):
    bench = make_bench()
    bench.misfeeds = [None, None, misfeed]
    assert books(bench.run("A", 5, 10, "B", *[20] * 8)) == [("A", 5)]
    assert (books(answer(bench, "Done, they are back")), marks(bench)) == ([("A", 15), ("B", 160)], {})


def test_without_cards_a_misfeed_does_not_stop_the_feed(make_bench):
    bench = make_bench()
    bench.misfeeds = [None, "double"]
    assert books(bench.run(*[5] * 9)) == [(None, 35)]


def test_a_piece_that_the_sensor_missed_stops_the_feed_and_leaves_a_mark(make_bench):
    bench = make_bench()
    bench.misfeeds = [None, None, "unseen"]
    bench.run("A", 5, "B", *[20] * 20)
    assert (marks(bench), bench.hold, bool(bench.hopper)) == ({1: ["card_hidden"]}, "card", True)


def test_a_card_that_lands_while_the_board_is_lost_is_fed_again_before_the_notes_behind_it(make_bench):
    bench = make_bench().run("A", 5).load(shy(10), "B")
    bench.command("start")
    bench.steps(7)
    bench.halt(20)
    bench.tell(hardware.Disconnected("board", "gone"), hardware.Connected("board"))
    bench.load(20).command("clear")
    assert (bench.run().hold, bench.values("reject")) == ("unseen_rejects", ["A", 10, "B"])
    bench.load_in_front(*mend(bench.piles["reject"])).take("reject")
    assert books(bench.run_out()) == [("A", 15), ("B", 20)]


def test_a_detector_that_refuses_a_card_changes_nothing(make_bench):
    bench, card = make_bench(), Card("B")
    bench.vetoes[card] = ("ultraviolet", 20)
    assert (books(bench.run("A", 5, card, 10)), bench.status["faults"]) == ([("A", 5), ("B", 10)], [])


def test_suspects_stay_with_their_deposits_in_a_pocket_that_has_no_cards(make_bench):
    bench = make_bench(suspects=True).run("A", Note(50, forged=True), shy(5), "B", Note(20, forged=True))
    suspects = next(pocket for pocket in bench.status["pockets"] if pocket["name"] == "suspects")
    assert [(part["reference"], part["pieces"]) for part in suspects["deposits"]] == [("A", 1), ("B", 1)]
    assert (bench.status["advice"]["places"], bench.deposits()[0].awaits_rejects) == (["reject"], 1)
    assert "Do not feed the notes in “suspects”" in bench.status["advice"]["text"]
    assert {reason for reason in Reason if is_to_review(reason)} == set(TO_REVIEW)


def test_a_serial_counts_once_in_each_deposit_also_when_that_is_reopened(make_bench):
    note = Note(5, serial="AA01")
    bench = make_bench().run("A", note, replace(note, refused=Reason.UNRECOGNISED), "B", replace(note), "C")
    bench.pull_the_plug()
    bench.run(*mend(bench.take("reject")))
    assert books(bench) == [("A", 5), ("B", 5), ("C", 0)]
    assert bench.deposits()[0].tally.rejects == {"unrecognised": 1, "duplicate": 1}


def test_a_recount_of_a_shared_stacker_changes_only_the_deposit_in_doubt(stack):
    stack.drop(Note(50), "s0")
    stack.command("clear")
    with pytest.raises(RefusedError, match="by themselves"):
        stack.command("recount", scope="batch")
    stack.take("reject")
    stack.command("recount")
    first, *rest = stack.take("s0")
    stack.run(*rest).command("manual", value=first.value)
    assert stack.command("recounted")["unsettled"] == {"EUR": "50"}
    assert books(stack) == [("A", 15), ("B", 20), ("C", 70)]


def test_a_recount_that_lacks_an_earlier_deposits_note_is_short(stack):
    stack.take("reject")
    stack.command("recount", scope="batch")
    with pytest.raises(QuestionError, match="-5 EUR"):
        stack.run(*stack.take("s0")[1:]).command("recounted")


def test_a_card_that_a_recount_finds_in_a_stacker_leaves_a_mark(stack):
    stack.drop(Card("D"), "s0")
    stack.command("clear")
    stack.take("reject")
    stack.command("recount")
    assert marks(stack.run(*stack.take("s0"))) == {3: ["card_hidden"]}


def test_a_second_pass_over_the_whole_stack_adds_nothing(stack):
    stack.take("reject")
    stack.run("A", *stack.take("s0"), again=True)
    assert (books(stack), marks(stack)) == ([("A", 15), ("B", 20), ("C", 20)], {})


def test_a_piece_count_is_parted_by_cards_too(make_bench):
    bench = make_bench()
    bench.command("mode", name="pieces")
    assert [deposit.tally.counted for deposit in bench.run("A", 5, shy(5), "B", 5).deposits()] == [2, 1]


def test_a_strap_goes_on_across_a_card(make_bench):
    bench = make_bench(2)
    bench.command("limit", notes=3)
    assert (bench.run("A", 5, 5, "B", 10, 10).values("s0"), bench.values("s1")) == ([5, 5, 10], [10])


def test_each_credit_bears_its_own_batch(make_bench):
    bench = make_bench(host="listener").run("A", 5, "B", 10)
    assert [owner.batch for owner in bench.daemon.ledger.credits.owners.values()] == [1, 2]
    assert bench.poll() == 15


def test_blank_paper_does_not_stop_a_machine_that_a_host_runs_without_cards(make_bench):
    bench = make_bench(host="owner").load(5, Card("?", readable=False), 10).run_out()
    assert (books(bench), bench.deposit.tally.rejects) == ([(None, 15)], {"unrecognised": 1})


def test_a_batch_that_is_closed_with_rejects_in_the_pocket_says_so(make_bench):
    bench = make_bench().run(5, shy(10), Note(50, forged=True))
    bench.command("close")
    assert bench.deposits()[0].rejects_left == 1


@pytest.mark.parametrize("mishap", ["jam", "plug", "board"])
@pytest.mark.parametrize("resting", ["reject", "single"])
def test_a_mishap_at_any_moment_leaves_every_total_true(mishap, resting):
    """The bench's belt goes a third of a note's pitch in a step."""
    bags = [[5, 10, 50], [20], [5, 20, 10]]
    for steps in range(0, 42, 3):
        operator = type("Operator", (WithCards,), {"resting": resting})()
        operator.switch_on(host=None, senses=True)
        try:
            operator.customers_bring_bags([(True, notes(*pile)) for pile in bags])
            for _ in range(steps + 1):
                if operator.bench.running:
                    operator.bench.step()
                else:
                    operator.act()
            bench = operator.bench
            bench.halt(0 if mishap == "jam" or not bench.running else 4)
            if mishap == "plug":
                bench.boot()
            elif mishap == "jam":
                bench.tell(hardware.Halted("jam"))
            else:
                bench.tell(hardware.Disconnected("board", "gone"), hardware.Connected("board"))
                bench.sense()
            operator.see_it_through()
            assert (books(bench), bench.piles[JAMMED]) == ([("Bag 1", 65), ("Bag 2", 20), ("Bag 3", 35)], []), steps
        finally:
            operator.bags = {}
            operator.teardown()


def test_a_mistyped_card_that_is_corrected_keeps_its_rejects_and_not_the_wrong_name(make_bench):
    bench = make_bench().run("A", 10, Card("B", readable=False), shy(50), 20, "C", 20)
    bench.put_back().command("open", reference="BB")
    bench.command("open", reference="B", rename=True)
    bench.run().run("BB", 5)
    bench.run(*mend(bench.take("reject"))[1:3])
    bench.put_back().command("open", reference="B")
    assert (books(bench.run()), marks(bench)) == ([("A", 10), ("B", 70), ("C", 20), ("BB", 5)], {})
