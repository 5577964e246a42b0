from itertools import combinations

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.draw import polygon2mask

import napari_gomoryhu as gh
from napari_gomoryhu.measurement import statistics
from napari_gomoryhu.measurement.coverage import Coverage
from napari_gomoryhu.measurement.polygons import spans_within


@pytest.mark.parametrize("axes", ["YX", "XY", "ZYX", "XYZT", "TZYX", "YTX"])
@pytest.mark.parametrize("kind", ["whole", "masked", "lazy"])
def test_pixels_within_polygons_in_every_plane(axes, kind, monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK_PIXELS", 60)
    rng = np.random.default_rng(0)
    shape = tuple(rng.integers(5, 9, len(axes)).tolist())
    mask = rng.random(shape) < (1 if kind == "whole" else 0.7)
    scan = gh.Scan.of(rng.integers(1, 999, shape), axes=axes, mask=None if mask.all() else mask)
    coverage = Coverage.of(scan.with_arrays(da.from_array) if kind == "lazy" else scan)
    space = tuple(axis for axis, letter in enumerate(axes) if letter != "T")
    assert_allclose(coverage.pixels(), mask.sum(axis=space))
    for plane in combinations(space, 2):
        flat = [shape[axis] for axis in plane]
        for corners in (rng.uniform(-2, 10, (5, 2)), rng.uniform(20, 30, (3, 2))):
            spans = spans_within(corners, flat)
            ends = (spans[:, :1] * flat[1] + spans[:, 1:]).ravel()
            others = [axis for axis in range(len(axes)) if axis not in plane]
            inside = mask & np.expand_dims(polygon2mask(flat, corners), others)
            assert_allclose(coverage.pixels_within(ends, plane), inside.sum(axis=space))


def test_a_result_that_is_saved_without_its_image_keeps_its_density(tmp_path, monkeypatch):
    image, mask = gh.sample("nuclei").pixels[:90, :90, 0], np.tri(90, dtype=bool)
    result = gh.segment(image, "nuclei", mask=mask)
    monkeypatch.setattr("napari_gomoryhu.io.saved.results._embeds_image", lambda scan: False)
    result.save(tmp_path / "a.gomoryhu")
    loaded = gh.load(tmp_path / "a.gomoryhu")
    assert not loaded.scan.has_image
    assert loaded.counts()["size"].tolist() == [mask.sum()]
