import json
import os
import shutil
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks import tray as benchmark
from counterd.errors import InputError
from counterd.tray.coco import BoxedPhoto, read_coco, split_by_group
from counterd.tray.company import weigh_currencies, weigh_sizes
from counterd.tray.model_file import DETECTORS, SECOND_LOOK, load_model
from counterd.tray.pieces import IN_CIRCULATION, Piece, add_up
from counterd.tray.reading import Candidate, decide, open_reader
from counterd.tray.scoring import count, try_photo, try_photos
from counterd.tray.wording import sentence
from tests.support.helpers import counterd, json_lines, require

pytestmark = pytest.mark.offline


def seen(name, score=0.99, left=0):
    return Candidate(Piece.named(name), (left, 0, left + 10, 10), 0.99, score)


@pytest.mark.parametrize(
    ("candidates", "words"),
    [
        ([], "I see no money."),
        ([seen("EUR-0.50-coin")], "One coin: 50 euro cents."),
        ([seen("KRW-50000-bill")], "One bill: 50,000 won."),
        (
            [seen("USD-1-bill", left=20), seen("USD-0.01-coin"), seen("JOD-0.25-coin"), seen("JOD-0.25-coin")],
            "One bill and three coins: 50 piastres, plus 1 US dollar and 1 cent."
            " Two coins of 25 piastres, one bill of 1 US dollar, one coin of 1 US cent.",
        ),
    ],
)
def test_a_certain_reading_in_words(candidates, words):
    assert sentence(decide(candidates, 0.5, 0.9)) == words


@given(st.lists(st.tuples(st.sampled_from(IN_CIRCULATION), st.floats(0, 1), st.floats(0, 1)), max_size=5))
def test_any_doubt_is_spoken_before_any_figure(found):
    candidates = [
        Candidate(piece, (10 * n, 0, 10 * n + 9, 9), presence, presence * named)
        for n, (piece, presence, named) in enumerate(found)
    ]
    clear = all(each.score > 0.9 or 1 - each.presence > 0.9 for each in candidates)
    assert sentence(decide(candidates, 0.5, 0.9)).startswith("I am not sure") != clear


def test_a_heap_is_never_certain():
    assert not decide([seen("USD-1-bill"), seen("USD-5-bill", left=8)], 0.5, 0.9).certain


def test_sizes_tell_copper_coins_apart():
    pieces = [Piece.named(f"EUR-{value}-coin") for value in ("0.01", "0.02", "0.05", "2")]
    chances = np.array([[0.5, 0.3, 0.2, 0], [0.5, 0.3, 0.2, 0], [0, 0, 0, 1]]) + 1e-6
    weighed = weigh_sizes(chances, pieces, np.ones(3), np.log([18.75, 21.25, 25.75]) + 1.3)
    assert weighed.argmax(1).tolist() == [1, 2, 3]


def test_company_settles_a_doubtful_currency_and_not_a_clear_one():
    pieces = [Piece.named("EUR-0.01-coin"), Piece.named("USD-0.01-coin")]
    chances = np.array([[0.99, 0.01]] * 4 + [[0.4, 0.6], [0.001, 0.999]])
    assert weigh_currencies(chances, pieces, np.ones(6)).argmax(1).tolist() == [0, 0, 0, 0, 0, 1]


def test_a_box_is_matched_once_and_only_by_its_class(tmp_path):
    photo = BoxedPhoto(tmp_path, (99, 99), "", "", np.array([[0, 0, 10, 10.0]]), (Piece.named("EUR-1-coin"),))
    trial = try_photo(photo, [seen("EUR-2-coin"), seen("EUR-1-coin"), seen("EUR-1-coin"), seen("EUR-1-coin", 0.1)])
    assert count([trial], 0.5)["EUR coins"].summary() == {
        "true": 1,
        "found": 3,
        "right": 1,
        "precision": 0.333,
        "recall": 1,
        "f1": 0.5,
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"categories": [{"id": 1, "name": "money"}]}, "named like"),
        ({"categories": []}, "not listed"),
        ({"images": [{"id": 1, "file_name": "b.jpg", "width": 9, "height": 9}]}, "b.jpg"),
        ({"annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 0, 3]}]}, "no width"),
        ({"images": 7}, "not a COCO file"),
    ],
)
def test_a_bad_coco_file_is_named(change, message, tmp_path):
    listed = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 9}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 3]}],
        "categories": [{"id": 1, "name": "eur-0.5-Coin"}],
    }
    (tmp_path / "a.jpg").touch()
    (path := tmp_path / "coco.json").write_text(json.dumps(listed), "utf-8-sig")
    (photo,) = read_coco(path)
    assert (photo.pieces[0].name, photo.boxes.tolist()) == ("EUR-0.50-coin", [[1, 1, 3, 4]])
    path.write_text(json.dumps(listed | change))
    with pytest.raises(InputError, match=message):
        read_coco(path)


def test_validation_shares_no_group_with_training(real_photos):
    learning, validation = split_by_group(read_coco(real_photos / "train.json"))
    assert not {x.group for x in learning} & {x.group for x in validation}
    assert 0.1 < len(validation) / len(learning) < 0.2


@pytest.mark.parametrize(("model", "least_f1"), [("mobilenet", 0.75), ("mbdm", 0.4)])
def test_the_shipped_models_score_as_pycocotools_counts(model, least_f1, real_photos, tmp_path):
    listed = json.loads((real_photos / "test.json").read_text())
    listed["images"] = listed["images"][::12]
    listed["annotations"] = [x for x in listed["annotations"] if x["image_id"] in {y["id"] for y in listed["images"]}]
    (coco := tmp_path / "some.json").write_text(json.dumps(listed))
    (tmp_path / "images").symlink_to(real_photos / "images")
    reader = open_reader(model, SECOND_LOOK)
    trials, threshold = try_photos(reader, read_coco(coco), lambda *_: None), reader.detector.description.threshold
    assert count(trials, threshold)["all"] == benchmark.by_pycocotools(coco, trials, threshold)
    assert count(trials, threshold)["all"].f1 > least_f1


def test_every_class_can_be_entered_on_the_panel():
    assert set(load_model(DETECTORS[0], "detector").pieces) <= set(IN_CIRCULATION)


def test_phone_photos_give_the_same_result_without_torch(clear_photo, tmp_path):
    upright = Image.open(clear_photo.path).resize((3024, 4032), Image.Resampling.BICUBIC)
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.JPG", exif=exif)
    pillow_heif.from_pillow(upright.reduce(4)).save(tmp_path / "b.heic", quality=90, enc_params={"preset": "ultrafast"})
    upright.reduce(4).convert("CMYK").save(tmp_path / "c.jpg", quality=95)
    Image.new("RGB", (900, 600), "tan").save(tmp_path / "d.png")
    (tmp_path / "e.jpg").write_bytes(clear_photo.path.read_bytes()[:4000])
    (tmp_path / "torch.py").write_text("raise ImportError")
    without_torch = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = counterd("tray", tmp_path, "--json", "--save", tmp_path / "marked", status=2, env=without_torch)
    *photos, empty = json_lines(done.stdout)
    totals = add_up(clear_photo.pieces)
    assert [{code: Decimal(amount) for code, amount in photo["totals"].items()} for photo in photos] == [totals] * 3
    left, top, *_ = clear_photo.boxes[clear_photo.boxes[:, 0].argmin()] * np.tile(
        np.divide((3024, 4032), clear_photo.size), 2
    )
    assert min(item["box"] for item in photos[0]["items"])[:2] == pytest.approx([left, top], abs=60)
    assert (empty["items"], empty["sentence"]) == ([], "I see no money.")
    assert "e.jpg: the picture is truncated" in done.stderr
    assert len(list((tmp_path / "marked").iterdir())) == 4


def test_narrowing_to_another_currency_names_nothing_as_certain(clear_photo):
    reading = open_reader(DETECTORS[0], SECOND_LOOK, ["KRW"]).read(clear_photo.read()[0])
    assert not reading.certain
    assert set(reading.totals) <= {"KRW"}
    with pytest.raises(InputError, match="knows no GBP"):
        open_reader(DETECTORS[0], SECOND_LOOK, ["GBP"])


def test_it_speaks_and_says_when_it_cannot(tmp_path):
    require(voice := shutil.which("espeak-ng"), "espeak-ng")
    Image.new("RGB", (300, 200), "white").save(photo := tmp_path / "-w.png")
    (recorder := tmp_path / "espeak-ng").write_text(f'#!/bin/sh\nexec {voice} -w {tmp_path}/said.wav "$@"\n')
    recorder.chmod(0o755)
    counterd("tray", photo, "--speak", env=os.environ | {"PATH": str(tmp_path)})
    assert (tmp_path / "said.wav").stat().st_size > 20_000
    silent = subprocess.run(
        [sys.executable, "-m", "counterd", "tray", photo, "--speak"], env={"PATH": ""}, capture_output=True, text=True
    )
    assert silent.returncode == 2
    assert "needs the program espeak-ng" in silent.stderr


def test_a_marked_picture_never_replaces_its_photo(tmp_path):
    Image.new("RGB", (30, 20)).save(photo := tmp_path / "a.jpg")
    assert "replace the photo" in counterd("tray", photo, "-o", photo, status=2).stderr
