import numpy as np
import pytest
from skimage.draw import polygon2mask

from napari_gomoryhu.measurement.polygons import fill


@pytest.mark.parametrize("seed", range(20))
def test_any_polygon_is_filled_as_scikit_image_fills_it(seed):
    polygon = np.random.default_rng(seed).uniform(-10, 40, (3 + seed, 2))
    np.testing.assert_array_equal(fill([polygon], (25, 31)), polygon2mask((25, 31), polygon))
