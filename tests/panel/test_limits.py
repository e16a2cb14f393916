"""What the panel withstands: a taken port, stalled connections, guessed passwords and a stalled printer."""

import asyncio
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import pytest
from fastapi import HTTPException

from counterd.errors import InputError
from counterd.panel import connections, passwords, sessions, users
from counterd.panel.connections import STRANGERS, Connection, Connections
from counterd.panel.listening import listen
from counterd.panel.passwords import FREE_FAILURES, MOST_WAITING, Passwords, browser_mark
from counterd.panel.process import Panel
from counterd.panel.settings import PanelSettings
from counterd.panel.users import User, Users
from counterd.rig.processes import wait_for
from tests.support.browser import PASSWORD
from tests.support.helpers import require
from tests.support.rig import Rig

CERTIFY = (
    "openssl req -x509 -newkey ed25519 -nodes -keyout key -out crt -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
)
HALF_A_REQUEST = b"POST /api/login HTTP/1.1\r\nHost: 127.0.0.1\r\n"
HALF_A_BODY = HALF_A_REQUEST + b"Content-Type: application/json\r\nContent-Length: 100\r\n\r\n{"
HALF_A_HANDSHAKE = b"\x16\x03\x01\x02\x00\x01"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """It speaks TLS, and starts and counts while its port is taken."""
    folder = tmp_path_factory.mktemp("limits")
    require(shutil.which("openssl"), "openssl")
    subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
    Users(users={"olga": User.create("operator", PASSWORD)}).write(folder / "state")
    (folder / "printer").touch()
    taken = socket.create_server(("127.0.0.1", 0))
    port = taken.getsockname()[1]
    panel = {"port": port, "tls_certificate": "crt", "tls_key": "key", "printer": {"device": "printer"}}
    with Rig(folder, panel=panel) as rig:
        with taken:
            rig.start()
            rig.do("load 3")
            rig.without_panel = rig.run_hopper()
        wait_for(lambda: "now served" in (folder / "daemon.log").read_text())
        rig.trust = ssl.create_default_context(cafile=folder / "crt")
        with browser(rig) as web:
            web.post("/api/login", json={"name": "olga", "password": PASSWORD}).raise_for_status()
            rig.cookies = web.cookies
        yield rig


def browser(rig, **options):
    return httpx.Client(base_url=f"https://127.0.0.1:{rig.panel_port}", verify=rig.trust, timeout=60, **options)


def test_it_counts_while_the_port_is_taken_and_serves_once_it_is_free(rig):
    assert rig.without_panel["counted"] + rig.without_panel["rejected"] == 3
    assert (rig.folder / "daemon.log").read_text().count("Address already in use") == 1
    assert browser(rig).get("/api/session").json() == {"name": None, "has_users": True}


def test_only_the_demo_and_the_check_refuse_a_taken_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = PanelSettings(port=taken.getsockname()[1])
        assert Panel(settings, tmp_path, None, None, list).url == f"http://127.0.0.1:{settings.port}/"
        with pytest.raises(InputError, match="already in use"):
            Panel(settings, tmp_path, None, None, list, demo=print)
        with pytest.raises(InputError, match="already in use"):
            listen(settings)


def test_an_address_that_is_not_up_is_named_and_a_bad_certificate_is_refused(rig):
    settings = PanelSettings(
        address="192.0.2.1", port=rig.panel_port, tls_certificate=rig.folder / "crt", tls_key=rig.folder / "key"
    )
    assert Panel(settings, rig.state, None, None, list).url == f"https://192.0.2.1:{rig.panel_port}/"
    with pytest.raises(InputError, match=r"does not have the address 192\.0\.2\.1"):
        listen(settings)
    with pytest.raises(InputError, match="certificate and key cannot be used"):
        Panel(settings.model_copy(update={"tls_key": rig.config}), rig.state, None, None, list)


@pytest.mark.parametrize(
    ("encrypted", "beginnings"),
    [(False, [b"", HALF_A_HANDSHAKE] * 200), (True, [b"", HALF_A_REQUEST, HALF_A_BODY] * 45)],
    ids=["before the handshake", "after it"],
)
def test_stalled_connections_do_not_keep_stop_out(rig, encrypted, beginnings):
    with ExitStack() as stack:
        stream = stack.enter_context(browser(rig, cookies=rig.cookies).stream("GET", "/api/events"))
        stalled = []
        for beginning in beginnings:
            line = socket.create_connection(("127.0.0.1", rig.panel_port), timeout=60)
            if encrypted:
                line = rig.trust.wrap_socket(line, server_hostname="127.0.0.1")
            stalled.append(stack.enter_context(line))
            line.sendall(beginning)
        assert browser(rig, cookies=rig.cookies).post("/api/commands/stop").status_code == 200
        with suppress(ConnectionError):
            assert stalled[0].recv(1) == b""
        rig.call("open", reference=(reference := f"after {len(stalled)}"), rename=True)
        assert any(reference in line for line in stream.iter_lines())
    assert "Traceback" not in (rig.folder / "daemon.log").read_text()


def test_room_is_made_at_the_cost_of_the_address_with_the_most(monkeypatch):
    monkeypatch.setattr(connections, "MOST_IN_A_GROUP", 3)
    among, dropped = Connections(), []
    for number, address in enumerate("abbbb"):
        line = SimpleNamespace(fileno=lambda: 9, shutdown=lambda _, number=number: dropped.append(number))
        Connection(among, line, address).join(STRANGERS)
    assert dropped == [1, 2]


def test_a_receipt_is_only_sent_to_a_file_and_refused_without_a_printer(rig):
    web, device = browser(rig, cookies=rig.cookies), rig.folder / "printer"
    reply = web.post("/api/receipts/1").json()
    assert (reply["sent"], reply["printed"]) == (True, False)
    assert b"Batch 1" in device.read_bytes()
    device.unlink()
    assert web.post("/api/receipts/1").status_code == 409


class Door:
    """The check of passwords alone, with a quick hash. Its pauses are counted, and do not last."""

    def __init__(self, state, monkeypatch):
        self.hashed, self.recorded, self.pauses = [], [], 0
        monkeypatch.setattr(users, "_scrypt", self._hash)
        monkeypatch.setattr(passwords.asyncio, "sleep", self._pause)
        self.olga = User.create("operator", PASSWORD)
        Users(users={"olga": self.olga, "sam": User.create("auditor", PASSWORD)}).write(state)
        self.passwords = Passwords(state, self)
        self.hashed.clear()

    def _hash(self, password, salt):
        self.hashed.append(password)
        return password + salt

    async def _pause(self, _):
        self.pauses += 1

    async def ask(self, wish):
        self.recorded.append(wish.operator)

    def connect(self, address="127.0.0.1"):
        return SimpleNamespace(address=address, proof=None, join=lambda group: None)

    async def enter(self, name, password, connection=None, mark=""):
        try:
            await self.passwords.check(name, password, connection or self.connect(), mark)
        except HTTPException as refusal:
            return refusal.status_code
        return 200

    async def guess(self, times):
        return [await self.enter("olga", f"guess {number}") for number in range(times)]


@pytest.fixture
def door(tmp_path, monkeypatch):
    return Door(tmp_path, monkeypatch)


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


async def together(tries):
    return await asyncio.gather(*tries)


def test_guessing_is_slowed_and_the_right_password_still_gets_in(door, run):
    assert run(door.guess(30)) == [401] * 30
    assert door.pauses == 30 - FREE_FAILURES
    assert run(door.enter("sam", PASSWORD)) == 200
    assert door.pauses == 30 - FREE_FAILURES
    assert run(door.enter("olga", PASSWORD)) == 200


def test_a_burst_from_many_addresses_gets_few_guesses_and_leaves_no_backlog(door, run):
    guesses = [door.enter("olga", f"guess {number}", door.connect(f"127.0.0.{number}")) for number in range(2, 200)]
    assert run(together([*guesses, door.enter("olga", PASSWORD)]))[-1] == 200
    assert len(door.hashed) == FREE_FAILURES + MOST_WAITING


def test_a_known_connection_browser_or_address_does_not_wait_behind_guesses(door, run):
    prometheus = door.connect()
    run(door.enter("olga", PASSWORD, prometheus))
    run(door.enter("olga", PASSWORD, door.connect("127.0.0.2")))
    run(door.guess(FREE_FAILURES))
    assert run(door.enter("olga", PASSWORD, prometheus)) == 200
    assert run(door.enter("olga", PASSWORD, mark=browser_mark(door.olga))) == 200
    assert run(door.enter("olga", PASSWORD, door.connect("127.0.0.2"))) == 200
    assert door.pauses == 0
    assert run(door.enter("olga", "wrong", mark=browser_mark(door.olga))) == 401


def test_a_known_connection_is_no_shortcut_for_guesses_or_for_another_name(door, run):
    shared = door.connect()
    run(door.enter("olga", PASSWORD, shared))
    run(door.guess(FREE_FAILURES))
    assert run(door.enter("olga", "wrong", shared)) == 401
    assert run(door.enter("olga", PASSWORD, shared)) == 200
    assert door.pauses == 2
    assert run(door.enter("nobody", PASSWORD, shared)) == 401


def test_unknown_names_fill_neither_the_processor_nor_the_log(door, run):
    assert set(run(together(door.enter(f"nobody{number}", "wrong") for number in range(200)))) == {401}
    assert len(door.hashed) == 1
    assert door.recorded == ["(unknown)"] * 30


def test_an_expired_session_admits_its_stream_no_longer(door, run, tmp_path, monkeypatch):
    logins = sessions.Sessions(tmp_path, door)
    person = logins.find(run(logins.log_in("olga", door.olga, "")))
    assert logins.still_admits(person)
    monkeypatch.setattr(sessions, "SESSION_S", 0)
    assert not logins.still_admits(person)
