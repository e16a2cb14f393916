import subprocess
import sys
import time
from dataclasses import replace
from itertools import islice

import pytest

from counterd.cli.benching.laps import Laps, Track
from counterd.cli.benching.table import print_result
from counterd.config import Config
from counterd.errors import InputError
from counterd.verdict.judge import Judge
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.looped_recording import record
from counterd_drivers.simulator.mechanism import Mechanism
from tests.support.helpers import counterd, json_lines


@pytest.fixture
def track(tmp_path, xts, mint, feeder):
    mechanism = Mechanism(Config().transport, feeder.optics)
    mechanism.load(feeder.pick_all(islice(mint.bundle("20", 3, front=True), 3)))
    record(mechanism, tmp_path / "notes.lines")
    return Track(Config(), PackSet.of(xts), tmp_path / "notes.lines")


def test_bench_times_a_recording_beside_every_yardstick(track, capsys):
    track.recording.with_name("own.pack").write_bytes(track.packs.members[0].content)
    arguments = "notes.lines", "--pack", "own.pack", "--notes", 10, "--json"
    (result,) = json_lines(counterd("bench", *arguments, cwd=track.recording.parent).stdout)
    for part in (result["back_to_back"], result["paced"]):
        assert part["ratio"] == pytest.approx(part["counterd_ms"]["p50"] / part["paper_ms"]["p50"], abs=0.001)
    assert {"onnxruntime_ms", "openvino_ms"} < set(result["back_to_back"])
    assert result["counted"] == 1
    assert result["start_up"]["with_panel_mb"] > 0
    print_result(result | {"held_npm": 750})
    assert "1,000: too fast" in capsys.readouterr().out


def test_a_loop_counts_each_note_once_a_pass(track):
    laps = track.run(Laps(), 10)
    assert (laps.notes, laps.counted, len(laps.latencies_ms)) == (10, 10, 10)


def test_a_slow_judge_is_late_only_where_the_belt_keeps_time(track, monkeypatch):
    decide = Judge.decide
    monkeypatch.setattr(Judge, "decide", lambda *given, **named: time.sleep(0.05) or decide(*given, **named))
    assert track.run(Laps(), 4).late == 0
    paced = track.run(Laps(), 4, 2000)
    assert (paced.late, paced.counted) == (4, 0)
    assert track.highest_rate_held(3, 20_000) < 1200


def test_a_recording_without_notes_is_refused(track, feeder, tmp_path):
    record(Mechanism(Config().transport, feeder.optics), tmp_path / "empty.lines")
    with pytest.raises(InputError, match="empty"):
        replace(track, recording=tmp_path / "empty.lines").run(Laps(), 4)


def test_openvino_is_loaded_without_its_telemetry():
    script = (
        "import sys; from counterd.cli.benching.yardsticks import _in_openvino; from counterd.verdict.pack import *;"
        "sys.addaudithook(lambda event, what: event == 'import' and 'telemetry' in what[0] and sys.exit(what[0]));"
        "_in_openvino(load_pack('XTS').graphs['network'])"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
