"""Notes as a phone sees them. The first test is a small version of benchmarks/photos.py."""

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks import photos
from counterd.cli.photos import CUT_OFF, NOT_FOUND, SEVERAL
from counterd.imaging.pictures import read_picture
from counterd.tray.coco import read_coco
from counterd.verdict.labels import read_labels
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline


def test_real_photos_of_one_bill_are_counted_and_no_others(real_photos):
    kinds = photos.kinds_of(read_coco(real_photos / "test.json"))
    single = photos.outcomes(kinds["one USD bill"] + kinds["one EUR bill"])
    assert single["wrong"] == 0
    assert single["right"] >= 0.8 * single["photos"]
    assert photos.outcomes(kinds["several bills"][:5] + kinds["coins or foreign bills"][::40])["wrong"] == 0


def on_table(rng, *placed):
    grain = cv2.resize(rng.normal(1, 0.12, (60, 5)), (1200, 900), interpolation=cv2.INTER_CUBIC)
    photo = (grain[..., None] * (130, 85, 50)).clip(0, 255).astype(np.uint8)
    for picture, corners in placed:
        rows, columns = picture.shape[:2]
        own = np.float32([(0, 0), (columns, 0), (columns, rows), (0, rows)])
        warp = cv2.getPerspectiveTransform(own, np.float32(corners))
        cv2.warpPerspective(picture, warp, (1200, 900), photo, borderMode=cv2.BORDER_TRANSPARENT)
    return Image.fromarray(photo)


def test_a_note_is_found_at_any_slant_and_each_failure_is_explained(real_notes, tmp_path, rng):
    fronts = [x for x in read_labels(real_notes) if x.split == "test" and x.face == "front" and x.currency == "USD"]
    five, ten = (read_picture(next(x.path for x in fronts if x.value == value)) for value in (5, 10))
    upper = np.array([(300, 80), (880, 120), (900, 370), (260, 340)])
    scenes = {
        "slanted": ([(five, [(330, 200), (980, 380), (900, 720), (150, 470)])], ("5", None)),
        "on end": ([(ten, [(450, 800), (500, 120), (740, 130), (790, 820)])], ("10", None)),
        "two": ([(five, upper), (ten, upper + np.array((30, 400)))], (None, SEVERAL)),
        "overlapping": ([(ten, upper + np.array((120, 130))), (five, upper)], (None, SEVERAL)),
        "cut off": ([(five, upper + np.array((410, 200)))], (None, CUT_OFF)),
        "table": ([], (None, NOT_FOUND)),
    }
    for name, (placed, _) in scenes.items():
        on_table(rng, *placed).save(tmp_path / f"{name}.jpg")
    *notes, _ = json_lines(counterd("count", tmp_path, "--json").stdout)
    assert {note["source"]: (note["value"], note["detail"]) for note in notes} == {
        str(tmp_path / f"{name}.jpg"): expected for name, (_, expected) in scenes.items()
    }
