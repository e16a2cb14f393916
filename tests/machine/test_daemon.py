"""The daemon on the simulated machine, in virtual time."""

import asyncio

import pytest

from benchmarks.conservation import count_mixed
from counterd.cli.attending import feed_all
from counterd.machine.feed import diagram
from counterd.machine.situation import RefusedError
from counterd.verdict.jury import Jury
from counterd.verdict.pack import load_pack
from counterd.verdict.pack_set import PackSet
from tests.support.helpers import ROOT
from tests.support.lines import as_file
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


@pytest.fixture
def good(mint, feeder):
    return [feeder.pick(mint.note("10", wear=0.2)) for _ in range(6)]


async def one_run(app):
    await app.command("start")


def test_totals_equal_the_truth_with_forgeries_misfeeds_and_jams():
    result = asyncio.run(count_mixed(400, seed=3, jams=0.01))
    assert result["daemon_total"] == result["true_total"]
    assert result["counted"] == result["landed"]["stacker"] > 280
    assert result["forgeries_fed"] > 20
    assert result["forgeries_stacked"] == 0
    assert sum(result["landed"].values()) == 400
    assert result["landed"]["jammed"] > 0


@pytest.mark.parametrize("misfeed", ["double", "chained", "half", "dropped_lines", "too_close"])
def test_a_misfeed_is_rejected_under_its_own_name(xts, mint, feeder, good, misfeed):
    sheets = mint.stack()
    bad = [feeder.pick(next(sheets), misfeed, next(sheets)) for _ in range(8)]
    rig = Simulated(xts, [good[0], *bad, good[1]]).run()
    assert rig.reasons == [None, *[misfeed] * (16 if misfeed == "too_close" else 8), None]
    assert rig.pockets.count("stacker") == 2
    assert not rig.bodies("fault")


def test_a_verdict_made_late_rejects_that_note_only(xts, good):
    rig, turn = Simulated(xts, good), iter(range(6))

    class Dawdling(Jury):
        def judge(self, *given):
            if next(turn) == 2:
                rig.simulator.stall(0.07)
            return super().judge(*given)

    async def script(app):
        app.daemon.inspector.examiner.jury = Dawdling(PackSet.of(xts))
        await app.command("start")

    rig.run(script)
    assert rig.reasons == [None, None, "late", None, None, None]
    assert rig.pockets == ["stacker", "stacker", "reject", "stacker", "stacker", "stacker"]
    assert rig.bodies("note")[2]["detail"].endswith("mm past the deadline")


def test_a_command_that_the_board_refuses_is_late_too(xts, good):
    rig = Simulated(xts, good[:3])
    send = rig.simulator.send

    def slow_link(command):
        if getattr(command, "note", 0) == 2:
            rig.simulator.stall(0.07)
        send(command)

    rig.simulator.send = slow_link
    assert rig.run().reasons == [None, "late", None]
    assert not rig.bodies("fault")


def test_a_judge_that_crashes_rejects_the_note_and_stops_the_feed(xts, good):
    async def script(app):
        app.daemon.inspector.examiner.jury.judge = None
        await app.command("start")

    rig = Simulated(xts, good).run(script)
    assert set(rig.reasons) == {"error"}
    assert set(rig.pockets) == {"reject"}
    assert not rig.mechanism.hopper_empty
    assert [fault["name"] for fault in rig.bodies("fault")] == ["internal"]


def test_a_gate_stuck_open_earns_the_forgery_no_credit_and_names_the_stacker(xts, mint, feeder, good):
    rig = Simulated(xts, [good[0], feeder.pick(mint.note("100", kind="toner")), *good * 3])
    rig.mechanism.path.stuck["stacker"] = True

    async def script(app):
        await one_run(app)
        await app.daemon.at_rest()
        with pytest.raises(RefusedError, match="clear the fault"):
            await app.command("start")

    rig.run(script)
    assert [(fault["name"], fault["recount"]) for fault in rig.bodies("fault")] == [("misrouted", ["stacker"])]
    assert rig.daemon.on_disk.deposit.tally.totals["XTS"] == 10 * (len(rig.landings) - 1)
    assert not rig.mechanism.hopper_empty


def test_a_gate_stuck_shut_counts_nothing(xts, good):
    rig = Simulated(xts, good)
    rig.mechanism.path.stuck["stacker"] = False
    assert set(rig.run(one_run).reasons) == {"misrouted"}
    assert rig.daemon.on_disk.deposit.tally.totals == {}


def test_a_jam_counts_none_of_the_notes_in_the_path(xts, mint, feeder, good):
    rig = Simulated(xts, [*good, feeder.pick(mint.note("100"), "jam"), *good]).run()
    assert [fault["name"] for fault in rig.bodies("fault")] == ["jam"]
    assert "jammed" in rig.pockets
    assert rig.daemon.on_disk.deposit.tally.totals["XTS"] == 10 * rig.pockets.count("stacker")


def test_a_pack_without_infrared_stacks_nothing_while_authentication_is_on(xts, mint, feeder):
    visible_only = feeder.pick(as_file(mint.note("20"), "vis"))
    assert Simulated(xts, [visible_only]).run().reasons == ["unauthenticated"]


def test_a_pack_is_changed_between_batches_only_and_each_record_names_its_own(xts, good):
    usd, rig = load_pack("USD"), Simulated(xts, good[:2])

    async def script(app):
        await feed_all(app, rig.mechanism)
        with pytest.raises(RefusedError, match="close the batch"):
            await app.command("pack", name="USD")
        await app.finish()
        await app.command("pack", name="USD")
        rig.mechanism.load(good[:1])
        await feed_all(app, rig.mechanism)

    notes = [(note["batch"], note["pack"], note["counted"]) for note in rig.run(script).bodies("note")]
    assert notes == [(1, xts.sha256, True), (1, xts.sha256, True), (2, usd.sha256, False)]


def test_the_same_seed_feeds_the_same_notes():
    first, second = (asyncio.run(count_mixed(25, seed=5)) for _ in range(2))
    assert first == second
    assert first["counted"]


def test_the_motor_waits_for_its_record(make_bench):
    bench = make_bench().load(5)
    bench.controller.start(bench.clerk.signature("control"))
    bench.tell(sync=False)
    assert (bench.controller.state, bench.running) == ("starting", False)
    bench.sync()
    assert bench.run_out().values("s0") == [5]


def test_the_manuals_diagram_is_drawn_from_the_table():
    assert diagram() in (ROOT / "docs" / "architecture.md").read_text()
