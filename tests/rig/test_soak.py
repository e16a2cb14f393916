import random
from dataclasses import replace
from decimal import Decimal

import pytest

from counterd.ledger.denomination import Denomination
from counterd.ledger.tally import Tally
from counterd.rig.attendant import Deposit
from counterd.rig.findings import Logged, disagreements, growth, late_but_stacked
from counterd.rig.mishaps import KILLS, Mishaps
from tests.support.helpers import counterd, json_lines


def test_a_short_soak_agrees_through_every_mishap(tmp_path):
    (result,) = json_lines(counterd("soak", "--notes", 320, "--rate", 1500, "--json", "--state", tmp_path / "s").stdout)
    totals = {who: int(amount) for who, amount in result["totals"].items()}
    assert totals["truth"] == totals["log"] == totals["panel"] == totals["credited"] + totals["settled"] > 0
    assert {"jam", "cover_opened", "interrupted", "sensor_lost", "board_lost", "host_lost"} <= set(result["faults"])
    assert result["recounts"]
    assert result["forgeries"]["reject"]
    assert result["panel"]["pictures"]
    assert len(result["mistakes"]) >= 3
    assert "not empty" in counterd("soak", "--state", tmp_path / "s", status=2).stderr


@pytest.mark.parametrize("deposits", [8, 9, 100])
def test_every_mishap_comes_and_the_kills_end_halfway(deposits):
    mishaps = Mishaps(None, None)
    plan = mishaps.plan(deposits, random.Random(0))
    assert len(plan) == deposits
    assert set(plan) == set(mishaps.by_name())
    assert not set(KILLS) & set(plan[deposits // 2 :])


@pytest.mark.parametrize("witness", ["truth", "panel", "credited"])
def test_one_cent_off_is_a_disagreement(witness):
    logged = Logged(tallies={1: Tally({Denomination.parse("20 XTS"): 5})}, settled={1: Decimal(20)})
    deposit = Deposit(1, Decimal(100), Decimal(100), Decimal(80))
    assert not disagreements([deposit], logged)
    assert disagreements([replace(deposit, **{witness: getattr(deposit, witness) + Decimal("0.01")})], logged)


def test_a_stacked_late_note_and_growth_are_found():
    late = [{"seq": seq, "pocket": pocket} for seq, pocket in enumerate(("reject", None, "stacker"))]
    assert late_but_stacked(Logged(late=late)) == ["record 2 was late, and landed in the stacker"]
    flat = {name: {"early": 4, "late": 5, "most": 5, "seconds": 600} for name in ("daemon", "panel", "wal")}
    assert not growth(flat)
    assert all(len(growth(flat | {name: {"early": 4, "late": 20, "most": 20, "seconds": 600}})) == 1 for name in flat)
