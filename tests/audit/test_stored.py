"""State folders that releases wrote.

state-1 has version 1 of every format: two batches, a forgery, a recount, and a kill at the end. state-d2ec3cd has three
deposits with recounts, keyed notes, an adjustment, and credits both waiting and in doubt; beside it is what was shown.
"""

import json
import sqlite3
import tarfile
from contextlib import closing

import numpy as np
import pytest

from counterd.audit.fsn import HEADER, RECORD, fsn_chunks
from counterd.audit.reader import Filter, read_log
from counterd.audit.rejudging import rejudge
from counterd.audit.verify import verify
from counterd.imaging.calibration import read_calibration
from counterd.ledger.records import read_entry
from counterd.panel.users import Users
from counterd.verdict.examiner import Examiner
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.jury import Jury
from counterd.verdict.pack import unpack
from counterd.verdict.pack_set import PackSet
from tests.support.helpers import ROOT
from tests.support.papers import Papers, without_zeros
from tests.support.rig import Rig


def unpacked(name, folder):
    with tarfile.open(ROOT / "tests" / "stored" / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "state"


@pytest.fixture
def state(tmp_path):
    return unpacked("state-1", tmp_path)


@pytest.mark.offline
def test_it_opens_whole(state, mint, feeder):
    assert verify(state).problem is None
    assert Users.read(state).check("olga", "correct horse battery").role == "operator"
    assert np.shape(read_calibration(state).levels().white) == (3, 792)
    with read_log(state) as log:
        (forgery,) = log.page(Filter(rejected=True))
        assert rejudge(log, forgery).agrees
        # Five counted notes and the forgery, less the two that the recount voided.
        assert len(b"".join(fsn_chunks(log, Filter()))) == HEADER.size + 4 * RECORD.size
        pack = unpack(log.file(forgery.record.pack), "stored")
    assert (pack.manifest.allows_holes, pack.manifest.serials) == (False, [])
    _, verdict = Examiner(Jury(PackSet.of(pack)), Limits()).examine(feeder.scan(mint.note("20", wear=0)), fitness=True)
    assert (verdict.design.money, verdict.authenticity) == ("20 XTS", "genuine")
    assert (verdict.fitness.grade, verdict.fitness.unchecked) == ("unchecked", ["soil"])


def test_its_open_batch_goes_on(state, tmp_path):
    with Rig(tmp_path, rate=300, machine="stored", serials={}, simulation={"distinct_notes": 1}) as rig:
        rig.do("bundle 10 back 1")
        rig.start()
        status = rig.run_hopper()
    assert (status["batch"], status["totals"]) == (2, {"XTS": "70"})
    assert verify(state).problem is None


@pytest.mark.parametrize("name", ["state-1", "state-d2ec3cd"])
def test_every_stored_record_keeps_its_json(tmp_path, name):
    with closing(sqlite3.connect(unpacked(name, tmp_path) / "audit.db")) as database:
        for row in database.execute("SELECT seq, time, kind, body FROM records"):
            assert read_entry(*row).record.stored() == json.loads(row[3])


def within(shown, now):
    """Whether all that was shown is shown still."""
    if isinstance(shown, dict):
        return all(key in now and within(shown[key], now[key]) for key in shown)
    if isinstance(shown, list):
        return len(shown) == len(now) and all(map(within, shown, now))
    return shown == now


def test_open_deposits_recounts_and_waiting_credits_come_back_with_the_same_totals(tmp_path):
    papers, shown = Papers(unpacked("state-d2ec3cd", tmp_path)), json.loads((tmp_path / "shown.json").read_text())
    for batch, totals in shown["totals"].items():
        assert list(papers.totals(int(batch)).values()) == [without_zeros(totals)] * 4
    ssp = {"port": "host", "pty": True, "feed_owner": "operator"}
    with read_log(papers.state) as log:
        (tmp_path / "stored.pack").write_bytes(log.file(log.page(Filter(rejected=True))[0].record.pack))
    settings = {"machine": "stored", "pack": "stored.pack", "ssp": ssp, "simulation": {"distinct_notes": 1}}
    with Rig(tmp_path, rate=300, **settings) as rig:
        rig.do("drop stacker", "drop reject", "bundle 10 front 1")
        for _ in range(2):  # from the old records, and then from a new snapshot
            rig.stop()
            rig.start()
            status = rig.call("status")
            assert [key for key, value in shown["status"].items() if not within(value, status[key])] == ["unsettled"]
        # The difference that the first deposit lost when the second was opened is back.
        assert [(x["batch"], x["unsettled"]) for x in status["waiting"]] == [(1, {"XTS": "-90"}), (3, {"XTS": "5"})]
        assert rig.run_hopper()["totals"] == {"XTS": "220"}
        assert rig.call("void", record=status["entries"][0]["record"])["totals"] == {"XTS": "170"}
        assert {note["operator"] for note in rig.records("note")} == {"Ada"}
    assert verify(papers.state).problem is None
