"""`counterd run` with its real drivers, against `counterd simulate` in another process."""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
import tty
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.crashes import crash_repeatedly, faulty_disk
from benchmarks.ssp_host import credit_run
from counterd.audit.verify import verify
from counterd.host.client import MachineError
from counterd.host.ssp.frames import Frame, FrameParser
from counterd.rig.processes import wait_for
from counterd.verdict.pack import amended, load_pack
from tests.support.helpers import ROOT, counterd, json_lines, require
from tests.support.rig import PlainHost, Rig, wake_ups


def total(status):
    return int(status["totals"].get("XTS", 0))


def faults(status):
    return {fault["name"] for fault in status["faults"]}


def test_a_whole_shift_over_the_control_port(tmp_path):
    pockets = [
        {"name": "stacker", "kind": "stacker", "gate_mm": 200, "sensor_mm": 260},
        {"name": "suspects", "kind": "reject", "gate_mm": 320, "sensor_mm": 380},
        {"name": "reject", "kind": "reject", "sensor_mm": 440},
    ]
    transport = {
        "notes_per_minute": 600,
        "pockets": pockets,
        "routes": {"counterfeit": "suspects", "suspect": "suspects"},
    }
    with Rig(tmp_path, transport=transport) as rig:
        assert all(line["ok"] for line in json_lines(counterd("check", "--config", rig.config, "--json").stdout))
        assert "dead pixels at" in counterd("calibrate", "--config", rig.config).stdout
        rig.start("--record", tmp_path / "shift.lines")
        assert "another" in counterd("run", "--config", rig.config, status=2).stderr
        assert "another program" in counterd("run", "--config", rig.config, "--state", tmp_path / "b", status=2).stderr

        rig.call("operator", name="Ada O'Neil")
        rig.call("open", reference="till 4", expected="1000")
        rig.call("limit", notes=10)
        rig.do("load 20", "forge toner")
        status = rig.run_hopper()
        assert (status["state"], status["counted"], len(rig.truth("stacker"))) == ("paused", 10, 10)
        assert rig.truth("suspects")[0]["kind"] == "toner"
        rig.call("stop")
        rig.call("limit")
        rig.do("empty stacker", "jam")
        assert faults(rig.run_hopper()) == {"jam"}
        with pytest.raises(MachineError, match="clear the fault"):
            rig.call("start")
        rig.call("clear")
        rig.do("refeed rejects")
        rig.run_hopper()

        # A repeat of one request, as after a lost reply, acts once; so it does after a restart.
        for restart in (False, False, True):
            if restart:
                rig.stop(signal.SIGKILL)
                rig.start()
            rig.call_as("once", "manual", value=50)
        status = rig.call("close")
        assert total(status) == rig.stacked_value() + 50 == 1000 + int(status["difference"]["XTS"])
        notes = list(rig.client.notes())
        assert list(rig.client.notes(notes[4]["seq"])) == notes[5:]
        assert sum(int(note["value"]) for note in notes if note["counted"]) == rig.stacked_value()
        assert {note["operator"] for note in rig.records("note")} == {"Ada O'Neil"}

        live = {note["tick"]: note for note in rig.records("note") if note["scores"]}
        replayed = counterd(
            "count", tmp_path / "shift.lines", "--pack", "XTS", "--state", tmp_path / "replay", "--json"
        )
        again = json_lines(
            counterd("audit", "export", "--state", tmp_path / "replay", "--format", "jsonl", "--kind", "note").stdout
        )
        assert {note["tick"]: note["scores"] for note in again if note["scores"]} == {
            tick: x["scores"] for tick, x in live.items()
        }
        assert json_lines(replayed.stdout)[-1]["counted"] >= len(rig.truth("stacker"))


@pytest.mark.parametrize("device", ["sensor", "board"])
def test_unplugging_stops_the_feed_idly_and_money_is_conserved_after_replugging(tmp_path, device):
    with Rig(tmp_path, simulation={"distinct_notes": 30, "misfeeds": 0, "forgeries": 0}) as rig:
        rig.do("bundle 10 front 70")
        rig.start()
        rig.call("start")
        rig.until(lambda status: status["counted"] > 5)
        rig.do(f"unplug {device}")
        rig.until(lambda status: f"{device}_lost" in faults(status) and status["state"] == "fault")
        time.sleep(2)
        woken, fed = wake_ups(rig.daemon), len(rig.truth())
        time.sleep(2)
        assert wake_ups(rig.daemon) > woken  # a loop that spins on a dead port never sleeps
        assert len(rig.truth()) == fed < 70
        assert f"{device}_lost" in faults(rig.call("clear"))
        assert [fault["name"] for fault in rig.records("fault")].count(f"{device}_lost") == 1

        rig.do(f"plug {device}")
        rig.until(lambda status: "sensor_lost" not in faults(status) and "board_lost" not in faults(status))
        status = rig.call("clear")
        assert status["in_doubt"] or total(status) == rig.stacked_value()
        if status["in_doubt"]:
            rig.do("aside")
            rig.until(lambda status: status["advice"]["step"] == "begin_recount")
            rig.call("recount")
            rig.do("refeed stackers", "refeed aside")
        while rig.run_hopper()["counted"] < 70 and len(rig.truth()) < 400:
            rig.do("refeed rejects")
        assert total(rig.call("status")) == 700


def test_a_slow_link_to_the_board_rejects_notes_and_never_moves_a_gate_late(tmp_path):
    with Rig(tmp_path, "--link-delay-ms", 32, rate=2000) as rig:
        (board,) = [
            x for x in json_lines(counterd("check", "--config", rig.config, "--json", status=1).stdout) if not x["ok"]
        ]
        assert "round trip" in board["finding"]
        rig.do("load 40")
        rig.start()
        status = rig.run_hopper()
        assert status["rejects"]["late"] > 20
        assert not status["faults"]
        assert total(status) == rig.stacked_value()


def test_systemd_is_told_and_sigterm_lands_the_notes_and_closes_the_batch(tmp_path):
    with Rig(tmp_path) as rig, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(20)
        rig.do("load 5000")
        rig.start(NOTIFY_SOCKET=str(tmp_path / "notify"))
        assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        rig.call("start")
        rig.until(lambda status: status["counted"] > 5)
        assert rig.stop() == 0
        (closed,) = rig.records("batch_closed")
        assert total(closed) == rig.stacked_value()
        assert not rig.truth("jammed")
        assert len(rig.truth()) < 5000


def test_the_unit_passes_systemd_analyze(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    unit = (
        (ROOT / "systemd" / "counterd.service")
        .read_text()
        .replace("/opt/counterd/bin", str(Path(sys.executable).parent))
    )
    (tmp_path / "counterd.service").write_text(unit)
    done = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "counterd.service"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, "counterd" in done.stderr) == (0, False), done.stderr


def test_a_pack_that_cannot_authenticate_is_refused_unless_the_configuration_says_so(tmp_path):
    with Rig(tmp_path, pack="USD") as rig:
        assert "authenticate: false" in counterd("run", "--config", rig.config, status=2).stderr
        rig.config.write_text(rig.config.read_text().replace("USD", "XTS") + "authenticate: false\n")
        rig.do("bundle 5 back 4")
        rig.start()
        assert rig.run_hopper()["authenticated"] is False
        assert {note["authenticity"] for note in rig.records("note")} == {"unchecked"}


@pytest.mark.parametrize(("encrypted", "bad_share"), [(True, 0), (False, 0.25), (True, 0.35)])
def test_the_vendors_library_is_credited_exactly(tmp_path, encrypted, bad_share):
    require(find_spec("eSSP"), "eSSP6")
    result = credit_run(
        tmp_path, 120, encrypted=encrypted, bad_share=bad_share, timeout_ms=1000 if not bad_share else 300
    )
    assert result["device_counter"] == result["stacked"][0] > 60
    for stacked, credited, in_doubt in zip(result["stacked"], result["credited"], result["in_doubt"], strict=True):
        assert 0 <= stacked - credited <= in_doubt
    assert result["credited"] == result["stacked"] or (encrypted and bad_share)


def test_the_host_owns_the_feed_through_inhibits_backlog_silence_and_a_new_table(tmp_path):
    with Rig(
        tmp_path,
        ssp={"port": "host", "pty": True, "max_undelivered": 5, "silence_s": 4, "events_per_reply": 20},
        authenticate=False,
    ) as rig:
        rig.do("bundle 10 front 30", "bundle 1 front 2")
        rig.start()
        host = PlainHost(tmp_path / "host")
        with pytest.raises(MachineError, match="host owns the feed"):
            rig.call("start")
        for request in ([0x11], [7], [2, 0xFE, 0xFF], [0x0A]):
            assert host.ask(*request)[0] == 0xF0
        status = rig.until(lambda status: status["state"] == "paused" or faults(status))
        assert status["rejects"]["inhibited"] == 2
        assert 5 <= status["credits"]["undelivered"] < 15

        assert faults(rig.until(faults)) == {"host_lost"}
        rig.call("close")
        rig.call("pack", name="EUR")
        first = host.poll()
        assert 0xF1 not in first
        assert host.credits == [4] * len(rig.truth("stacker"))
        wait_for(lambda: 0xF1 in host.poll())
        assert host.ask(0x0D)[6:9] == b"EUR"
        assert not rig.call("status")["faults"]


def test_kills_and_power_cuts_lose_nothing_that_was_acknowledged(tmp_path):
    require(shutil.which("cc"), "a C compiler")
    result = crash_repeatedly(tmp_path, 6)
    assert result["acknowledged"] > 0
    assert result["problem"] is None
    assert [result[key] for key in ("lost", "doubled", "unflagged", "overcounted")] == [0] * 4


def test_a_slow_or_full_disk_stops_the_feed_loses_nothing_and_lets_the_daemon_start(tmp_path):
    require(shutil.which("cc"), "a C compiler")
    environment = faulty_disk(tmp_path)
    with Rig(tmp_path) as rig:
        rig.do("load 5000")
        rig.start(**environment)
        for trouble in ("slow", "full"):
            counted = rig.call("start")["counted"]
            rig.until(lambda status, counted=counted: status["counted"] > counted)
            (tmp_path / "disk" / trouble).touch()
            assert f"disk_{trouble}" in faults(rig.until(faults))
            wait_for(lambda: (fed := len(rig.truth()), time.sleep(0.5))[0] and fed == len(rig.truth()))
            (tmp_path / "disk" / trouble).unlink()
            assert total(rig.until(lambda status: status["state"] == "idle")) == rig.stacked_value()
        rig.stop()
        (tmp_path / "disk" / "full").touch()
        rig.start(**environment)
        assert "disk_full" in faults(rig.until(faults))
        (tmp_path / "disk" / "full").unlink()
        rig.until(lambda status: not status["faults"])
    assert verify(rig.state).problem is None


def test_a_new_machine_calibrates_and_captures_before_its_pack_exists(tmp_path):
    with Rig(tmp_path, pack="mine.pack") as rig:
        rig.do("bundle 20 back 5")
        assert "saved" in counterd("calibrate", "--config", rig.config).stdout
        label = ("--currency", "XTS", "--value", 20, "--face", "back")
        assert "Saved 5 notes" in counterd("capture", tmp_path / "notes", *label, "--config", rig.config).stdout
        assert len(rig.truth("reject")) == 5
        assert not rig.records("batch_opened")


def test_a_machine_that_awaits_its_pack_captures_but_counts_nothing_until_one_is_chosen(tmp_path, xts):
    with Rig(tmp_path, pack="state/packs/mine.pack", simulation={"distinct_notes": 1}) as rig:
        assert "not taught yet" in counterd("check", "--config", rig.config).stdout
        rig.do("pile 4")
        rig.start()
        assert faults(rig.call("clear")) == {"no_pack"}
        with pytest.raises(MachineError, match="no pack yet"):
            rig.call("start")
        rig.call("capture", name="mine")
        assert rig.until(lambda status: not status["capture"]["running"])["capture"]["saved"] == 4
        assert not rig.records("batch_opened")
        assert "value" not in rig.records("capture")[0]
        assert not faults(rig.call("pack", name="XTS"))
        rig.stop()
        (rig.state / "packs").mkdir()
        (rig.state / "packs" / "mine.pack").write_bytes(amended(xts, name="mine"))
        rig.start()
        assert rig.call("status")["pack"]["name"] == "XTS"


def test_a_host_cable_pulled_mid_batch_is_a_fault_that_ends_on_replugging(tmp_path):
    def plug():
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        (tmp_path / "host").unlink(missing_ok=True)
        (tmp_path / "host").symlink_to(os.ttyname(theirs))
        os.close(theirs)
        return ours

    def exchange(*requests):
        """All in one write, as from a host that does not wait."""
        parser, replies = FrameParser(), []
        os.write(cable, b"".join(Frame(flag % 2, 0, bytes(x)).encode() for flag, x in enumerate(requests)))
        while len(replies) < len(requests) and select.select([cable], [], [], 20)[0]:
            replies += parser.feed(os.read(cable, 999), 0)
        assert [reply.payload[0] for reply in replies] == [0xF0] * len(requests)
        return sum(reply.payload.count(0xEE) for reply in replies)

    cable = plug()
    with Rig(tmp_path, ssp={"port": "host", "trace": True, "silence_s": 60, "events_per_reply": 20}) as rig:
        rig.do("load 60")
        rig.start()
        exchange([0x11], [2, 0xFF, 0xFF], [0x0A])
        rig.until(lambda status: status["counted"] > 3)
        os.close(cable)
        assert faults(rig.until(lambda status: status["state"] == "fault")) == {"host_lost"}
        time.sleep(1)
        woken = wake_ups(rig.daemon)
        time.sleep(1)
        assert wake_ups(rig.daemon) > woken
        assert len(rig.truth()) < 60

        cable = plug()
        port = os.path.realpath(tmp_path / "host")
        wait_for(lambda: port in map(os.path.realpath, Path(f"/proc/{rig.daemon.pid}/fd").iterdir()))
        time.sleep(0.3)
        credits = exchange([0x11], [0x0A])
        wait_for(lambda: len(rig.truth()) == 60)
        rig.at_rest()
        for _ in range(4):
            credits += exchange([3], [7])
        assert credits == len(rig.truth("stacker"))
        assert not rig.call("status")["faults"]
        assert "7F 00 01 11 66 08" in (tmp_path / "daemon.log").read_text()
        os.close(cable)


def test_a_reloaded_watch_list_applies_at_once_and_a_bad_one_changes_nothing(tmp_path):
    (watch := tmp_path / "watch.csv").write_text("ZZ0000001\n")
    serials = {"watch_list": "watch.csv", "reject_duplicates": False}
    with Rig(tmp_path, rate=200, serials=serials, simulation={"dpi": 200, "distinct_notes": 1}) as rig:
        rig.start()
        rig.do("bundle 20 front 1")
        assert total(rig.run_hopper()) == 20
        watch.write_text(f"{rig.records('note')[0]['serial']}\nZZ0000001\n")
        assert rig.call("watch") == {"entries": 2}
        watch.write_text("ZZ0000001\n#!\n")
        with pytest.raises(MachineError, match=r"watch\.csv"):
            rig.call("watch")
        rig.do("refeed stackers")
        assert rig.run_hopper()["rejects"] == {"watched": 1}
        rig.call("close", force=True)
        xts, packs = load_pack("XTS"), rig.state / "packs"
        packs.mkdir(exist_ok=True)
        digits_only = [layout.model_copy(update={"format": "999999"}) for layout in xts.manifest.serials]
        for layouts, cause in (([], "where its serial numbers are"), (digits_only, "line 1 of the watch list")):
            (packs / "other.pack").write_bytes(amended(xts, serials=layouts))
            with pytest.raises(MachineError, match=cause):
                rig.call("pack", name="other")


def test_without_authentication_the_sensor_is_checked_before_any_pack_exists(tmp_path):
    with Rig(tmp_path, pack="untaught.pack", authenticate=False, simulation={"distinct_notes": 1}) as rig:
        lines = json_lines(counterd("check", "--config", rig.config, "--json", status=1).stdout)
    assert [line["name"] for line in lines if not line["ok"]] == ["pack"]
