import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh


@pytest.fixture(scope="module")
def image():
    return gh.sample("nuclei").pixels[:120, :120, 0]


@pytest.mark.parametrize("inside", [np.uint8(1), np.uint16(255), np.int32(7)])
def test_a_mask_of_any_integer_type_is_a_sure_belief(image, inside):
    mask = image > image.mean()
    expected = gh.segment(image, "nuclei", probability=1.0 * mask).labels()
    assert expected.max() > 3
    assert_array_equal(gh.segment(image, "nuclei", probability=mask * inside).labels(), expected)


def test_a_belief_on_another_scale_is_pointed_out(image):
    with pytest.warns(UserWarning, match="in uint16 certainty is 65535"):
        gh.segment(image, boundary=image.astype(np.uint16))
