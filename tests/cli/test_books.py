"""Mistakes and mishaps that need the real processes, ports and disk."""

import shutil
import signal
import threading

import httpx
import pytest

from benchmarks.crashes import faulty_disk
from counterd.host.client import Client, MachineError
from counterd.panel.listening import free_port
from counterd.panel.users import User, Users
from counterd.rig.host import Host
from counterd.rig.processes import wait_for
from tests.support.browser import PASSWORD
from tests.support.helpers import counterd, require
from tests.support.papers import summed, table
from tests.support.rig import Rig

FEW = {"distinct_notes": 1}


def test_a_host_is_credited_with_just_the_cash_through_a_kill_and_a_recount(tmp_path):
    with Rig(tmp_path, rate=600, ssp={"port": "host", "pty": True, "events_per_reply": 20}, simulation=FEW) as rig:
        rig.do("bundle 10 front 25")
        rig.start()
        host = Host(tmp_path / "host")
        try:
            rig.until(lambda status: status["counted"] > 5)
            rig.stop(signal.SIGKILL)
            rig.start()
            rig.do("aside")
            cash = rig.stacked_value()
            rig.do("refeed stackers")
            rig.call("clear")
            rig.until(lambda status: status["hold"] and status["hold"]["name"] == "recount_due")
            rig.call("recount")
            while rig.run_hopper()["pockets"][1]["pieces"]:
                rig.do("refeed rejects")
            if waiting := rig.call("recounted")["waiting"]:
                rig.call("settle", comment="they landed unseen", credit=bool(waiting[0]["creditable"]))
            status = rig.until(lambda status: not status["credits"]["undelivered"])
            for credit in list(status["credits"]["in_doubt"])[: host.shortfall()]:
                rig.call("reconcile", outcome="resend", credit=credit)
            wait_for(lambda: host.amount >= cash)
            assert (host.amount, host.shortfall(), status["totals"]) == (cash, 0, {"XTS": str(cash)})
        finally:
            host.close()


def test_an_answer_is_true_after_a_restart_whatever_the_disk_does(tmp_path):
    require(shutil.which("cc"), "a C compiler")
    environment = faulty_disk(tmp_path)
    with Rig(tmp_path, simulation=FEW) as rig:
        rig.start(**environment)
        rig.call("open", reference="till 4")
        (tmp_path / "disk" / "full").touch()
        with pytest.raises(MachineError, match="not carried out"):
            rig.call("manual", value=100, count=50)
        (tmp_path / "disk" / "full").unlink()
        assert rig.until(lambda status: not status["faults"])["totals"] == {}

        # While the disk neither confirms nor fails, the machine says nothing, and the client asks again.
        (tmp_path / "disk" / "slow").touch()
        threading.Timer(6, (tmp_path / "disk" / "slow").unlink).start()
        with Client(tmp_path / "control", timeout_s=1, tries=30) as client:
            assert client.call("manual", value=5)["totals"] == {"XTS": "5"}
        assert rig.stop() == 0
        rig.start()
        status = rig.call("status")
        assert (status["open"], status["reference"], status["totals"]) == (True, "till 4", {"XTS": "5"})


def test_the_web_api_acts_once_for_a_key_and_its_exports_add_up(tmp_path):
    Users(users={"sam": User.create("supervisor", PASSWORD)}).write(tmp_path / "state")
    with Rig(tmp_path, rate=300, panel={"port": (port := free_port())}, simulation=FEW) as rig:
        rig.do("bundle 20 front 2")
        web = httpx.Client(base_url=f"http://127.0.0.1:{port}/api/", auth=("sam", PASSWORD), timeout=60)
        replies = []
        for restart in (True, False, True):
            if restart:
                rig.stop(signal.SIGKILL)
                rig.start()
            replies.append(web.post("commands/manual", json={"value": "50"}, headers={"idempotency-key": "one"}))
        assert [(x.json()["totals"], "idempotent-replayed" in x.headers) for x in replies] == [
            ({"XTS": "50"}, repeated) for repeated in (False, True, True)
        ]
        rig.run_hopper()
        rig.call("recount")
        refusal = web.post("commands/recounted")
        assert (refusal.status_code, refusal.json()["answers"][0]["arguments"]) == (409, {"force": True})
        rig.do("refeed stackers")
        totals = {"XTS": int(rig.run_hopper()["totals"]["XTS"])}
        assert ["voided_by" in note for note in rig.client.notes() if note["counted"]][:1] == [True]
        assert web.get("records", params={"kind": "note"}).json()[-1]["voided_by"]
        assert summed(table(web.get("export/records.csv").text), "amount") == totals
        exported = counterd("audit", "export", "--state", rig.state, "--format", "deposits").stdout
        assert table(exported) == table(web.get("export/deposits.csv").text)
        assert summed(table(exported), "counted") == totals
