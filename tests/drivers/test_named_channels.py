"""Version 2 of the line format, and several sensors as one."""

import asyncio
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.config import Config, read_config
from counterd.imaging.lines import Bank, Calibration, LineBlock, StreamInfo
from counterd.machine.interfaces import Connected, Disconnected, StreamStarted
from counterd.machine.sensors import SensorSet
from counterd.settings import Mounting, parse_settings
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.stream.description import decode_description, encode_description
from counterd_drivers.stream.format import Decoder, encode
from tests.support.helpers import ROOT

pytestmark = pytest.mark.offline
OPTICS = Optics(read_config(None, "sorter").simulation)
SORTER = StreamStarted(OPTICS.stream(), OPTICS.calibration(OPTICS.stream()))
PLAIN = StreamInfo(sensor="ACME CIS-1", channels=3, dpi=100, width=64, ticks_per_mm=100, simulated=False)


def test_a_description_and_each_banks_lines_come_back_as_they_went():
    block = LineBlock(np.arange(16, dtype=np.uint8).reshape(2, 1, 8), np.array([[100], [200]]), bank=5)
    started, lines = Decoder().feed(encode(SORTER) + encode(block))
    assert started.stream == SORTER.stream
    assert all(map(np.array_equal, started.calibration.white, SORTER.calibration.white))
    assert (lines.bank, lines.pixels.tolist(), lines.ticks.tolist()) == (5, block.pixels.tolist(), [[100], [200]])


def test_the_manual_shows_the_real_bytes():
    manual = "".join((ROOT / "docs" / "sensor.md").read_text().lower().split())
    tracks = Bank(kinds=("mag",), pixels=2, dpi_across=0.25, dpi_along=25.4, place_mm=55)
    assert encode_description(StreamStarted(PLAIN.changed(banks=(*PLAIN.banks, tracks)), None))[1][-24:].hex() in manual
    assert (
        encode(LineBlock(np.array([[[10, 90]], [[11, 95]]], np.uint8), np.array([[5500], [5600]]), bank=1)).hex()
        in manual
    )


@pytest.mark.parametrize(
    ("lights", "dpi", "ticks", "message"),
    [
        (5, 100, 100_000, "lights is 5, and must be 1 or 3"),
        (3, 600, 100_000, "dpi is 600, and must be 50 to 400"),
        (3, 100, 2000, "encoder ticks in a metre is 2,000, and must be 4,000 to"),
    ],
)
def test_a_wrong_field_is_named_in_the_formats_words(lights, dpi, ticks, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        decode_description(1, struct.pack("<BBHHxxI32s", lights, 0, dpi, 792, ticks, b"ACME"))


@given(st.lists(st.tuples(st.integers(0, 450), st.integers(0, 255)), max_size=4), st.integers(0, 500))
def test_any_description_gives_a_stream_or_a_plain_message(changes, kept):
    payload = bytearray(encode_description(StreamStarted(SORTER.stream, None))[1])
    for place, byte in changes:
        payload[place % len(payload)] = byte
    try:
        assert decode_description(2, bytes(payload[: kept + 100])).stream.names
    except ValueError as error:
        assert type(error) is ValueError
        assert "\n" not in str(error)


def test_references_in_whole_grey_levels_are_named():
    levels = Calibration(np.zeros((3, 64)), np.full((3, 64), 255 / 256))
    with pytest.raises(ValueError, match="references are in 1/256 of a level"):
        decode_description(*encode_description(StreamStarted(PLAIN, levels)))


def test_a_wrong_crc_on_lines_alone_is_counted_by_that_name():
    lines = encode(LineBlock(np.zeros((2, 3, 64), np.uint8), np.arange(6).reshape(2, 3)))
    decoder = Decoder()
    assert len(list(decoder.feed(encode(StreamStarted(PLAIN, None)) + (lines[:-4] + b"nope") * 3))) == 1
    assert decoder.discards == {"frames of lines whose payload has a wrong CRC": 3}


class Scripted:
    def __init__(self, *events):
        self.events = events

    async def run(self, deliver):
        for event in self.events:
            await asyncio.sleep(0)
            deliver(event)


def joined(second_mounting, second=PLAIN):
    events, block = [], LineBlock(np.zeros((1, 3, 64), np.uint8), np.zeros((1, 3), int))
    scripts = [Scripted(StreamStarted(stream, None), Connected("sensor"), block) for stream in (PLAIN, second)]
    asyncio.run(SensorSet([(scripts[0], Mounting()), (scripts[1], second_mounting)]).run(events.append))
    return events


def test_two_of_todays_bridges_make_one_sensor_with_two_faces():
    started, connected, *blocks = joined(Mounting(face="lower", place_mm=40))
    assert started.stream.names == ("vis", "irr", "irt", "vis_lower", "irr_lower", "irt_lower")
    assert [bank.place_mm for bank in started.stream.banks] == [0, 40]
    assert (connected, [block.bank for block in blocks]) == (Connected("sensor"), [0, 1])


def test_sensors_that_do_not_fit_together_give_no_lines():
    for events, cause in (
        (joined(Mounting()), "two channels for visible light"),
        (joined(Mounting(face="lower"), PLAIN.changed(ticks_per_mm=50)), "share one encoder"),
    ):
        (lost,) = events
        assert isinstance(lost, Disconnected)
        assert cause in lost.cause


def test_a_configuration_takes_one_sensor_or_a_list_and_reads_its_own_record():
    text = "sensor: [{driver: stream, path: /a}, {driver: stream, path: /b, mounting: {face: lower}}]\npack: USD,EUR"
    config = parse_settings(text.encode(), Config, "a")
    assert ([sensor.mounting.face for sensor in config.sensor], config.pack) == ([None, "lower"], ["USD", "EUR"])
    assert parse_settings(config.for_the_record(), Config, "a") == config
