"""What the sorter's further channels buy."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from counterd.config import read_config
from counterd.imaging.channels import face_of, kind_of, view_of
from counterd.verdict.examiner import Examiner
from counterd.verdict.explanation import explain_note
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.jury import Jury
from counterd.verdict.pack_set import load_packs
from counterd.verdict.serials.reader import SerialReader
from counterd_drivers.simulator.damage import damaged
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import CAUGHT_ONLY_BY, VALUES, Mint

pytestmark = pytest.mark.offline
BUILD = read_config(None, "sorter").simulation
OPTICS = Optics(BUILD)
FINDINGS = {
    "wrong_back": "lower face",
    "wrong_colour": " light, ",
    "bright_paper": "glows",
    "no_glow": "a glowing mark is missing",
    "wrong_magnetism": "magnetic",
    "wrong_thickness": "the paper is too thi",
}


@pytest.fixture(scope="module")
def jury():
    return Jury(load_packs(["XTS-SORTER"]))


@pytest.fixture(scope="module")
def examiner(jury):
    return Examiner(jury, Limits(), SerialReader())


@pytest.fixture
def mint(rng):
    return Mint(rng, BUILD)


@pytest.fixture
def feeder(rng):
    return Feeder(OPTICS, rng)


def test_every_value_is_genuine_and_gives_its_serial_whichever_way_it_lies(examiner, mint, feeder):
    for number, value in enumerate(VALUES):
        sheet = mint.note(value, front=number % 2 == 0, wear=0.3)
        sheet = sheet.turned() if number % 4 > 1 else sheet
        verdict = examiner.examine(feeder.scan(sheet))[1]
        assert (verdict.reason, verdict.authenticity, str(verdict.design.value)) == (None, "genuine", value)
        assert (verdict.direction, verdict.serial.text) == (sheet.truth.direction, sheet.truth.serial)


@pytest.mark.parametrize("kind", CAUGHT_ONLY_BY)
def test_each_channel_catches_a_forgery_that_the_others_pass(jury, mint, feeder, kind):
    def its_own(name):
        return face_of(name) == "lower" if kind == "wrong_back" else kind_of(name) in CAUGHT_ONLY_BY[kind]

    for sheet in islice(mint.stack(1, [kind], fronts=1), 3):
        scan = feeder.scan(sheet)
        verdict = jury.judge(scan)[1]
        assert verdict.reason in ("suspect", "composed", "faces_differ")
        assert FINDINGS[kind] in verdict.detail
        blind = jury.judge(replace(scan, planes={name: x for name, x in scan.planes.items() if not its_own(name)}))[1]
        assert (blind.reason, blind.authenticity) == (None, "unchecked")


@pytest.mark.parametrize(
    ("lower", "reason", "detail"),
    [
        ("blank", "faces_differ", "lower face: not the back of a 20 XTS"),
        ("same", "faces_differ", "lower face: the front of a 20 XTS"),
        ("other", "composed", "a 20 XTS whose lower face is the back of a 50 XTS"),
    ],
)
def test_the_lower_face_must_be_the_same_designs_other_one(jury, mint, feeder, lower, reason, detail):
    sheet, other = mint.note("20", wear=0), mint.note("50", wear=0)
    faces = {
        "blank": lambda kind: np.full_like(sheet.planes[kind], 220),
        "same": lambda kind: sheet.planes[kind],
        "other": lambda kind: other.planes[f"{kind}_lower"],
    }
    swapped = {f"{kind}_lower": faces[lower](kind) for kind in ("red", "green", "blue")}
    verdict = jury.judge(feeder.scan(replace(sheet, planes=sheet.planes | swapped)))[1]
    assert (verdict.reason, verdict.design, verdict.detail) == (reason, None, detail)


def test_thickness_finds_a_double_and_tape_that_light_does_not_show(examiner, mint, feeder, rng):
    sheet = mint.note("10", wear=0)
    double = replace(sheet, planes=sheet.planes | {"thick": sheet.planes["thick"] * 2})
    assert examiner.examine(feeder.scan(double))[1].reason == "double"
    taped = replace(sheet, planes=sheet.planes | {"thick": damaged(sheet, "tape", 600, rng).planes["thick"]})
    fitness = examiner.examine(feeder.scan(taped), fitness=True)[1].fitness
    assert (fitness.grade, [defect["kind"] for defect in fitness.defects if defect["unfit"]]) == ("unfit", ["tape"])


def test_a_clear_window_is_no_defect_and_a_painted_one_is_no_window(examiner, mint, feeder):
    sheet = mint.note("200", wear=0)
    scan, verdict = examiner.examine(feeder.scan(sheet), fitness=True)
    assert (scan.outline.pieces, verdict.authenticity, verdict.fitness.grade) == (2, "genuine", "fit")
    sheet.planes["irt"][sheet.planes["irt"] > 210] = 137
    assert examiner.examine(feeder.scan(sheet))[1].reason in ("suspect", "counterfeit")


@pytest.mark.parametrize(("kind", "size"), [("missing_corner", 200), ("hole", 20), ("folded_corner", 200)])
def test_small_damage_is_mended_on_both_faces(examiner, mint, feeder, rng, kind, size):
    verdict = examiner.examine(feeder.scan(damaged(mint.note("50", wear=0), kind, size, rng)), fitness=True)[1]
    assert (verdict.authenticity, verdict.fitness.defects[0]["kind"]) == ("genuine", kind)


def test_an_explanation_shows_each_channel_and_marks_the_one_at_fault(jury, mint, feeder):
    sheet = mint.note("20", wear=0)
    sheet.planes["uv_lower"][:] = 24
    scan = feeder.scan(sheet.turned())
    explanation = explain_note(jury.judges[0], scan.planes)
    assert [name for name, heat in explanation.departure.items() if heat.max() > 1] == ["uv_lower"]
    assert explanation.reference.keys() == scan.planes.keys()
    for name in ("green", "green_lower", "irt", "mag"):
        assert np.corrcoef(explanation.reference[name].ravel(), scan.planes[name].ravel())[0, 1] > 0.8


def test_a_sheet_turned_over_shows_from_above_what_it_showed_from_below(mint):
    sheet = mint.note("5")
    below, above = view_of(sheet.planes, "lower"), view_of(sheet.flipped().planes, "upper")
    assert below.keys() == above.keys()
    assert all(np.array_equal(below[kind], above[kind]) for kind in below)
