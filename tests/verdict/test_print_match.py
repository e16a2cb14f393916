import cv2
import numpy as np
import pytest

from counterd.verdict.manifest import Side
from counterd.verdict.regions import Templates
from counterd.verdict.window_fits import WindowFits

pytestmark = pytest.mark.offline

EVERY_WINDOW = np.arange(12 * 27)


def unit_vectors(rng, *shape):
    vectors = rng.normal(size=(*shape, 16)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def best_mean_match(cells, fine):
    matches = np.array([(cells * fine[y::2, x::2][:13, :28]).sum(axis=2) for y in range(7) for x in range(9)])
    windows = (matches[:, 1:, 1:] + matches[:, :-1, 1:] + matches[:, 1:, :-1] + matches[:, :-1, :-1]) / 4
    return windows.max(axis=0).ravel()


def test_a_fit_is_the_best_mean_match_over_every_shift(rng):
    cells, fine = unit_vectors(rng, 13, 28), unit_vectors(rng, 3, 32, 64)
    expected = np.array([best_mean_match(cells, fine[index]) for index in (2, 0)])
    assert WindowFits(48 * fine).everywhere(cells, np.array([2, 0])) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("windows", [[0], [323, 26, 27, 297, 28], EVERY_WINDOW[::9], EVERY_WINDOW])
def test_a_few_windows_fit_as_they_do_among_all(rng, windows):
    cells, fits = unit_vectors(rng, 13, 28), WindowFits(48 * unit_vectors(rng, 9, 32, 64))
    chosen = rng.permutation(9)[:7]
    assert fits.at(cells, chosen, np.array(windows)) == pytest.approx(fits.everywhere(cells, chosen)[:, windows])


def test_cells_that_are_not_numbers_give_fits_that_are(rng):
    cells, fits = unit_vectors(rng, 13, 28), WindowFits(48 * unit_vectors(rng, 1, 32, 64))
    cells[3, 4], cells[8, 9] = np.nan, np.inf
    assert np.isfinite(fits.everywhere(cells, np.array([0]))).all()
    assert np.isfinite(fits.at(cells, np.array([0]), EVERY_WINDOW)).all()


@pytest.mark.parametrize(("template", "window"), [(-1, -1), (1, 324)])
def test_a_template_or_window_that_does_not_exist_is_refused(rng, template, window):
    cells, fits = unit_vectors(rng, 13, 28), WindowFits(48 * unit_vectors(rng, 1, 32, 64))
    with pytest.raises(IndexError):
        fits.everywhere(cells, np.array([template]))
    with pytest.raises(IndexError):
        fits.at(cells, np.array([0]), np.array([window]))


def test_without_templates_nothing_matches(rng):
    templates = Templates(np.empty((0, 2, 32, 64, 16), np.int8), [], [])
    assert templates.match(unit_vectors(rng, 13, 28), np.zeros((60, 120), np.uint8), 0, 0) is None


def test_a_window_weighs_by_how_bold_its_print_is(mint, feeder, judge, rng):
    visible = feeder.scan(mint.note("20")).planes["vis"]
    detail = np.abs(visible - cv2.blur(visible.astype(float), (7, 7)))
    bold = cv2.blur(detail, (10, 10))[7::4, 7::4][:12, :27] + 0.1
    expected = np.sqrt(2 * bold / (bold + bold.mean()))
    match = judge.checks.print.templates.match(unit_vectors(rng, 13, 28), visible, 0, 0)
    assert match.weight == pytest.approx(expected.ravel(), abs=1e-3)


def test_a_composed_note_scores_what_the_limits_in_stored_packs_assume(xts):
    draw = np.random.RandomState(1)  # its stream never changes
    fine = draw.randint(-20, 21, (3, 2, 32, 64, 16)).astype(np.int8)
    cells = np.hstack([fine[0, 0, 3:29:2, 4:44:2], fine[2, 0, 2:28:2, 45:61:2]]) + draw.normal(0, 4, (13, 28, 16))
    cells = (cells / np.linalg.norm(cells, axis=-1, keepdims=True)).astype(np.float32)
    designs = xts.manifest.designs
    templates = Templates(fine, [Side(design=design, face="front") for design in range(3)], designs)
    match = templates.match(cells, draw.randint(0, 256, (60, 120)).astype(np.uint8), 0, 0)
    rivalry, rival = templates.rivalry(cells, match, 0, 0)
    assert (match.likeness, match.shortfall, rivalry) == pytest.approx((0.764468, 0.718049, 0.73508), abs=1e-5)
    assert rival == templates.other_half(cells, match, 0, 0) == designs[2]
