import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.measure import points_in_poly

from napari_gomoryhu.measurement.contours import trace

label_images = arrays(
    np.int32,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([0, 1, 1, 1, 1, 2]),
    fill=st.nothing(),
)


def signed_area(ring):
    y, x = ring.T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


@given(label_images)
def test_outlines_are_valid_and_equal_the_union_of_the_pixels(labels):
    regions = trace(labels)
    assert list(regions) == np.setdiff1d(labels, 0).tolist()
    for label, polygons in regions.items():
        rows, columns = np.nonzero(labels == label)
        pixels = shapely.box(rows - 0.5, columns - 0.5, rows + 0.5, columns + 0.5)
        outline = shapely.MultiPolygon(polygons)
        assert outline.is_valid
        assert outline.equals(shapely.union_all(pixels))
        assert len(polygons) == ndimage.label(labels == label)[1]


@given(label_images)
def test_rings_are_closed_oriented_and_turn_at_every_point(labels):
    for polygons in trace(labels).values():
        for outer, holes in polygons:
            assert signed_area(outer) > 0
            assert all(signed_area(hole) < 0 for hole in holes)
            for ring in (outer, *holes):
                assert np.array_equal(ring[0], ring[-1])
                steps = np.diff(ring, axis=0)
                assert np.all(np.count_nonzero(steps, axis=1) == 1)
                assert not np.any(steps * np.roll(steps, 1, axis=0))


@given(label_images)
def test_single_rings_rasterise_back(labels):
    # Off centre, so that no sample lies on the line to a hole.
    samples = np.argwhere(np.ones_like(labels)) + np.array([0.013, 0.037])
    drawn = np.zeros(labels.size, int)
    for label, polygons in trace(labels).items():
        for polygon in polygons:
            drawn += label * points_in_poly(samples, polygon.single_ring())
    assert np.array_equal(drawn, labels.ravel())


def test_napari_takes_polygons_whose_holes_touch_at_corners():
    from napari.layers import Shapes

    labels = np.ones((6, 6), int)
    labels[[0, 1, 2, 4], [0, 1, 2, 2]] = 0
    (polygon,) = trace(labels)[1]
    assert len(polygon.holes) == 3
    layer = Shapes([polygon.single_ring()], shape_type="polygon", edge_width=0.1)
    assert layer.get_value((2, 2)) == (None, None)
    assert layer.get_value((3, 2.1))[0] == 0


@pytest.mark.parametrize(
    "labels",
    [
        np.array([[False, True]]),
        np.array([[0, -3]], np.int8),
        np.array([[0, 2**63 + 1]], np.uint64),
        np.array([[0, 300]], ">u2"),
        np.asfortranarray([[0, 70_000], [0, 0]]),
    ],
)
def test_any_whole_number_type(labels):
    ((label, (polygon,)),) = trace(labels).items()
    assert label == labels[0, 1]
    assert polygon.outer[:-1].mean(axis=0).tolist() == [0, 1]


def test_more_labels_than_sixteen_bits_hold():
    assert len(trace(np.arange(260 * 260).reshape(260, 260))) == 260 * 260 - 1


@pytest.mark.parametrize("labels", [np.ones((2, 2, 2), int), np.ones((2, 2))])
def test_other_input_is_refused(labels):
    with pytest.raises(ValueError, match="2D image of whole numbers"):
        trace(labels)
