"""A log is never lost unnoticed, and a dead machine comes back."""

import asyncio
import base64
import shutil
from contextlib import closing

import pytest

from counterd.audit import health
from counterd.audit.checkpoints import open_checkpoint, read_checkpoint
from counterd.audit.store import Store
from counterd.audit.verify import verify
from counterd.config import read_config
from counterd.errors import InputError
from counterd.ledger import records
from counterd.machine.situation import RefusedError
from counterd.panel.users import User, Users
from tests.support.bench import open_bench
from tests.support.helpers import counterd, json_lines
from tests.support.logs import latest, shift, sql, write
from tests.support.papers import Papers
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


def zero_a_page(state):
    with (state / "audit.db").open("r+b") as file:
        file.seek(4096 * 200)
        file.write(bytes(4096))


def lose_the_write_ahead_log(state):
    before = (state / "audit.db").read_bytes()
    with closing(Store(state, "counterd", "simulation")) as store:
        write(store, records.Logout(batch=0))
    (state / "audit.db").write_bytes(before)


LOSSES = {
    "missing or empty": lambda state: (state / "audit.db").unlink(),
    "missing or empty,": lambda state: (state / "audit.db").write_bytes(b""),
    "damaged": zero_a_page,
    r"damaged \(": lambda state: (state / "audit.db").write_bytes((state / "audit.db").read_bytes()[:100_000]),
    "not a database": lambda state: (state / "audit.db").write_bytes(b"x" * 5000),
    "shortened": lose_the_write_ahead_log,
}


@pytest.mark.parametrize("finding", LOSSES)
def test_a_lost_log_stops_the_start_by_name_until_it_is_restored(state, tmp_path, finding):
    counterd("audit", "backup", "--state", state, "-o", tmp_path / "backup")
    LOSSES[finding](state)
    for _ in range(2):
        with pytest.raises(InputError, match=f"{finding}.*counterd audit restore"):
            Store(state, "counterd", "simulation")
    if (state / "audit.db").exists():
        assert verify(state).problem
    counterd("audit", "restore", tmp_path / "backup", "--state", state)
    assert [restore.endorsed for restore in verify(state).restores] == [True]
    assert list(state.glob("before-restore-*/audit.key"))
    Store(state, "counterd", "simulation").close()


def test_a_large_log_is_searched_for_damage_too(state, monkeypatch):
    monkeypatch.setattr(health, "FEW_RECORDS", 0)
    zero_a_page(state)
    with pytest.raises(InputError, match="the log is damaged"):
        Store(state, "counterd", "simulation")


def test_check_agrees_with_run_on_a_missing_key_and_the_remedy_works(state, tmp_path):
    (state / "audit.key").unlink()
    (config := tmp_path / "machine.yaml").write_text("simulated: true\nstate: state\n")
    (line,) = [
        x for x in json_lines(counterd("check", "--config", config, "--json", status=1).stdout) if x["name"] == "state"
    ]
    with pytest.raises(InputError) as refusal:
        Store(state, "counterd", "simulation")
    assert (line["ok"], line["finding"]) == (False, str(refusal.value))
    counterd(*line["finding"].partition("with: counterd ")[2].split())
    assert health.examine(state).deposit.batch == 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: sql(state, "UPDATE records SET body = '{}' WHERE seq = 3"),
        lambda state: (state / "audit.db").unlink(),
    ],
    ids=["changed", "deleted"],
)
def test_a_log_spoilt_while_running_is_called_that(xts, tmp_path, spoil):
    async def script(app):
        await app.command("open")
        spoil(tmp_path)
        with pytest.raises(RefusedError, match="not carried out"):
            await app.command("manual", value="5")
        await asyncio.sleep(0)
        raise InputError(",".join(app.daemon.ledger.faults))

    with pytest.raises(InputError, match=r"^log_damaged$"):
        Simulated(xts, []).run(script, tmp_path)


@pytest.mark.parametrize("key", ["in the backup", "kept apart", "lost"])
def test_a_backup_brings_the_machine_back_on_another_computer(xts, state, tmp_path, key):
    Users(users={"olga": (olga := User.create("operator", "a long password"))}).write(state)
    (state / "packs").mkdir()
    for name in ("calibration.json", "packs/mine.pack"):
        (state / name).write_text(name)
    backup, new, early = tmp_path / "backup", tmp_path / "new", open_checkpoint(latest(state))
    counterd("audit", "backup", "--state", state, "-o", backup, *(["--with-key"] if key == "in the backup" else []))
    assert {path.stat().st_mode & 0o077 for path in [backup, *backup.rglob("*")]} == {0}
    everything = b"".join(path.read_bytes() for path in backup.rglob("*") if path.is_file())
    assert (olga.scrypt.encode() in everything, b"PRIVATE KEY" in everything) == (False, key == "in the backup")
    (state / "calibration.json").unlink()
    shift(xts, state)
    (tmp_path / "late").write_text(latest(state))

    counterd(
        "audit", "restore", backup, "--state", new, *(["--key", state / "audit.key"] if key == "kept apart" else [])
    )
    assert [(new / name).read_text() for name in ("calibration.json", "packs/mine.pack")] == [
        "calibration.json",
        "packs/mine.pack",
    ]
    assert list(Users.read(new).users) == ([] if key == "lost" else ["olga"])
    assert read_config(new / "recovered" / "machine.yaml").pack == ["XTS"]
    shift(xts, new)
    outcome = verify(new, early)
    assert (outcome.problem, [restore.endorsed for restore in outcome.restores]) == (None, [key != "lost"])
    assert verify(new, open_checkpoint(latest(new))).problem is None
    told = counterd("audit", "verify", "--state", new, "--checkpoint", tmp_path / "late", status=1).stdout
    assert f"lost records {early.size + 1} to" in told
    assert ("does NOT vouch" in told) == (key == "lost")
    numbers = [{row["batch"] for row in Papers(each).deposits()} for each in (state, new)]
    assert numbers[0] & numbers[1] == {"1", "2"}


def test_a_restore_credits_nothing_twice_and_leaves_what_was_open_to_a_supervisor(tmp_path):
    with open_bench(tmp_path / "old", host="listener") as bench:
        bench.run(50, 20)
        counterd("audit", "backup", "--state", bench.state, "-o", tmp_path / "log.db")
        assert bench.poll() == 70
    counterd("audit", "restore", tmp_path / "log.db", "--state", tmp_path / "new", "--next-batch", 500)
    with open_bench(tmp_path / "new", host="listener") as bench:
        status = bench.run(5).status
        assert (bench.poll(), status["credits"]["in_doubt"]) == (5, {1: "50 EUR", 2: "20 EUR"})
        assert (status["batch"], status["waiting"][0]["marks"][0]["cause"]) == (500, "restored")
        with pytest.raises(RefusedError, match="no such batch"):
            bench.command("adjust", batch=2, amount="1", comment="of a lost batch")


def test_a_backup_put_back_by_hand_is_refused(state, tmp_path):
    counterd("audit", "backup", "--state", state, "-o", tmp_path / "backup", "--with-key")
    with pytest.raises(InputError, match="this is a backup"):
        Store(tmp_path / "backup", "counterd", "simulation")


def test_neither_a_sound_log_nor_a_good_backup_is_replaced(state, tmp_path):
    older, backup = shutil.copytree(state, tmp_path / "older"), tmp_path / "backup"
    with closing(Store(state, "counterd", "simulation")) as store:
        write(store, records.Logout(batch=0))
    for _ in range(2):
        counterd("audit", "backup", "--state", state, "-o", backup)
    assert "does not extend it" in counterd("audit", "backup", "--state", older, "-o", backup, status=2).stderr
    assert "is sound" in counterd("audit", "restore", backup, "--state", state, status=2).stderr
    sql(backup, "DELETE FROM records WHERE seq = 5")
    assert "does not verify" in counterd("audit", "restore", backup, "--state", tmp_path / "new", status=2).stderr


def test_a_checkpoint_that_witnesses_have_signed_too_is_taken(state, tmp_path):
    body, own = latest(state).split("\n\n")
    others = [f"— witness.example/{n} {base64.b64encode(bytes(2432)).decode()}\n" for n in range(17)]
    (kept := tmp_path / "kept").write_text(f"{body}\n\n{others[0]}{own}{''.join(others[1:16])}")
    assert verify(state, read_checkpoint(kept)).problem is None
    for signatures, cause in ((own + "".join(others), "more than 16"), (others[0], "signature is wrong")):
        kept.write_text(f"{body}\n\n{signatures}")
        with pytest.raises(InputError, match=cause):
            read_checkpoint(kept)


def test_an_option_given_twice_is_an_error(state):
    assert "--state is given twice" in counterd("audit", "report", "--state", state, "--state", state, status=2).stderr
