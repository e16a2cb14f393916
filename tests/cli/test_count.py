import struct
import subprocess
import sys
import zlib
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.real_notes import on_page
from counterd.imaging.lines import LineBlock
from counterd.imaging.note_files import Origin, write_capture
from counterd.machine.interfaces import StreamStarted
from counterd_drivers.simulator.optics import Optics, line_ticks
from counterd_drivers.stream.recording import Recorder
from tests.support.helpers import counterd, json_lines


def picture(mint, value="20", **options):
    return Image.fromarray(mint.note(value, wear=0.1, **options).visible)


@pytest.mark.offline
def test_a_picture_counts_the_same_however_it_was_saved(tmp_path, mint, rng):
    note = picture(mint)
    note.save(tmp_path / "plain.png")
    note.convert("CMYK").save(tmp_path / "cmyk.JPG")
    note.convert("P").save(tmp_path / "palette.gif")
    Image.fromarray(np.asarray(note).astype(np.uint16) * 257).save(tmp_path / "sixteen.tiff")
    ImageOps.expand(note.convert("RGBA"), 80, (255, 255, 255, 0)).save(tmp_path / "transparent.png")
    note.point(lambda level: level // 6).save(tmp_path / "dark.bmp")
    note.resize((4000, 1895)).save(tmp_path / "large [1].jpeg")
    for shade in (10, 120, 255):
        page = on_page(np.asarray(note.convert("RGB")), rng, shade).astype(np.uint8)
        Image.fromarray(np.pad(page, ((0, 700 * (shade == 120)), (0, 0), (0, 0)), constant_values=shade)).save(
            tmp_path / f"page-{shade}.png"
        )
    exif = Image.Exif()
    exif[0x0112] = 3
    note.rotate(180).save(tmp_path / "exif.jpg", exif=exif)
    (tmp_path / "README.txt").write_text("not a picture, and not an error")
    *notes, total = json_lines(counterd("count", tmp_path, tmp_path / "plain.png", "--pack", "XTS", "--json").stdout)
    assert {note["source"]: (note["value"], note["direction"], note["authenticity"]) for note in notes} == {
        str(path): ("20", "A", "unchecked") for path in tmp_path.iterdir() if path.suffix != ".txt"
    }
    assert (total["counted"], total["totals"]) == (11, {"XTS": "220"})


@pytest.mark.offline
def test_bad_files_are_named_and_the_others_still_counted(tmp_path, mint):
    picture(mint).save(tmp_path / "good.jpg")
    picture(mint).save(tmp_path / "pages.tif", save_all=True, append_images=[picture(mint)])
    picture(mint).save(tmp_path / "lonely.irr.png")
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.jpg").write_text("hello")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:9000])
    png = (tmp_path / "lonely.irr.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    done = counterd("count", tmp_path, tmp_path / "absent.png", "--pack", "XTS", "--json", status=2)
    causes = {"empty": "is empty", "text": "not a picture", "cut": "truncated", "huge": "too large"}
    for name, cause in (causes | {"pages": "several pages", "lonely": "lacks", "absent": "No such file"}).items():
        assert any(f"/{name}." in line and cause in line for line in done.stderr.splitlines()), name
    assert json_lines(done.stdout)[-1]["totals"] == {"XTS": "20"}


@pytest.mark.offline
def test_every_picture_gets_one_line_whatever_its_shape(tmp_path, mint):
    for number, size in enumerate([(1, 1), (3000, 2), (2, 3000), (500, 500), (40, 20)]):
        picture(mint, "5").resize(size).point(lambda _: 128).save(tmp_path / f"{number}.png")
    two = Image.new("L", (900, 900))
    two.paste(picture(mint), (100, 80))
    two.paste(picture(mint), (100, 500))
    two.save(tmp_path / "5-two-notes.png")
    picture(mint, "50").save(tmp_path / "6.png")
    *notes, total = json_lines(counterd("count", tmp_path, "--pack", "XTS", "--json").stdout)
    assert sorted(note["source"] for note in notes) == sorted(map(str, tmp_path.iterdir()))
    assert (total["rejected"], total["totals"]) == (6, {"XTS": "50"})


@pytest.mark.offline
def test_captures_are_authenticated_and_pictures_beside_them_are_not(tmp_path, mint):
    for name, kind in (("a", "genuine"), ("c", "no_thread")):
        sheet = mint.note("10", kind=kind)
        write_capture(tmp_path / name, sheet.planes, sheet.origin)
    picture(mint).save(tmp_path / "b.png")
    write_capture(tmp_path / "d", mint.note("5").planes, Origin())
    write_capture(tmp_path / "e", mint.note("5").planes, Origin(sensor="another make"))
    reduced = {name: cv2.resize(plane, None, fx=0.9, fy=0.9) for name, plane in mint.note("5").planes.items()}
    write_capture(tmp_path / "f", reduced, Origin())
    done = counterd("count", tmp_path, "--pack", "XTS", "--json", status=2)
    notes = sorted(json_lines(done.stdout)[:-1], key=lambda note: note["source"])
    assert [(note["pocket"], note["authenticity"] == "genuine") for note in notes] == [
        ("stacker", True),
        ("stacker", False),
        ("reject", False),
        ("stacker", True),
        ("stacker", False),
    ]
    assert "another make" in done.stderr


@pytest.mark.offline
def test_a_damaged_pack_is_named(tmp_path, xts):
    (tmp_path / "my.pack").write_bytes(xts.content[:5000])
    assert (
        "my.pack: the pack is damaged" in counterd("count", tmp_path, "--pack", tmp_path / "my.pack", status=2).stderr
    )


@pytest.mark.parametrize("command", ["count", "explain"])
@pytest.mark.offline
def test_counting_and_explaining_never_import_torch(tmp_path, mint, command):
    picture(mint).save(tmp_path / "a.png")
    arguments = [sys.executable, "-X", "importtime", "-m", "counterd", command, "a.png", "--pack", "XTS"]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "20 XTS" in done.stdout
    assert "onnxruntime" in imported
    assert "torch" not in imported


def test_the_demo_agrees_with_its_truth_file(tmp_path):
    done = counterd("demo", "--notes", 60, "--seed", 4, "--truth", tmp_path / "truth", "--json")
    truth = json_lines((tmp_path / "truth").read_text())
    stacked = [note for note in truth if note["landed"] == "stacker"]
    assert len(truth) == 60
    assert stacked
    assert {note["kind"] for note in stacked} == {"genuine"}
    assert json_lines(done.stdout)[-1]["totals"] == {"XTS": str(sum(int(note["value"]) for note in stacked))}


@pytest.mark.offline
def test_a_recording_that_raises_a_fault_is_not_a_success(tmp_path):
    optics = Optics()
    covered = np.zeros((3000, 3, 792), np.uint8)
    with closing(Recorder(tmp_path / "covered.lines")) as recorder:
        recorder.add(StreamStarted(optics.stream(), optics.calibration(optics.stream())))
        ticks = line_ticks(0, len(covered), 3, 0.254)
        for start in range(0, len(covered), 60):
            recorder.add(LineBlock(covered[start : start + 60], ticks[start : start + 60]))
    assert "fault sensor_blocked" in counterd("count", tmp_path / "covered.lines", "--pack", "XTS", status=2).stderr
