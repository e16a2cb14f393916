"""A state folder written with version 1 of every format: two batches, a forgery, a recount, and a kill at the end."""

import tarfile

import pytest

from benchmarks.rig import Rig
from counterd.audit.fsn import HEADER, RECORD, fsn_chunks
from counterd.audit.reader import Filter, read_log
from counterd.audit.rejudging import rejudge
from counterd.audit.verify import verify
from counterd.imaging.calibration import read_calibration
from counterd.panel.users import Users
from counterd.verdict.examiner import Examiner
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.judge import Judge
from counterd.verdict.pack import unpack
from tests.conftest import ROOT


@pytest.fixture
def state(tmp_path):
    with tarfile.open(ROOT / "tests" / "stored" / "state-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "state"


def test_it_opens_whole(state, mint, feeder):
    assert verify(state).problem is None
    assert Users.read(state).check("olga", "correct horse battery").role == "operator"
    assert read_calibration(state).levels().white.shape == (3, 792)
    with read_log(state) as log:
        (forgery,) = log.page(Filter(rejected=True))
        assert rejudge(log, forgery).agrees
        # Five counted notes and the forgery, less the two that the recount voided.
        assert len(b"".join(fsn_chunks(log, Filter()))) == HEADER.size + 4 * RECORD.size
        pack = unpack(log.file(forgery.body["pack"]), "stored")
    assert (pack.manifest.version, pack.manifest.serials) == (1, [])
    _, verdict = Examiner(Judge(pack), Limits()).examine(feeder.scan(mint.note("20", wear=0)), fitness=True)
    assert (verdict.design.money, verdict.authenticity) == ("20 XTS", "genuine")
    assert (verdict.fitness.grade, verdict.fitness.unchecked) == ("unchecked", ["soil"])


def test_its_open_batch_goes_on(state, tmp_path):
    with Rig(tmp_path, rate=300, machine="stored", serials={}, simulation={"distinct_notes": 1}) as rig:
        rig.do("bundle 10 back 1")
        rig.start()
        status = rig.run_hopper()
    assert (status["batch"], status["totals"]) == (2, {"XTS": "70"})
    assert verify(state).problem is None
