"""The machine's identity, past batches, days and receipts, and the documented shape of each reply."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest

from counterd.app import open_app
from counterd.audit import figures
from counterd.audit.reader import read_log
from counterd.config import Config
from counterd.errors import InputError
from counterd.host import errands, front_desk, printer
from counterd.host.client import Client
from counterd.host.control_lines import seal
from counterd.host.control_port import NOTE_KEYS, ControlPort, ControlSettings
from counterd.host.front_desk import FrontDesk
from counterd.machine.commands import COMMANDS, Caller
from counterd.verdict.pack_set import PackSet
from counterd.verdict.reasons import Reason
from tests.host.test_printer import EMPTY, READY, Played
from tests.support.bench import Note, open_bench
from tests.support.helpers import ROOT

pytestmark = pytest.mark.offline

DOCS = (ROOT / "docs" / "hosts.md").read_text()
CUT = b"\x1dV"
# Their keys are currencies, reasons, values and the like.
BY_DATA = {"totals", "expected", "difference", "adjustments", "adjustment", "rejects", "pieces", "arguments"}
BY_DATA |= {"over", "short", "unsettled", "creditable", "before", "after", "in_doubt", "owed_to"}


def attach_desk(bench, device=None):
    settings = device and SimpleNamespace(device=device, baud=None, columns=42)
    bench.dispatcher._desk = FrontDesk(bench.daemon, bench.state, "bench", settings, simulated=True)


@pytest.fixture
def bench(tmp_path):
    """Batch 1 was recounted short, and batch 2 has the same reference and is open."""
    with open_bench(tmp_path / "state", host="listener") as bench:
        attach_desk(bench)
        bench.command("open", reference="till 4", expected="100")
        bench.run(20, 50, Note(10, refused=Reason.SUSPECT))
        bench.command("recount", scope="batch")
        bench.take("reject")
        bench.run(*bench.take("s0")[:1])
        bench.command("recounted", force=True)
        bench.command("close")
        bench.take("s0")
        bench.command("open", reference="till 4")
        bench.run(10, 10)
        bench.command("manual", value="5", currency="EUR")
        yield bench


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares each errand the start of an interpreter."""

    async def run(desk, errand, **arguments):
        work = errands.print_receipt if errand == "print" else getattr(errands, errand)
        try:
            return json.loads(json.dumps(work(desk._state, **arguments)))
        except InputError as error:
            raise front_desk.RefusedError(str(error)) from None

    monkeypatch.setattr(FrontDesk, "_run", run)
    monkeypatch.setattr(printer, "PRINTING_S", 0)
    monkeypatch.setattr(printer, "ANSWER_S", 20)


def test_a_batch_is_found_by_number_or_reference_and_agrees_with_the_status(bench, in_this_process):
    latest, status = bench.command("batch", reference="till 4"), bench.command("status")
    assert {key: status[key] for key in latest.keys() & status.keys()}.items() <= latest.items()
    assert (latest["totals"], latest["same_reference"], latest["closed"]) == ({"EUR": "25"}, [1], None)
    first = bench.command("batch", number=1)
    assert (first["totals"], first["difference"], first["recounts"]) == ({"EUR": "20"}, {"EUR": "-80"}, 1)
    assert (first["deposit_state"], first["same_reference"]) == ("waiting_for_supervisor", [])
    with pytest.raises(InputError, match="no batch 3"):
        bench.command("batch", number=3)


def test_the_adding_up_is_done_in_another_process(bench, monkeypatch):
    monkeypatch.delattr(figures, "deposit_in_full")
    assert bench.command("batch")["totals"] == {"EUR": "25"}


def test_a_day_comes_in_pages_with_its_whole_total(bench, in_this_process, monkeypatch):
    monkeypatch.setattr(figures, "BATCHES_IN_A_PAGE", 1)
    date = bench.command("batch")["opened"][:10]
    first = bench.command("day", date=date)
    second = bench.command("day", date=date, after=first["next"])
    assert [x["totals"] for x in first["batches"] + second["batches"]] == [{"EUR": "20"}, {"EUR": "25"}]
    assert (first["totals"], second["totals"]) == ({"EUR": "45"}, {"EUR": "45"})
    assert (first["unfinished"], second["next"]) == ([1], None)
    assert bench.command("day", date="2001-01-01")["batches"] == []


@pytest.mark.parametrize(
    ("role", "name", "arguments", "message"),
    [
        ("operator", "day", {}, "needs the role supervisor or auditor"),
        ("auditor", "day", {"date": "3/4/2026"}, "not a date such as"),
        ("operator", "batch", {"number": 1, "reference": "till 4"}, "not both"),
        ("auditor", "batch", {"reference": "till 5"}, "no batch with the reference"),
        ("auditor", "batch", {"reference": "TILL"}, r"these are like it: 2 \(till 4\), 1 \(till 4\)"),
        ("operator", "print", {}, "no receipt printer is configured"),
        ("operator", "print", {"day": "today"}, "needs the role supervisor or auditor"),
        ("auditor", "print", {"day": "today", "batch": 1}, "give one of"),
    ],
)
def test_a_refusal_names_its_cause(bench, in_this_process, role, name, arguments, message):
    with pytest.raises(InputError, match=message):
        bench.command(name, Caller(role, "control"), **arguments)


def test_a_request_prints_once_even_across_a_restart(bench, in_this_process, tmp_path):
    (paper := tmp_path / "paper").touch()
    attach_desk(bench, paper)
    caller = bench.new_request()
    first = bench.command("print", caller, batch=1)
    assert (first["outcome"], bench.command("print", caller, batch=1)) == ("sent", first)
    for _ in range(2):
        bench.pull_the_plug()
        attach_desk(bench, paper)
        assert bench.command("print", caller, batch=1) == first
    assert paper.read_bytes().count(CUT) == 1


def test_a_day_and_a_reference_are_printed_too(bench, in_this_process, tmp_path):
    (paper := tmp_path / "paper").touch()
    attach_desk(bench, paper)
    date, caller = bench.command("closeday", force=True)["date"], bench.new_request()
    assert [bench.command("print", caller, day="today")["date"] for _ in range(2)] == [date, date]
    assert bench.command("print", reference="till 4")["batch"] == 2
    day, batch, _ = paper.read_bytes().split(CUT)
    assert f"Day {date}".encode() in day
    assert b"Batch 2" in batch


def test_requests_to_a_stalled_printer_all_end(bench, tmp_path, monkeypatch):
    async def stall(*_, **__):
        await asyncio.sleep(0)
        raise front_desk.RefusedError("the printer has stopped taking data")

    async def together():
        asked = (bench.dispatcher.execute("print", {}, Caller("operator", "panel")) for _ in range(50))
        return await asyncio.gather(*asked, return_exceptions=True)

    monkeypatch.setattr(FrontDesk, "_run", stall)
    attach_desk(bench, tmp_path / "paper")
    refusals = [str(refusal) for refusal in bench.loop.run_until_complete(together())]
    assert set(refusals[: front_desk.MOST_IN_LINE]) == {"the printer has stopped taking data"}
    assert set(refusals[front_desk.MOST_IN_LINE :]) == {"the printer is busy with other receipts; nothing was printed"}


def test_a_receipt_that_the_power_cut_short_is_in_doubt_and_not_printed_again(bench, tmp_path, monkeypatch):
    async def die(*_, **__):
        raise asyncio.CancelledError

    monkeypatch.setattr(FrontDesk, "_run", die)
    attach_desk(bench, tmp_path / "paper")
    caller = bench.new_request()
    with pytest.raises(asyncio.CancelledError):
        bench.command("print", caller)
    bench.pull_the_plug()
    attach_desk(bench, tmp_path / "paper")
    assert bench.command("print", caller)["outcome"] == "in_doubt"


def test_only_a_receipt_that_was_never_begun_is_refused(bench, in_this_process):
    def outcome(before, after):
        with Played(before, after) as played:
            attach_desk(bench, played.device)
            return bench.command("print", bench.new_request())["outcome"]

    assert (outcome(READY, READY), outcome(READY, EMPTY)) == ("printed", "in_doubt")
    with pytest.raises(InputError, match="no paper; nothing was printed"):
        outcome(EMPTY, EMPTY)


def test_the_port_stops_the_feed_while_a_receipt_is_under_way(bench, tmp_path, monkeypatch):
    stopped, jobs = asyncio.Event(), []

    async def print_slowly(*_, **arguments):
        jobs.append(arguments)
        await stopped.wait()
        return {"outcome": "printed", "message": ""}

    async def host():
        port = ControlPort(ControlSettings(port=tmp_path / "control", pty=True), bench.dispatcher, None)
        serving = asyncio.create_task(port.run(lambda event: None))
        with Client(tmp_path / "control", timeout_s=20, tries=1) as client:
            client._line.write(seal("a", "print") * 3)
            await asyncio.to_thread(client.call, "stop")
            stopped.set()
            reply = await asyncio.to_thread(client.call_as, "a", "print")
        serving.cancel()
        await asyncio.wait([serving])
        return reply

    monkeypatch.setattr(FrontDesk, "_run", print_slowly)
    attach_desk(bench, tmp_path / "paper")
    assert (bench.loop.run_until_complete(host())["outcome"], len(jobs)) == ("printed", 1)


def section(title):
    return re.search(rf"### {title}\n(.*?)\n##", DOCS, re.DOTALL)[1]


def documented(*titles):
    """Each key in the first column, with the words in code type that its row holds."""
    rows = [row for title in titles for row in re.findall(r"^\| (`.*?) \| (.*) \|$", section(title), re.MULTILINE)]
    return {key: set(re.findall(r"`(\w+)`", text)) for keys, text in rows for key in re.findall(r"`(\w+)`", keys)}


def inner_keys(key, value):
    if isinstance(value, list):
        return {inner for item in value for inner in inner_keys(key, item)}
    if key in BY_DATA or not isinstance(value, dict):
        return set()
    return {*value, *(inner for item in value.items() for inner in inner_keys(*item))}


def assert_documented(reply, *titles):
    keys = documented(*titles)
    assert keys.keys() == reply.keys()
    for key, value in reply.items():
        assert inner_keys(key, value) <= keys[key], key
    for example in re.findall(r"```json\n(.*?)```", section(titles[0]), re.DOTALL):
        for key, value in json.loads(example).items():
            assert inner_keys(key, value) <= inner_keys(key, reply[key])


def test_the_documented_keys_are_the_real_ones(bench, in_this_process, tmp_path):
    (tmp_path / "paper").touch()
    attach_desk(bench, tmp_path / "paper")
    count, date = "The keys of a count", bench.command("batch")["opened"][:10]
    assert_documented(bench.command("batch", number=1), "The reply to `batch`", count)
    assert_documented(bench.command("batch", number=2), "The reply to `batch`", count)
    assert documented("The other replies")["closeday"] == bench.command("closeday", force=True).keys()
    assert_documented(bench.command("day", date=date), "The reply to `day`", count)
    assert_documented(bench.command("print"), "The reply to `print`")
    assert documented("The reply to `notes`")["notes"] == {"seq", "voided_by", *NOTE_KEYS}
    assert COMMANDS.keys() <= set(re.findall(r"(?:\| |S |, )`(\w+)", section("Commands")))

    bench.run(Note(20, serial="AB1234567"))
    reply = bench.command("serial", record=bench.records("note")[-1]["seq"], serial="AB1234568")
    assert documented("The other replies")["serial"] == reply.keys()

    # The bench has no inspector, whose keys the next test sees.
    statuses = [bench.command("status")]
    bench.drop(Note(5), "s0")
    statuses.append(bench.command("status"))
    bench.command("clear")
    statuses.append(bench.command("recount"))
    for status in statuses:
        assert_documented(status | {"pack": None, "serials": None}, "The status", count)


def test_a_daemon_identifies_itself_as_its_log_does(tmp_path, xts):
    async def ask(app):
        return await app.command("identify"), await app.command("status")

    with open_app(Config(machine="till-9"), PackSet.of(xts), tmp_path, "simulation", board=None) as app:
        identity, status = asyncio.run(ask(app))
    with read_log(tmp_path) as log:
        assert identity["log"] == {"origin": log.checkpoint().split()[0], "public_key": log.identity.public_key}
    assert (identity["machine"], identity["simulated"], identity["sensor"]) == ("till-9", True, None)
    assert identity["pack"] == {"name": "XTS", "sha256": xts.sha256}
    assert_documented(identity, "The reply to `identify`")
    assert_documented(status, "The status", "The keys of a count")
