"""One stacker and no gate, in virtual time."""

import asyncio
import json
from itertools import islice

import pytest

from benchmarks.conservation import count_mixed
from counterd.cli.attending import truth_file
from counterd.cli.feeding import feed_sheets, replay
from counterd.config import Config, read_config
from counterd.machine import interfaces as hardware
from counterd.machine.capturing import begin_capture
from counterd.machine.clerk import Signature
from counterd.machine.commands import Caller
from counterd.machine.situation import HostWishes, RefusedError
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.looped_recording import record
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.paper_path import JAMMED
from tests.support.bench import Note
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


@pytest.fixture
def bench(make_bench):
    return make_bench(resting="single")


@pytest.fixture
def config():
    return Config(transport=read_config(None, "single-pocket").transport)


def advice(bench):
    return bench.status["advice"]


def lift(bench):
    """As advised. Returns the values, top first."""
    told = advice(bench)
    pile = bench.lift(told["sheets"])
    bench.command("lifted", **told["actions"][0]["arguments"])
    bench.run_out()
    return [note.value for note in pile]


def test_it_stops_with_a_suspect_on_top_and_goes_on_without_a_recount(bench):
    bench.run(5, 10, Note(50, forged=True), 20, 20, 5)
    assert (bench.values("s0"), bench.status["state"]) == ([5, 10, 50], "paused")
    assert bench.path.flights
    assert (advice(bench)["step"], advice(bench)["level"], advice(bench)["sheets"]) == ("lift", "alarm", 1)
    assert "Do not give it back" in advice(bench)["text"]
    assert lift(bench) == [50]
    assert (bench.status["totals"], bench.status["pockets"][0]["pieces"]) == ({"EUR": "60"}, 5)
    assert not bench.records("fault")


def test_the_last_note_is_lifted_too_and_one_to_feed_again_is_no_alarm(bench):
    bench.run(5, Note(10, refused=Reason.HALF))
    assert (advice(bench)["step"], advice(bench)["level"]) == ("lift", "notice")
    assert lift(bench) == [10]
    assert advice(bench)["step"] == "load_or_close"


@pytest.mark.parametrize("command", ["start", "close", "recount", "again"])
@pytest.mark.parametrize("behind", [[], [5, 5]])
def test_nothing_else_is_taken_while_a_note_has_to_come_off(bench, command, behind):
    bench.run(5, Note(50, forged=True), *behind)
    with pytest.raises(RefusedError):
        bench.command(command, **({"on": True} if command == "again" else {}))


def test_a_key_pressed_twice_does_not_answer_for_the_next_note(bench):
    bench.run(5, Note(50, forged=True), Note(20, forged=True))
    key = advice(bench)["actions"][0]["arguments"]
    lift(bench)
    with pytest.raises(RefusedError, match="another note"):
        bench.command("lifted", **key)
    assert lift(bench) == [20]


@pytest.mark.parametrize(("misfeed", "together"), [("double", 2), ("triple", 3), ("chained", 2)])
def test_sheets_that_nobody_can_count_land_in_an_emptied_pocket(bench, misfeed, together):
    bench.misfeeds = [None, None, misfeed]
    bench.run(5, 10, *[50] * together, 20)
    assert (bench.hold, advice(bench)["step"]) == ("make_room", "take_out")
    assert [note.value for note in bench.take("s0")] == [5, 10]
    bench.run_out()
    with pytest.raises(RefusedError, match="still sees notes"):
        bench.command("lifted")
    assert lift(bench) == [50] * together
    assert (bench.values("s0"), bench.status["totals"]) == ([20], {"EUR": "35"})
    assert not bench.records("fault")


def test_notes_too_close_come_off_together(bench):
    bench.misfeeds = [None, "too_close"]
    bench.run(5, 10, 20, 50)
    assert lift(bench) == [20, 10]
    assert bench.status["totals"] == {"EUR": "55"}


def test_after_a_late_stop_the_covering_notes_come_off_too(bench):
    bench.load(5, Note(50, forged=True), 10, 20, 20, 20).command("start")
    bench.lag = 540
    while bench.path.pause_tick is None:
        bench.step()
    bench.lag = 0
    bench.run_out()
    assert bench.status["rejects"] == {"suspect": 1, "covering": 1}
    assert "No. 2 from the top: A security feature" in advice(bench)["text"]
    assert lift(bench) == [10, 50]
    assert bench.status["totals"] == {"EUR": "65"}


@pytest.mark.parametrize(("misfeed", "lag"), [("double", 500), ("unseen", 0)])
def test_what_cannot_be_lifted_exactly_calls_for_a_recount(bench, misfeed, lag):
    bench.misfeeds, bench.lag = [None, misfeed], lag
    bench.run(5, 10, 20, 20)
    assert [(x["name"], x["recount"]) for x in bench.status["faults"]] == [("mixed_in", ["s0"])]
    assert bench.status["deposit_state"] == "recount_due"


def test_a_power_cut_in_the_pause_keeps_the_advice_and_needs_no_recount(bench):
    bench.run(5, Note(50, forged=True), 10, 20)
    bench.pull_the_plug()
    assert lift(bench) == [50]
    assert (advice(bench)["step"], advice(bench)["places"]) == ("clear_fault", ["the hopper"])
    bench.command("clear")
    assert bench.run(*bench.take(JAMMED)).status["totals"] == {"EUR": "35"}
    assert (bench.deposit.recounts, bench.status["deposit_state"]) == (0, "open")


def test_the_belt_goes_on_only_once_that_is_on_disk(bench):
    bench.run(5, Note(50, forged=True), 10, 20).lift(1)
    bench.disk_full = True
    with pytest.raises(RefusedError):
        bench.command("lifted")
    assert (bench.running, advice(bench)["step"]) == (False, "lift")


def test_a_shutdown_does_not_wait_for_the_operator(bench):
    bench.run(5, Note(50, forged=True), 10, 20)
    bench.controller.wait_for("shutdown")
    bench.tell()
    assert (bench.controller.state, [x["name"] for x in bench.status["faults"]]) == ("idle", ["interrupted"])
    bench.command("close", Caller("supervisor", "command_line"))
    assert (bench.status["deposit_state"], advice(bench)["step"]) == ("open", "lift")


def test_emptying_the_pocket_does_not_forget_the_suspect(bench):
    bench.run(5, Note(50, forged=True), 10).take("s0")
    assert not bench.running
    assert "Keep the top note that you took out" in advice(bench)["text"]


def test_a_batch_stop_keeps_the_next_notes_in_the_path_and_outlasts_a_misfeed(bench):
    bench.command("limit", notes=3)
    bench.misfeeds = [None, "double"]
    bench.run(5, 50, 50, 10, 10, 20, 20, 20, 5)
    assert len(bench.take("s0")) == 1
    lift(bench.run_out())
    assert (bench.hold, bench.values("s0")) == ("batch_stop", [10, 10])
    bench.take("s0")
    assert (bench.run_out().hold, bench.values("s0")) == ("batch_stop", [20, 20, 20])
    assert bench.status["rejects"] == {"double": 1}


def test_a_customers_turn_lasts_through_a_pause(make_bench):
    bench = make_bench(resting="single", host="owner").load(5, Note(50, forged=True), 10).run_out()
    bench.outbox.end_turn()
    bench.daemon.set_host(HostWishes(wants=False))
    assert bench.outbox.moving
    lift(bench)
    assert (bench.poll(), bench.outbox.moving, bench.daemon.ledger.credits.in_doubt) == (15, False, {})


def test_a_capture_never_stops_and_needs_an_empty_pocket(bench):
    by = Signature(None, "command_line")
    bench.run(5)
    with pytest.raises(RefusedError, match="empty s0 first"):
        begin_capture(bench.daemon, None, 0.45, by)
    bench.take("s0")
    bench.load(*[Note(5, refused=Reason.CAPTURED) for _ in range(3)]).controller.start_capture(by)
    bench.tell()
    assert (bench.run_out().values("s0"), bench.status["faults"]) == ([5, 5, 5], [])
    assert not any(isinstance(command, hardware.Pause) for command in bench.sent)


def test_totals_equal_the_truth_with_real_lines():
    result = asyncio.run(count_mixed(60, seed=3, jams=0.02, machine="single-pocket"))
    assert result["daemon_total"] == result["true_total"] > 0
    assert (result["forgeries_stacked"], sum(result["landed"].values())) == (0, 60)
    assert result["landed"]["removed"] > 0


@pytest.fixture
def sheets(mint):
    good = [mint.note(value, wear=0.1) for value in ("10", "20", "50", "100")]
    return [good[0], mint.note("100", kind="toner"), *good[1:3], mint.note("50", kind="toner"), good[3]]


def test_the_truth_has_one_line_for_each_sheet(xts, feeder, mint, sheets, config, tmp_path):
    pair = list(islice(mint.stack(), 2))
    rig = Simulated(xts, [*feeder.pick_all(sheets), feeder.pick(pair[0], "double", pair[1])], config)
    with truth_file(tmp_path / "truth") as on_landing:
        rig.mechanism.path.on_landing.append(on_landing)
        rig.run()
    lines = [json.loads(line) for line in (tmp_path / "truth").read_text().splitlines()]
    assert [line["value"] for line in lines if line["landed"] == "stacker"] == ["10", "20", "50", "100"]
    assert [line["landed"] for line in lines].count("removed") == len(lines) - 4 == 4


def test_pictures_and_a_recording_keep_their_order_through_the_stops(packs, feeder, sheets, config, tmp_path):
    expected, fed, replayed = [sheet.truth.kind == "genuine" for sheet in sheets], [], []
    assert not feed_sheets(sheets, packs, lambda truth, note: fed.append((truth, note.counted)), config=config)
    assert fed == list(zip((sheet.truth for sheet in sheets), expected, strict=True))
    mechanism = Mechanism(config.transport, feeder.optics)
    mechanism.load(feeder.pick_all(sheets))
    record(mechanism, tmp_path / "run.lines")
    assert not replay(tmp_path / "run.lines", packs, lambda _, note: replayed.append(note.counted), config, None)
    assert replayed == expected
