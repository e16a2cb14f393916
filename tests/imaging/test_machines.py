"""Backings, strips, mirrors, narrow paths and several banks."""

import cv2
import numpy as np
import pytest

from counterd.config import read_config
from counterd.imaging.calibration import StoredCalibration, from_references, inspect
from counterd.imaging.lines import LineBlock
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import NoteEntered, Scanner, SensorTrouble
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.line_supply import LineSupply
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import BankBuild, SensorBuild
from counterd_drivers.simulator.xts.mint import Mint
from tests.support.lines import as_file

pytestmark = pytest.mark.offline
SORTER = read_config(None, "sorter").simulation
UNEVEN = [BankBuild(kinds=["vis", "irr", "irt"], dpi_across=200, dpi_along=100)]
BUILDS = {
    "grey": (SensorBuild(backing=0.18), "long"),
    "white": (SensorBuild(backing=0.9), "long"),
    "strip": (SensorBuild(reference_strip_mm=9), "long"),
    "all at once": (SensorBuild(banks=UNEVEN, backing=0.45, reference_strip_mm=9, reversed_pixels=True), "long"),
    "short edge": (SensorBuild(width_mm=90), "short"),
}


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("value", ["20", "200"])
def test_a_note_is_genuine_and_measured_on_any_path(judge, rng, name, value):
    build, edge = BUILDS[name]
    scan = Feeder(Optics(build, 0, edge), rng).scan(Mint(rng, build).note(value, wear=0.2).turned())
    verdict = judge.judge(scan)
    assert (verdict.reason, verdict.authenticity, verdict.direction) == (None, "genuine", "B")
    assert (scan.outline.length_mm, scan.outline.width_mm) == pytest.approx(verdict.design.size_mm, abs=1)


@pytest.mark.parametrize("backing", [0.18, 0.5, 1])
def test_visible_light_alone_finds_paper_on_a_backing_that_differs(judge, mint, rng, backing):
    feeder = Feeder(Optics(SensorBuild(backing=backing, reference_strip_mm=6)), rng)
    verdict = judge.judge(feeder.scan(as_file(mint.note("50", wear=0.2), "vis")))
    assert (verdict.reason, verdict.design.money) == (None, "50 XTS")


def blocks_of(optics, strips):
    supply, blocks = LineSupply(optics), []
    started = supply.switch_stream(optics.stream())
    for strip in strips:
        supply.lay(strip, 120, 12)
    for _ in range(12):
        supply.lay_empty_path()
    while not supply.empty:
        blocks += supply.take()[0]
    return started, blocks


def sightings(started, blocks):
    scanner = Scanner(started.stream, started.calibration)
    return [found for block in blocks for found in scanner.push(block)]


@pytest.fixture(scope="module")
def two_notes():
    rng, optics = np.random.default_rng(3), Optics(SORTER)
    sheets = [Mint(rng, SORTER).note(value, wear=0) for value in ("10", "2")]
    return sheets, *blocks_of(optics, Feeder(optics, rng).pick_all(sheets))


def test_every_bank_shows_the_same_piece_of_paper(two_notes):
    sheets, started, blocks = two_notes
    scans = [found for found in sightings(started, blocks) if isinstance(found, Observation)]
    for sheet, scan in zip(sheets, scans, strict=True):
        assert not scan.lines_dropped
        for name in scan.planes.keys() - {"thick"}:
            true = cv2.resize(sheet.planes[name], (120, 60), interpolation=cv2.INTER_AREA)
            assert np.corrcoef(scan.planes[name].ravel(), true.ravel())[0, 1] > (0.6 if name == "mag" else 0.9), name


@pytest.mark.parametrize("seed", range(6))
def test_which_link_is_ahead_changes_nothing(two_notes, seed):
    (_, started, blocks), delays = two_notes, np.random.default_rng(seed).integers(0, 40_000, 7)
    usual = sightings(started, blocks)
    found = sightings(started, sorted(blocks, key=lambda block: block.ticks.item(-1) + delays[block.bank]))
    assert [type(each) for each in found] == [NoteEntered, Observation] * 2
    for one, other in zip(usual[1::2], found[1::2], strict=True):
        assert all(np.array_equal(one.planes[name], other.planes[name]) for name in one.planes)


def test_lines_lost_by_any_bank_mark_that_note(two_notes):
    _, started, blocks = two_notes
    lost = [block for block in blocks if block.bank == 5][2]
    found = sightings(started, [block for block in blocks if block is not lost])
    assert [each.lines_dropped for each in found[1::2]] == [True, False]


def test_a_bank_that_stops_is_named_and_no_note_is_judged_without_it(two_notes):
    _, started, blocks = two_notes
    length = max(block.ticks.item(-1) for block in blocks)
    laps = [LineBlock(x.pixels, x.ticks + lap * length, bank=x.bank) for lap in range(8) for x in blocks if x.bank != 6]
    found = [each for each in sightings(started, laps) if not isinstance(each, NoteEntered)]
    assert found == [SensorTrouble("sensor_silent", "no lines of thickness")]


@pytest.mark.parametrize("build", [SORTER, BUILDS["all at once"][0]], ids=["sorter", "strip"])
def test_calibrating_gives_the_sensors_true_levels(build):
    optics = Optics(build)
    stream, banks = optics.stream(), optics.banks(optics.stream())
    references = [
        [x for bank in banks for x in bank.reference_lines(kind, 64).mean(0)] for kind in ("dark", "open", "card")
    ]
    found, true = from_references(stream, *references), optics.calibration(stream)
    assert not [finding.text for finding in inspect(stream, found, None) if finding.disqualifies]
    stored = StoredCalibration.model_validate_json(StoredCalibration.of(found, stream).to_bytes())
    assert stored.fits(stream)
    for own, wanted in zip(stored.levels().white, true.white, strict=True):
        assert np.abs(own - wanted)[len(own) // 10 :].max() < 2
