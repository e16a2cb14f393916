"""Small versions of the office's benchmarks."""

from decimal import Decimal

import pytest

from benchmarks import office_crashes, office_load
from tests.support.helpers import require
from tests.support.postgres import Postgres, programs


def test_the_office_has_the_machines_totals_after_each_part_has_been_killed(tmp_path):
    require(programs(), "PostgreSQL")
    with Postgres() as server:
        outcome = office_crashes.trial(tmp_path, server, machines=1, rounds=1)
    assert outcome["struck"] == dict.fromkeys(office_crashes.VICTIMS, 1)
    assert Decimal(outcome["offices_total"]) == Decimal(outcome["machines_total"]) > 0
    assert [outcome[name] for name in ("same_records", "same_deposits", "alerts", "tracebacks")] == [True, True, [], 0]


@pytest.mark.offline
def test_many_machines_at_once_add_up_and_every_page_answers(postgres, tmp_path):
    outcome = office_load.measure(tmp_path, postgres.new_database(), machine_count=8, notes=4000, times=1)
    assert outcome["off_by"] == "0"
