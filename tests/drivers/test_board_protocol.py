import asyncio
import binascii
import os
import random
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.cli.simulating import make_simulator
from counterd.config import Config, read_config
from counterd.errors import InputError
from counterd.machine import interfaces as hardware
from counterd.machine.passage import Passage
from counterd.machine.tracker import Tracker
from counterd.verdict.verdict import Verdict
from counterd_drivers.board import driver
from counterd_drivers.board.driver import SerialBoard
from counterd_drivers.board.host_end import HostEnd
from counterd_drivers.board.protocol import END, LONGEST_FRAME, Frame, FrameParser, Kind
from counterd_drivers.simulator.firmware import Firmware
from tests.support.helpers import ROOT, chunked

EXAMPLES = [
    Frame(Kind.HELLO, 0, 0, (1, 0x12345678, 500)),
    Frame(Kind.WELCOME, 0, 0, (1, 0x12345678, 2)),
    Frame(Kind.FEED, 0, 0, (1,)),
    Frame(Kind.ACK, 0, 1, ()),
    Frame(Kind.STATUS, 0, 1, (49152, 1, 0)),
    Frame(Kind.STEER, 1, 0, (1, 0, 69600, 78400)),
    Frame(Kind.SEEN, 0, 2, (0, 76000)),
    Frame(Kind.CAPABLE, 0, 0, (0x12345678, 3)),
    Frame(Kind.PAUSE, 1, 0, (43400,)),
    Frame(Kind.PAUSED, 1, 2, (43400,)),
    Frame(Kind.RESUME, 2, 2, (1, 2**64 - 1)),
    Frame(Kind.VETO, 2, 3, (15500, 2)),
]


@pytest.mark.parametrize("frame", EXAMPLES)
def test_the_manual_shows_the_real_bytes(frame):
    assert frame.encode().hex(" ").upper() in (ROOT / "docs" / "board.md").read_text()


@given(st.binary(max_size=400), st.data())
def test_after_any_garbage_in_any_chunks_the_next_frames_arrive(garbage, data):
    parser, frames = FrameParser(), []
    for chunk in chunked(garbage + b"".join(frame.encode() for frame in EXAMPLES), data):
        frames += parser.feed(chunk)
        assert len(parser.partial) <= LONGEST_FRAME + 1
    assert frames[-len(EXAMPLES) :] == EXAMPLES


def unstuffed(frame):
    return frame.replace(b"\xdb\xdc", END).replace(b"\xdb\xdd", b"\xdb")


def stuffed(body):
    return END + body.replace(b"\xdb", b"\xdb\xdd").replace(END, b"\xdb\xdc") + END


class Wired:
    """Both ends in virtual time, with a share of the bytes spoilt."""

    def __init__(self, spoilt=0.0, pockets=("stacker", "reject"), needs=None, capabilities=3):
        self.mechanism, self.obeyed = make_simulator(Config(), paced=False).mechanism, []
        self.host = HostEnd(list(pockets), 500, 0, needs)
        self.board = Firmware(self.mechanism, self.obeyed.append, capabilities)
        self.rewrite = lambda body: body  # each frame of the board's, with its CRC
        self.now, self.luck, self.spoilt = 0.0, random.Random(1), spoilt

    def run(self, seconds):
        for _ in range(round(seconds / 0.005)):
            self.now += 0.005
            for sender, receiver in ((self.host, self.board), (self.board, self.host)):
                sender.keep_time(self.now)
                sent = bytes(byte ^ 0x10 if self.luck.random() < self.spoilt else byte for byte in sender.outgoing)
                sender.outgoing.clear()
                if sender is self.board and not self.spoilt:
                    sent = b"".join(stuffed(self.rewrite(unstuffed(x))) for x in sent.split(END) if x)
                receiver.receive(sent, self.now)

    def events(self, kind):
        return [event for event in self.host.events if isinstance(event, kind)]


def test_on_a_bad_wire_every_message_arrives_once_and_in_order():
    wired = Wired(spoilt=0.005)
    wired.run(0.3)
    steers = [hardware.Steer(note, "stacker", 0xC0DB + note, 2**40) for note in range(600)]
    sightings = [hardware.PocketSeen("reject", 0xDBC0 + note) for note in range(600)]
    for steer, sighting in zip(steers, sightings, strict=True):
        wired.host.command(steer, wired.now)
        wired.board.report(sighting, wired.now)
        wired.run(0.01)
    wired.run(1)
    assert wired.obeyed == steers
    assert wired.events(hardware.PocketSeen) == sightings
    assert wired.host.parser.discarded
    assert not wired.events(hardware.Disconnected)


def test_without_a_heartbeat_the_board_stops_the_motor_and_forgets_its_gates():
    wired = Wired()
    wired.run(0.2)
    wired.mechanism.command(hardware.Feed(on=True), 0)
    wired.mechanism.command(hardware.Steer(1, "stacker", 10**6, 2 * 10**6), 0)
    wired.spoilt = 1
    wired.run(0.4)
    assert wired.mechanism.running
    wired.run(0.2)
    assert not wired.mechanism.running
    assert not wired.mechanism.path._windows
    assert wired.events(hardware.Disconnected)
    wired.spoilt = 0
    wired.run(0.2)
    assert len(wired.events(hardware.Connected)) == 2


def test_a_board_with_other_pockets_is_refused():
    wired = Wired(pockets="abc")
    wired.run(0.1)
    assert not wired.events(hardware.Connected)
    assert "2 pockets" in wired.events(hardware.Disconnected)[0].cause


@pytest.mark.parametrize("order", ["seen, then judged", "judged, then seen", "obeyed, then seen"])
def test_a_note_that_overtakes_its_command_is_late_and_no_sign_of_a_stuck_gate(order):
    wired, tracker = Wired(), Tracker(Config().transport, 100)
    passage, sighting = Passage(0, 7000, Verdict()), hardware.PocketSeen("reject", 32_000)
    wired.run(0.2)
    if order == "seen, then judged":
        tracker.seen(sighting)
    for steer in tracker.judged(passage, "stacker", now_tick=8000):
        wired.host.command(steer, wired.now)
        wired.run(0.1 * (order == "obeyed, then seen"))
        wired.board.report(sighting, wired.now)
        wired.run(0.1)
        for event in wired.events(hardware.SteerRefused | hardware.PocketSeen):
            tracker.seen(event) if event == sighting else tracker.refused(event.note, event.pocket)
    assert tracker.arrivals() == [passage]
    assert passage.landed == "reject"
    expected = ("stacker", None) if order == "obeyed, then seen" else ("reject", "late")
    assert (passage.sent_to, passage.verdict.reason) == expected


def test_a_board_that_announces_nothing_serves_a_machine_with_gates():
    wired = Wired(capabilities=0)
    wired.run(0.2)
    assert wired.events(hardware.Connected)
    assert not wired.host.parser.discards


@pytest.mark.parametrize(("capabilities", "missing"), [(0, "pause"), (1, "veto"), (2, "pause")])
def test_a_missing_capability_is_named(capabilities, missing):
    wired = Wired(needs={"pause": "a single pocket", "veto": "transport.vetoes"}, capabilities=capabilities)
    wired.run(0.5)
    assert not wired.events(hardware.Connected)
    assert f"lacks the capability {missing}" in wired.events(hardware.Disconnected)[0].cause


def test_pauses_and_vetoes_cross_a_bad_wire():
    wired = Wired(spoilt=0.01, needs={"pause": "a single pocket"})
    wired.run(0.5)
    commands = [hardware.Pause(70), hardware.Resume(True, 90), hardware.Resume(False)]
    reports = [hardware.BeltPaused(70), hardware.Vetoed(55, "thickness")]
    for command in commands:
        wired.host.command(command, wired.now)
    for report in reports:
        wired.board.report(report, wired.now)
    wired.run(0.5)
    assert wired.obeyed == commands
    assert wired.events(hardware.BeltPaused | hardware.Vetoed | hardware.Disconnected) == reports


def status_cut_short(body):
    if body[0] != Kind.STATUS:
        return body
    return body[:-5] + binascii.crc_hqx(body[:-5], 0xFFFF).to_bytes(2, "little")


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        (status_cut_short, "STATUS frames of 15 bytes, not 18"),
        (lambda body: body[:-2] + body[:-3:-1], "frames whose CRC has its two bytes swapped"),
    ],
)
def test_a_firmware_mistake_is_named(rewrite, cause):
    wired = Wired()
    wired.rewrite = rewrite
    wired.run(2)
    assert not wired.events(hardware.Connected)
    assert wired.events(hardware.Disconnected)[0].cause.endswith(f"the board sends {cause}")
    assert list(wired.host.parser.discards) == [cause]


def test_the_driver_refuses_a_board_without_pause_and_traces_its_frames(monkeypatch):
    transport, (ours, theirs) = read_config(None, "single-pocket").transport, os.openpty()
    firmware = Firmware(make_simulator(Config(transport=transport), paced=False).mechanism, print, capabilities=0)
    settings = SerialBoard.Settings(driver="serial", port=os.ttyname(theirs), trace=True)

    def answer():
        firmware.receive(os.read(ours, 999), time.monotonic())
        os.write(ours, firmware.outgoing + b"junk" + END)
        firmware.outgoing.clear()

    async def run():
        asyncio.get_running_loop().add_reader(ours, answer)
        await asyncio.wait_for(board.run(lambda _: None), 30)

    board = SerialBoard(settings, transport)
    logged = set()
    monkeypatch.setattr(driver, "log", SimpleNamespace(warning=lambda way, meaning, frame: logged.add((way, meaning))))
    with pytest.raises(InputError, match="capability pause, which a single pocket needs"):
        asyncio.run(run())
    os.close(ours)
    os.close(theirs)
    assert {("to board", "HELLO"), ("from board", "WELCOME")} <= logged
    assert list(board.discards) == ["scraps too short to be frames"]
