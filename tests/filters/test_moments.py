import numpy as np
import pytest

from napari_gomoryhu.filters.moments import ellipse_fill
from napari_gomoryhu.hierarchy.table import RegionTable


@pytest.mark.parametrize("origin", [(0, 70_000), (3, 5, 7)])
def test_moments_are_the_sums_over_each_region(origin):
    region = np.random.default_rng(0).integers(-1, 3, (6, 9, 4)[: len(origin)]).repeat(3, -1)
    points = [np.argwhere(region == label) + origin for label in range(3)]
    expected = [(p.T @ p).ravel() for p in points]
    table = RegionTable.of(region, 3, region[..., None], moments_at=origin)
    np.testing.assert_array_equal(table.features, expected)


@pytest.mark.parametrize(("sides", "box"), [((60, 90), 3 / np.pi), ((30, 40, 50), 0.8876)])
def test_an_oval_fills_its_ellipse_and_a_box_does_not(sides, box):
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in sides))
    for points, fill in (
        (np.argwhere(sum(np.square(axes)) < 1), 1),
        (np.argwhere(axes[0] < 2), box),
    ):
        found = ellipse_fill(np.array([len(points)]), points.sum(0)[None], points.T @ points)
        assert found == pytest.approx(fill, abs=0.01)
