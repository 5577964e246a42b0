from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from napari_gomoryhu.graphs import grid
from napari_gomoryhu.graphs.rag import Borders
from napari_gomoryhu.hierarchy.table import RegionTable
from napari_gomoryhu.runtime import threads

shapes = st.lists(st.integers(1, 6), min_size=2, max_size=3).map(tuple)
generators = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.fixture(autouse=True, params=[2, 2**16])
def slab_pixels(request, monkeypatch):
    monkeypatch.setattr(threads, "_SLAB_PIXELS", request.param)


def neighbours(pixel, inside):
    for axis, offset in np.ndindex(inside.ndim, 2):
        other = tuple(at + (2 * offset - 1) * (i == axis) for i, at in enumerate(pixel))
        if 0 <= other[axis] < inside.shape[axis] and inside[other]:
            yield axis, other


def sealed(rng, shape, step=None):
    inside, capacities = rng.random(shape) < 0.85, rng.uniform(0.1, 1, (len(shape), *shape))
    grid.seal(capacities, inside, step or (1,) * len(shape))
    return inside, capacities


@given(generators, shapes)
def test_faces_combine_both_sides_and_are_zero_past_the_last_pixel(rng, shape):
    values = rng.random(shape[::-1], np.float32).T
    for axis, face in enumerate(grid.on_faces(np.subtract, values)):
        expected = -np.diff(values, axis=axis, append=values.take([-1], axis))
        np.testing.assert_array_equal(face, expected)


@given(generators, shapes)
def test_condensing_leaves_the_components_of_the_strong_arcs(rng, shape):
    inside, capacities = sealed(rng, shape)
    _, component = connected_components(grid.to_sparse(capacities) >= 0.5)
    expected = np.unique(component[inside.ravel()], return_inverse=True)[1]
    np.testing.assert_array_equal(grid.condense(capacities, inside, 0.5)[0][inside], expected)


@given(generators, shapes)
def test_condensing_every_arc_leaves_the_connected_components(rng, shape):
    inside, capacities = sealed(rng, shape)
    vertex, count = grid.condense(capacities, inside, 0.1)
    expected, components = ndimage.label(inside)
    np.testing.assert_array_equal(vertex + 1, expected)
    assert count == components


@given(generators, shapes)
def test_basins_are_where_steepest_descent_ends(rng, shape):
    inside, capacities = sealed(rng, shape)
    relief = rng.integers(0, 4, shape).astype(np.float32)
    grid.join_basins(capacities, relief)
    vertex, count = grid.condense(capacities, inside, np.inf)

    def bottom(pixel):
        around = [pixel, *(other for _, other in neighbours(pixel, inside))]
        lowest = min(around, key=lambda at: (relief[at], at))
        return pixel if lowest == pixel else bottom(lowest)

    pairs = {(bottom(p), vertex[p]) for p in np.ndindex(shape) if inside[p]}
    assert len(pairs) == len(dict(pairs)) == count


@given(generators, shapes)
def test_borders_add_up_the_faces_between_regions(rng, shape):
    step = (3.0, 2.0, 1.0)[-len(shape) :]
    inside, capacities = sealed(rng, shape, step)
    region, relief = np.where(inside, rng.integers(0, 5, shape), -1), rng.random(shape)
    expected = defaultdict(lambda: np.zeros(3))
    for pixel in zip(*np.nonzero(inside), strict=True):
        for axis, other in neighbours(pixel, inside):
            if region[pixel] < region[other]:
                area, height = np.prod(step) / step[axis], max(relief[pixel], relief[other])
                sums = capacities[axis][min(pixel, other)], area, area * height
                expected[region[pixel], region[other]] += sums
    borders = Borders.of(region, 5, capacities, step, relief)
    assert list(map(tuple, borders.ends)) == sorted(expected)
    np.testing.assert_allclose(
        borders.sums, np.reshape([expected[key] for key in sorted(expected)], (-1, 3)), rtol=1e-6
    )


@given(generators, shapes)
def test_merged_tables_equal_those_of_the_merged_regions(rng, shape):
    region, pixels = rng.integers(-1, 6, shape), rng.random((*shape, 2))
    group = np.array([2, 0, -1, 2, 1, 0, -1])
    table = RegionTable.of(region, 6, pixels).merged(group, 3)
    for row in range(3):
        where = np.argwhere(group[region] == row)
        assert table.size[row] == len(where)
        np.testing.assert_allclose(table.position[row], where.sum(axis=0))
        np.testing.assert_allclose(table.intensity[row], pixels[tuple(where.T)].sum(axis=0))
        if len(where):
            np.testing.assert_array_equal(table.low[row], where.min(axis=0))
            np.testing.assert_array_equal(table.high[row], where.max(axis=0) + 1)
