"""The validator alone, in virtual time. The vectors are from the vendor's manual and from real clients."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.host.outbox import Outbox
from counterd.host.ssp import encryption
from counterd.host.ssp.channels import Table
from counterd.host.ssp.device import Validator
from counterd.host.ssp.frames import Frame, FrameParser
from counterd.ledger import records
from counterd.ledger.denomination import Denomination
from counterd.ledger.ledger import Ledger
from counterd.machine.clerk import Clerk
from tests.support.helpers import chunked

FIXED = 0x0123456701234567
wire = bytes.fromhex


def channels(*names):
    return [Denomination.parse(name) for name in names]


class Host:
    def __init__(self, events_per_reply=20, clerk=None):
        self.clerk, self.flag = clerk or Clerk(Ledger()), 0
        outbox = Outbox(self.clerk, "ssp")
        outbox.announce(channels("5 EUR", "10 EUR", "20 EUR"))
        self.credits = self.clerk.ledger.credits
        self.device = Validator(outbox, fixed_key=FIXED, serial_number=171, events_per_reply=events_per_reply)

    def written(self, kind):
        return [posting.entry.record for posting in self.clerk.unwritten if posting.entry.record.kind == kind]

    def stack(self, *values):
        for value in values:
            self.clerk.write(records.Note(counted=True, credit=self.credits.issued + 1, currency="EUR", value=value))

    def ask(self, payload, *, again=False):
        self.flag ^= not again
        reply = self.device.answer(Frame(self.flag, 0, wire(payload) if isinstance(payload, str) else payload))
        return reply and reply.payload.hex(" ").upper()

    def ready(self):
        assert [self.ask(request)[:2] for request in ("11", "06 06", "02 FF FF", "0A", "07")] == ["F0"] * 5
        return self


@pytest.mark.parametrize(
    ("frame", "vector"),
    [
        (Frame(1, 0, wire("11")), "7F 80 01 11 65 82"),
        (Frame(1, 0, wire("02 7F 00")), "7F 80 03 02 7F 7F 00 2E 26"),
        (Frame(1, 0, wire("F0 00 00 00 AB")), "7F 80 05 F0 00 00 00 AB 7F 7F 61"),
        (Frame(1, 0, wire("F0 00 00 05 80")), "7F 80 05 F0 00 00 05 80 85 7F 7F"),
    ],
)
def test_frames_match_the_vectors_even_back_to_back(frame, vector):
    assert frame.encode() == wire(vector)
    assert list(FrameParser().feed(wire(vector) * 2, 1)) == [frame, frame]


@given(st.lists(st.sampled_from([0x7F, 0x80, 0xFF, 1]) | st.integers(0, 255), max_size=600).map(bytes), st.data())
def test_after_any_garbage_and_a_silence_the_next_frame_is_read(garbage, data):
    parser, poll = FrameParser(), Frame(1, 0, b"\x07")
    for chunk in chunked(garbage, data):
        list(parser.feed(chunk, 1))
        assert len(parser.body or b"") < 260
    assert [frame for chunk in chunked(poll.encode(), data) for frame in parser.feed(chunk, 2)] == [poll]


def test_the_setup_reply_matches_the_vector():
    reply = Frame(0, 0, b"\xf0" + Table(channels("1 EUR", "10 EUR", "20 EUR"), 6).setup()).payload
    vector = "F0 00 30 31 30 30 45 55 52 00 00 01 03 01 0A 14 02 02 02 00 00 64 06 45 55 52 45 55 52 45 55 52"
    assert reply == wire(vector) + struct.pack("<3I", 1, 10, 20)
    assert Table(channels("1000 KRW", "50000 KRW"), 4).setup()[8:14] == wire("00 03 E8 02 01 32")
    assert Table(channels("1 XXX", "500 XXX"), 6).setup()[8:14] == wire("00 00 00 02 00 00")


def test_encryption_matches_the_vectors():
    key = encryption.Key(FIXED, 58592)
    assert key.open(wire("7E A5 02 BB 2B 01 BF 80 12 91 A6 0E 00 5D C0 49 8E")) == (0, b"\x07")
    assert key.open(wire("7E DE A7 4C 0A 2E 34 FE 6F 5E 75 E0 99 2F 8D EC 69")) == (1, wire("F0 EE 01"))
    assert [encryption.is_prime(n) for n in (1, 2, 561, 3215031751, 982451653, 2**61 - 1)] == [0, 1, 0, 0, 1, 1]


def test_it_starts_reset_and_disabled_and_names_each_bad_request():
    host = Host()
    assert [host.ask("07"), host.ask("07")] == ["F0 F1 E8", "F0 E8"]
    assert not host.device.accepting
    requests = ("99", "07 00", "06 08", "08", "18", "57", "4C" + "00" * 8, "4A 04" + "00" * 7, "7E" + "00" * 16)
    assert [host.ask(request) for request in requests] == ["F2", "F3", "F8", "F5", "F5", "F5", "F8", "F4", "FA"]
    assert "no key" in host.device.complaint


def test_a_repeated_poll_gets_the_same_credit_and_a_new_one_confirms_it():
    host = Host().ready()
    host.stack(10)
    assert host.ask("07") == "F0 EE 02 EB"
    host.stack(20)
    assert host.ask("07", again=True) == "F0 EE 02 EB"
    assert not host.written("credits_delivered")
    assert [host.ask("07"), host.ask("07")] == ["F0 EE 03 EB", "F0"]
    assert not host.credits.offered
    assert host.ask("58") == "F0 05 02" + " 00" * 19


@pytest.mark.parametrize("mishap", ["sync", "restart", "withheld", "other command"])
def test_an_unconfirmed_credit_is_put_in_doubt_and_never_sent_again(mishap):
    host = Host().ready()
    host.stack(10)
    host.ask("07")
    host.stack(5)
    if mishap == "restart":
        host = Host(clerk=host.clerk)
    elif mishap == "withheld":
        host.device.withheld = True
    else:
        host.ask("11" if mishap == "sync" else "0A", again=True)
    reply = host.ask("07")
    assert "EE 01" in reply
    assert "EE 02" not in reply
    assert host.credits.in_doubt == {1: Denomination.parse("10 EUR")}
    host.clerk.write(records.CreditsReconciled(credits=[1], outcome="resend"))
    assert "EE 02" in host.ask("07")


def test_poll_with_ack_repeats_until_acknowledged():
    host = Host().ready()
    host.stack(5)
    first = host.ask("56")
    host.stack(20)
    assert (first, host.ask("56"), host.ask("57"), host.ask("56")) == (
        "F0 EE 01 EB",
        "F0 EE 01 EB",
        "F0",
        "F0 EE 03 EB",
    )


@pytest.mark.parametrize(("setting", "most"), [(20, 20), (1, 1)])
def test_a_burst_is_spread_over_replies_even_when_disabled(setting, most):
    host = Host(setting).ready()
    host.stack(*[5] * 45)
    host.ask("09")
    counts = [host.ask("07").count("EE") for _ in range(50)]
    assert max(counts) == most
    assert sum(counts) == 45


def test_events_wait_for_the_version_that_knows_them():
    host = Host().ready()
    host.ask("02 00 00")
    assert (host.ask("07"), host.ask("06 07"), host.ask("07")) == ("F0", "F0", "F0 B5")
    assert host.ask("02 05") == "F0"
    assert host.device.inhibited == channels("10 EUR")


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["07", "56", "57", "11", "01", "09"]).map(wire) | st.binary(min_size=1, max_size=40),
            st.booleans(),
        )
    )
)
def test_whatever_a_host_sends_no_credit_is_offered_twice_or_vanishes(requests):
    host = Host()
    for payload, again in requests:
        host.stack(5)
        host.ask(payload, again=again)
    offered = [number for record in host.written("credits_offered") for number in record.credits]
    assert sorted([*offered, *host.credits.waiting]) == list(range(1, len(requests) + 1))


def test_by_default_a_reply_holds_one_note_and_nothing_else():
    host = Host(None)
    host.stack(5, 10)
    host.device.note_rejected(0x1C)
    assert [host.ask("07") for _ in range(5)] == ["F0 F1 EC", "F0 EE 01 EB", "F0 EE 02 EB", "F0 E8", "F0 E8"]
    assert host.ask("17") == "F0 1C"


def disable_with_a_note_in_flight(request="09"):
    host = Host(None).ready()
    host.clerk.write(records.FeedStarted())
    host.stack(5)
    host.ask(request)
    return host


def test_disabled_is_said_only_when_the_belt_is_still_and_the_last_credit_delivered():
    host = disable_with_a_note_in_flight()
    assert [host.ask("07"), host.ask("07")] == ["F0 EE 01 EB", "F0"]
    host.stack(20)
    host.clerk.write(records.FeedStopped())
    assert [host.ask("07"), host.ask("07")] == ["F0 EE 03 EB", "F0 E8"]


@pytest.mark.parametrize(("ending", "beginning"), [("09", "0A"), ("02 00 00", "02 FF FF")])
@pytest.mark.parametrize("enabled_before_it_lands", [True, False])
def test_what_is_left_of_a_turn_is_in_doubt_against_its_own_customer(ending, beginning, enabled_before_it_lands):
    host = disable_with_a_note_in_flight(ending)
    if enabled_before_it_lands:
        host.ask(beginning)
    host.stack(20)
    host.clerk.write(records.FeedStopped())
    host.ask(beginning)
    host.stack(10)
    assert [host.ask("07"), host.ask("07")] == ["F0 EE 02 EB", "F0"]
    assert {number: host.credits.owners[number].customer for number in host.credits.in_doubt} == {1: 1, 2: 1}


def test_what_is_left_of_a_turn_stays_that_customers_through_a_restart():
    host = disable_with_a_note_in_flight()
    host.clerk.write(records.FeedStopped())
    host = Host(None, host.clerk).ready()
    assert (host.ask("07"), list(host.credits.in_doubt)) == ("F0", [1])


@pytest.mark.parametrize(("lacks_a_part", "answer"), [(True, "F5"), (False, "F0")])
def test_a_machine_that_cannot_count_says_so_and_waits_to_be_enabled(lacks_a_part, answer):
    host = Host(None).ready()
    host.device.set_service(cannot_count=True, lacks_a_part=lacks_a_part)
    assert (host.ask("07"), host.device.accepting) == ("F0 E8", False)
    assert (host.ask("0A"), host.ask("07")) == (answer, "F0 E8")
    host.device.set_service(cannot_count=False, lacks_a_part=False)
    assert host.ask("07") == ("F0 E8" if lacks_a_part else "F0")
