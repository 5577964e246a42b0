from contextlib import suppress
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from hierarchies import Promises, build, random_edit, random_result
from numpy.testing import assert_allclose, assert_array_equal
from skimage.draw import polygon2mask

import napari_gomoryhu as gh
from napari_gomoryhu.measurement import statistics


def assert_measured_as_its_labels(result, **options):
    ours, theirs = result.measure(), gh.measure(result.labels(), result.scan, **options)
    for name, column in theirs.items():
        assert list(ours[name]) == pytest.approx(list(column), nan_ok=True, abs=1e-6), name


@pytest.mark.parametrize(("seed", "shape"), [*enumerate([(9, 11), (3, 4, 5), (8, 8), (4, 4, 4)])])
def test_the_table_follows_every_edit(seed, shape, monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK_PIXELS", 20)
    rng = np.random.default_rng(seed)
    result = random_result(rng, shape)
    nuclear = np.r_[rng.random(len(result.leaf_of_node) - 1) < 0.4, False]
    result = replace(result, nuclear=nuclear)
    for _ in range(12):
        with suppress(ValueError):
            random_edit(rng, result, Promises())
        assert_measured_as_its_labels(result, nuclei=result.nuclei())


def test_a_region_that_lasts_has_a_row_for_each_time():
    leaf = np.array([[[1, 1, 0]], [[0, 2, 0]]])
    result = build(leaf, [0, 0, 0], np.ones(leaf.shape), axes="TYX")
    result.edits.paint((1, 0, 1), 1, k=2)
    table = result.measure(2)
    assert_array_equal(
        [table["label"], table["centroid_t"], table["pixels"]], [[1, 1], [0, 1], [2, 1]]
    )


def test_the_channels_that_were_not_segmented_are_measured_too():
    image = np.zeros((20, 20, 3))
    image[5:15, 5:15] = [200, 7, 9]
    scan = gh.Scan.of(image, channel_axis=-1, channel_names=["DAPI", "GFP", "actin"])
    result = gh.segment(scan, "paper", channel=0)
    table = result.measure()
    row = table["label"] == result.labels()[10, 10]
    names = "intensity", "intensity_1", "mean_GFP", "max_actin"
    assert [table[name][row].item() for name in names] == [200, 7, 7, 9]


@pytest.mark.parametrize("seed", range(3))
def test_filters_hold_at_every_k_and_are_undone_and_saved(seed, tmp_path):
    result = random_result(np.random.default_rng(seed), (12, 14))
    plain = result.copy()
    image = result.scan.pixels[..., 0]
    brightest = float(np.quantile(plain.measure(plain.max_k)["max_intensity"], 0.8))
    result.filter(minimum={"pixels": 2}, maximum={"max_intensity": brightest})
    result.save(tmp_path / "a.gomoryhu")
    for each in (result, gh.load(tmp_path / "a.gomoryhu")):
        for k in range(1, result.max_k + 1):
            expected = plain.labels(k)
            for label in np.unique(expected):
                own = expected == label
                expected[own] *= own.sum() >= 2 and image[own].max() <= brightest
            assert_array_equal(each.labels(k), expected)
            assert_array_equal(each.measure(k)["label"], np.setdiff1d(expected, [0]))
    with pytest.raises(ValueError, match="no column"):
        result.filter(minimum={"girth": 2})
    result.edits.undo()
    assert_array_equal(result.labels(), plain.labels())


def test_counts_by_class_and_polygon():
    leaf = np.zeros((30, 40), int)
    leaf[1::4, 1::5] = np.arange(1, 65).reshape(8, 8)
    result = build(leaf, [0] * 65, np.ones(leaf.shape))
    result.k = 64
    result.edits.assign("tumour", 1, 10, 19, 64)
    result.calibrate((0.5, 0.5), "\u00b5m")
    assert result.measure()["unit"][0] == "um^2"
    corners = np.array([[-3.2, 2.1], [20.3, -1.2], [25.4, 30.7]])
    inside, table = polygon2mask(leaf.shape, corners), result.counts(within={"a": corners})
    count = np.count_nonzero(leaf[inside])
    assert (table["where"].tolist(), table["count"].tolist()) == (["image", "a"], [64, count])
    assert table["count_tumour"].tolist() == [4, np.isin([1, 10, 19, 64], leaf[inside]).sum()]
    assert_allclose(table["density"], [64 / 300, count / (inside.sum() / 4)])
    assert_allclose(table["density_per_mm2"], 1e6 * table["density"])
    for wrong in [corners], {"a": corners.ravel()}, {"a": inside}, {"a": corners * np.nan}:
        with pytest.raises(ValueError, match="corners"):
            result.counts(within=wrong)


@pytest.mark.parametrize("fill", [0, 65535, np.nan])
@pytest.mark.parametrize("lazy", [False, True])
def test_constant_fill_does_not_dilute_a_density(fill, lazy):
    image = np.random.default_rng(0).normal(500, 30, (2, 90, 120))
    image[0, :, :40] = fill
    leaf = np.zeros(image.shape, int)
    leaf[0, 50, 80], leaf[1, 50, 80] = 1, 2
    result = build(leaf, [0] * 3, image, axes="TYX")
    if lazy:
        result = replace(result, scan=result.scan.with_arrays(lambda x: da.from_array(x, 32)))
    table = result.counts(2, within={"left": [[-1, -1], [-1, 99.5], [99, 99.5], [99, -1]]})
    assert table["where"].tolist() == ["image", "image", "left", "left"]
    assert_allclose(table["density"], 1 / 90 / np.array([80, 120, 60, 100]))


def test_a_density_is_that_within_the_mask_at_each_time():
    mask = np.zeros((2, 10, 10), bool)
    mask[0, :4], mask[1, :6] = True, True
    result = build(mask * np.array([1, 2])[:, None, None], [0] * 3, 1.0 * mask, axes="TYX")
    result = replace(result, scan=gh.Scan.of(result.scan, mask=mask))
    table = result.counts(2, within={"left": [[-1, -1], [-1, 6.5], [20, 6.5], [20, -1]]})
    assert table["where"].tolist() == ["mask", "mask", "left", "left"]
    assert_allclose(table["density"], [1 / 40, 1 / 60, 1 / 28, 1 / 42])
