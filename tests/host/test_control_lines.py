import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.host.control_lines import LONGEST_REQUEST, LineSplitter, parse_request, seal, unseal
from tests.support.helpers import ROOT, chunked

REQUEST = seal("7", "open reference='till 4' expected=1500")


def test_the_manual_shows_the_real_checksum():
    assert REQUEST.decode().strip() in (ROOT / "docs" / "hosts.md").read_text()


@given(st.binary(max_size=3000), st.data())
def test_after_any_bytes_in_any_chunks_the_next_line_is_read(garbage, data):
    splitter, lines = LineSplitter(), []
    for chunk in chunked(garbage + b"\n" + REQUEST, data):
        lines += splitter.feed(chunk)
        assert len(splitter.partial) <= LONGEST_REQUEST + 1
    for line in lines:
        with contextlib.suppress(ValueError):
            parse_request(unseal(line)[1], {})
    assert parse_request(unseal(lines[-1])[1], {}) == ("open", {"reference": "till 4", "expected": "1500"})


@given(st.integers(0, len(REQUEST) - 3), st.integers(0, 255))
def test_one_wrong_byte_never_makes_another_command(place, byte):
    for line in LineSplitter().feed(REQUEST[:place] + bytes([byte]) + REQUEST[place + 1 :]):
        with contextlib.suppress(ValueError):
            assert unseal(line) == unseal(REQUEST.strip()) or not unseal(line)[1].startswith("open")


def test_a_person_may_type_rub_out_and_leave_off_the_first_key():
    (line,) = LineSplitter().feed(b"  MODE fxx\x7f\x08ace\r")
    assert parse_request(unseal(line)[1], {"mode": "name"}) == ("mode", {"name": "face"})


def test_an_overlong_line_is_not_obeyed_in_part():
    splitter = LineSplitter()
    (line,) = [*splitter.feed(b"start" + b" " * 5000), *splitter.feed(b"\n")]
    with pytest.raises(ValueError, match="checksum"):
        unseal(line)
