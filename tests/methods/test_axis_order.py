"""A viewer and a file often hold one image with its axes in different orders."""

import numpy as np
import pytest

import napari_gomoryhu as gh
from napari_gomoryhu.methods.comparison import CHOICES, run_method

ORDERS = [(3, 2, 1, 0), (2, 0, 3, 1)]


@pytest.fixture(scope="module")
def scan():
    volume = gh.sample("nuclei3d").pixels[8:20, 20:60, 30:64, 0]
    mask = np.indices(volume.shape).sum(axis=0) > 9
    movie = np.stack([volume, volume[::-1]])
    return gh.Scan.of(movie, axes="TZYX", spacing=(2, 1, 1.5), mask=mask)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("method", CHOICES)
def test_labels_do_not_depend_on_the_order_of_the_axes(scan, method, order):
    expected = run_method(method, scan).transpose(order)
    np.testing.assert_array_equal(run_method(method, scan.transposed(order)), expected)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("options", [{}, {"slicewise": True}, {"tile": 30, "workers": 1}])
def test_tables_do_not_depend_on_it(scan, order, options):
    plain, turned = (gh.segment(x, **options) for x in (scan, scan.transposed(order)))
    np.testing.assert_array_equal(turned.labels(), plain.labels().transpose(order))
    for name in ("size", "centroid_t", "centroid_z", "centroid_y", "centroid_x"):
        np.testing.assert_allclose(turned.measure()[name], plain.measure()[name])


@pytest.mark.parametrize("order", ORDERS)
def test_seeds_and_edges_do_not_depend_on_it(scan, order):
    seeds, turned = np.zeros(scan.shape, int), scan.transposed(order)
    seeds[:, 6, 10:14, 10], seeds[:, 3, 30, 20:25] = 1, 2
    labels = gh.seeded_cut(turned, seeds.transpose(order))
    np.testing.assert_array_equal(labels, gh.seeded_cut(scan, seeds).transpose(order))
    np.testing.assert_array_equal(gh.edge_strength(turned), gh.edge_strength(scan).transpose(order))
