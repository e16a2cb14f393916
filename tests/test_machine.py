"""The daemon on the simulated machine, in virtual time."""

import asyncio
from itertools import islice

import pytest

from benchmarks.conservation import count_mixed
from counterd.cli.simulating import feed_all, make_simulator
from counterd.cli.wiring import open_desk
from counterd.config import Config
from counterd.machine.controller import RefusedError
from counterd.verdict.judge import Judge
from counterd.verdict.pack import load_pack


class Rig:
    def __init__(self, pack, strips, config=None):
        self.pack, self.config = pack, config or Config()
        self.landings, self.entries, self.devices = [], [], []
        self.simulator = make_simulator(self.config, paced=False, on_landing=self.landings.append)
        self.mechanism = self.simulator.mechanism
        self.mechanism.load(strips)

    def run(self, script=None, state=None):
        async def main():
            with open_desk(self.config, self.pack, state, "simulation", self.simulator, self.devices) as self.desk:
                self.daemon = self.desk.daemon
                self.daemon.on_entry.append(self.entries.append)
                async with self.daemon.running():
                    await (script(self.daemon) if script else feed_all(self.daemon, self.mechanism))
                    await self.daemon.at_rest()

        asyncio.run(main())
        return self

    def bodies(self, kind):
        return [entry.body for entry in self.entries if entry.kind == kind]

    @property
    def reasons(self):
        return [note["reason"] for note in sorted(self.bodies("note"), key=lambda note: note["tick"])]

    @property
    def pockets(self):
        return [landing.pocket for landing in sorted(self.landings, key=lambda landing: landing.lead_tick)]


@pytest.fixture
def good(mint, feeder):
    return [feeder.pick(mint.note("10", wear=0.2)) for _ in range(6)]


async def one_run(daemon):
    daemon.controller.start()


def test_totals_equal_the_truth_with_forgeries_misfeeds_and_jams():
    result = asyncio.run(count_mixed(400, seed=3, jams=0.01))
    assert result["daemon_total"] == result["true_total"] and result["counted"] == result["landed"]["stacker"] > 280
    assert result["forgeries_fed"] > 20 and result["forgeries_stacked"] == 0
    assert sum(result["landed"].values()) == 400 and result["landed"]["jammed"] > 0


@pytest.mark.parametrize("misfeed", ["double", "chained", "half", "dropped_lines", "too_close"])
def test_a_misfeed_is_rejected_under_its_own_name(xts, mint, feeder, good, misfeed):
    sheets = mint.stack()
    bad = [feeder.pick(next(sheets), misfeed, next(sheets)) for _ in range(8)]
    rig = Rig(xts, [good[0], *bad, good[1]]).run()
    assert rig.reasons == [None, *[misfeed] * (16 if misfeed == "too_close" else 8), None]
    assert rig.pockets.count("stacker") == 2 and not rig.bodies("fault")


def test_a_verdict_made_late_rejects_that_note_only(xts, good):
    rig, turn = Rig(xts, good), iter(range(6))

    class Dawdling(Judge):
        def judge(self, scan, **options):
            if next(turn) == 2:
                rig.simulator.stall(0.07)
            return super().judge(scan, **options)

    async def script(daemon):
        daemon.inspector.examiner.judge = Dawdling(xts)
        daemon.controller.start()

    rig.run(script)
    assert rig.reasons == [None, None, "late", None, None, None]
    assert rig.pockets == ["stacker", "stacker", "reject", "stacker", "stacker", "stacker"]
    assert rig.bodies("note")[2]["detail"].endswith("mm past the deadline")


def test_a_command_that_the_board_refuses_is_late_too(xts, good):
    rig = Rig(xts, good[:3])
    send = rig.simulator.send

    def slow_link(command):
        if getattr(command, "note", 0) == 2:
            rig.simulator.stall(0.07)
        send(command)

    rig.simulator.send = slow_link
    assert rig.run().reasons == [None, "late", None] and not rig.bodies("fault")


def test_a_judge_that_crashes_rejects_the_note_and_stops_the_feed(xts, good):
    async def script(daemon):
        daemon.inspector.examiner.judge.judge = None
        daemon.controller.start()

    rig = Rig(xts, good).run(script)
    assert set(rig.reasons) == {"error"} and set(rig.pockets) == {"reject"} and not rig.mechanism.hopper_empty
    assert [fault["name"] for fault in rig.bodies("fault")] == ["internal"]


def test_a_gate_stuck_open_earns_the_forgery_no_credit_and_names_the_stacker(xts, mint, feeder, good):
    rig = Rig(xts, [good[0], feeder.pick(mint.note("100", kind="toner")), *good * 3])
    rig.mechanism.path.stuck["stacker"] = True
    rig.run(one_run)
    assert [(fault["name"], fault["recount"]) for fault in rig.bodies("fault")] == [("misrouted", ["stacker"])]
    assert rig.daemon.books.tally.totals["XTS"] == 10 * (len(rig.landings) - 1) and not rig.mechanism.hopper_empty
    with pytest.raises(RefusedError, match="clear the fault"):
        rig.daemon.controller.start()


def test_a_gate_stuck_shut_counts_nothing(xts, good):
    rig = Rig(xts, good)
    rig.mechanism.path.stuck["stacker"] = False
    assert set(rig.run(one_run).reasons) == {"misrouted"} and rig.daemon.books.tally.totals == {}


def test_a_jam_counts_none_of_the_notes_in_the_path(xts, mint, feeder, good):
    rig = Rig(xts, [*good, feeder.pick(mint.note("100"), "jam"), *good]).run()
    assert [fault["name"] for fault in rig.bodies("fault")] == ["jam"] and "jammed" in rig.pockets
    assert rig.daemon.books.tally.totals["XTS"] == 10 * rig.pockets.count("stacker")


def test_a_pack_without_infrared_stacks_nothing_while_authentication_is_on(xts, mint, feeder):
    sheet = next(mint.stack())
    visible_only = feeder.pick(type(sheet)(sheet.planes[:1].clip(48), sheet.pixel_mm, sheet.origin, sheet.truth))
    assert Rig(xts, [visible_only]).run().reasons == ["unauthenticated"]


def test_a_pack_is_changed_between_batches_only_and_each_record_names_its_own(xts, good):
    usd, rig = load_pack("USD"), Rig(xts, good[:2])

    async def script(daemon):
        await feed_all(daemon, rig.mechanism)
        with pytest.raises(RefusedError, match="close the batch"):
            daemon.inspector.load_pack(Judge(usd))
        await daemon.finish()
        daemon.inspector.load_pack(Judge(usd))
        rig.mechanism.load(good[:1])
        await feed_all(daemon, rig.mechanism)

    notes = [(note["batch"], note["pack"], note["counted"]) for note in rig.run(script).bodies("note")]
    assert notes == [(1, xts.sha256, True), (1, xts.sha256, True), (2, usd.sha256, False)]


def test_the_same_seed_feeds_the_same_notes():
    first, second = (asyncio.run(count_mixed(25, seed=5)) for _ in range(2))
    assert first == second and first["counted"]


def test_the_motor_waits_for_its_record(xts, good):
    rig = Rig(xts, islice(good, 1))

    async def script(daemon):
        daemon.controller.start()
        daemon.flush()
        assert not rig.mechanism.running
        await daemon.until(lambda: daemon.books.feeding)
        assert daemon.controller.state != "starting"

    assert rig.run(script).pockets == ["stacker"]
