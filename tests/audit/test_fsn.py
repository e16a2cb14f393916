import time
from contextlib import closing
from datetime import datetime

import pytest

from counterd.audit import fsn
from counterd.audit.reader import Filter, read_log
from counterd.audit.store import Store
from counterd.errors import InputError
from counterd.ledger import records
from counterd.machine.clerk import Clerk
from tests.support.helpers import counterd

pytestmark = pytest.mark.offline
GOOD = {"counted": True, "authenticity": "genuine", "currency": "CNY", "value": "100", "series": "2015"}


def record(serial="", **changes):
    return fsn.record(1, datetime.fromisoformat("2026-03-01T16:51:36"), records.Note(**GOOD | changes), serial, "m")


def exported(state, machine=None):
    with read_log(state) as log:
        content = b"".join(fsn.fsn_chunks(log, Filter(), machine))
    return list(fsn.RECORD.iter_unpack(content[fsn.HEADER.size :]))


def test_it_is_laid_out_as_published():
    assert fsn.header(1).hex() == "14000a0007001a00000001002d0053004e006f00010000000000010002000300"
    assert record("AB12345678")[:52].hex() == (
        "615c7286010000000000000043004e0059000000030064000a00" + "AB12345678\0\0m".encode("utf-16-le").hex()
    )
    assert record("AB?")[26:32].decode("utf-16-le") == "AB_"


@pytest.mark.parametrize(
    ("changes", "cause"), [({"authenticity": "unchecked"}, "not authenticated"), ({"value": "100000"}, "65,535")]
)
def test_what_it_cannot_say_truly_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        record(**changes)


def test_misfeeds_are_left_out_and_a_suspect_has_an_error_code(state):
    assert [(flag, code) for _, _, flag, code, *_ in exported(state)] == [
        (1, 0),
        (0, 1),
        (1, 0),
        (0, 1),
        (0, 1),
        (1, 0),
        (1, 0),
    ]


def test_the_machines_identifier_is_a_setting_and_is_never_cut(state, tmp_path):
    config = b'{"fsn_machine": "BOC26/ACME/0042"}'
    with closing(Store(state, "counterd", "simulation")) as store:
        clerk = Clerk(store.recover())
        clerk.write(records.Started(batch=0, version="1", files={"config": records.digest(config)}), files=[config])
        store.write(clerk.unwritten)
    assert exported(state)[0][-2].decode("utf-16-le").rstrip("\0") == "BOC26/ACME/0042"
    command = ("audit", "export", "--state", state, "--format", "fsn", "-o", tmp_path / "a.fsn", "--fsn-machine")
    assert "24 ASCII characters" in counterd(*command, "x" * 25, status=2).stderr


def test_notes_counted_before_the_clock_was_set_get_their_true_day(tmp_path, monkeypatch):
    real, behind_s = time.time, time.time() - 1e5
    monkeypatch.setattr(time, "time", lambda: real() - behind_s)
    with closing(Store(tmp_path, "m", "hardware")) as store:
        clerk = Clerk(store.recover())
        clerk.write(records.Note(batch=1, **GOOD))
        store.write(clerk.unwritten)
        assert exported(tmp_path)[0][0] == 1 << 5 | 1
        monkeypatch.setattr(time, "time", real)
        clerk.unwritten.clear()
        clerk.watch_the_clock()
        store.write(clerk.unwritten)
    assert exported(tmp_path)[0][0] >> 9 == datetime.now().astimezone().year - 1980
