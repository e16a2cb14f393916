"""A small version of benchmarks/copies.py, and what an owner sees of the check."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.copies import judged, with_tone_of
from counterd.audit.reader import Filter, read_log
from counterd.audit.rejudging import rejudge
from counterd.imaging.note_files import read_note
from counterd.verdict import fine_print
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import load_pack, shipped_names
from counterd.verdict.pack_set import load_packs
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline


@pytest.fixture(scope="module")
def rupees(real_notes):
    return read_labels(real_notes.with_name("copies"))


@pytest.fixture(scope="module")
def taught(rupees, tmp_path_factory):
    """From a dozen genuine notes, half of them upside down."""
    folder, rows = tmp_path_factory.mktemp("rupees"), ["file,currency,value,face,direction"]
    for number, label in enumerate([label for label in rupees if label.split == "train"][:12]):
        Image.open(label.path).rotate(180 * (number % 2)).save(folder / f"{number}.jpg", quality=98)
        rows.append(f"{number}.jpg,INR,500,front,{'AB'[number % 2]}")
    (folder / "labels.csv").write_text("\n".join(rows))
    said = counterd("teach", folder, "-o", folder / "INR.pack", "--steps", 30).stdout
    assert "It checks the fine print of 1 of 1 faces" in said
    return folder / "INR.pack"


@pytest.fixture(scope="module")
def unseen(rupees):
    return [read_note(label.path) for label in rupees if label.split == "train"][12:20]


def test_copies_are_suspect_whatever_their_tone(taught, rupees, unseen):
    copies = [read_note(label.path) for label in rupees if label.counterfeit][::2]
    matched = [replace(x, visible=with_tone_of(x.visible, unseen[0].visible)) for x in copies]
    records = judged(copies + matched, load_packs([taught]))
    assert sum(record.reason == "suspect" for record in records) >= len(records) - 2


def test_genuine_notes_pass_in_any_light_and_are_not_called_genuine(taught, unseen):
    dim = [replace(x, visible=(x.visible[::-1, ::-1] * (0.7, 0.6, 0.45)).astype(np.uint8)) for x in unseen]
    records = judged(unseen + dim, load_packs([taught]))
    assert {(record.reason, record.authenticity) for record in records} == {(None, "unchecked")}
    as_taken, in_dim_light = np.split(np.array([record.scores["fine_print"] for record in records]), 2)
    assert in_dim_light == pytest.approx(as_taken, abs=0.06)


def test_a_copy_shows_where_and_a_coarse_picture_says_that_it_was_not_checked(taught, unseen, tmp_path):
    picture = unseen[0].visible
    Image.fromarray(cv2.GaussianBlur(picture, (0, 0), 2.5)).save(tmp_path / "1-copy.png")
    Image.fromarray(picture).reduce(3).save(tmp_path / "2-coarse.png")
    done = counterd("count", tmp_path, "--pack", taught, "--state", tmp_path / "state", "--json")
    copy, coarse, _ = json_lines(done.stdout)
    assert (copy["reason"], copy["authenticity"]) == ("suspect", "suspect")
    assert copy["detail"].startswith("fine print is missing in ")
    assert (coarse["reason"], coarse["detail"]) == (None, "too coarse to check its fine print")
    with read_log(tmp_path / "state") as log:
        (record,) = log.page(Filter(rejected=True))
        again = rejudge(log, record)
    assert again.verdict.scores["fine_print"] == pytest.approx(record.record.scores["fine_print"], abs=1e-3)
    assert again.agrees
    assert 0.01 < (again.explanation.departure["vis"] > 1).mean() < 0.2


def test_a_tile_is_found_between_pixels(rng):
    around = cv2.GaussianBlur(rng.normal(size=(46, 46)).astype(np.float32), (0, 0), 1)
    tile = cv2.getRectSubPix(around, (32, 32), (15.5 + 4.4, 15.5 + 9))
    correlation, x, y = fine_print.find_tile(around, tile)
    assert correlation > 0.97
    assert (x, y) == pytest.approx((4.4, 9), abs=0.1)


def test_shipped_packs_go_without_it():
    assert not any(load_pack(name).manifest.fine_print for name in shipped_names())
