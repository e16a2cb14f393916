"""What the office makes of logs that have been tampered with, rolled back or restored."""

import shutil
from collections import Counter
from decimal import Decimal

import pytest
from sqlalchemy import select, update

from counterd.audit.backup import back_up
from counterd.audit.restore import restore
from counterd.errors import InputError
from counterd.ledger import records
from counterd.machine.clerk import Signature
from counterd.office import alerts, books, tables
from counterd.office.importing import import_log
from counterd.office.intake import bring_up_to_date
from counterd.office.overview import Overview
from counterd.office.parcels import RefusedLogError
from tests.support.logs import sql
from tests.support.offices import Books, closing_it, machines_table, note, offices_table, standing_alerts

pytestmark = pytest.mark.offline
RAISED = "UPDATE records SET body = replace(body, '\"20\"', '\"500\"') WHERE seq = {0};"
REHASHED = "UPDATE records SET hash = leaf(seq, time, kind, body);"


@pytest.fixture
def machine(tmp_path):
    machine = Books(tmp_path / "north")
    machine.deposit("A", 20, 20, 50, expected=90)
    return machine


def refusal(database, state):
    with pytest.raises(RefusedLogError) as refused:
        import_log(database, state)
    return str(refused.value)


def go_on(database):
    (alert,) = (each for each in standing_alerts(database) if each["may_be_accepted"])
    with database.writing() as db:
        alerts.answer(db, alert["id"], "accepted", "sam", "The disk was changed")


def counted(database):
    """By the table, which must agree with the days."""
    rows = offices_table(database)
    with database.reading() as db:
        days = [books.TOTALS.validate_json(totals) for totals in db.scalars(select(tables.days.c.totals))]
    assert sum(day.tally.totals.get("EUR", 0) for day in days) == sum(Decimal(row["counted"]) for row in rows)
    return [(row["machine"], row["reference"], int(row["counted"])) for row in rows]


def test_a_log_that_has_been_tampered_with_is_refused_by_name_and_nothing_of_it_is_taken(database, machine, tmp_path):
    import_log(database, machine.state)
    before = offices_table(database)
    first, *_, last = machine.deposit("B", 20, 20, 20)
    tail = f"INSERT INTO records SELECT {last + 1}, time, kind, body, hash, utc_s, batch, operator, reason, serial,"
    tricks = {
        RAISED.format(first): "was rewritten",
        RAISED.format(first) + REHASHED: "was rewritten",
        RAISED.format(4) + REHASHED: "altered or forged, at record 4",  # which the office has already
        f"DELETE FROM records WHERE seq = {first}": f"record {first}: missing",
        f"{tail} deposit, about FROM records WHERE seq = {first}": "an unsigned tail of 1",
        f"UPDATE checkpoints SET note = replace(note, 'north', 'south') WHERE size = {last}": "signature is wrong",
        f"UPDATE records SET body = x'ff00' WHERE seq = {first}": "was rewritten",
        "DELETE FROM records WHERE seq > 7; DELETE FROM checkpoints WHERE size > 7": "has signed for 13",
        "DELETE FROM records WHERE seq > 1; DELETE FROM checkpoints WHERE size > 1": "shortened or rolled back",
    }
    for number, (trick, finding) in enumerate(tricks.items()):
        sql(machine.copy(copy := tmp_path / str(number)).state, trick)
        said = refusal(database, copy)
        assert said.startswith("north: ")
        assert finding in said
        assert offices_table(database) == before
    assert {alert["kind"] for alert in standing_alerts(database)} == {"forged", "shortened"}
    with database.writing() as db, pytest.raises(InputError, match="could go on with"):
        alerts.answer(db, 1, "accepted", "sam", "")
    import_log(database, machine.state)
    assert offices_table(database) == machines_table(machine.state)


def test_a_fork_is_refused_until_a_supervisor_answers_and_then_each_note_counts_once(database, machine, tmp_path):
    machine.deposit("B", 10, note(50, reason="suspect"), expected=15, close=False)
    fork = machine.copy(tmp_path / "fork")
    machine.write(note(100), closing_it, records.Adjustment(batch=1, currency="EUR", amount=-5, comment="torn"))
    machine.deposit("C", 200)
    import_log(database, machine.state)
    assert "rolled back" in refusal(database, fork.state)
    with database.writing() as db:
        alerts.answer(db, 1, "seen", "sam", "")
    fork.write(note(5), closing_it)
    fork.deposit("D", 500, 500, 500, 500, 500, 500)
    assert "forked after record 11" in refusal(database, fork.state)
    go_on(database)
    import_log(database, fork.state)
    assert counted(database) == [("north", "A", 90), ("north", "B", 15), ("north", "D", 3000), ("north~1", "C", 200)]
    assert offices_table(database)[:3] == machines_table(fork.state)
    (alert,) = standing_alerts(database)
    assert "had 85 EUR at the office, and has 90 EUR" in alert["text"]
    assert "had 110 EUR at the office, and has 15 EUR" in alert["text"]
    with database.writing() as db:
        alerts.answer(db, alert["id"], "seen", "sam", "")
        assert Overview(db).count_waiting_suspects() == 1

    back_up(machine.state, tmp_path / "backup", with_key=False)
    assert "all of which is in north~1" in refusal(database, tmp_path / "backup")
    assert standing_alerts(database) == []

    machine.deposit("E", 5)
    assert "forked" in refusal(database, machine.state)
    go_on(database)
    import_log(database, machine.state)
    back = [("north", "A", 85), ("north", "B", 110), ("north", "C", 200), ("north", "E", 5), ("north~2", "D", 3000)]
    assert counted(database) == back
    with database.writing() as db:
        db.execute(update(tables.logs).values(fold_version="0.0"))
    bring_up_to_date(database)
    assert counted(database) == back


def test_a_restore_shows_and_the_deposits_that_it_lost_stay_in_the_totals(database, machine, tmp_path):
    back_up(machine.state, tmp_path / "early", with_key=False)
    machine.deposit("B", 100)
    back_up(machine.state, tmp_path / "late", with_key=True)
    import_log(database, tmp_path / "late")
    assert "this backup is older" in refusal(database, tmp_path / "early")
    assert standing_alerts(database) == []

    restore(tmp_path / "late", tmp_path / "whole", Signature("sam", "command_line"), None, None)
    Books(tmp_path / "whole", "north").deposit("C", 200)
    (said,) = import_log(database, tmp_path / "whole").alerts
    assert "The key before it vouches" in said
    with database.writing() as db:
        alerts.answer(db, 1, "seen", "sam", "")

    restore(tmp_path / "early", tmp_path / "short", Signature("sam", "command_line"), None, 50)
    Books(tmp_path / "short", "north").deposit("D", 500)
    said = refusal(database, tmp_path / "short")
    assert "from a backup of 7 records. The key before it does NOT vouch" in said
    assert "lacks the office's records 8 to 16" in said
    go_on(database)
    assert import_log(database, tmp_path / "short").alerts == []
    assert counted(database) == [("north", "A", 90), ("north", "D", 500), ("north~1", "B", 100), ("north~1", "C", 200)]


def test_a_log_is_held_once_and_a_name_has_one_log(database, machine, tmp_path):
    import_log(database, machine.state)
    with pytest.raises(RefusedLogError, match="holds this log already, as north"):
        import_log(database, machine.state, "south")
    Books(tmp_path / "real", source="hardware").deposit("R", 5)
    assert "keep trials in another database" in refusal(database, tmp_path / "real")
    namesake = Books(tmp_path / "namesake", "north")
    namesake.deposit("N", 10)
    assert "two machines have one name" in refusal(database, namesake.state)
    import_log(database, namesake.state, "north-2")
    namesake.deposit("O", 20)
    import_log(database, namesake.state)
    assert Counter(machine for machine, *_ in counted(database)) == {"north": 1, "north-2": 2}


def test_a_machine_that_begins_a_new_log_goes_on_once_a_supervisor_says_so(database, machine, tmp_path):
    import_log(database, machine.state)
    old = machine.copy(tmp_path / "old")
    shutil.rmtree(machine.state)
    machine.deposit("B", 10)
    assert "rebuilt" in refusal(database, machine.state)
    go_on(database)
    import_log(database, machine.state)
    assert counted(database) == [("north", "B", 10), ("north~1", "A", 90)]
    with pytest.raises(RefusedLogError, match="holds this log already, as north~1"):
        import_log(database, old.state, "south")
    old.deposit("C", 5)
    assert "rebuilt" in refusal(database, old.state)
    go_on(database)
    import_log(database, old.state)
    assert counted(database) == [("north", "A", 90), ("north", "C", 5), ("north~2", "B", 10)]
