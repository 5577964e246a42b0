import numpy as np
import pytest
from scipy import ndimage

from napari_gomoryhu.filters.gaussian import gaussian


@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 15_000), (40, 3), (5, 1, 6), (9, 40, 30), (5, 300, 200)]
)
@pytest.mark.parametrize("sigmas", [(0, 0, 0), (0.1, 1, 0.6), (3, 2.5, 4)])
def test_equals_scipy(shape, sigmas):
    values = np.random.default_rng(0).random(shape[::-1], np.float32).T
    sigmas = sigmas[: len(shape)]
    radii = [round(3 * sigma) for sigma in sigmas]
    found = gaussian(values, sigmas, radii)
    np.testing.assert_allclose(found, ndimage.gaussian_filter(values, sigmas, radius=radii), 1e-6)
    assert not np.shares_memory(found, values)
