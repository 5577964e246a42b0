import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import label

from napari_gomoryhu.graphs.parts import face_parts


@given(arrays(np.int8, array_shapes(max_dims=3), elements=st.integers(0, 2), fill=st.nothing()))
def test_parts_and_their_numbers_are_those_of_scikit_image(labels):
    assert np.array_equal(face_parts(labels.T), label(labels.T.copy(), connectivity=1))
