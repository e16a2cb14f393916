"""A machine and its office over TLS: credentials, and all that the office sends back."""

import asyncio
import threading
from contextlib import closing, suppress
from types import SimpleNamespace

import httpx
import pytest

from counterd.audit.verify import verify
from counterd.audit.witness import office_checkpoint
from counterd.config import Config
from counterd.errors import InputError
from counterd.ledger import records
from counterd.office import health, inbox, sender
from counterd.office.credentials import certificate_of, read_credential
from counterd.office.database import connect, database_url
from counterd.office.enrolling import enrol, revoke
from counterd.office.mailbox import Mailbox, OfficeSettings
from counterd.office.parcels import RefusedLogError, Report
from counterd.office.remote import NotReachedError, RemoteOffice
from counterd.office.server import Server
from counterd.office.shipper import Shipper
from counterd.panel.settings import PanelSettings
from counterd.panel.users import User, Users
from counterd.verdict.pack_set import load_packs
from tests.support import logs
from tests.support.office_process import PASSWORD
from tests.support.offices import Books, machines_table, offices_table
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


@pytest.fixture(scope="module")
def people():
    return Users(users={role: User.create(role, PASSWORD) for role in ("supervisor", "auditor", "operator")})


@pytest.fixture
def office(tmp_path, people, monkeypatch):
    monkeypatch.setattr(inbox, "LOOK_EVERY_S", 0.02)
    monkeypatch.setattr("counterd.office.server.gc", SimpleNamespace(freeze=int, set_threshold=int))
    people.write(state := tmp_path / "office")
    with closing(connect(database_url(None, state), create=True)) as database:
        server, loop = Server(database, state, PanelSettings(port=0), ("127.0.0.1", 0)), asyncio.new_event_loop()
        serving = loop.create_task(server.run())
        (thread := threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([serving])])).start()

        def credential(name, **options):
            enrol(database, state, name, f"https://127.0.0.1:{server.machines_port}", tmp_path / "given", **options)
            return read_credential(tmp_path / "given")

        def web(role):
            return httpx.Client(base_url=server.url, auth=role and (role, PASSWORD), timeout=120, trust_env=False)

        yield SimpleNamespace(database=database, credential=credential, web=web, sam=web("supervisor"))
        loop.call_soon_threadsafe(serving.cancel)
        thread.join()


def test_only_the_right_credential_delivers_a_log_and_only_to_the_right_office(office, tmp_path):
    north, south = Books(tmp_path / "north"), Books(tmp_path / "south")
    north.deposit("A", 20)
    south.deposit("B", 50)
    first = office.credential("north")
    with pytest.raises(InputError, match="has a credential already"):
        office.credential("north")
    with pytest.raises(RefusedLogError, match="came with the log of the machine south"):
        Shipper(south.state, first).catch_up()
    with pytest.raises(NotReachedError, match="not the office that issued"):
        Shipper(north.state, first.model_copy(update={"certificate": certificate_of(tmp_path / "other")})).catch_up()
    second = office.credential("north", replace=True)
    with pytest.raises(NotReachedError, match="revoked or replaced"):
        Shipper(north.state, first).catch_up()
    assert offices_table(office.database) == []
    Shipper(north.state, second).catch_up()
    assert offices_table(office.database) == machines_table(north.state)
    with httpx.Client(base_url=second.url, verify=second.tls(), trust_env=False) as door:
        assert door.get("/v1/position").status_code == 401
        door.headers["authorization"] = f"Bearer {second.secret}"
        assert door.post("/v1/parcels", content=b'{"version": 2}').status_code == 422
        assert door.request("GET", "/v1/position", content=b"too much").status_code == 413
        assert door.get("/api/machines").status_code == 404
    revoke(office.database, "north")
    with pytest.raises(NotReachedError):
        RemoteOffice(second).position()


def test_a_rollback_shows_at_the_office_and_on_the_machine_while_the_others_go_on(office, tmp_path):
    north, south = Books(tmp_path / "north"), Books(tmp_path / "south")
    north.deposit("A", 20)
    earlier = north.copy(tmp_path / "earlier")
    north.deposit("B", 500, expected=520)
    south.deposit("C", 5)
    credentials = {name: office.credential(name) for name in ("north", "south")}
    Shipper(north.state, credentials["north"]).catch_up()
    assert verify(earlier.state).problem is None
    with pytest.raises(RefusedLogError, match="north: its log has been shortened or rolled back"):
        Shipper(earlier.state, credentials["north"]).catch_up()
    assert "rolled back" in verify(earlier.state, office_checkpoint(earlier.state)).problem
    Shipper(south.state, credentials["south"]).catch_up()
    day = office.sam.get("api/days/today").json()
    assert day["figures"]["totals"] == {"EUR": "525"}
    assert [bool(row["warnings"]) for row in day["machines"]] == [True, False]
    assert "-20 EUR" in office.sam.get("api/reports/day/today").text.partition("that are over or short")[2]
    assert {row["reference"] for row in office.sam.get("api/deposits?text=batch 1").json()["deposits"]} == {"A", "C"}
    assert office.sam.get("api/standing").json()["refused"] == ["north"]
    assert "rolled back" in office.sam.get("machines/north/api/reports/batch/1").text


def test_each_role_gets_only_its_own_and_a_stranger_nothing(office, tmp_path):
    Books(tmp_path / "north").deposit("<b>A", 20)
    Shipper(tmp_path / "north", office.credential("north")).catch_up()
    reading = ["api/days/today", "api/machines", "api/export/deposits.csv", "machines/north/api/deposits/1"]
    auditor = office.web("auditor")
    for web, status in ((office.web(None), 401), (office.web("operator"), 403), (auditor, 200)):
        assert [web.get(path).status_code for path in reading] == [status] * len(reading)
    for path in ("api/days/today/close", "api/publish/shipped/EUR", "api/alerts/1"):
        assert auditor.post(path, json={"outcome": "seen", "comment": "x"}).status_code == 403
    for path in (
        "api/days/31.03.2026",
        "api/twins/x",
        "machines/nobody/api/days/today",
        "api/export/deposits.csv?since=x",
    ):
        assert auditor.get(path).status_code == 400
    assert auditor.get("api/deposits", params={"text": "\0%"}).json()["deposits"] == []
    assert "<b>A" not in auditor.get("machines/north/api/reports/day/today").text


def test_a_credential_needs_a_sound_address_and_replaces_no_other_file(office, tmp_path):
    state = tmp_path / "office"
    for url in ("https://office:abc", "https://office:99999", "http://office", "office:8471"):
        with pytest.raises(InputError, match="not an office's address"):
            enrol(office.database, state, "north", url, tmp_path / "given")
    before = certificate_of(state)
    with pytest.raises(InputError, match="not written over"):
        enrol(office.database, state, "north", "https://office:8471", state / "office.pem")
    assert certificate_of(state) == before


def test_a_day_is_marked_while_a_machine_has_more_than_the_office(office, tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "RECORDS_IN_A_PARCEL", 1)
    north = Books(tmp_path / "north")
    north.deposit("A", 20)
    remote = RemoteOffice(office.credential("north"))
    partly = sender.Sender(north.state, remote, lambda size: Report(running=True, records=size, free_mb=999, clock_s=0))
    assert partly.send()
    monkeypatch.setattr(health, "SILENT_AFTER_S", 0)
    (row,) = office.sam.get("api/days/2020-01-01").json()["machines"]
    assert row["warnings"] == []
    (row,) = office.sam.get("api/days/today").json()["machines"]
    assert "has not caught up" in row["warnings"][0]
    assert "clock is" in office.sam.get("api/machines").json()["machines"][0]["problems"][0]


def test_only_the_newest_list_is_offered_and_one_that_was_declined_comes_again_with_the_next_pack(office, tmp_path):
    north = Books(tmp_path / "north")
    north.deposit("A", 20)
    shipper, mailbox = Shipper(north.state, office.credential("north")), Mailbox(north.state)
    for serial in (b"AA1111111", b"BB2222222"):
        office.sam.post("api/publish/file?what=watch_list&name=a.csv", content=serial).raise_for_status()
    shipper.catch_up()
    (order,) = mailbox.orders()
    assert mailbox.file_of(order) == b"BB2222222"
    north.write(records.OrderAnswered(batch=0, number=order.number, what="watch_list", declined="another currency"))
    shipper.catch_up()
    assert mailbox.orders() == []
    north.write(records.PackLoaded(name="EUR", files={"pack": "0" * 64}))
    shipper.catch_up()
    assert mailbox.orders() == [order]


async def exchange(shipper, until):
    """Deliveries, until the office shows what is waited for."""
    async with asyncio.timeout(120):
        while True:
            await asyncio.to_thread(shipper.catch_up)
            if await asyncio.to_thread(until):
                return
            await asyncio.sleep(0.05)


def test_a_finding_and_the_close_of_the_day_reach_the_machines_own_log(office, xts, tmp_path):
    logs.shift(xts, state := tmp_path / "state")
    shipper, sam = Shipper(state, office.credential("counterd")), office.sam
    shipper.catch_up()
    first, *others = sam.get("api/suspects").json()["notes"]
    note = sam.get(f"machines/counterd/api/records/{first['seq']}").json()
    assert note["conclusion"] == "Judged again: the same verdict."
    finding = {"record": first["seq"], "outcome": "confirmed", "ask": True}
    for _ in range(2):
        sam.post("machines/counterd/api/commands/review", json=finding).raise_for_status()
    against = office.web("auditor").post(
        "machines/counterd/api/commands/review", json=finding | {"outcome": "overturned"}
    )
    assert "supervisor has marked this note as confirmed" in against.json()["question"]
    assert sam.get("api/suspects").json()["notes"] == others
    assert sam.post("api/days/today/close", json={"comment": "Good night"}).json() == {"asked": ["counterd"]}

    def day_state():
        return sam.get("api/days/today").json()["machines"][0]["day_state"]

    async def script(app):
        device = inbox.Inbox(state, app.daemon, app.dispatcher, app.workshop)
        working = asyncio.create_task(device.run(app.daemon.handle))
        await exchange(shipper, lambda: day_state() == "closed")
        await app.command("adjust", amount="1", comment="Found")
        await exchange(shipper, lambda: day_state() == "changed")
        working.cancel()

    assert day_state() == "closing"
    machine = Simulated(xts, []).run(script, state)
    (review,), (closed,) = machine.bodies("review"), machine.bodies("day_closed")
    assert (review["about"], review["operator"], review["port"]) == (first["seq"], "supervisor", "office")
    assert closed["comment"] == "Good night"
    assert sam.get("api/suspects").json()["notes"] == others


def test_what_is_published_is_taken_between_deposits_if_it_fits_and_outlasts_a_restart(office, tmp_path):
    (own := tmp_path / "own.csv").write_text("AA1111111\n")
    config = Config(office=OfficeSettings(credential=tmp_path / "given")).with_serials(True, own)
    state, sam = tmp_path / "state", office.sam
    shipper, basic = Shipper(state, office.credential("counterd")), load_packs(["XTS"])

    def publish(what, content):
        return sam.post("api/publish/file", params={"what": what, "name": "police.csv"}, content=content)

    def published():
        return sam.get("api/machines").json()["published"]

    async def attending(app, work):
        working = asyncio.create_task(inbox.Inbox(state, app.daemon, app.dispatcher, app.workshop).run(None))
        await work
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working

    async def first_run(app):
        await app.command("open", reference="A")
        await asyncio.to_thread(shipper.catch_up)
        assert "line 2" in (await asyncio.to_thread(publish, "watch_list", b"BB2222222\nnonsense!\n")).json()["detail"]
        assert (await asyncio.to_thread(publish, "pack", b"no pack")).status_code == 400
        for what, content in (("pack", basic.content), ("pack", load_packs(["XTS-SORTER"]).content)):
            (await asyncio.to_thread(publish, what, content)).raise_for_status()
        (await asyncio.to_thread(publish, "watch_list", b"\xef\xbb\xbfSerial\r\nbb2222222\r\n")).raise_for_status()
        await asyncio.to_thread(shipper.catch_up)
        await asyncio.sleep(0.2)
        assert app.workshop.watched("BB2222222") is None
        await app.command("close")
        await exchange(shipper, lambda: not any(order["waiting"] for order in published()) and published()[-1]["taken"])

    machine = Simulated(basic, [], config).run(lambda app: attending(app, first_run(app)), state)
    watch_list, sorters, basics = published()
    assert watch_list["taken"] == basics["taken"] == ["counterd"]
    assert "was taught on the simulated sensor 'counterd-sorter'" in sorters["declined"]["counterd"]
    (loaded,) = machine.bodies("pack")
    assert (loaded["port"], loaded["operator"], loaded["files"]) == ("office", "supervisor", {"pack": basic.sha256})
    assert loaded["seq"] > machine.bodies("batch_closed")[0]["seq"]
    assert len(list((state / "packs").iterdir())) == 1

    async def second_run(app):
        assert all(map(app.workshop.watched, ("AA1111111", "BB2222222")))
        await app.command("watch")
        assert app.workshop.watched("BB2222222")
        await asyncio.to_thread(sam.delete, "api/publish/watch_list")
        await exchange(shipper, lambda: published()[0]["taken"])
        assert [app.workshop.watched(x) for x in ("AA1111111", "BB2222222")] == ["AA1111111", None]

    again = Simulated(basic, [], config).run(lambda app: attending(app, second_run(app)), state)
    assert len(again.bodies("order")) == 1
    assert verify(state).problem is None
