import cv2
import numpy as np
import pytest

from counterd.imaging.normalise import flatten_contrast, network_input, turn

pytestmark = pytest.mark.offline


@pytest.mark.parametrize("shape", [(60, 120), (72, 136)])
def test_flattening_divides_the_detail_by_the_local_contrast(rng, shape):
    visible = (rng.random(shape) * np.linspace(0, 255, shape[1])).astype(np.uint8)
    detail = visible - cv2.blur(visible.astype(float), (13, 13))
    contrast = cv2.blur(np.abs(detail), (21, 21))
    assert flatten_contrast(visible) == pytest.approx(detail / (contrast + 0.6 * contrast.mean() + 0.5), abs=1e-3)


def test_blank_paper_stays_blank():
    assert flatten_contrast(np.full((60, 120), 200, np.uint8)) == pytest.approx(0, abs=1e-4)


def test_infrared_keeps_its_level_or_is_zero_if_not_measured(rng):
    planes = rng.integers(0, 256, (3, 60, 120), np.uint8)
    whole = network_input(planes, 3)
    assert whole.dtype == np.float32
    assert (whole[0] == flatten_contrast(planes[0])).all()
    assert (whole[1:] == planes[1:] / 64 - 2).all()
    assert np.array_equal(network_input(planes, 1), whole[:1])
    assert not network_input(planes[:1], 3)[1:].any()


def test_a_turned_view_is_scaled_like_a_turned_copy(rng):
    planes = rng.integers(0, 256, (3, 60, 120), np.uint8)
    assert (network_input(planes[:, ::-1, ::-1], 3) == network_input(turn(planes), 3)).all()
