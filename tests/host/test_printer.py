"""Receipts on a printer that is played on a pseudo-terminal."""

import fcntl
import os
import re
import select
import struct
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from counterd.errors import InputError
from counterd.host import lettering, printer
from counterd.host.printer import ASK_PAPER, ASK_STATE, send_to_printer
from counterd.host.slip import RASTER, Slip
from counterd.rig.processes import wait_for
from tests.support.helpers import require

pytestmark = pytest.mark.offline

JOB = b"\x1b@Total\n\r\xff\x1dV\x01"
READY, LOW = (b"\x12", b"\x12"), (b"\x12", b"\x1e")
EMPTY, OFFLINE, MUTE = (b"\x1a", b"\x72"), (b"\x1a", b"\x12"), (b"", b"")
FONTS = lettering.system_fonts()


class Played:
    """Its answers about state and paper are `before` until it has a job. With None it stops reading."""

    def __init__(self, before, after):
        self._near, self._far = os.openpty()
        self.device, self.job, self._ended = Path(os.ttyname(self._far)), b"", threading.Event()
        self._thread = threading.Thread(target=self._play, args=(before, after))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()
        os.close(self._near)
        os.close(self._far)

    def _play(self, before, after):
        while not self._ended.is_set() and (after or not self.job):
            if select.select([self._near], [], [], 0.01)[0]:
                for part in re.split(rb"(\x10\x04.)", os.read(self._near, 4096)):
                    if part in (ASK_STATE, ASK_PAPER):
                        os.write(self._near, (after if self.job else before)[part == ASK_PAPER])
                    else:
                        self.job += part


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(printer, "PRINTING_S", 0)
    # Long for a printer that will answer, however busy this computer is.
    monkeypatch.setattr(printer, "ANSWER_S", 20)


@pytest.mark.parametrize("baud", [None, 9600])
@pytest.mark.parametrize(("status", "message"), [(READY, "Receipt printed."), (LOW, "The paper is running low.")])
def test_a_ready_printer_prints_the_very_bytes(baud, status, message):
    with Played(status, status) as played:
        delivery = send_to_printer(played.device, JOB, baud)
    assert delivery.printed
    assert delivery.message.endswith(message)
    assert played.job == JOB


@pytest.mark.parametrize("baud", [None, 9600])
@pytest.mark.parametrize(
    ("before", "after", "truth", "job"),
    [
        (EMPTY, EMPTY, "no paper; nothing was printed", b""),
        (OFFLINE, OFFLINE, "offline.*nothing was printed", b""),
        (READY, EMPTY, "no paper; the receipt may be incomplete", JOB),
        (READY, OFFLINE, "offline.*may be incomplete", JOB),
    ],
)
def test_no_paper_and_offline_are_never_printed(baud, before, after, truth, job):
    with Played(before, after) as played, pytest.raises(InputError, match=truth):
        send_to_printer(played.device, JOB, baud)
    assert played.job == job


def test_a_printer_that_reports_nothing_is_only_sent_to(monkeypatch):
    monkeypatch.setattr(printer, "ANSWER_S", 0.05)
    with Played(MUTE, MUTE) as played:
        assert send_to_printer(played.device, JOB) == printer.ONLY_SENT
        wait_for(lambda: played.job == JOB)


def test_a_printer_that_falls_silent_has_not_printed(monkeypatch):
    answers = iter([0x12, 0x12, None, None])
    monkeypatch.setattr(printer, "_ask", lambda *_: next(answers))
    with Played(MUTE, MUTE) as played, pytest.raises(InputError, match="stopped answering"):
        send_to_printer(played.device, JOB)


@pytest.mark.parametrize("baud", [None, 9600])
def test_a_stall_ends_in_an_error(monkeypatch, baud):
    monkeypatch.setattr(printer, "STALL_S", 0.2)
    with Played(READY, None) as played, pytest.raises(InputError, match=r"stopped taking data.*may be incomplete"):
        send_to_printer(played.device, JOB * 100_000, baud)


def test_a_file_gets_the_job_alone_and_a_missing_or_busy_device_is_named(tmp_path):
    device = tmp_path / "printer"
    with pytest.raises(InputError, match=r"No such file.*nothing was printed"):
        send_to_printer(device, JOB)
    device.touch()
    assert send_to_printer(device, JOB) == printer.ONLY_SENT
    with device.open() as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        with pytest.raises(InputError, match="another program"):
            send_to_printer(device, JOB)
    assert device.read_bytes() == JOB


def on_paper(text, columns=42, fonts=FONTS):
    """A row's letters and pictures, as a printer would take them apart."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lettering, "system_fonts", lambda: fonts)
        slip = Slip("", columns)
        slip.row(text)
        rest, letters, pictures = slip.cut(), b"", []
    while RASTER in rest:
        before, _, rest = rest.partition(RASTER)
        width, height = struct.unpack("<HH", rest[:4])
        pictures.append(Image.frombytes("1", (width * 8, height), rest[4:]))
        letters, rest = letters + before, rest[4 + width * height :]
    return letters + rest, pictures


def ink(picture):
    return np.asarray(picture.crop(picture.getbbox()))


@pytest.mark.parametrize("text", ["서울 입금 17", "北京存款", "إيداع فرع دبي", "Москва €5"])
def test_any_script_comes_out_as_its_font_draws_it(text):
    font = next((font for font in FONTS if font.has(text)), None)
    require(font, f"a font for {text}")
    expected = Image.new("L", (504, 100))
    ImageDraw.Draw(expected).text((0, 30), text, 255, font.face)
    letters, (picture,) = on_paper(text)
    assert letters == on_paper("")[0].replace(b"\n\x1bd", b"\x1bd")
    assert np.mean(ink(picture) == ink(expected.convert("1", dither=Image.Dither.NONE))) > 0.97


def test_long_text_is_wrapped_and_none_is_lost():
    require(any(font.has("王") for font in FONTS), "a Chinese font")
    _, pictures = on_paper("王" * 50, columns=32)
    assert [picture.width for picture in pictures] == [384] * 4
    assert round(sum(ink(picture).sum() for picture in pictures) / ink(on_paper("王")[1][0]).sum()) == 50


def test_without_a_font_the_characters_are_numbered_and_the_receipt_says_why():
    letters, pictures = on_paper("Zoë 서울", fonts=[])
    assert not pictures
    assert "Zoë [U+C11C][U+C6B8]" in letters.decode("cp437")
    assert b"no installed font" in letters


def test_without_a_shaper_arabic_is_not_drawn_backwards(monkeypatch):
    monkeypatch.setattr(lettering.features, "check", lambda _: False)
    assert b"[U+062F][U+0628][U+064A]" in on_paper("دبي")[0]


@given(st.text(st.characters() | st.sampled_from("\x10\x14\x1b\x1c\x1d\x7fpV서王د\u200d\u0301 "), max_size=30))
def test_no_text_becomes_a_command(text):
    letters, pictures = on_paper(text)
    assert re.findall(rb"[\x00-\x09\x0b-\x1f\x7f]", letters) == re.findall(rb"[^\n -~]", on_paper("")[0])
    assert not set(b"".join(picture.tobytes() for picture in pictures)) & set(b"\x10\x1b\x1c\x1d")
