from collections import Counter
from dataclasses import replace
from decimal import Decimal

import cv2
import numpy as np
import pytest

from benchmarks import fitness as benchmark
from counterd.imaging.note_files import Origin, write_capture
from counterd.verdict.examiner import Examiner
from counterd.verdict.fitness.limits import KINDS, Limits
from counterd.verdict.jury import Jury
from counterd.verdict.labels import read_labels
from counterd.verdict.manifest import Design
from counterd.verdict.pack import load_pack
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.damage import DEFECTS, damaged
from counterd_drivers.simulator.xts.artwork import DENOMINATIONS
from tests.support.helpers import counterd, json_lines
from tests.support.lines import as_file

pytestmark = pytest.mark.offline


@pytest.fixture(scope="module")
def examiner(xts):
    return Examiner(Jury(PackSet.of(benchmark.without_counterfeit_head(xts))), Limits())


def examined(examiner, feeder, sheet):
    return examiner.examine(feeder.scan(sheet), fitness=True)[1]


@pytest.mark.parametrize("kind", DEFECTS)
def test_each_defect_is_measured_and_the_note_keeps_its_value(kind, examiner, mint, feeder, rng, xts):
    size, measured = 1.25 * Limits().of(kind, xts.manifest.designs[0]), []
    for number in range(8):
        sheet = damaged(mint.note("20", front=number % 2, wear=0), kind, size, rng)
        verdict = examined(examiner, feeder, sheet.turned() if number > 2 else sheet)
        if verdict.reason is None:
            assert verdict.design.money == "20 XTS"
            measured += [max((x["size"] for x in verdict.fitness.defects if x["kind"] == kind), default=0)]
    assert len(measured) >= 5
    assert np.median(measured) == pytest.approx(size, rel=0.15)


def test_an_outline_lies_on_its_defect_in_the_upright_note(examiner, mint, feeder):
    sheet = mint.note("10", wear=0)
    for plane, level in zip(sheet.planes.values(), (8, 8, 255), strict=True):
        cv2.circle(plane, (round(120 / sheet.pixel_mm), round(20 / sheet.pixel_mm)), 9, (level,), -1)
    (hole,) = (x for x in examined(examiner, feeder, sheet.turned()).fitness.defects if x["unfit"])
    assert np.mean(hole["outline"], 0) == pytest.approx((120, 20), abs=1.5)


def test_notes_near_the_limits_are_sorted(xts, rng):
    sums = {"under": Counter(), "over": Counter()}
    for trial, counts in benchmark.tallied(benchmark.near_the_limits(xts, 3, rng), xts, "fitness").items():
        sums[trial.split()[1]] += counts
    assert sums["over"]["stacker"] <= 3
    assert sums["under"]["stacker"] >= 34
    assert sums["over"]["unfit"] >= 33
    assert not (sums["under"] + sums["over"])["wrong value"]


def test_no_allowance_lets_a_forgery_through(xts, rng):
    counts = sum(
        benchmark.tallied(
            benchmark.damaged_forgeries(xts, 80, rng), benchmark.without_counterfeit_head(xts), "fitness"
        ).values(),
        Counter(),
    )
    assert counts["reject"] == counts["fed"] == 80


def test_slits_where_the_thread_belongs_are_not_mended(examiner, mint, feeder):
    sheet = mint.note("50", kind="no_thread", wear=0)
    column, deep = round(DENOMINATIONS["50"].thread * 152 / sheet.pixel_mm), round(22 / sheet.pixel_mm)
    for plane, level in zip(sheet.planes.values(), (8, 8, 255), strict=True):
        plane[np.r_[:deep, -deep:0], column - 6 : column + 6] = level
    assert examined(examiner, feeder, sheet).reason is not None


def test_a_reduced_copy_is_not_taken_for_a_shortened_note(examiner, mint, feeder):
    sheet = mint.note("50", wear=0)
    assert examined(examiner, feeder, replace(sheet, pixel_mm=sheet.pixel_mm * 0.95)).reason == "wrong_size"


def test_what_cannot_be_measured_is_unchecked(packs, examiner, mint, feeder):
    sheet = mint.note("5", wear=0)
    picture = as_file(sheet, "vis", origin=Origin())
    assert examined(examiner, feeder, picture).fitness.unchecked == list(KINDS)
    visible = replace(picture, origin=sheet.origin)
    fitness = examined(examiner, feeder, visible).fitness
    assert (fitness.grade, fitness.unchecked) == (
        "unchecked",
        ["tape", "stain_on_paper", "stain_on_print", "writing", "soil"],
    )
    off = Limits(tape_mm2=None, stain_on_paper_mm2=None, stain_on_print_mm2=None, writing_mm2=None, soil_density=None)
    assert examined(Examiner(Jury(packs), off), feeder, visible).fitness.grade == "fit"


def test_the_soil_limit_follows_the_euro_note():
    limits = [
        Limits().of("soil", Design(currency="EUR", value=Decimal(value), series=series))
        for value, series in ((5, "europa"), (50, "europa"), (20, "first"))
    ]
    assert limits == [0.04, 0.07, 0.08]


def test_damage_never_gives_a_real_note_a_wrong_value(real_notes, rng):
    labels = [x for x in read_labels(real_notes) if x.split == "test" and x.currency == "USD"][::24]
    found = benchmark.tallied(benchmark.damaged_pictures(labels, (0.02, 0.2), rng), load_pack("USD"), "mixed")
    assert not any(counts["wrong value"] for counts in found.values())
    assert all(counts["stacker"] > counts["fed"] / 2 for trial, counts in found.items() if trial.endswith("0.02"))


def test_count_sorts_by_its_settings_and_reports_each_defect(tmp_path, mint, rng):
    for name, sheet in {"a": mint.note("10", wear=0), "b": damaged(mint.note("50", wear=0), "hole", 20, rng)}.items():
        write_capture(tmp_path / name, sheet.planes, sheet.origin)
    count = ("count", tmp_path, "--pack", "XTS", "--fitness")
    fit, unfit, total = json_lines(counterd(*count, "--json", "--state", tmp_path / "state").stdout)
    assert [(x["fitness"], x["pocket"]) for x in (fit, unfit)] == [("fit", "stacker"), ("unfit", "unfit")]
    assert total["totals"] == {"XTS": "60"}
    (record,) = json_lines(
        counterd("audit", "export", "--state", tmp_path / "state", "--unfit", "--format", "jsonl").stdout
    )
    report = counterd("audit", "report", "--state", tmp_path / "state", "--note", record["seq"]).stdout
    assert record["category"] == "4b"
    assert f"hole {record['defects'][0]['size']:g} mm²" in report
    assert "outlined" in report
    (tmp_path / "lenient.yaml").write_text("fitness: {limits: {hole_mm2: 30}}")
    assert "unfit" not in counterd(*count, "--config", tmp_path / "lenient.yaml").stdout
