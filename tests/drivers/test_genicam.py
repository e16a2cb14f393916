"""The camera driver on pypylon's emulator, through the whole daemon."""

import asyncio
from importlib.util import find_spec

import numpy as np
from PIL import Image

from counterd.app import open_app
from counterd.config import Config
from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import LineBlock
from counterd_drivers.genicam import GenicamSensor
from counterd_drivers.simulator.optics import MODEL, Placed
from counterd_drivers.simulator.virtual_board import VirtualBoard
from tests.support.helpers import require

BLOCKS_A_NOTE = 8


def test_notes_from_the_camera_are_counted_and_a_failed_buffer_rejects_one(
    tmp_path, monkeypatch, xts, mint, feeder, rng
):
    require(find_spec("pypylon"), "pypylon")
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    optics, config = feeder.optics, Config()
    lines = optics.scan([Placed(mint.note("20", wear=0.2), 8, 0, 3)], optics.pixel_mm, rng)
    lines = np.concatenate([lines, *optics.bare_lines(64 * BLOCKS_A_NOTE - len(lines), 3)])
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
        daemon.inspector.calibrate(StoredCalibration.of(optics.calibration(3), optics.stream()))
        daemon.on_scan.append(board.carry)
        daemon.on_event.append(fail_one_buffer)
        daemon.on_entry.append(lambda entry: notes.append(entry.flat()) if entry.record.kind == "note" else None)
        async with daemon.running():
            await app.command("start")
            await asyncio.wait_for(daemon.until(lambda: len(notes) >= 8), 60)

    with open_app(config, xts, None, "simulation", board) as app:
        asyncio.run(main(app.daemon))
    assert [note["reason"] for note in notes if not note["counted"]] == ["dropped_lines"]
    assert {(note["value"], note["authenticity"]) for note in notes if note["counted"]} == {("20", "genuine")}
