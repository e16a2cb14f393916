"""The routes of deposits, notes and the log's check, on a log and with no machine behind them."""

import shutil
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from counterd.audit.checking import check_and_record
from counterd.audit.log import AuditLog
from counterd.audit.reader import read_log
from counterd.audit.store import AlteredError
from counterd.audit.witness import WITNESSED
from counterd.panel import check_routes, context, deposit_routes, note_routes, review_routes
from counterd.panel.bare_app import bare_app
from counterd.panel.sessions import Person
from tests.support.bench import Note, open_bench
from tests.support.days import ABE, BEN, OLGA, SAM, deposit
from tests.support.logs import latest, sql

pytestmark = pytest.mark.offline


def web(state, caller):
    app = bare_app(SimpleNamespace(state=state))
    for part in (deposit_routes, note_routes, review_routes, check_routes):
        app.include_router(part.router)
    app.dependency_overrides[context._person] = lambda: Person(caller.operator, caller.role)
    return TestClient(app, base_url="http://testserver/api")


@pytest.fixture
def bench(make_bench, monkeypatch):
    monkeypatch.setattr(check_routes, "_last", check_routes.LastCheck())
    bench = make_bench()
    deposit(bench, OLGA, "Till 4", "100", Note(20, serial="AB1"), Note(20, serial="AB1"), 50, close=False)
    bench.command("manual", OLGA, value="10", currency="EUR")
    bench.command("open", OLGA, reference="Till 5", rename=True)
    bench.take("reject")
    bench.command("close", OLGA)
    bench.take("s0")
    bench.command("adjust", SAM, amount="-5", comment="Torn in two")
    deposit(bench, BEN, "Till 6", None, Note(10, serial="CD2"))
    return bench


def test_a_deposit_has_each_correction_with_who_made_it(bench):
    found = web(bench.state, ABE).get("deposits/1").json()
    assert (found["totals"], found["difference"]) == ({"EUR": "75"}, {"EUR": "-25"})
    assert [(each["operator"], each["text"]) for each in found["history"]] == [
        ("olga", "Opened"),
        ("olga", "Named Till 4, with 100 EUR expected"),
        ("olga", "1 x 10 EUR keyed in, not authenticated"),
        ("olga", "Named Till 5, with 100 EUR expected"),
        ("olga", "Closed with 80 EUR"),
        ("sam", "Adjusted by -5 EUR: Torn in two"),
    ]
    assert {"left": "Total, 3 pieces", "right": "75 EUR", "bold": True} in found["receipt"]["rows"]


def test_a_serial_leads_to_its_deposit_and_a_duplicate_to_its_twin(bench):
    desk = web(bench.state, ABE)
    duplicate, counted = desk.get("deposits", params={"text": " ab 1"}).json()["notes"]
    assert (duplicate["reason"], counted["batch"], counted["reference"]) == ("duplicate", 1, "Till 5")
    assert [twin["seq"] for twin in desk.get(f"records/{duplicate['seq']}").json()["twins"]] == [counted["seq"]]
    for text, batches in (("till", [2, 1]), ("Batch 2", [2]), ("6", [2]), ("²", [2]), ("9" * 30, []), ("'%", [])):
        assert [each["batch"] for each in desk.get("deposits", params={"text": text}).json()["deposits"]] == batches


def test_an_operator_is_given_their_own_shift_alone(bench):
    ben = web(bench.state, BEN)
    shift = ben.get("days/today").json()
    assert ([each["batch"] for each in shift["deposits"]], shift["figures"]["totals"]) == ([2], {"EUR": "10"})
    assert web(bench.state, SAM).get("days/today").json()["figures"]["totals"] == {"EUR": "85"}
    assert [each["batch"] for each in ben.get("deposits", params={"text": "till"}).json()["deposits"]] == [2]
    assert ben.get("deposits", params={"text": "AB1"}).json()["notes"] == []
    note = bench.records("note")[-1]["seq"]
    for path in ("deposits/1", f"records/{note}", f"reports/note/{note}", "reports/day/today", "verification"):
        assert ben.get(path).status_code == 403, path
    assert ben.get("deposits/2").status_code == 200


def test_a_malformed_record_is_named_and_hides_no_other(bench):
    spoilt = bench.records("note")[1]["seq"]
    sql(bench.state, f"UPDATE records SET body = '{{' WHERE seq = {spoilt}")
    desk = web(bench.state, ABE)
    listed = desk.get("records", params={"kind": "note"}).json()
    assert [f"record {spoilt} is malformed" in each.get("unreadable", "") for each in listed] == [0, 0, 1, 0]
    assert "cannot be read" in desk.get("days/today").json()["detail"]


def test_the_tick_says_how_far_it_goes_and_does_not_outlive_an_edit(bench):
    desk = web(bench.state, ABE)
    assert desk.get("verification").json() == {"due": True}
    passed = desk.post("verification", json={}).json()
    assert (passed["ok"], passed["records"], passed["kept"]) == (True, bench.daemon.ledger.size, None)
    assert desk.get("verification").json() == passed | {"unchecked": 0, "due": False}
    sql(bench.state, "UPDATE records SET body = replace(body, '\"50\"', '\"5\"') WHERE kind = 'note'")
    assert desk.get("verification").json() == {"due": True}


def test_the_daemons_own_finding_shows_everywhere(bench, papers):
    sql(bench.state, "UPDATE records SET body = replace(body, 'Torn', 'Worn')")
    journal = AuditLog(bench.store, None)
    with pytest.raises(AlteredError):
        journal._write([])
    assert web(bench.state, ABE).get("verification").json()["ok"] is False
    problem = web(bench.state, OLGA).get("doubt").json()["problem"]
    assert f"record {bench.records('adjustment')[0]['seq']}: changed" in problem
    for paper in (papers.report(2), papers.day_report(), papers.receipt(2), papers.day_receipt()):
        assert problem in paper
    sql(bench.state, "UPDATE records SET body = replace(body, 'Worn', 'Torn')")
    assert check_and_record(bench.state, None).as_json()["ok"]
    assert "FAILED" not in papers.report(2)


@pytest.fixture
def rolled_back(tmp_path, monkeypatch):
    """A whole state folder as it was, with its checkpoint and one from later."""
    monkeypatch.setattr(check_routes, "_last", check_routes.LastCheck())
    with open_bench(tmp_path / "state") as bench:
        deposit(bench, OLGA, "a", None, 10)
        state = shutil.copytree(bench.state, tmp_path / "copy", ignore=shutil.ignore_patterns("ballast"))
        deposit(bench, OLGA, "b", None, 10)
        return SimpleNamespace(state=state, own=latest(state), later=latest(bench.state))


def test_a_kept_checkpoint_shows_a_rollback_and_is_not_forgotten(rolled_back):
    desk = web(rolled_back.state, ABE)
    for wrong, cause in (("a letter", "not a checkpoint"), (rolled_back.own.replace("\n", "0\n", 2), "cannot be used")):
        assert cause in desk.post("verification", json={"checkpoint": wrong}).json()["detail"]
    assert desk.get("doubt").json() == {"problem": None}
    failed = desk.post("verification", json={"checkpoint": rolled_back.later.replace("\n", "\r\n")}).json()
    assert "rolled back" in failed["problem"]
    again = check_and_record(rolled_back.state, None).as_json()
    assert (again["problem"], again["kept"]["given_by"]) == (failed["problem"], "abe")


def test_the_offices_checkpoint_is_used_and_no_other_stands_in_for_it(rolled_back):
    state = rolled_back.state
    (state / WITNESSED).parent.mkdir()
    (state / WITNESSED).write_text(rolled_back.own)
    with read_log(state) as log:
        assert check_and_record(state, None).as_json()["kept"] == {"whose": "office", "records": log.size()}
    (state / WITNESSED).write_text(rolled_back.later)
    outcome = web(state, SAM).post("verification", json={"checkpoint": rolled_back.own}).json()
    assert (outcome["ok"], outcome["kept"]["whose"]) == (False, "office")
