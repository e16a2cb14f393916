"""Who may do what over HTTP."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from counterd.config import Config
from counterd.errors import InputError
from counterd.panel.listening import free_port
from counterd.panel.metrics import metrics
from counterd.panel.users import User, Users
from counterd.rig.processes import wait_for
from counterd.settings import parse_settings
from tests.support.browser import PASSWORD
from tests.support.helpers import counterd
from tests.support.rig import Rig

ROLES = ("operator", "supervisor", "auditor")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("panel"), panel={"port": free_port()}) as rig:
        for name, role in (*zip(ROLES, ROLES, strict=True), ("guessed", "operator"), ("leaver", "operator")):
            counterd("user", "add", name, "--role", role, "--config", rig.config, input=PASSWORD + "\n")
        rig.start()
        rig.url = f"http://127.0.0.1:{rig.settings['panel']['port']}"
        yield rig


def logged_in(rig, name):
    web = httpx.Client(base_url=rig.url, timeout=60)
    if name:
        cookie = (
            web.post("/api/login", json={"name": name, "password": PASSWORD}).raise_for_status().headers["set-cookie"]
        )
        assert "HttpOnly" in cookie
        assert "SameSite=strict" in cookie
    return web


def test_without_a_login_every_route_is_refused(rig):
    web = logged_in(rig, None)
    paths = web.get("/openapi.json").json()["paths"]
    assert len(paths) > 35
    assert not any("demo" in path for path in paths)
    for path in set(paths) - {"/api/login", "/api/logout", "/api/session"}:
        for method in paths[path]:
            assert web.request(method, path.replace("{", "").replace("}", "")).status_code == 401, path


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("POST", "/api/commands/stop", ("operator", "supervisor")),
        ("POST", "/api/commands/adjust", ("supervisor",)),
        ("POST", "/api/commands/review", ("supervisor", "auditor")),
        ("GET", "/api/export/records.csv", ("supervisor", "auditor")),
        ("GET", "/api/teaching/mine", ("supervisor",)),
        ("DELETE", "/api/teaching/mine", ("supervisor",)),
    ],
)
def test_each_role_may_do_its_own_work_only(rig, method, path, allowed):
    statuses = {role: logged_in(rig, role).request(method, path).status_code for role in ROLES}
    assert tuple(role for role, status in statuses.items() if status != 403) == allowed
    assert max(statuses.values()) < 500


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://evil.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "evil.example"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_page_cannot_drive_the_machine(rig, headers):
    assert logged_in(rig, "operator").post("/api/commands/open", headers=headers).status_code == 403
    assert not rig.call("status")["open"]


def test_bad_input_is_named_and_large_bodies_are_refused(rig):
    web = logged_in(rig, "supervisor")
    assert (
        "'1,000' is not in the right form"
        in web.post("/api/commands/open", json={"expected": "1,000"}).json()["detail"]
    )
    assert web.post("/api/login", content=b"x" * 100_000).status_code == 413
    assert web.post("/api/login", content=iter([b"x"])).status_code == 411
    for path in (
        f"/api/records?batch={10**30}",
        "/api/records?since=soon",
        "/api/records/1",
        "/api/reports/day/x",
        "/api/reports/batch/9",
    ):
        assert web.get(path).status_code == 400, path


def test_wrong_passwords_are_recorded_without_the_guess(rig):
    web = logged_in(rig, None)
    tries = [("my secret typed as a name", "x"), *[("guessed", "wrong password")] * 5]
    statuses = [web.post("/api/login", json={"name": name, "password": word}).status_code for name, word in tries]
    assert statuses == [401] * 6
    failed = wait_for(
        lambda: (found := [x["operator"] for x in rig.records("login") if not x["accepted"]])[5:] and found
    )
    assert failed == ["(unknown)"] + ["guessed"] * 5
    assert PASSWORD not in (rig.state / "users.json").read_text()
    assert (rig.state / "users.json").stat().st_mode & 0o077 == 0


def test_wrong_passwords_keep_nobody_out(rig):
    def guess(number):
        return web.post("/api/login", json={"name": f"nobody{number}", "password": "wrong"}).status_code

    with logged_in(rig, None) as web, ThreadPoolExecutor(40) as guessers:
        assert set(guessers.map(guess, range(40))) == {401}
    assert logged_in(rig, "operator").post("/api/commands/stop").status_code == 200
    assert httpx.get(f"{rig.url}/metrics", auth=("auditor", PASSWORD), timeout=60).status_code == 200


@pytest.mark.parametrize("change", ["removed", "new password", "logged out"])
def test_an_event_stream_ends_with_its_login(rig, change):
    users = Users.read(rig.state)
    users.users["watcher"] = users.users["operator"]
    users.write(rig.state)
    if change == "logged out":
        web = logged_in(rig, "watcher")
    else:
        web = httpx.Client(base_url=rig.url, auth=("watcher", PASSWORD), timeout=60)
    with web.stream("GET", "/api/events") as stream:
        events = (line for line in stream.iter_lines() if line.startswith("data:"))
        next(events)
        if change == "removed":
            del users.users["watcher"]
        elif change == "new password":
            users.users["watcher"] = User.create("operator", "another password")
        else:
            web.post("/api/logout")
        users.write(rig.state)
        assert len(list(islice(events, 30))) < 30


def test_removing_a_user_ends_the_session_and_is_recorded(rig):
    web = logged_in(rig, "leaver")
    assert web.get("/api/status").status_code == 200
    counterd("user", "remove", "leaver", "--state", rig.state)
    assert web.get("/api/status").status_code == 401
    wait_for(lambda: "leaver" not in {user["name"] for user in rig.records("users")[-1]["users"]})


def test_prometheus_scrapes_with_basic_authentication(rig):
    families = text_string_to_metric_families(
        httpx.get(f"{rig.url}/metrics", auth=("auditor", PASSWORD), timeout=60).text
    )
    assert {
        (x.labels["state"], x.value) for family in families for x in family.samples if x.name == "counterd_state"
    } >= {("idle", 1)}


def test_the_metrics_keep_promtools_rules(rig):
    text = httpx.get(f"{rig.url}/metrics", auth=("auditor", PASSWORD), timeout=60).text
    kinds = dict(re.findall(r"# TYPE (\S+) (\S+)", text))
    assert set(re.findall(r"# HELP (\S+) \S", text)) == set(kinds)
    for name, kind in kinds.items():
        assert re.fullmatch(r"counterd(_[a-z]+)+", name)
        assert name.endswith("_total") == (kind == "counter")
        assert not re.search(r"_(count|sum|bucket|counter|gauge|s|ms|us|ns|sec|minutes|hours|days)(_|$)", name)
        assert not re.search(r"_(milli|micro|nano|kilo|mega)", name)
    assert not re.search(r"[{,](le|quantile)=", text)
    assert {"counterd_verdict_seconds", "counterd_loop_delay_seconds", "counterd_batch_notes"} <= set(kinds)


def test_the_metrics_are_in_seconds_and_count_from_the_start(rig):
    since_start = {"notes": {"counted": 7, "rejected": 2}, "rejects": {"double": 2}}
    status = rig.call("status") | {"latency_ms": {"99": 4.5}, "loop_delay_ms": 20.0, "since_start": since_start}
    assert set(metrics(status).decode().splitlines()) >= {
        'counterd_verdict_seconds{percentile="99"} 0.0045',
        "counterd_loop_delay_seconds 0.02",
        'counterd_notes_total{outcome="counted"} 7.0',
        'counterd_rejects_total{reason="double"} 2.0',
        'counterd_rejects_total{reason="jam"} 0.0',
    }


def test_another_address_is_refused_without_tls():
    with pytest.raises(InputError, match="needs tls_certificate"):
        parse_settings(b"panel: {address: 0.0.0.0}", Config, "my.yaml")
