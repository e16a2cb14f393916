"""The list of expected amounts, and a simulated day that is counted against it."""

import numpy as np
import pytest

from counterd.cli.attending import feed_all
from counterd.config import read_config
from counterd.errors import InputError
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.hands import Hands
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


def test_amounts_are_added_listed_and_cleared(make_bench):
    bench = make_bench()
    bench.command("expect", reference="A-1", amount="15", currency="eur")
    bench.command("expect", reference="a-1", amount="7.50", currency="USD")
    bench.command("expect", deposits={"B": {"EUR": "20"}})
    assert bench.command("expect", skip=1) == {"deposits": 2, "next": [{"reference": "B", "expected": {"EUR": "20"}}]}
    assert bench.command("open", reference="A-1")["expected"] == {"EUR": "15", "USD": "7.50"}
    status = bench.command("expect", clear=True)
    assert (status["expecting"]["deposits"], status["expected"]["EUR"]) == (0, "15")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"reference": "A"}, "both a reference and its amount"),
        ({"reference": " ", "amount": "5"}, "needs a reference"),
        ({"reference": "A", "amount": "1.000"}, "not an amount of EUR"),
        ({"reference": "x" * 65, "amount": "5"}, "reference: it may have at most 64 characters"),
        ({"deposits": {"a": {"EUR": "1"}, "A": {"EUR": "2"}}}, "differ only in their letter case"),
        ({"deposits": {"A": {"ZZZ": "1"}}}, "name a currency"),
    ],
)
def test_a_doubtful_amount_is_refused(make_bench, arguments, problem):
    bench = make_bench()
    with pytest.raises(InputError, match=problem):
        bench.command("expect", **arguments)
    assert not bench.records("expecting")


@pytest.mark.parametrize("machine", ["basic", "single-pocket", "acceptor", "sorter"])
def test_each_deposit_of_a_simulated_day_gets_its_own_notes_and_amount(machine):
    config = read_config(None, machine).model_copy(update={"control": None, "panel": None})
    rig = Simulated(load_packs(config.pack), [], config)
    hands = Hands(rig.simulator, None, np.random.default_rng(0))
    hands.do("day 4")
    declared = hands.take_declared()

    async def count(app):
        await app.command("expect", deposits=declared)
        await feed_all(app, rig.mechanism)
        await app.command("close")

    stacked = {}
    for _, landing in sorted({landing.lead_tick: landing for landing in rig.run(count).landings}.items()):
        if landing.truth.reference:
            stacked[reference := landing.truth.reference] = 0
        elif landing.pocket == "stacker":
            stacked[reference] += int(landing.truth.value)
    closed = {record["reference"]: record for record in rig.bodies("batch_closed")}
    assert {name: int(record["totals"]["XTS"]) for name, record in closed.items()} == stacked
    assert {name: record["expected"] for name, record in closed.items()} == declared
    assert len(stacked) == 4
