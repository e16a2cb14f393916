"""The C loops against the same sums in plain numpy."""

import cv2
import numpy as np
import pytest

from counterd import _kernels
from counterd.imaging.normalise import flatten_contrast
from counterd.verdict.infrared import KIND_OF, KINDS, LAYOUT, Reference
from counterd.verdict.regions import UNIT

pytestmark = pytest.mark.offline

EDGE = {"borderType": cv2.BORDER_REPLICATE}


def unit_vectors(rng, *shape):
    vectors = rng.normal(size=(*shape, 16)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("binning", range(1, 9))
@pytest.mark.parametrize(("lights", "width"), [(1, 101), (3, 101), (3, 840)])
def test_lines_are_averaged_and_then_corrected(rng, lights, width, binning):
    raw = rng.integers(0, 256, (3 * binning, lights, width), np.uint8)
    dark, gain = (
        rng.integers(0, 30, (lights, width // binning), np.uint8),
        rng.uniform(1, 1.5, (lights, width // binning)),
    )
    means = raw[:, :, : width // binning * binning].reshape(3, binning, lights, -1, binning).mean(axis=(1, 4))
    lines = np.frombuffer(_kernels.correct_lines(raw, lights, width, binning, dark, gain.astype("f4")), np.uint8)
    # Each halving rounds, by up to half a level.
    assert lines == pytest.approx(((means - dark) * gain).clip(0, 255).ravel(), abs=0.501 if binning == 1 else 2.2)


@pytest.mark.parametrize("lights", [1, 3])
def test_paper_reflects_or_shades(rng, lights):
    lines, paper = rng.integers(0, 256, (40, lights, 70), np.uint8), np.empty((40, 70), np.uint8)
    covered = _kernels.find_paper(lines, lights, 70, (250, 5, 3), paper)
    expected = (lines[:, 0] > 250) | ((lines[:, -1] < 5) & (lights == 3))
    assert (paper == expected).all()
    assert list(covered) == (expected.sum(axis=1) >= 3).tolist()


@pytest.mark.parametrize("rows", [1, 2, 9])
def test_smoothing_is_a_box_of_three(rng, rows):
    lines = rng.integers(0, 256, (rows, 3 * 50), np.uint8)
    _kernels.smooth_lines(lines, 3, 50, 0, smooth := np.empty_like(lines))
    assert (smooth == cv2.blur(lines.astype(float), (3, 3)).round()).all()


def test_a_jump_is_a_step_back_or_one_too_long():
    ticks = np.array([110, 140, 140, 171, 170, 200])[:, None] + [0, 900, -900]
    assert list(_kernels.find_jumps(ticks, 3, 79, 30)) == [1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("shape", [(60, 120), (72, 136)])
def test_flattening_divides_the_detail_by_the_local_contrast(rng, shape):
    visible = (rng.random(shape) * np.linspace(0, 255, shape[1])).astype(np.uint8)
    detail = visible - cv2.blur(visible.astype(float), (13, 13))
    contrast = cv2.blur(np.abs(detail), (21, 21))
    assert flatten_contrast(visible) == pytest.approx(detail / (contrast + 0.6 * contrast.mean() + 0.5), abs=1e-3)


def test_a_window_weighs_by_how_bold_its_print_is(mint, feeder):
    visible = feeder.scan(mint.note("20")).planes[0]
    detail = np.abs(visible - cv2.blur(visible.astype(float), (7, 7)))
    bold = cv2.blur(detail, (10, 10))[7::4, 7::4][:12, :27] + 0.1
    expected = np.sqrt(2 * bold / (bold + bold.mean()))
    assert np.frombuffer(_kernels.print_weight(visible), "f4") == pytest.approx(expected.ravel(), abs=1e-3)


@pytest.mark.parametrize("chosen_windows", [None, np.arange(324)], ids=["all at once", "one by one"])
def test_window_fits_are_the_best_mean_match_over_every_shift(rng, chosen_windows):
    cells, fine = unit_vectors(rng, 13, 28), unit_vectors(rng, 2, 32, 64)
    stored = (fine * UNIT).reshape(2, 16, 2, 32, 2, 16).transpose(0, 2, 4, 1, 3, 5).astype(np.int16, order="C")
    fits = np.frombuffer(_kernels.window_fits(cells, stored, np.array([1]), chosen_windows), "f4")
    matches = np.array([(cells * fine[1, y::2, x::2][:13, :28]).sum(axis=2) for y in range(7) for x in range(9)])
    windows = (matches[:, 1:, 1:] + matches[:, :-1, 1:] + matches[:, 1:, :-1] + matches[:, :-1, :-1]) / 4
    assert fits == pytest.approx(windows.max(axis=0).ravel(), abs=2e-3)


@pytest.mark.parametrize(("chosen", "windows"), [([1], [0]), ([-1], [0]), ([0], [324])])
def test_an_index_out_of_range_is_refused(rng, chosen, windows):
    with pytest.raises(ValueError, match="index"):
        _kernels.window_fits(
            unit_vectors(rng, 13, 28), np.zeros(32 * 64 * 16, "i2"), np.array(chosen), np.array(windows)
        )


def test_a_wrong_size_is_refused():
    with pytest.raises(ValueError, match="size"):
        Reference(np.zeros((3, 60, 120))).measure(np.zeros((1, 60, 120), np.uint8), None)
    lines = np.zeros((4, 3, 64), np.uint8)
    for call in (
        lambda: _kernels.correct_lines(lines, 3, 64, 2, lines[0], np.ones((3, 32), "f4")),
        lambda: _kernels.find_paper(lines, 3, 64, (1, 1, 1), np.empty((3, 64), np.uint8)),
        lambda: _kernels.smooth_lines(lines, 3, 64, 0, lines[:3].copy()),
        lambda: _kernels.run_network(np.zeros((3, 60, 120), "f4"), np.zeros(9, "f4")),
    ):
        with pytest.raises(ValueError, match="size"):
            call()


def detail(plane):
    return plane - cv2.blur(plane, (15, 15), **EDGE)


def closed(rows):
    return cv2.morphologyEx(rows, cv2.MORPH_CLOSE, np.ones((1, 5)))


def patches(plane):
    return closed(plane.reshape(12, 5, 120).mean(axis=1)).reshape(12, 24, 5).mean(axis=2)


def test_infrared_statistics_are_what_the_layout_says(mint, feeder):
    mean, note = (feeder.scan(mint.note("20", kind=kind, wear=0.8)).planes for kind in ("genuine", "wrong_ink"))
    expected_logs, logs = np.log(mean + 12.0), np.log(note + 12.0)
    change = np.array([patches(seen) - patches(usual) for seen, usual in zip(logs, expected_logs, strict=True)])
    levels = np.sort(change.reshape(3, -1))[:, 144]
    change -= levels[:, None, None]
    stains = 0.5 * cv2.resize(change[0].clip(max=0), (120, 60))
    seen = {light: detail(logs[light] - stains) for light in (1, 2)}
    patterns = {light: np.pad(detail(expected_logs[light]), 1, mode="edge") for light in (1, 2)}
    ink = detail(expected_logs[0])

    def statistic(kind, light, left, top, right, bottom):
        area = seen[light][top:bottom, left:right]
        nudged = [patterns[light][top + y : bottom + y, left + x : right + x] for y in range(3) for x in range(3)]
        if kind == "missing":
            return -max((area * pattern).sum() / np.sqrt((pattern**2).sum() + 1e-4) for pattern in nudged)
        if kind == "print":
            pattern, printed = nudged[4], ink[top:bottom, left:right]
            vanishing = printed - pattern * (pattern * printed).sum() / ((pattern**2).sum() + 1e-4)
            return (area * vanishing).sum() / np.sqrt((vanishing * printed).sum() + 0.05)
        if kind == "line":
            profile = seen[light][top:bottom].mean(axis=0)[None]
            return cv2.blur(profile - closed(profile), (3, 1), **EDGE)[0, left:right].min()
        if kind == "patch":
            over = (np.abs(change[light]) - 1.2 * np.abs(change[0])).clip(min=0)
            return over[top // 5 : bottom // 5, left // 5 : right // 5].sum()
        return abs(levels[light])

    expected = np.array([statistic(kind, 1 + (channel == "irt"), *box) for kind, channel, box in LAYOUT])
    measured = Reference(mean).measure(note, None)
    for number, kind in enumerate(KINDS):
        assert measured[number == KIND_OF] == pytest.approx(expected[number == KIND_OF], abs=2e-3), kind
