"""The camera driver on pypylon's emulator, through the whole daemon."""

import asyncio
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from counterd.app import open_app
from counterd.config import Config
from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import LineBlock
from counterd.machine.interfaces import Disconnected
from counterd.verdict.pack_set import PackSet
from counterd_drivers.genicam import GenicamSensor
from counterd_drivers.simulator.projection import Placed
from counterd_drivers.simulator.sensor_build import MODEL
from counterd_drivers.simulator.virtual_board import VirtualBoard
from tests.support.helpers import counterd, require
from tests.support.lines import lines_of

BLOCKS_A_NOTE = 8


def test_notes_from_the_camera_are_counted_and_a_failed_buffer_rejects_one(
    tmp_path, monkeypatch, xts, mint, feeder, rng
):
    require(find_spec("pypylon"), "pypylon")
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    optics, config = feeder.optics, Config()
    lines = lines_of(optics, [Placed(mint.note("20", wear=0.2), 8, 0, 3)], bare_rows=512)[0][: 64 * BLOCKS_A_NOTE]
    for number, block in enumerate(np.split(lines, BLOCKS_A_NOTE)):
        Image.fromarray(block.reshape(192, -1)).save(tmp_path / f"{number}.png")
    features = {"TestImageSelector": "Off", "ImageFileMode": "On", "ImageFilename": str(tmp_path)}
    features |= {"AcquisitionFrameRateEnable": True, "AcquisitionFrameRate": 60.0}
    settings = GenicamSensor.Settings(
        driver="genicam", model=MODEL, interface="BaslerCamEmu", ticks_per_mm=100, features=features
    )
    camera, notes = GenicamSensor(settings, config.transport), []
    board = VirtualBoard(camera.run, config.transport)
    failed = []

    def fail_one_buffer(event):
        # In the first block of a note, so that the failure falls inside it.
        if isinstance(event, LineBlock) and len(notes) >= 2 and not failed and np.array_equal(event.pixels, lines[:64]):
            failed.append(True)
            camera.camera.ForceFailedBufferCount.Value = 1
            camera.camera.ForceFailedBuffer.Execute()

    async def main(daemon):
        daemon.inspector.calibrate(StoredCalibration.of(optics.calibration(optics.stream()), optics.stream()))
        daemon.on_scan.append(board.carry)
        daemon.on_event.append(fail_one_buffer)
        daemon.on_entry.append(lambda entry: notes.append(entry.flat()) if entry.record.kind == "note" else None)
        async with daemon.running():
            await app.command("start")
            await asyncio.wait_for(daemon.until(lambda: len(notes) >= 8), 60)

    with open_app(config, PackSet.of(xts), None, "simulation", board) as app:
        asyncio.run(main(app.daemon))
    assert [note["reason"] for note in notes if not note["counted"]] == ["dropped_lines"]
    assert {(note["value"], note["authenticity"]) for note in notes if note["counted"]} == {("20", "genuine")}


@pytest.fixture
def pylon(monkeypatch):
    require(find_spec("pypylon"), "pypylon")
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    from pypylon import pylon

    return pylon


def emulated(**features):
    settings = GenicamSensor.Settings(
        driver="genicam", model=MODEL, interface="BaslerCamEmu", ticks_per_mm=100, features=features
    )
    return GenicamSensor(settings, Config().transport)


def first_block_or_refusal(sensor):
    async def main():
        events = asyncio.Queue()
        running = asyncio.create_task(sensor.run(events.put_nowait))
        while not isinstance(event := await asyncio.wait_for(events.get(), 60), LineBlock | Disconnected):
            pass
        running.cancel()
        return event

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("name", "value", "why"),
    [
        ("TriggerMode", "Onn", "Feature 'TriggerMode' : cannot convert value 'Onn', the value is invalid."),
        ("Gain", 99.0, "Value 99.000000 must be smaller than or equal 48.000000."),
        ("SensorWidth", 4, "Node is not writable."),
        ("TriggerMode", True, "It takes a name, in quotes: Off, On"),
        ("OffsetX", True, "It takes a whole number"),
        ("OffsetX", 2**70, "It is out of range"),
        ("Gain", "high", "It takes a number"),
        ("ReverseX", "no", "It takes true or false"),
        ("ImageFilename", 4, "It takes text, in quotes"),
        ("UserSetLoad", False, "It takes true, which executes it"),
        ("AnalogControl", 1, "It takes no value"),
    ],
)
def test_a_bad_value_is_refused_with_its_feature_and_the_whole_reason(pylon, name, value, why):
    assert first_block_or_refusal(emulated(**{name: value})).cause == f"the camera refuses {name}: {value!r}. {why}"


def test_an_unknown_feature_is_named(pylon):
    assert first_block_or_refusal(emulated(Gane=1)).cause == "the camera has no feature Gane"


def test_a_user_set_is_loaded_and_the_frame_is_set_again(pylon, monkeypatch):
    sensor, execute, loaded = emulated(UserSetLoad=True, OffsetX=8), pylon.CommandParameter.Execute, []

    def load_as_a_real_camera_does(command):
        # The emulator's user set changes nothing.
        execute(command)
        loaded.append(command.GetNode().GetName())
        sensor.camera.PixelFormat.Value, sensor.camera.Width.Value, sensor.camera.Height.Value = "Mono12", 4096, 100

    monkeypatch.setattr(pylon.CommandParameter, "Execute", load_as_a_real_camera_does)
    pixels = first_block_or_refusal(sensor).pixels
    assert loaded == ["UserSetLoad"]
    assert pixels.shape == (64, 3, 792)
    assert pixels.dtype == np.uint8


def test_a_command_that_never_ends_is_named(pylon, monkeypatch):
    monkeypatch.setattr("counterd_drivers.genicam.COMMAND_PATIENCE_S", 0)
    monkeypatch.setattr(pylon.CommandParameter, "IsDone", lambda _: False)
    assert "did not finish UserSetLoad" in first_block_or_refusal(emulated(UserSetLoad=True)).cause


@pytest.fixture
def binning_halves_the_width(pylon, monkeypatch):
    """As on a real camera. The emulator's changes nothing."""
    set_value = pylon.IntegerParameter.SetValue

    def set_and_bin(feature, value):
        set_value(feature, value)
        if feature.GetNode().GetName() == "BinningHorizontal":
            feature.GetNode().GetNodeMap().GetNode("Width").FromString("396")

    monkeypatch.setattr(pylon.IntegerParameter, "SetValue", set_and_bin)


def test_a_feature_that_changes_the_size_by_the_way_is_refused(binning_halves_the_width):
    cause = first_block_or_refusal(emulated(BinningHorizontal=2)).cause
    assert cause.startswith("the features leave the camera's Width at 396, but")


def test_the_size_may_be_set_again_after_such_a_feature(binning_halves_the_width):
    assert first_block_or_refusal(emulated(BinningHorizontal=2, Width=792)).pixels.shape == (64, 3, 792)


@pytest.mark.parametrize(("name", "value"), [("PixelFormat", "Mono12"), ("Width", 800), ("Height", 64)])
def test_another_format_or_size_is_refused_in_the_configuration(tmp_path, name, value):
    config = tmp_path / "machine.yaml"
    config.write_text(f"sensor: {{driver: genicam, model: A, ticks_per_mm: 100, features: {{{name}: {value}}}}}")
    complaint = " ".join(counterd("check", "--config", config, status=2).stderr.split())
    assert f"features.{name} is {value}, but the driver decodes only Mono8 with a Width of 792" in complaint
