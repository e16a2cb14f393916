"""What a machine does when its configuration says nothing, with the real processes."""

import os
import shutil
import signal
import time
from importlib.util import find_spec

import pytest

from benchmarks.customers import serve_customers
from benchmarks.restores import restore_repeatedly
from counterd.host.client import MachineError
from counterd.verdict.pack import SHIPPED
from tests.support.helpers import counterd, require
from tests.support.rig import PlainHost, Rig


@pytest.mark.parametrize("polls_on", [True, False])
def test_nobody_gets_another_customers_note(tmp_path, polls_on):
    require(find_spec("eSSP"), "eSSP6")
    found = serve_customers(tmp_path, 3, polls_on=polls_on)
    assert (found["anothers"], found["unaccounted"]) == (0, 0)
    assert (found["credited"] == found["stacked"] > 0) == polls_on


def test_restores_credit_nothing_twice_and_reuse_no_number(tmp_path):
    found = restore_repeatedly(tmp_path, 2)
    faults = ("credited_twice", "numbers_reused", "unverified", "loss_unseen", "owed_unflagged")
    assert [found[key] for key in faults] == [0] * len(faults)
    assert (found["recorded"], found["endorsed"]) == (2, 1)


def test_ports_and_packs_by_default(tmp_path):
    ports = {"control": {"port": "control", "pty": True}, "ssp": {"port": "host", "pty": True, "silence_s": 0.5}}
    (packs := tmp_path / "state" / "packs").mkdir(parents=True)
    shutil.copy(SHIPPED / "USD.pack", packs / "EUR.pack")
    with Rig(tmp_path, **ports, authenticate=False, simulation={"distinct_notes": 1}) as rig:
        rig.start()
        with pytest.raises(MachineError, match="role supervisor"):
            rig.call("adjust", amount="1", comment="no")
        with pytest.raises(MachineError, match="both a shipped pack and"):
            rig.call("pack", name="eur")
        assert rig.call("pack", name="EUR.pack")["pack"]["values"][0] == "1 USD"

        host = PlainHost(tmp_path / "host")
        assert host.poll()[-1] == 0xE8
        time.sleep(1.2)
        assert rig.call("status")["faults"] == []
        rig.do("unplug sensor")
        rig.until(lambda status: status["faults"])
        assert (host.ask(0x0A), host.poll()) == (b"\xf5", b"\xf0\xe8")

        rig.stop(signal.SIGKILL)
        terminals = [os.openpty() for _ in range(4)]
        assert not (tmp_path / "control").exists()
        for descriptor in sum(terminals, ()):
            os.close(descriptor)
        rig.config.write_text(rig.config.read_text() + "pack: EUR\n")
        assert "both a shipped pack and" in counterd("run", "--config", rig.config, status=2).stderr
