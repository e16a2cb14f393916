"""check --feed and the faults of a sensor, against counterd simulate in another process."""

import numpy as np
import pytest
import yaml

from counterd.config import machine_file, read_config
from counterd.machine.admission import sensor_objection
from counterd.verdict.pack import load_pack
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.folder import write_training_folder
from counterd_drivers.simulator.xts.mint import VALUES, Mint
from tests.support.helpers import counterd, json_lines
from tests.support.rig import Rig
from tests.support.simulated import Simulated


def findings(rig, change=None, *, status):
    """With the daemon's configuration changed behind the simulator's back."""
    config = rig.folder / "mistaken.yaml"
    config.write_text(yaml.safe_dump(rig.settings | (change or {})))
    rig.do("bundle 20 front 6")
    done = counterd("check", "--config", config, "--feed", "-o", rig.folder / "seen", "--json", status=status)
    rig.do("unload")
    return [line["finding"] for line in json_lines(done.stdout) if line["ok"] == (status == 0)]


def test_a_fed_note_shows_what_is_right_and_names_what_is_wrong(tmp_path):
    with Rig(tmp_path, rate=600, simulation={"distinct_notes": 1}) as rig:
        good = findings(rig, status=0)
        assert "reject: its sensor saw the note at 320 mm, and sensor_mm is 320" in good
        assert "stacker: its sensor saw the note at 260 mm, and sensor_mm is 260" in good
        assert any(line.startswith("20 XTS, direction A, genuine; 152.") or "genuine; 151." in line for line in good)
        assert sorted(path.name for path in (tmp_path / "seen").iterdir()) == ["irr.png", "irt.png", "vis.png"]

        sensor = rig.settings["sensor"] | {"mounting": {"reversed_pixels": True, "place_mm": 30}}
        mirrored, shifted = findings(rig, {"sensor": sensor}, status=1)
        assert "reverse order; change mounting.reversed_pixels" in mirrored
        assert shifted.startswith("reject: its sensor saw the note at 350 mm, and sensor_mm is 320")


def test_a_narrow_sensor_is_named_with_the_setting_for_it(tmp_path):
    acceptor = yaml.safe_load(machine_file("acceptor").read_text())
    with Rig(tmp_path, transport=acceptor["transport"], simulation={"width_mm": 85, "distinct_notes": 1}) as rig:
        width, *rest = findings(rig, {"transport": acceptor["transport"] | {"leading_edge": "long"}}, status=1)
        assert width.startswith("the sensor is 85 mm wide, and notes fed long edge first need 162 mm")
        assert "transport.leading_edge: short" in width
        assert any("seems to go short edge first" in line for line in rest)


@pytest.mark.offline
@pytest.mark.parametrize(
    ("broken", "fault", "detail"),
    [
        ("dead green", "sensor_blind", ""),
        ("dead blue_lower", "lamp", "nothing shows in blue light, lower face"),
        ("dead uv", "lamp", "nothing showed in ultraviolet for 3 notes in a row"),
        ("dead irt", "lamp", "nothing shows in infrared transmission"),
        ("dead thick", "lamp", "nothing shows in thickness"),
        ("dead mag", "lamp", "nothing showed in magnetism for 3 notes in a row"),
        ("mute green_lower red_lower", "sensor_silent", "no lines of green light, lower face; red light, lower face"),
    ],
)
def test_a_dead_channel_or_head_of_the_sorter_is_a_fault_and_counts_nothing(sorter, broken, fault, detail):
    config, packs, strip = sorter
    rig, (how, *channels) = Simulated(packs, [strip] * 30, config), broken.split()
    setattr(rig.mechanism.optics, how, set(channels))

    async def one_run(app):
        await app.command("start")

    first = rig.run(one_run).bodies("fault")[0]
    assert (first["name"], first["detail"][: len(detail)]) == (fault, detail)
    assert not rig.mechanism.hopper_empty
    assert set(rig.pockets) <= {"reject", "suspects"}


@pytest.fixture(scope="module")
def sorter():
    config, rng = read_config(None, "sorter"), np.random.default_rng(0)
    strip = Feeder(Optics(config.simulation), rng).pick(Mint(rng, config.simulation).note("20", wear=0))
    return config, load_packs(config.pack), strip


@pytest.mark.offline
def test_a_pack_accepts_a_later_sensor_only_after_a_trial(tmp_path, xts):
    later, rng = SensorBuild(model="rev B"), np.random.default_rng(1)
    command = "accept", tmp_path / "later", "--pack", "XTS", "-o", tmp_path / "new.pack"
    write_training_folder(tmp_path / "later", rng, genuine=6, values=VALUES[:1], build=later)
    assert "at least 6 good notes of 2 XTS" in counterd(*command, status=2).stderr
    write_training_folder(tmp_path / "later", rng, genuine=6, values=VALUES[1:], build=later)
    counterd(*command)
    stream = later.stream()
    assert "counterd accept" in sensor_objection(xts.manifest, stream)
    assert sensor_objection(load_pack(tmp_path / "new.pack").manifest, stream) is None

    (tmp_path / "new.pack").unlink()
    for path in sorted((tmp_path / "later").glob("*.irr.png"))[::4]:  # as if its infrared lamp had another colour
        path.write_bytes(path.with_name(path.name.replace("irr", "vis")).read_bytes())
    assert "Not accepted" in counterd(*command, status=1).stdout
    assert not (tmp_path / "new.pack").exists()
