"""Ordinary mistakes and mishaps, each with the figure that the books must show afterwards."""

from collections import Counter
from decimal import Decimal

import pytest

from counterd.machine import interfaces as hardware
from counterd.machine.clerk import Signature
from counterd.machine.commands import Caller
from counterd.machine.situation import QuestionError, RefusedError
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.paper_path import JAMMED
from tests.support.bench import Note
from tests.support.papers import report_total, summed

pytestmark = pytest.mark.offline

OLGA, SAM = Caller("operator", "panel", "olga"), Caller("supervisor", "panel", "sam")
BOTH = ("EUR", "USD")


def cut_power_while_feeding(bench, *pile):
    """Two notes land after the last record that reached the disk."""
    bench.load(*pile).command("start")
    while len(bench.piles["s0"]) < 3:
        bench.step()
    while len(bench.piles["s0"]) < 5:
        bench.step(sync=False)
    bench.pull_the_plug()


def causes(bench):
    return [mark["cause"] for each in bench.status["waiting"] for mark in each["marks"]]


def test_after_a_power_cut_a_host_is_credited_once_for_each_note(make_bench, papers):
    bench = make_bench(host="owner")
    cut_power_while_feeding(bench, 50, 20, 10, 5, 20)
    bench.load(*bench.take("s0")).command("clear")
    assert (bench.running, bench.hold, bench.poll()) == (False, "recount_due", 80)
    with pytest.raises(RefusedError, match="only the recount feeds"):
        bench.command("start")
    bench.command("recount")
    bench.run().command("recounted")
    assert (bench.poll(), bench.status["waiting"][0]["creditable"]) == (80, {"EUR": "25"})
    bench.command("settle", comment="two notes landed unseen", credit=True)
    assert bench.poll() == 105
    assert papers.totals(1)["receipt"] == {"EUR": 105}


def test_uncounted_notes_in_the_hopper_do_not_join_a_recount(make_bench):
    bench = make_bench()
    cut_power_while_feeding(bench, 5, 5, 5, 50, 20, *[10] * 9)
    aside = bench.take(JAMMED)
    advice = bench.command("clear")["advice"]
    assert (advice["step"], advice["places"]) == ("set_aside", ["the hopper"])
    with pytest.raises(QuestionError, match="have not been counted"):
        bench.command("recount")
    aside += bench.unload()
    bench.command("recount")
    assert bench.run(*bench.take("s0")).command("recounted")["unsettled"] == {"EUR": "70"}
    assert bench.run(*aside).status["totals"] == {"EUR": "175"}


def test_a_recount_with_uncounted_notes_mixed_in_is_marked(make_bench):
    bench = make_bench()
    cut_power_while_feeding(bench, *[10] * 14)
    bench.load(*bench.take("s0")).command("clear")
    with pytest.raises(QuestionError):
        bench.command("recount")
    bench.command("recount", force=True)
    assert causes(bench) == ["recount_mixed"]


def test_a_short_recount_asks_first_and_its_difference_waits_for_a_supervisor(make_bench, papers):
    bench = make_bench().run(50, 50, 20)
    with pytest.raises(QuestionError, match="voids the whole batch, which holds 120 EUR"):
        bench.command("recount", OLGA)
    bench.command("recount", OLGA, scope="batch")
    bench.run(bench.take("s0")[2])
    with pytest.raises(QuestionError, match=r"short.*-100 EUR.*`recounted force=true`"):
        bench.command("recounted", OLGA)
    bench.command("recounted", OLGA, force=True)
    assert bench.command("close", OLGA)["deposit_state"] == "waiting_for_supervisor"
    bench.take("s0")
    bench.run(5).pull_the_plug()
    assert bench.status["unsettled"] == {"EUR": "-100"}
    for paper in (papers.receipt(1), papers.report(1), papers.day_report()):
        assert "for a supervisor" in paper.lower()
        assert "differs by -100 EUR" in paper
    assert [(x["state"], x["unsettled"]) for x in papers.deposits()] == [
        ("waiting_for_supervisor", "-100"),
        ("open", "0"),
    ]
    with pytest.raises(RefusedError, match="role supervisor"):
        bench.command("settle", OLGA, comment="nothing to see")
    assert bench.command("settle", SAM, comment="found under the table")["waiting"] == []
    assert "Settled: Its recount differs by -100 EUR" in papers.receipt(1)
    assert papers.deposits(batch=1)[0]["state"] == "closed"


def test_two_differences_that_cancel_still_wait(make_bench):
    bench = make_bench().run(50, 20)
    pile = bench.take("s0")
    for fed in (pile[:1], pile):
        bench.command("recount")
        bench.run(*fed).command("recounted", force=True)
        bench.take("s0")
    assert (bench.status["unsettled"], causes(bench)) == ({}, ["difference", "difference"])


def test_a_piece_count_differs_in_pieces(make_bench, papers):
    bench = make_bench()
    bench.command("mode", name="pieces")
    bench.run(*[5] * 5).command("recount")
    assert bench.run(*bench.take("s0")[:3]).command("recounted", force=True)["unsettled"] == {"pieces": "-2"}
    assert "differs by -2 pieces" in papers.receipt(1)


@pytest.mark.parametrize("caller", [OLGA, Caller("operator", "control")], ids=["panel", "control"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [("manual", {"value": "20"}), ("tray", {"items": [{"currency": "EUR", "value": "20", "kind": "bill"}]})],
)
def test_an_entry_whose_reply_was_lost_is_added_once(make_bench, caller, name, arguments):
    bench = make_bench()
    request = bench.new_request(caller)
    for _ in range(2):
        bench.command(name, request, **arguments)
        bench.command("open", bench.new_request(caller), expected=bench.daemon.ledger.size)
        bench.command(name, request, **arguments)
        bench.pull_the_plug()
    assert bench.status["totals"] == {"EUR": "20"}
    assert bench.command(name, bench.new_request(caller), **arguments)["totals"] == {"EUR": "40"}


def test_notes_keyed_in_by_mistake_are_voided_by_a_record(make_bench, papers):
    bench = make_bench().run(10)
    (entry,) = bench.command("manual", OLGA, value="50", count=2)["entries"]
    status = bench.command("void", OLGA, record=entry["record"])
    assert (status["totals"], status["counted"], status["authenticated"]) == ({"EUR": "10"}, 1, True)
    assert "50 EUR" not in papers.receipt(1)
    assert "Voided by record" in papers.report(1)
    assert [(x["amount"], bool(x["voided"])) for x in papers.rows() if x["amount"]] == [
        ("10", False),
        ("100", True),
        ("-100", False),
    ]
    with pytest.raises(RefusedError, match="void already"):
        bench.command("void", record=entry["record"])
    with pytest.raises(RefusedError, match="entered by hand"):
        bench.command("void", record=bench.records("note")[0]["seq"])


def test_whatever_else_was_entered_by_hand_can_be_voided_by_whoever_may_enter_it(make_bench):
    bench = make_bench().run(Note(10, serial="AB1?"), Note(50, forged=True))
    good, forged = (note["seq"] for note in bench.records("note"))
    bench.command("open", reference="A", expected="10")
    bench.command("open", expected="99")
    bench.command("adjust", amount="-1", comment="fee")
    bench.command("serial", record=good, serial="AB12")
    bench.command("review", record=forged, outcome="overturned")
    bench.command("recount")
    bench.run(*bench.take("s0"), 5).command("recounted")
    bench.command("settle", comment="too soon")
    for kind, who in {
        "deposit": OLGA,
        "adjustment": SAM,
        "serial_corrected": OLGA,
        "review": SAM,
        "settled": SAM,
    }.items():
        seq = bench.records(kind)[-1]["seq"]
        with pytest.raises(RefusedError, match="needs the role"):
            bench.command("void", Caller("auditor", "panel", "abe") if who is OLGA else OLGA, record=seq)
        status = bench.command("void", who, record=seq)
        assert any(record["seq"] == seq and record["voided_by"] for record in bench.records(kind))
    assert (status["expected"], status["totals"], status["unsettled"]) == ({"EUR": "10"}, {"EUR": "15"}, {"EUR": "5"})
    assert bench.records("serial_corrected")[-1]["serial"] == "AB1?"


def test_a_recount_of_every_note_takes_in_the_trays_bills_and_leaves_its_coins(make_bench):
    bench = make_bench().run(50, 50, 50)
    items = [{"currency": "EUR", "value": "20", "kind": "bill"}, {"currency": "EUR", "value": "2", "kind": "coin"}]
    bench.command("tray", items=items)
    bench.command("recount", scope="batch")
    status = bench.run(*bench.take("s0"), 20).command("recounted")
    assert (status["totals"], status["waiting"]) == ({"EUR": "172"}, [])


@pytest.mark.parametrize("host", [None, "owner"])
def test_the_next_deposit_waits_until_the_stacker_is_empty(make_bench, host):
    bench = make_bench(host=host).run(*[5] * 4)
    bench.command("close")
    bench.command("limit", notes=10)
    status = bench.run(*[10] * 12).status
    assert (status["state"], status["hold"]["pockets"], bench.values("s0")) == ("paused", ["s0"], [5] * 4)
    bench.take("s0")
    assert bench.run_out().values("s0") == [10] * 10


def test_a_second_pass_is_offered_and_adds_nothing(make_bench, papers):
    bench = make_bench(2, host="listener")
    bench.command("mode", name="value")
    bench.run(Note(5, "A", serial="A1"), Note(10, "C"), Note(5, "C")).command("mode", name="face")
    bench.load(*bench.take("s0"), *bench.take("s1"))
    with pytest.raises(QuestionError, match="`start again=true`"):
        bench.command("start")
    bench.run(again=True).command("again", on=False)
    assert (bench.values("s0"), bench.values("s1"), bench.poll()) == ([5], [5, 10], 20)
    assert list(papers.totals(1).values()) == [{"EUR": 20}] * 4
    assert bench.run(50).hold == "earlier_notes"
    bench.take("s0"), bench.take("s1")
    assert (bench.run_out().status["totals"], causes(bench)) == ({"EUR": "70"}, [])


@pytest.mark.parametrize(("extra", "cause"), [(Note(50), "more"), (Note(5, forged=True), "suspect")])
def test_a_second_pass_that_finds_other_notes_marks_the_deposit(make_bench, extra, cause):
    bench = make_bench().run(5)
    bench.run(*bench.take("s0"), extra, again=True)
    assert (bench.status["totals"], causes(bench)) == ({"EUR": "5"}, [f"second_pass_{cause}"])


def test_a_deposit_expects_several_currencies_and_open_changes_only_what_it_names(make_bench, papers):
    bench = make_bench(currencies=BOTH)
    bench.command("open", reference="A", expected="20", currency="USD")
    bench.command("open", expected="50", currency="EUR")
    bench.command("open")
    status = bench.run(50, Note(20, currency="USD")).command("close")
    assert (status["reference"], status["difference"]) == ("A", {"EUR": "0", "USD": "0"})
    assert [[row[key] for key in ("currency", "expected", "counted", "difference")] for row in papers.deposits()] == [
        ["EUR", "50", "50", "0"],
        ["USD", "20", "20", "0"],
    ]


@pytest.mark.parametrize(("answer", "deposits"), [(0, [("B", "30")]), (1, [("A", "10"), ("B", "20")])])
def test_a_new_reference_over_a_deposit_with_money_asks(make_bench, papers, answer, deposits):
    bench = make_bench()
    bench.command("open", reference="A")
    with pytest.raises(QuestionError, match="another customer") as asked:
        bench.run(10).command("open", reference="B")
    bench.command("open", **asked.value.answers[answer].arguments)
    bench.take("s0")
    bench.run(20)
    assert [(row["reference"], row["counted"]) for row in papers.deposits()] == deposits
    assert len(papers.deposits(deposit="A")) == answer


def test_with_runs_not_added_a_deposit_with_a_reference_stays_open(make_bench):
    bench = make_bench()
    bench.command("add", on=False)
    bench.command("open", reference="A")
    bench.run(50).take("s0")
    status = bench.run(10).status
    assert (status["batch"], status["reference"], status["totals"]) == (1, "A", {"EUR": "60"})


@pytest.mark.parametrize("restart", [True, False])
def test_what_a_full_disk_refuses_stays_refused(make_bench, restart):
    bench = make_bench()
    bench.disk_full = True
    with pytest.raises(RefusedError, match="not carried out"):
        bench.command("manual", value="50", count=100)
    bench.disk_full = False
    bench.pull_the_plug() if restart else bench.sync()
    assert (bench.status["batch"], bench.status["totals"], bench.status["faults"]) == (0, {}, [])
    assert bench.command("manual", value="5")["totals"] == {"EUR": "5"}
    assert bench.store.recover() == bench.daemon.ledger


def test_a_note_that_passes_a_stackers_sensor_at_rest_puts_it_in_doubt(make_bench):
    bench = make_bench(2).run(10)
    bench.drop(Note(50), "s0")
    assert ([fault["name"] for fault in bench.status["faults"]], bench.status["in_doubt"]) == (["stray_note"], ["s0"])


@pytest.mark.parametrize("closed", [True, False])
def test_a_crash_during_a_capture_touches_no_batch(make_bench, papers, closed):
    bench = make_bench().run(10)
    if closed:
        bench.command("close")
    bench.controller.start_capture(Signature("sam", "panel"))
    bench.load(*[Note(5, refused=Reason.CAPTURED) for _ in range(9)]).steps(20)
    bench.pull_the_plug()
    status = bench.command("clear")
    assert (status["in_doubt"], status["waiting"], status["rejected"]) == ([], [], 0)
    assert papers.deposits()[0]["state"] == ("closed" if closed else "open")


def test_the_days_table_adds_up_and_a_voided_note_says_so(make_bench, papers):
    bench = make_bench(currencies=BOTH).run(50, Note(20, currency="USD"))
    bench.command("recount")
    bench.run(*bench.take("s0")).command("recounted")
    bench.command("manual", value="10", currency="EUR", count=2)
    bench.command("close")
    bench.take("s0")
    bench.run(5).command("adjust", batch=1, amount="-0.50", currency="EUR", comment="fee")
    day, rows = {"EUR": Decimal("74.50"), "USD": 20}, papers.rows()
    assert summed(rows, "amount") == summed(papers.deposits(), "counted") == report_total(papers.day_report()) == day
    counted = Counter((row["counted"], bool(row["voided"])) for row in rows if row["kind"] == "note")
    assert counted == {("False", True): 2, ("True", False): 3}
    assert ["voided_by" in note for note in bench.records("note")] == [True, True, False, False, False]
    assert "Voided note" in papers.note_report(bench.records("note")[0]["seq"])


def test_a_batch_stop_adds_up_one_currency_only(make_bench):
    bench = make_bench(currencies=BOTH)
    with pytest.raises(RefusedError, match="name a currency"):
        bench.command("limit", amount="70")
    bench.command("limit", amount="70", currency="EUR")
    assert bench.run(50, Note(20, currency="USD")).hold is None
    assert bench.run(20).hold == "batch_stop"


@pytest.mark.parametrize("misfeed", [Reason.DOUBLE, Reason.CHAINED])
def test_a_place_above_notes_that_landed_together_is_uncertain(make_bench, papers, misfeed):
    bench = make_bench().run(Note(5, forged=True), Note(5, refused=misfeed), Note(50, forged=True))
    bench.take("reject")
    notes = bench.run(Note(5, forged=True)).records("note")
    assert [(note["place"], note.get("lowest_place")) for note in notes] == [(1, None), (2, None), (None, 3), (1, None)]
    assert "go by the picture" in papers.note_report(notes[2]["seq"])


def test_emptied_is_offered_for_the_full_pocket_only(make_bench):
    bench = make_bench(capacity=2, senses=False).run(Note(50, forged=True), *[5] * 9)
    (action,) = bench.status["advice"]["actions"]
    status = bench.command(action["command"], **action["arguments"])
    assert [pocket["pieces"] for pocket in status["pockets"]] == [0, 1]


def test_each_record_says_who_and_through_which_port(make_bench):
    bench = make_bench(capacity=2)
    bench.load(*[5] * 9).command("start", OLGA)
    bench.run_out().command("adjust", amount="1", comment="by a program")
    bench.command("operator", name="Ada")
    bench.command("adjust", amount="1", comment="by Ada")
    assert [(x["operator"], x["port"]) for x in bench.records("adjustment")] == [(None, "control"), ("Ada", "control")]
    bench.take("s0")
    bench.run_out().dispatcher.log_out("olga")
    bench.take("s0")
    assert (bench.running, bench.status["state"]) == (False, "idle")
    assert {(note["operator"], note["port"]) for note in bench.records("note")} == {("olga", "panel")}


def test_a_mode_and_a_batch_stop_are_applied_together_or_not_at_all(make_bench):
    bench = make_bench()
    before = bench.command("limit", notes=3)["setup"]
    with pytest.raises(RefusedError, match="add up"):
        bench.command("setup", mode="face", stop_amount="77", add=False)
    assert bench.status["setup"] == before
    assert bench.command("setup", mode="face")["setup"] == before | {"mode": "face"}


@pytest.mark.parametrize(
    ("currency", "text", "amount"),
    [
        *(("JOD", "125.250", "125.25"), ("JOD", "0.005", "0.005"), ("KRW", "5000.00", "5000"), ("EUR", "0.5", "0.50")),
        *(("EUR", "1.000", None), ("KRW", "1.000", None), ("KRW", "10.50", None), ("JOD", "1.0005", None)),
    ],
)
def test_each_currency_has_its_own_minor_unit(make_bench, currency, text, amount):
    bench = make_bench()
    if amount:
        assert bench.command("open", expected=text, currency=currency)["expected"] == {currency: amount}
    else:
        with pytest.raises(RefusedError, match=f"not an amount of {currency}"):
            bench.command("open", expected=text, currency=currency)


def test_only_a_supervisor_keys_in_a_value_that_the_pack_lacks(make_bench, papers):
    bench = make_bench()
    with pytest.raises(RefusedError, match="only a supervisor"):
        bench.command("manual", OLGA, value="200")
    assert bench.command("manual", SAM, value="200")["totals"] == {"EUR": "200"}
    assert "a value that the pack lacks" in papers.report(1)


def test_the_first_notes_value_holds_for_the_deposit(make_bench):
    bench = make_bench()
    bench.command("mode", name="single")
    bench.run(20, 20).take("s0")
    bench.pull_the_plug()
    assert (bench.run(50, 20).values("s0"), bench.status["setup"]["value"]) == ([20], "20 EUR")
    bench.command("close")
    bench.take("s0")
    assert bench.run(50, 20).values("s0") == [50]


def test_notes_left_in_the_hopper_mark_both_deposits(make_bench):
    bench = make_bench()
    bench.command("limit", notes=1)
    advice = bench.run(*[5] * 9).command("close")["advice"]
    assert "Take the notes out" in advice["text"]
    bench.take("s0"), bench.take("reject")
    assert bench.status["advice"]["step"] == "set_aside"
    bench.run()
    assert causes(bench) == ["hopper_left", "strays"]


def test_the_last_deposits_rejects_fed_with_this_ones_mark_it(make_bench):
    bench = make_bench().run(Note(5, forged=True))
    bench.command("close")
    bench.run(Note(10, forged=True))
    assert causes(bench) == []
    bench.run(*bench.take("reject"))
    assert causes(bench) == ["strays"]


def test_calling_a_pocket_empty_against_its_sensor_marks_the_deposit(make_bench):
    bench = make_bench().run(5)
    bench.command("close")
    bench.command("empty")
    bench.run(10)
    assert causes(bench) == ["not_emptied"]


def test_a_forced_close_leaves_the_batch_waiting(make_bench):
    bench = make_bench().load(5)
    bench.command("start")
    bench.steps(8)
    bench.halt()
    bench.tell(hardware.Disconnected("board", "gone"), hardware.Connected("board"))
    with pytest.raises(QuestionError, match="recount of s0 is due"):
        bench.command("close")
    assert bench.command("close", force=True)["in_doubt"] == ["s0"]
    assert causes(bench) == ["recount_not_made"]


def test_a_second_pass_does_not_end_with_its_rejects_in_the_pocket(make_bench):
    bench = make_bench().run(Note(10, "A"), Note(20, "C"))
    bench.command("mode", name="face")
    advice = bench.run(*bench.take("s0"), again=True).status["advice"]
    assert (advice["step"], advice["places"]) == ("take_out", ["reject"])
    with pytest.raises(RefusedError, match="counted notes are still"):
        bench.command("again", on=False)


def test_checking_a_sorted_pile_in_mixed_mode_is_asked_about_too(make_bench):
    bench = make_bench()
    bench.command("mode", name="face")
    bench.run(10).command("mode", name="mixed")
    with pytest.raises(QuestionError, match="already counted"):
        bench.run(*bench.take("s0"))


def test_voiding_what_made_a_recount_agree_leaves_the_difference(make_bench):
    bench = make_bench().run(50, 50)
    bench.command("recount")
    (entry,) = bench.run(bench.take("s0")[0]).command("manual", OLGA, value="50")["entries"]
    assert bench.command("recounted", OLGA)["waiting"] == []
    assert bench.command("void", OLGA, record=entry["record"])["unsettled"] == {"EUR": "-50"}


@pytest.mark.parametrize("host", [None, "owner"])
def test_a_change_of_mode_in_a_recount_does_not_hide_the_notes_kept_aside(make_bench, host):
    bench = make_bench(host=host).run(5)
    bench.take("s0")
    bench.controller.raise_fault("interrupted", ["s0"])
    bench.command("clear")
    bench.command("recount")
    bench.command("mode", name="face")
    advice = bench.command("recounted")["advice"]
    assert (bench.hold, advice["title"]) == ("same_notes", "The recount agrees")
    assert bench.load(10).status["advice"]["step"] == "choose_pass"
