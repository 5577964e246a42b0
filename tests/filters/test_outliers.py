import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.filters.outliers import without_bright_minority


@pytest.mark.parametrize("slope", [0, 1])
def test_debris_is_masked_unless_it_is_all_that_the_image_shows(slope):
    rows, columns = np.indices((80, 80))
    debris = (rows < 8) & (columns < 8)
    image = slope * columns + 500 * debris + np.random.default_rng(0).normal(size=rows.shape)
    _, frame = next(gh.Scan.of(image).frames())
    assert_array_equal(~without_bright_minority(frame).inside(), debris * slope)
