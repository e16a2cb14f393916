import asyncio
import os
import tty

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.imaging.calibration import inspect
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.machine.interfaces import Connected, Disconnected, StreamStarted
from counterd.machine.transport import Transport
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.stream.format import MAGIC, MAX_PAYLOAD, Decoder, encode
from counterd_drivers.stream.sensor import StreamSensor
from tests.support.helpers import ROOT, chunked

STREAM = StreamInfo(sensor="ACME CIS-1", channels=3, dpi=100, width=64, ticks_per_mm=100, simulated=False)
START = encode(StreamStarted(STREAM, None))
BLOCKS = [LineBlock(np.full((2, 3, 64), n, np.uint8), np.arange(6).reshape(2, 3) + 6 * n) for n in range(4)]


def test_the_manual_shows_the_real_bytes():
    assert START.hex() in "".join((ROOT / "docs" / "sensor.md").read_text().lower().split())


@given(st.lists(st.binary(max_size=40) | st.just(MAGIC)).map(b"".join), st.integers(0, 300), st.data())
def test_it_finds_its_place_after_garbage_and_a_frame_cut_short(garbage, kept, data):
    first, cut, *rest = map(encode, BLOCKS)
    decoder, events = Decoder(), []
    for chunk in chunked(garbage + START + first + garbage + cut[:kept] + b"".join(rest), data):
        events += decoder.feed(chunk)
        assert decoder.pending < MAX_PAYLOAD
    assert events[0].stream == STREAM
    for event, block in zip(events[1:], [BLOCKS[0], *BLOCKS[2:]], strict=True):
        assert np.array_equal(event.pixels, block.pixels)
        assert np.array_equal(event.ticks, block.ticks)


def test_endless_garbage_grows_no_buffer():
    decoder = Decoder()
    for _ in range(50):
        assert not list(decoder.feed(b"\xff" * 100_000 + MAGIC))
    assert decoder.pending < 20
    assert decoder.discarded > 4_900_000


@pytest.mark.parametrize("kind", ["fifo", "terminal"])
def test_the_driver_reads_a_fifo_or_a_device_and_survives_replugging(tmp_path, kind):
    path, events = tmp_path / "sensor", []

    def plug():
        path.unlink(missing_ok=True)
        if kind == "fifo":
            os.mkfifo(path)
            return os.open(path, os.O_RDWR)
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        path.symlink_to(os.ttyname(theirs))
        os.close(theirs)
        return ours

    async def until(kind, count, poke=lambda: None):
        async with asyncio.timeout(20):
            while sum(isinstance(event, kind) for event in events) < count:
                poke()
                await asyncio.sleep(0.05)

    async def main():
        writer = plug()
        sensor = StreamSensor(StreamSensor.Settings(driver="stream", path=path), Transport())
        running = asyncio.create_task(sensor.run(events.append))
        for time in (1, 2):
            await until(Connected, time, lambda writer=writer: os.write(writer, START))
            os.write(writer, encode(BLOCKS[time]))
            await until(LineBlock, time)
            lost = sum(isinstance(event, Disconnected) for event in events)
            os.close(writer)
            await until(Disconnected, lost + 1)
            writer = plug()
        running.cancel()

    asyncio.run(main())
    assert [event.pixels[0, 0, 0] for event in events if isinstance(event, LineBlock)] == [1, 2]


def test_calibration_reports_dead_pixels_dirt_and_fading():
    stream = Optics().stream()
    good = Optics().calibration(stream)
    assert [("dead pixels" in finding.text, finding.disqualifies) for finding in inspect(stream, good, good)] == [
        (True, False)
    ] * 3
    response = np.subtract(good.white, good.dark)
    response[0, 100:112] *= 0.7
    response[1] *= 0.7
    response[2] *= 0.1
    found = {
        x.text: x.disqualifies
        for x in inspect(stream, Calibration(good.dark, response + good.dark), good)
        if "dead" not in x.text
    }
    assert [(text.split(";")[0], bad) for text, bad in found.items()] == [
        ("visible light: dirt at pixels 100-111", True),
        ("infrared reflection: fading, at 70% of the last calibration", False),
        ("infrared transmission: only 19 grey levels", True),
    ]
