"""Which pictures stay, whatever the clock and the disk do."""

import time
from contextlib import closing

import pytest

from counterd.audit.reader import read_log
from counterd.audit.rejudging import rejudge
from counterd.audit.store import Store
from counterd.audit.upkeep import Retention
from counterd.audit.verify import verify
from counterd.ledger import records
from counterd.machine.clerk import Clerk
from tests.support.logs import notes, sql, write

pytestmark = pytest.mark.offline
DAY_S = 86400


def review(note, outcome):
    return records.Review(about=note.seq, outcome=outcome, comment="")


def test_a_suspects_pictures_stay_until_it_is_overturned_or_handed_in(state):
    toner, thread, raised, double = notes(state, rejected=True)
    with closing(Store(state, "counterd", "simulation")) as store:
        write(store, review(toner, "confirmed"), review(thread, "confirmed"), review(thread, "handed_in"))
        assert store.due_to_expire(Retention()) is None
        expiry = store.due_to_expire(Retention(evidence_mb=0))
        assert expiry.records == [thread.seq, double.seq]
        write(store, expiry)
        assert store.due_to_expire(Retention(evidence_mb=0)) is None
    with read_log(state) as log:
        kept = [rejudge(log, note) is not None for note in (toner, thread, raised, double)]
    assert (kept, verify(state).problem) == ([True, False, True, False], None)


@pytest.mark.parametrize("restarted", [True, False])
@pytest.mark.parametrize("days", [3650, -20_000])
def test_a_wrong_clock_destroys_nothing(state, monkeypatch, days, restarted):
    real = time.time
    with closing(Store(state, "counterd", "simulation")) as store:
        clerk = Clerk(store.recover())
        for offset_s in (days * DAY_S, 0):
            monkeypatch.setattr(time, "time", lambda offset_s=offset_s: real() + offset_s)
            assert store.due_to_expire(Retention()) is None
            clerk = Clerk(store.recover()) if restarted else clerk
            clerk.write(records.Started(batch=0, version="1") if restarted else records.Logout(batch=0))
            clerk.written(store.write(clerk.unwritten))
            assert store.due_to_expire(Retention()) is None


def test_time_that_has_really_passed_counts(state, monkeypatch):
    real, double = time.time, notes(state, reason="double")[0]
    with closing(Store(state, "counterd", "simulation")) as store:
        for nights in (1, 2, 3):
            assert store.due_to_expire(Retention(evidence_days=2.5)) is None
            monkeypatch.setattr(time, "time", lambda nights=nights: real() + nights * DAY_S)
            write(store, records.Started(batch=0, version="1"))
        assert store.due_to_expire(Retention(evidence_days=2.5)).records == [double.seq]


@pytest.mark.parametrize("created_able_to_shrink", [True, False])
def test_the_room_of_expired_pictures_comes_back(tmp_path, rng, created_able_to_shrink):
    Store(tmp_path, "m", "hardware").close()
    if not created_able_to_shrink:
        sql(tmp_path, "PRAGMA auto_vacuum = NONE; VACUUM")
    with closing(Store(tmp_path, "m", "hardware")) as store:
        clerk = Clerk(store.recover())
        for _ in range(10):
            noise = rng.integers(0, 256, (1, 1000, 1000), "uint8")
            clerk.write(records.Note(batch=1, counted=False, reason="double"), pictures={"planes": noise})
        clerk.written(store.write(clerk.unwritten))
        write(store, store.due_to_expire(Retention(evidence_mb=0)))
        assert store.room_bytes() - store.free_bytes() > 9e6
        while store.shrink():
            pass
        assert (tmp_path / "audit.db").stat().st_size < 1e6
    assert verify(tmp_path).problem is None
