import numpy as np
import pytest
from scipy import ndimage

from napari_gomoryhu.filters.morphology import depth, dilate, opening, without_spikes

GRIDS = [((31, 40), (1, 1)), ((1, 30), (1, 1)), ((9, 20, 17), (2.5, 1, 1.2))]


@pytest.mark.parametrize(("shape", "step"), GRIDS)
@pytest.mark.parametrize("distance", [0, 1, 4, 50])
def test_dilation_and_opening_match_scipy(shape, step, distance):
    values = np.random.default_rng(0).random(shape, np.float32)
    size = [2 * int(distance / s + 0.5) + 1 for s in step]
    dilated = ndimage.maximum_filter(values, size, mode="nearest")
    np.testing.assert_array_equal(dilate(values, distance, step), dilated)
    opened = ndimage.grey_opening(values, size, mode="nearest")
    np.testing.assert_array_equal(opening(values, distance, step), opened)


@pytest.mark.parametrize(("shape", "step"), GRIDS)
def test_depth_is_the_clipped_distance_transform(shape, step):
    mask = np.random.default_rng(0).random(shape) > 0.02
    expected = np.minimum(ndimage.distance_transform_edt(mask, step), 4.5)
    np.testing.assert_allclose(depth(mask, 4.5, step), expected, rtol=1e-6)


def test_spikes_go_while_corners_and_thin_lines_stay():
    clean = np.zeros((9, 9), np.float32)
    clean[1:4, 1:4] = clean[:, 7] = 5
    spoiled = clean.copy()
    spoiled[6, 2], spoiled[2, 2], spoiled[8, 0] = 99, -99, 99
    np.testing.assert_array_equal(without_spikes(spoiled), clean)
