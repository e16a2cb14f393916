import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from counterd.imaging.channels import joint_input
from counterd.imaging.lines import Calibration, LineBlock
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import Scanner, SensorTrouble
from counterd.imaging.shading import Shading
from counterd_drivers.simulator.optics import Optics, line_ticks
from counterd_drivers.simulator.projection import Placed
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import Mint
from tests.support.lines import lines_of


def sightings(optics, lines, ticks, cuts=()):
    scanner = Scanner(optics.stream(), optics.calibration(optics.stream()))
    blocks = zip(np.split(lines, cuts), np.split(ticks, cuts), strict=True)
    return [found for block in blocks for found in scanner.push(LineBlock(*block))]


def scans(*arguments):
    return [found for found in sightings(*arguments) if isinstance(found, Observation)]


@pytest.mark.parametrize(
    ("dpi", "skew", "drift"), [(100, -8, 0.97), (100, 0, 1), (100, 8, 1.03), (200, 5, 1), (50, 3, 1)]
)
def test_a_crooked_note_on_a_drifting_belt_comes_out_straight_and_measured(rng, dpi, skew, drift):
    optics, sheet = Optics(SensorBuild(dpi=dpi)), Mint(rng, SensorBuild(dpi=dpi)).note("20", front=False, wear=0)
    (scan,) = scans(optics, *lines_of(optics, [Placed(sheet, skew, 6, 3)], drift))
    assert (scan.outline.length_mm, scan.outline.width_mm) == pytest.approx((152, 72), abs=0.9)
    assert scan.outline.skew_degrees == pytest.approx(skew, abs=0.3)
    for seen, true in zip(scan.planes.values(), sheet.planes.values(), strict=True):
        expected = cv2.resize(true, (120, 60), interpolation=cv2.INTER_AREA)
        assert np.corrcoef(seen.ravel(), expected.ravel())[0, 1] > 0.92
        assert abs(seen.mean() - expected.mean()) < 3


def test_the_three_lights_are_aligned_although_they_take_turns(mint):
    optics, sheet = Optics(SensorBuild(dpi=50)), mint.note("10", wear=0)
    sheet.planes.update(dict.fromkeys(sheet.planes, sheet.visible // 2 + 40))
    (scan,) = scans(optics, *lines_of(optics, [Placed(sheet, 2, 0, 3)]))
    first, _, last = joint_input(scan.full_size())[:, 6:-6, 6:-6].astype(np.float32)
    slope = np.gradient((first + last) / 2, axis=0)
    assert abs(((last - first) * slope).sum() / (slope**2).sum()) < 0.15  # rows; two thirds if left alone


OPTICS = Optics()
SHEET = Mint(np.random.default_rng(1)).note("5")
TWO_NOTES = lines_of(OPTICS, [Placed(SHEET, 4, 0, 5), Placed(SHEET, -2, 3, 110)])


@settings(max_examples=30)
@given(st.lists(st.integers(0, len(TWO_NOTES[0])), max_size=30).map(sorted))
def test_where_blocks_end_changes_nothing(cuts):
    whole, parts = scans(OPTICS, *TWO_NOTES), scans(OPTICS, *TWO_NOTES, cuts)
    assert len(whole) == 2
    for one, other in zip(whole, parts, strict=True):
        assert (one.lead_tick, one.trail_tick, one.outline) == (other.lead_tick, other.trail_tick, other.outline)
        assert np.array_equal(joint_input(one.planes), joint_input(other.planes))


@pytest.mark.parametrize("lost", [range(150, 151), range(10, 40), range(300, 340)], ids=["middle", "lead", "trail"])
def test_lost_lines_mark_their_own_note_only(lost):
    lines, ticks = (np.delete(each, lost, axis=0) for each in TWO_NOTES)
    assert [scan.lines_dropped for scan in scans(OPTICS, lines, ticks, [64, 128, 192])] == [True, False]


def test_a_dead_transmission_lamp_is_one_fault_and_no_note():
    lines = lines_of(OPTICS, [Placed(SHEET, 0)], bare_rows=3000)[0][-3000:]
    lines[:, 2] = 10
    found = sightings(OPTICS, lines, line_ticks(0, 3000, 3, 0.254), range(64, 3000, 64))
    assert found == [SensorTrouble("sensor_blocked")]


@pytest.mark.parametrize("binning", [1, 2])
def test_shading_evens_out_gain_offset_and_dead_pixels(rng, binning):
    dark, span = rng.uniform(5, 30, (3, 100)).round(), rng.uniform(120, 220, (3, 100)).round()
    span[:, 40:42] = span[1, 71] = 0
    raw = np.tile(dark + 0.6 * span, (8, 1, 1)).round().astype(np.uint8)
    corrected = Shading(Calibration(dark, dark + span), binning, binning).correct(raw)
    assert np.abs(corrected.astype(int) - 153).max() <= 4
