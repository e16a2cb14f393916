import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.cli.simulating import make_simulator
from counterd.config import Config
from counterd.machine import interfaces as hardware
from counterd.machine.tracker import Passage, Tracker
from counterd.verdict.verdict import Verdict
from counterd_drivers.board.host_end import HostEnd
from counterd_drivers.board.protocol import LONGEST_FRAME, Frame, FrameParser, Kind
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


class Wired:
    """Both ends in virtual time, with a share of the bytes spoilt."""

    def __init__(self, spoilt=0.0, pockets=("stacker", "reject")):
        self.mechanism, self.obeyed = make_simulator(Config(), paced=False).mechanism, []
        self.host, self.board = HostEnd(list(pockets), 500, 0), Firmware(self.mechanism, self.obeyed.append)
        self.now, self.luck, self.spoilt = 0.0, random.Random(1), spoilt

    def run(self, seconds):
        for _ in range(round(seconds / 0.005)):
            self.now += 0.005
            for sender, receiver in ((self.host, self.board), (self.board, self.host)):
                sender.keep_time(self.now)
                sent = bytes(byte ^ 0x10 if self.luck.random() < self.spoilt else byte for byte in sender.outgoing)
                sender.outgoing.clear()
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
    if steer := tracker.judged(passage, "stacker", now_tick=8000):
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
