import asyncio
import csv
import gc
import io
import os
import shutil
import sqlite3
import time
import zipfile
from base64 import b64decode
from contextlib import closing
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pymerkle import InmemoryTree

from benchmarks.large_log import fill_log
from counterd.audit.checkpoints import open_checkpoint
from counterd.audit.reader import Filter, read_log
from counterd.audit.rejudging import rejudge
from counterd.audit.store import Store
from counterd.audit.verify import verify
from counterd.errors import InputError
from counterd.ledger import records
from counterd.machine.clerk import Clerk
from tests.support.helpers import counterd, json_lines
from tests.support.logs import REFERENCE, latest, notes, shift, sql, write
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


def test_another_verifier_built_from_the_manual_agrees(state):
    tree = InmemoryTree(algorithm="sha256")
    with closing(sqlite3.connect(state / "audit.db")) as database:
        for row in database.execute("SELECT seq, time, kind, body FROM records ORDER BY seq"):
            tree.append_entry("\n".join(map(str, row)).encode())
        checkpoints = [note for (note,) in database.execute("SELECT note FROM checkpoints")]
    assert len(checkpoints) >= 3
    for note in checkpoints:
        body, signature_line = note.split("\n\n")
        origin, size, root = body.split("\n")
        dash, name, signature = signature_line.split()
        key, signature = bytes.fromhex(origin.split("/")[-1]), b64decode(signature)
        assert (dash, name, signature[:4]) == ("—", origin, sha256(name.encode() + b"\n\x01" + key).digest()[:4])
        Ed25519PublicKey.from_public_bytes(key).verify(signature[4:], body.encode() + b"\n")
        assert tree.get_root(int(size)) == b64decode(root)
    assert int(size) == tree.get_size()
    assert (state / "audit.key").stat().st_mode & 0o777 == 0o600


TAMPERING = {
    "edit": """UPDATE records SET body = replace(body, '"20"', '"10"') WHERE seq = {a}""",
    "edit time": "UPDATE records SET time = replace(time, '20', '19') WHERE seq = {a}",
    "delete": "DELETE FROM records WHERE seq = {a}",
    "insert": "UPDATE records SET seq = -seq - 1 WHERE seq >= {a}; UPDATE records SET seq = -seq WHERE seq < 0;"
    " INSERT INTO records SELECT {a}, time, kind, body, hash, utc_s, batch, operator, reason, serial, deposit, about"
    " FROM records WHERE seq = {b} + 1",
    "reorder": "UPDATE records SET seq = -seq WHERE seq IN ({a}, {b}); UPDATE records SET seq = {a} + {b} + seq WHERE seq < 0",
    "truncate": "DELETE FROM records WHERE seq >= {a}",
    "malformed": "UPDATE records SET body = '[', hash = leaf(seq, time, kind, '[') WHERE seq = {a}",
    "wrong type": "UPDATE records SET body = x'ff' WHERE seq = {a}",
    "not UTF-8": "UPDATE records SET body = CAST(x'ff' AS TEXT) WHERE seq = {a}",
    "search column": "UPDATE records SET reason = NULL WHERE seq = {a}",
    "swap picture": "UPDATE evidence SET content = (SELECT content FROM evidence WHERE seq = {b}) WHERE seq = {a}",
    "delete pictures": "DELETE FROM evidence WHERE seq = {a}",
}


@pytest.mark.parametrize("how", TAMPERING)
def test_tampering_is_caught_and_the_first_bad_record_named(state, how):
    first, second = (note.seq for note in notes(state, rejected=True)[:2])
    assert verify(state).problem is None
    sql(state, TAMPERING[how].format(a=first, b=second))
    assert verify(state).first_bad == first


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (
            "UPDATE records SET body = replace(body, 'true', 'true ') WHERE kind = 'note'; UPDATE records SET hash = leaf(seq, time, kind, body)",
            "rewritten",
        ),
        ("DELETE FROM checkpoints WHERE size = (SELECT max(size) FROM checkpoints)", "unsigned tail"),
        ("UPDATE checkpoints SET note = 'x'", "not a checkpoint"),
        ("UPDATE checkpoints SET peaks = x'00'", "rewritten"),
        ("UPDATE files SET content = x'00' WHERE length(content) > 100000", "missing or changed"),
        ("INSERT INTO evidence VALUES (2, 'planes', x'00')", "no record names"),
        ("CREATE TRIGGER t AFTER INSERT ON records BEGIN SELECT 1; END", "tables, indexes"),
        ("DROP TABLE evidence", "cannot be read"),
        ("DELETE FROM records; DELETE FROM checkpoints", "record 1: missing"),
        (
            "DROP INDEX by_reason; CREATE INDEX by_reason ON records (reason) WHERE reason = 'double'; PRAGMA writable_schema = ON;"
            " UPDATE sqlite_master SET sql = replace(sql, '= ''double''', 'IS NOT NULL') WHERE name = 'by_reason'",
            "indexes is damaged",
        ),
    ],
    ids=range(10),
)
def test_every_table_and_index_is_covered(state, script, problem):
    sql(state, script)
    assert problem in verify(state).problem


def test_a_kept_checkpoint_shows_truncation_rollback_and_a_rebuilt_log(xts, state, tmp_path):
    old = shutil.copytree(state, tmp_path / "old")
    shift(xts, state)
    (tmp_path / "kept").write_bytes(b"\xef\xbb\xbf" + latest(state).replace("\n", "\r\n").encode())
    kept = open_checkpoint(latest(state))
    assert "extends" in counterd("audit", "verify", "--state", state, "--checkpoint", tmp_path / "kept").stdout
    assert verify(old).problem is None
    assert verify(state, open_checkpoint(latest(old))).problem is None
    assert (
        "rolled back" in counterd("audit", "verify", "--state", old, "--checkpoint", tmp_path / "kept", status=1).stdout
    )
    for _ in range(2):
        shift(xts, old)
    assert "not those of the checkpoint" in verify(old, kept).problem
    shift(xts, tmp_path / "rebuilt")
    assert "another key" in verify(tmp_path / "rebuilt", kept).problem


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE records SET body = replace(body, '\"20\"', '\"50\"') WHERE kind = 'note'",
        "INSERT INTO records SELECT seq + 1, time, kind, body, hash, utc_s, batch, operator, reason, serial, deposit, about"
        " FROM records ORDER BY seq DESC LIMIT 1",
    ],
    ids=["edited", "appended"],
)
def test_the_daemon_never_signs_what_somebody_else_wrote(state, script):
    sql(state, script)
    with pytest.raises(InputError, match="has been altered"):
        Store(state, "counterd", "simulation")


def test_a_log_refuses_another_machine_another_source_and_a_second_writer(state):
    for machine, source in (("other", "simulation"), ("counterd", "hardware")):
        with pytest.raises(InputError, match="belongs to machine counterd and source simulation"):
            Store(state, machine, source)
    with closing(Store(state, "counterd", "simulation")), pytest.raises(InputError, match="another counterd"):
        Store(state, "counterd", "simulation")


def test_a_backup_verifies_reports_and_explains_without_the_key(state, tmp_path):
    counterd("audit", "backup", "--state", state, "-o", copy := tmp_path / "copy")
    assert verify(copy).problem is None
    assert "own log" in counterd("audit", "backup", "--state", copy, "-o", state, status=2).stderr
    *forgeries, double = notes(copy, rejected=True)
    with read_log(copy / "audit.db") as log:
        for note in forgeries:
            again = rejudge(log, note).verdict
            assert (again.reason, again.detail) == (note.record.reason, note.record.detail)
            assert again.scores == pytest.approx(note.record.scores, abs=1e-3)
    assert "recorded cause, double" in counterd("explain", double.seq, "--state", copy, "-o", tmp_path / "a.png").stdout
    report = counterd("audit", "report", "--state", copy, "--note", forgeries[0].seq).stdout
    assert report.count("data:image/png") == 4
    assert "Zoë" in report
    assert "the same verdict" in report


def test_users_text_stays_text_in_a_sheet_a_page_and_a_receipt(state, tmp_path):
    counterd("audit", "export", "--state", state, "--deposit", REFERENCE, "-o", tmp_path / "a.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "a.csv").read_bytes().decode("utf-8-sig"))))
    assert {row["deposit"] for row in rows} == {"'" + REFERENCE}
    assert {row["source"] for row in rows} == {"simulation"}
    assert sum(int(row["value"]) for row in rows if row["counted"] == "True") == 60
    page = counterd("audit", "report", "--state", state, "--batch", 1).stdout
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "-10 XTS" in page
    assert "simulation" in page
    with closing(Store(state, "counterd", "simulation")) as store:
        write(store, records.Described(reference="a\x1bp\x00\x1dV", expected={}))
    counterd("audit", "report", "--state", state, "--format", "escpos", "-o", tmp_path / "receipt")
    receipt = (tmp_path / "receipt").read_bytes()
    assert receipt.startswith(b"\x1b@")
    assert receipt.count(b"\x1dV") == 1
    assert b"\x1bp" not in receipt
    assert b"20 XTS" in receipt


def test_filters(state):
    assert [
        len(notes(state, **wanted))
        for wanted in ({"batch": 2}, {"operator": "Zoë"}, {"reason": "double"}, {"serial": "A1"}, {"unreviewed": True})
    ] == [1, 7, 1, 0, 3]
    later = notes(state, batch=2)[0].time
    assert [len(notes(state, **wanted)) for wanted in ({"until": "2001-01-01"}, {"since": "2999-01-01"})] == [0, 0]
    assert notes(state, since=later[:19] + later[-6:], batch=2) == notes(state, since=later[:19], operator="ben") != []
    assert "not a time" in counterd("audit", "export", "--state", state, "--since", "31/12/26", status=2).stderr


def test_a_day_is_the_machines_own_wherever_the_log_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    try:
        with closing(Store(tmp_path, "m", "hardware")) as store:
            for value, unix_s in (("5", 1_772_290_799), ("10", 1_772_290_800)):  # either side of midnight in Japan
                monkeypatch.setattr(time, "time", lambda unix_s=unix_s: unix_s)
                write(store, records.Manual(batch=1, currency="EUR", value=value, count=1))
    finally:
        monkeypatch.undo()
        time.tzset()
    elsewhere = os.environ | {"TZ": "PST8"}
    (record,) = json_lines(
        counterd(
            "audit",
            "export",
            "--state",
            tmp_path,
            "--format",
            "jsonl",
            "--since",
            "2026-03-01",
            "--until",
            "2026-03-01",
            env=elsewhere,
        ).stdout
    )
    assert (record["value"], record["time"]) == ("10", "2026-03-01T00:00:00.000+09:00")
    page = counterd("audit", "report", "--state", tmp_path, "--day", "2026-02-28", env=elsewhere).stdout
    assert "5 EUR" in page
    assert "10 EUR" not in page


def test_reviewed_notes_become_a_training_folder(state, tmp_path):
    toner, thread, *_ = notes(state, rejected=True)
    for note, outcome in ((toner, "confirmed"), (thread, "confirmed"), (thread, "overturned")):
        counterd("audit", "review", "--state", state, note.seq, outcome)
    counterd("audit", "export", "--state", state, "--format", "training", "-o", tmp_path / "a.zip")
    zipfile.ZipFile(tmp_path / "a.zip").extractall(tmp_path)
    (card,) = json_lines(counterd("evaluate", tmp_path / "reviewed", "--pack", "XTS", "--json").stdout)
    assert card["confusion"] == {"counterfeit": {"rejected": 1}, "20 XTS": {"rejected": 1}}


def test_a_clock_step_is_recorded_and_changes_nothing(xts, mint, feeder, tmp_path, monkeypatch):
    rig, real = Simulated(xts, []), time.time

    async def script(app):
        for count, step in enumerate((86400, -86400), 1):
            await asyncio.sleep(0)
            monkeypatch.setattr(time, "time", lambda step=step: real() + step)
            rig.mechanism.load([feeder.pick(mint.note("10", wear=0))])
            await app.command("start")
            await app.daemon.until(lambda count=count: len(rig.bodies("clock_step")) == count)
            await app.daemon.at_rest()

    rig.run(script, tmp_path)
    assert [round(step["seconds"]) for step in rig.bodies("clock_step")] == [86400, -172800]
    assert rig.daemon.on_disk.deposit.tally.totals == {"XTS": 20}
    assert verify(tmp_path).problem is None


def test_a_stalled_export_does_not_grow_the_write_ahead_log(tmp_path):
    fill_log(tmp_path, 6000)
    with closing(Store(tmp_path, "counterd", "simulation")) as store, read_log(tmp_path) as log:
        assert store.recover().deposit.tally.counted > 900
        entries = log.entries(Filter())
        next(entries)
        clerk = Clerk(store.recover())
        for _ in range(400):
            clerk.write(records.Login(batch=0, accepted=False, client="x" * 50_000))
            clerk.written(store.write(clerk.unwritten))
        assert (tmp_path / "audit.db-wal").stat().st_size < 8_000_000
        assert sum(1 for _ in entries) < 6100


def test_a_task_that_dies_stops_the_motor_and_says_why(xts, mint, feeder):
    class Failing:
        async def run(self, _):
            await rig.daemon.until(lambda: rig.mechanism.running)
            assert gc.get_freeze_count() > 10_000  # so that no collection during a run has the libraries to walk
            raise RuntimeError("the cable caught fire")

    rig = Simulated(xts, [feeder.pick(mint.note("10"))] * 5000)
    rig.devices = [Failing()]
    with pytest.raises(RuntimeError, match="caught fire"):
        rig.run()
    assert not rig.mechanism._feeding
