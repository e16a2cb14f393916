"""An office scanner as a two-faced source, and a real counter's frame."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from counterd.cli.sheet_files import read_duplex, read_sheets
from counterd.imaging.lines import Calibration, LineBlock, StreamInfo
from counterd.imaging.note_files import find_notes
from counterd.machine.interfaces import StreamStarted
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import Mint
from counterd_drivers.stream.recording import Recorder
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline
# The upper and the lower face of each note.
NOTES = ("20A 20C", "5D 5A", "10C 10B", "20A 50C", "20A 20A", "1B blank")
OUTCOMES = [("20", "A", None), ("5", "D", None), ("10", "C", None), (None, None, "composed")]
OUTCOMES += [(None, None, "faces_differ")] * 2


@pytest.fixture(scope="module")
def pages():
    mint = Mint(np.random.default_rng(0), SensorBuild(dpi=150))

    def page(face):
        picture = Image.new("L", (1100, 700), 90)
        if face == "blank":
            picture.paste(225, (100, 100, 927, 490))
        else:
            sheet = mint.note(face[:-1], front=face[-1] in "AB", wear=0.1)
            picture.paste(Image.fromarray((sheet.turned() if face[-1] in "BD" else sheet).visible), (100, 100))
        return picture

    return [page(face) for note in NOTES for face in note.split()]


def save_all(pages, path, **options):
    first, *rest = (page.copy() for page in pages)  # a picture remembers how it was last saved
    first.save(path, save_all=True, append_images=rest, **options)


def outcomes(*arguments):
    *notes, total = json_lines(counterd("count", *arguments, "--duplex", "--pack", "USD,XTS", "--json").stdout)
    assert total["counted"] + total["rejected"] == len(notes)
    return {note["source"].rsplit("/")[-1]: (note["value"], note["direction"], note["reason"]) for note in notes}


def test_files_a_tiff_and_a_pdf_give_the_same_notes(tmp_path, pages):
    for number, page in enumerate(pages, 1):
        page.save(tmp_path / f"page{number}.png")
    save_all(pages, tmp_path / "all.tif")
    save_all(pages, tmp_path / "all.pdf", quality=95)  # it claims 72 dpi
    firsts = range(1, len(pages), 2)
    wanted = {
        name.format(n): x
        for name in ("page{}.png", "all.tif#{}", "all.pdf#{}")
        for n, x in zip(firsts, OUTCOMES, strict=True)
    }
    assert outcomes(tmp_path, "--dpi", 150) == wanted


def test_with_a_scale_the_size_is_checked(tmp_path, pages):
    save_all(pages[:2], tmp_path / "a.tif")
    assert outcomes(tmp_path, "--dpi", 165) == {"a.tif#1": (None, None, "wrong_size")}


def test_what_is_missing_or_damaged_costs_only_the_pairs_that_it_could_shift(tmp_path, pages):
    def read():
        errors = []
        sources = [sheet.truth.source.rsplit("/")[-1] for sheet in read_duplex(find_notes([tmp_path]), errors.append)]
        return sources, [str(error).removeprefix(str(tmp_path))[:32] for error in errors]

    for number, page in enumerate(pages[:3]):
        page.save(tmp_path / f"{number}.png")
    save_all(pages[:2], tmp_path / "whole.tif")
    assert read() == (["whole.tif#1"], [": with --duplex the faces come i"])
    pages[3].save(tmp_path / "3.png")
    (tmp_path / "1.png").write_bytes(b"not a picture")
    (tmp_path / "4.pdf").write_bytes(b"%PDF-1.4 and no more")
    (tmp_path / "cut.tif").write_bytes((tmp_path / "whole.tif").read_bytes()[:500_000])
    errors = [
        "/4.pdf: the PDF cannot be read. ",
        "/cut.tif: the picture is truncat",
        "/1.png: not a picture in a suppo",
    ]
    assert read() == (["2.png", "whole.tif#1"], errors)


def test_without_duplex_only_a_pdf_of_one_page_is_counted(tmp_path, pages, packs):
    save_all(pages[:1], tmp_path / "one.pdf")
    save_all(pages[:2], tmp_path / "two.pdf")
    errors = []
    (sheet,) = read_sheets(find_notes([tmp_path]), packs, errors.append, 150)
    assert sheet.size_mm == pytest.approx((152, 72), abs=1.5)
    assert "two.pdf: the file has several pages; count pairs of faces with --duplex" in str(*errors)


def test_a_real_counters_frame_is_one_note_each_time_it_passes(tmp_path, real_notes):
    frame = np.asarray(Image.open(real_notes.with_name("scans") / "counter-frame.png").convert("L"))
    lines, width = np.tile(frame, (5, 1))[:, None], frame.shape[1]
    stream = StreamInfo(sensor="a real one", channels=1, dpi=100, width=width, ticks_per_mm=100, simulated=False)
    ticks = (np.arange(len(lines))[:, None] * 25.4).astype(np.int64)
    with closing(Recorder(tmp_path / "frame.lines")) as recorder:
        recorder.add(StreamStarted(stream, Calibration(np.zeros((1, width)), np.full((1, width), 255))))
        for start in range(0, len(lines), 64):
            recorder.add(LineBlock(lines[start : start + 64], ticks[start : start + 64]))
    *notes, _ = json_lines(counterd("count", tmp_path / "frame.lines", "--json").stdout)
    assert [note["reason"] for note in notes] == ["unrecognised"] * 5  # no pack knows roubles
