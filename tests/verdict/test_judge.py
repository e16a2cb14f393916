from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from counterd.verdict.judge import Judge
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.xts.mint import ALTERED, COUNTERFEITS
from tests.support.lines import as_file

pytestmark = pytest.mark.offline


@pytest.fixture(scope="module")
def without_head(xts):
    designs = [design.model_copy(update={"counterfeits": 0}) for design in xts.manifest.designs]
    return Judge(replace(xts, manifest=xts.manifest.model_copy(update={"designs": designs})))


def test_worn_notes_lying_every_way_are_valued_and_genuine(judge, mint, feeder):
    rejected = 0
    for sheet in islice(mint.stack(), 160):
        verdict = judge.judge(feeder.scan(sheet))
        assert (str(verdict.design.value), verdict.direction) == (sheet.truth.value, sheet.truth.direction)
        assert (verdict.reason is None) == (verdict.authenticity == "genuine")
        rejected += verdict.reason is not None
    assert rejected <= 3


@pytest.mark.parametrize("kind", COUNTERFEITS + ALTERED)
def test_no_forgery_is_genuine_even_without_the_counterfeit_head(without_head, mint, feeder, kind):
    for sheet in islice(mint.stack(1, [kind]), 12):
        verdict = without_head.judge(feeder.scan(sheet))
        assert verdict.reason is not None
        assert verdict.authenticity == ("suspect" if kind in COUNTERFEITS else "unchecked")


def test_composed_and_raised_notes_are_named_so_that_they_reach_the_review_queue(judge, mint, feeder):
    reasons = [judge.judge(feeder.scan(sheet)).reason for sheet in islice(mint.stack(1, ["composed", "raised"]), 40)]
    assert reasons.count(Reason.COMPOSED) >= 36


def test_the_counterfeit_head_names_what_it_was_taught(judge, mint, feeder):
    verdicts = [judge.judge(feeder.scan(sheet)) for sheet in islice(mint.stack(1, ["toner", "inkjet"]), 20)]
    assert sum(verdict.authenticity == "counterfeit" for verdict in verdicts) >= 18


@pytest.mark.parametrize("turned", [False, True])
def test_a_suspect_names_the_channel_and_the_place_on_the_upright_note(without_head, mint, feeder, turned):
    sheet = mint.note("20", kind="no_watermark", wear=0)
    detail = without_head.judge(feeder.scan(sheet.turned() if turned else sheet)).detail
    assert detail.startswith("infrared transmission")
    assert "left" in detail


@pytest.mark.parametrize(
    ("kind", "cut"), [("no_thread", np.s_[8:-8, 200:218]), ("no_watermark", np.s_[75:210, 35:135])]
)
def test_cutting_out_a_missing_feature_does_not_make_a_note_genuine(without_head, mint, feeder, kind, cut):
    sheet = mint.note("20", kind=kind, wear=0)
    for plane, level in zip(sheet.planes.values(), (8, 8, 255), strict=True):
        plane[cut] = level
    verdict = without_head.judge(feeder.scan(sheet))
    assert verdict.reason is not None
    assert verdict.authenticity != "genuine"


def test_a_note_without_infrared_is_valued_but_never_genuine(judge, mint, feeder):
    sheet = mint.note("50", kind="toner")
    verdict = judge.judge(feeder.scan(as_file(sheet, planes={"vis": sheet.visible.clip(48)})))
    assert (verdict.reason, verdict.design.money, verdict.authenticity) == (None, "50 XTS", "unchecked")


def test_a_dead_reflection_lamp_is_not_unchecked(judge, mint, feeder):
    sheet = mint.note("50")
    sheet.planes["irr"][:] = 0
    assert judge.judge(feeder.scan(sheet)).reason is Reason.LAMP


def test_the_size_is_checked_when_the_scale_is_known(judge, mint, feeder):
    sheet = mint.note("50", wear=0)
    shrunk = replace(sheet, pixel_mm=sheet.pixel_mm * 0.94)
    assert judge.judge(feeder.scan(shrunk)).reason is Reason.WRONG_SIZE
    unscaled = as_file(shrunk, origin=sheet.origin.model_copy(update={"dpi": None}))
    assert judge.judge(feeder.scan(unscaled)).reason is None


@pytest.mark.parametrize("thing", ["blank", "noise", "mirrored", "receipt"])
def test_things_that_are_not_notes_get_no_value(judge, mint, feeder, rng, thing):
    sheet = mint.note("10")
    if thing == "mirrored":
        sheet.planes.update({name: plane[:, ::-1].copy() for name, plane in sheet.planes.items()})
    else:
        sheet.visible[:] = rng.integers(60, 255, sheet.visible.shape) if thing == "noise" else 220
    for line in range(8 * (thing == "receipt")):
        cv2.putText(sheet.visible, "COFFEE 10.00   TOTAL 100.00", (20, 30 + 32 * line), 0, 0.9, 40, 2)
    verdict = judge.judge(feeder.scan(sheet))
    assert (verdict.reason, verdict.design) == (Reason.UNRECOGNISED, None)
