import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import ndimage
from skimage.measure import regionprops_table
from skimage.segmentation import clear_border

import napari_gomoryhu as gh
from napari_gomoryhu.measurement import statistics
from napari_gomoryhu.scan import Geometry, Scan


def blotches(shape, seed=0, count=12):
    """Regions that touch, have holes and come in several parts, with gaps in their numbers."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 1.5)
    return 7 * np.digitize(noise, np.quantile(noise, np.linspace(0.2, 1, count, endpoint=False)))


def assert_tables_close(first, second):
    assert list(first) == list(second)
    for name, column in first.items():
        assert list(column) == pytest.approx(list(second[name]), nan_ok=True, abs=1e-6), name


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.3, 2.0), (3.0, 0.5, 0.7)])
def test_columns_equal_those_of_scikit_image(spacing, seed, monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK_PIXELS", 4 ** (3 + 2 * seed))
    shape, letters = (7, 19, 23)[-len(spacing) :], "zyx"[-len(spacing) :]
    labels = blotches(shape, seed)
    image = 1e6 + np.random.default_rng(seed).random((*shape, 2))
    ours = gh.measure(labels, image, spacing=spacing, channel_axis=-1, channel_names=["a", "b"])
    same = ["label", "axis_major_length", "axis_minor_length"]
    same += ["eccentricity"] * (len(shape) == 2) + ["perimeter_crofton"] * (len(set(spacing)) == 1)
    names = {name: name for name in same} | {"area": "size", "equivalent_diameter_area": "diameter"}
    for axis, letter in enumerate(letters):
        names[f"centroid-{axis}"], names[f"bbox-{axis}"] = (
            f"centroid_{letter}",
            f"bbox_min_{letter}",
        )
        names[f"bbox-{axis + len(shape)}"] = f"bbox_max_{letter}"
    for what in ("mean", "std", "min", "max"):
        names |= {f"intensity_{what}-{i}": f"{what}_{name}" for i, name in enumerate("ab")}
    asked = list({name.split("-")[0] for name in names})
    theirs = regionprops_table(labels, image, asked, spacing=spacing)
    for name, own in names.items():
        assert_allclose(ours[own], theirs[name], rtol=1e-7, err_msg=name)
    assert_allclose(ours["total_b"], ndimage.sum_labels(image[..., 1], labels, ours["label"]))


@pytest.mark.parametrize("shape", [(20, 30), (6, 9, 11)])
def test_neighbours_share_a_face_and_the_border_is_any_edge(shape):
    labels = blotches(shape, count=150)
    table = gh.measure(labels)
    for label, count in zip(table["label"], table["neighbours"], strict=True):
        assert len(set(labels[ndimage.binary_dilation(labels == label)]) - {0, label}) == count
    rim = np.pad(np.zeros(np.subtract(shape, 2), bool), 1, constant_values=True)
    assert_array_equal(table["touches_border"], np.isin(table["label"], labels[rim]))


@pytest.mark.parametrize("spacing", [(1, 2.5), (1, 1, 1), (3, 1, 1)])
def test_a_ball_has_its_true_surface_at_any_voxel_size(spacing):
    axes = np.meshgrid(*(np.arange(-24.2, 24, step) for step in spacing), indexing="ij")
    table = gh.measure(np.linalg.norm(axes, axis=0) < 20, spacing=spacing)
    name, true = ("perimeter_crofton", 40 * np.pi) if len(axes) == 2 else ("surface_area", 5026.5)
    assert table[name] == pytest.approx([true], rel=0.015)
    assert table["roundness"] > 0.96


def test_chunks_and_the_order_of_axes_change_nothing(monkeypatch):
    labels, image = blotches((3, 14, 17)), np.random.default_rng(0).random((3, 14, 17))
    whole = gh.measure(labels, image, axes="TYX")
    assert_array_equal(
        whole["pixels"][whole["centroid_t"] == 1], np.unique_counts(labels[1]).counts[1:]
    )
    turned = gh.measure(labels.T, image.T, axes="XYT")
    assert_tables_close({name: turned[name] for name in whole}, whole)
    monkeypatch.setattr(statistics, "_BLOCK_PIXELS", 60)
    assert_tables_close(gh.measure(da.from_array(labels, (2, 5, 6)), image, axes="TYX"), whole)


def test_nucleus_and_cytoplasm_are_measured_as_labels_of_their_own():
    labels, image = blotches((20, 30)), np.random.default_rng(0).random((20, 30))
    nuclei = (blotches((20, 30), 1) > 30) & (labels != 7)
    table = gh.measure(labels, image, nuclei=nuclei)
    assert (table["nucleus_size"][0], np.isnan(table["nucleus_mean_intensity"][0])) == (0, True)
    for name, part in (("nucleus", nuclei), ("cytoplasm", ~nuclei)):
        own = gh.measure(labels * part, image)
        rows = np.isin(table["label"], own["label"])
        for column in ("size", "perimeter_crofton", "axis_major_length", "std_intensity"):
            assert_allclose(table[f"{name}_{column}"][rows], own[column])


def test_stains_are_measured_in_optical_density():
    amounts = np.array([[[0.6, 0.0], [0.2, 0.5]]])
    image = 255 * 10 ** -(amounts @ [[0.650, 0.704, 0.286], [0.268, 0.570, 0.776]])
    table = gh.measure([[1, 2]], image.round().astype(np.uint8), channel_axis=-1, stain="H-DAB")
    assert_allclose([table["mean_haematoxylin"], table["mean_dab"]], amounts[0].T, atol=0.01)


def test_missing_pixels_huge_labels_and_empty_fields():
    labels = np.array([[2**63 + 1, 2**63 + 1, 5]], np.uint64)
    table = gh.measure(labels, [[np.nan, 3, np.inf]])
    assert_equal([table["label"].tolist(), table["max_intensity"]], [[5, 2**63 + 1], [np.nan, 3]])
    empty = gh.measure(np.zeros((4, 4), int), np.ones((4, 4)))
    assert list(empty) == list(gh.measure(np.ones((4, 4), int), np.ones((4, 4))))
    assert {len(column) for column in empty.values()} == {0}


@pytest.mark.parametrize(
    ("labels", "options", "complaint"),
    [
        (np.full((4, 5), 0.5), {}, "whole numbers"),
        (np.ones((4, 6), int), {}, "has shape"),
        (np.ones(4, int), {}, "channel_axis"),
        (np.ones((4, 5), int), {"filters": {"minimum": {"area": 1}}}, "no column area.*Try size"),
        (np.ones((4, 5), int), {"stain": "H&E"}, "colour"),
        (np.ones((4, 5), int), {"filters": gh.Filters(minimum={"sise": 1})}, "no column.*size"),
        (np.ones((4, 5), int), {"filters": gh.Filters(minimum={"size": 1}, unit="um")}, "no pixel"),
    ],
)
def test_bad_input_is_named(labels, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        gh.measure(labels, np.ones((4, 5)), **options)


def test_a_colour_picture_is_not_measured_as_a_volume():
    with pytest.raises(ValueError, match="colours"):
        gh.measure(np.ones((8, 9, 3), np.uint8))


@pytest.mark.parametrize(
    ("unit", "least"), [(None, 1), ("um", 1), ("micron", 1), ("nm", 1e6), ("pixel", 4), ("px", 4)]
)
def test_limits_are_converted_to_the_unit_of_each_image(unit, least):
    labels = ndimage.label(blotches((60, 60)) > 56)[0]
    scan = Scan(labels[..., None], Geometry("YX", (0.5, 0.5), "um"))
    filters = gh.Filters(exclude_border=True, minimum={"size": least}, unit=unit)
    expected = np.flatnonzero(np.bincount(clear_border(labels).ravel()) >= 4)[1:]
    assert 0 < len(expected) < labels.max() - 5
    assert_array_equal(gh.measure(labels, scan, filters=filters)["label"], expected)


def test_filters_judge_each_frame_alone_where_numbers_repeat():
    labels = np.stack([ndimage.label(x)[0] for x in blotches((3, 60, 60)) > 56])
    table = gh.measure(labels, axes="TYX", filters=gh.Filters(exclude_border=True))
    kept = [(x, t) for t, frame in enumerate(labels) for x in np.unique(clear_border(frame))[1:]]
    assert list(zip(table["label"], table["centroid_t"], strict=True)) == sorted(kept)


def test_labels_from_a_file_keep_their_unit_and_may_be_stored_as_floats():
    labels = Scan(np.array([[[3.0], [0.0]]]), Geometry("YX", (2, 2), "mm"))
    table = gh.measure(labels, np.ones((1, 2)))
    assert [table[name].tolist() for name in ("label", "size", "unit")] == [[3], [4], ["mm^2"]]
