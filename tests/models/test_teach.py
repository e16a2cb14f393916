"""An owner's way: capture, teach, evaluate, explain."""

import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from counterd.imaging.note_files import read_note
from counterd.verdict.judge import Judge
from counterd.verdict.labels import read_labels
from counterd.verdict.manifest import Side
from counterd.verdict.pack import load_pack
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.xts.mint import COUNTERFEITS
from counterd_models.examples import load_examples
from counterd_models.joint import JointNetwork
from counterd_models.paper_recipe import as_tensors, train_by_paper
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline


def capture(folder, value, face, notes, *more):
    counterd(
        "capture",
        folder,
        "--currency",
        "xts",
        "--value",
        value,
        "--face",
        face,
        "--notes",
        notes,
        "--seed",
        notes,
        *more,
    )


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """Unbalanced, with one face missing, one wrong value and one forgery labelled genuine."""
    folder = tmp_path_factory.mktemp("notes")
    for value, face, notes in ((10, "front", 40), (10, "back", 20), (100, "front", 30)):
        capture(folder, value, face, notes)
    capture(folder, 50, "back", 1)
    capture(folder, 100, "front", 1, "--counterfeit")
    rows = (folder / "labels.csv").read_text().splitlines()
    rows[-2], rows[-1] = rows[-2].replace(",50,", ",10,"), rows[-1].replace("yes", "")
    marked = [
        row.replace(",,,,", ",,,test,") if number % 6 == 1 and number < 90 else row for number, row in enumerate(rows)
    ]
    (folder / "labels.csv").write_text("\n".join(marked))
    (card,) = json_lines(counterd("teach", folder, "-o", folder / "my.pack", "--steps", 60, "--json").stdout)
    return folder, card


def test_the_scorecard_names_what_is_wrong_or_missing(taught):
    folder, card = taught
    assert card["data"] == "simulated"
    assert card["untrained"] == ["100 XTS back"]
    assert card["rates"]["counted right"]["count"] == card["rates"]["counted right"]["of"] == 15
    for label in read_labels(folder)[-2:]:
        assert any(str(label.path) in line for line in card["wrong_labels"])
    assert len(card["wrong_labels"]) <= 3
    assert not list(folder.glob("*.resume"))


def test_the_pack_knows_its_sensor_and_sizes(taught):
    manifest = load_pack(taught[0] / "my.pack").manifest
    assert (manifest.provenance.sensor, manifest.provenance.dpi) == ("counterd-simulator", 100)
    assert manifest.designs[0].size_mm == pytest.approx((152, 72), abs=0.6)


def test_it_authenticates_without_having_seen_a_counterfeit(taught, mint, feeder):
    judge = Judge(load_pack(taught[0] / "my.pack"))
    for kind in COUNTERFEITS * 3:
        assert judge.judge(feeder.scan(mint.note("100", kind=kind))).authenticity == "suspect", kind
    genuine = [judge.judge(feeder.scan(mint.note("100").turned())) for _ in range(30)]
    assert sum(verdict.authenticity == "genuine" for verdict in genuine) >= 29
    assert judge.judge(feeder.scan(mint.note("100", front=False))).reason is not None
    others = (sheet for sheet in mint.stack() if sheet.truth.value not in ("10", "100"))
    assert all(judge.judge(feeder.scan(sheet)).design is None for sheet in islice(others, 40))


def test_evaluate_fails_when_a_note_is_counted_against_its_label(taught):
    (card,) = json_lines(counterd("evaluate", taught[0], "--pack", "XTS", "--split", "all", "--json", status=1).stdout)
    assert card["rates"]["wrong value"]["count"] == 1
    assert card["confusion"]["10 XTS"]["50 XTS"] == 1


def test_explain_draws_a_note_and_a_class(taught, tmp_path):
    folder = taught[0]
    forged = counterd("explain", read_labels(folder)[-1].path, "--pack", folder / "my.pack", "-o", tmp_path / "one.png")
    mean = counterd("explain", folder, "--value", 10, "--pack", "XTS", "-o", tmp_path / "mean.png")
    assert "suspect (infrared" in forged.stdout
    assert "Mean of 40 notes: 10 XTS front" in mean.stdout
    departure_rows = [np.asarray(Image.open(tmp_path / name))[400:600] for name in ("one.png", "mean.png")]
    assert [(rows == (255, 255, 0)).all(axis=2).any() for rows in departure_rows] == [True, False]


def test_too_little_data_is_refused_by_name(tmp_path):
    capture(tmp_path, 5, "front", 8)
    assert "5 XTS has 7 genuine captures" in counterd("teach", tmp_path, "-o", tmp_path / "p", status=2).stderr
    assert not (tmp_path / "p").exists()


def test_capture_will_not_hide_a_folder_of_labelled_pictures(taught, tmp_path):
    shutil.copy(read_labels(taught[0])[0].path, tmp_path / "old.png")
    done = counterd("capture", tmp_path, "--currency", "XTS", "--value", 5, "--face", "front", status=2)
    assert "would hide" in done.stderr


def test_one_picture_a_design_makes_a_visible_pack(tmp_path, mint, feeder):
    for value in ("1", "2", "50"):
        (folder := tmp_path / "XTS" / value / "front").mkdir(parents=True)
        Image.fromarray(mint.note(value, wear=0).visible).save(folder / "only.jpg")
    assert not read_note(folder / "only.jpg").planes
    done = counterd("teach", tmp_path, "-o", tmp_path / "my.pack", "--steps", 50)
    assert "Untested: 1 XTS front" in done.stdout
    assert "does not authenticate" in done.stdout
    judge = Judge(load_pack(tmp_path / "my.pack"))
    verdict = judge.judge(feeder.scan(mint.note("2", wear=0.3).turned()))
    assert (verdict.design.money, verdict.direction, verdict.authenticity) == ("2 XTS", "B", "unchecked")
    assert judge.judge(feeder.scan(mint.note("5"))).reason in (Reason.UNRECOGNISED, Reason.DEFACED, Reason.COMPOSED)


def test_the_papers_recipe_flips_counterfeits_only_and_learns(taught):
    labels = read_labels(taught[0])[1:60:6]
    labels[0] = replace(labels[0], counterfeit=True)
    examples, model = load_examples(labels, lambda *_: None), JointNetwork(3, 1)

    def side_of(example):
        return Side(design=0, face=example.label.face)

    notes, targets = as_tensors(examples, side_of, 3, flip_counterfeits=True)
    assert len(notes) == 2 * len(labels) + 2
    assert targets["authenticity"].sum() == 4
    train_by_paper(model, examples, side_of, 25, lambda *_: None, None)
    assert (model(notes[4:])[:, 1:5].argmax(dim=1) == targets["direction"][4:]).all()
