import json
from contextlib import suppress
from itertools import islice, pairwise

import dask.array as da
import numpy as np
import pytest
from flawed_labels import field, matches
from numpy.testing import assert_array_equal
from scipy import ndimage

import napari_gomoryhu as gh


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (24, 25), (7, 9, 11)])
@pytest.mark.parametrize("seed", range(3))
def test_any_labels_open_unchanged_within_nested_partitions(shape, seed, tmp_path):
    rng = np.random.default_rng(seed)
    numbers = rng.choice([0, 3, 4, 70_000, 12, 2**31 - 1][: 6 - seed], 9)
    labels = numbers[(ndimage.gaussian_filter(rng.random(shape), 1.5) * 30).astype(int) % 9]
    image = np.where(rng.random(shape) < 0.05, np.nan, rng.random(shape))
    gh.proofread(labels, image).save(tmp_path / "a.gomoryhu")
    result = gh.load(tmp_path / "a.gomoryhu")
    assert_array_equal(result.labels(), labels)
    assert result.measure()["label"].tolist() == np.unique(labels[labels > 0]).tolist()
    levels = [result.labels(k) for k in range(result.max_k + 1)]
    for k, (coarse, fine) in enumerate(pairwise(levels), 1):
        assert len(np.unique(fine[fine > 0])) == k
        assert len(np.unique(coarse[coarse != fine])) == 1


def test_the_tree_splits_below_and_merges_above():
    image, truth, flawed = field()
    result = gh.proofread(flawed, image)
    assert matches(truth, flawed) == (9, 13)
    assert matches(truth, result.labels(result.k + 1)) == (11, 14)
    assert matches(truth, result.labels(result.k - 1)) == (10, 12)
    assert result.edits.split(20) == 501
    assert gh.point_cut(result, (20, 44), (20, 60)).side[20, 40]


@pytest.mark.parametrize("shape", [(150, 160), (20, 50, 50)])
@pytest.mark.parametrize("seed", range(3))
def test_a_mask_gets_a_note_that_names_the_k_of_its_objects(shape, seed):
    image = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 1.5)
    mask = image > np.quantile(image, 0.92)
    objects, count = ndimage.label(mask)
    result = gh.proofread(255 * mask, image)
    assert f"K = {count} " in result.notes[0]
    assert result.region_count(count) == count
    assert len(np.unique(objects + (count + 1) * result.labels(count))) == count + 1
    assert gh.proofread(objects, image).notes == ()


def test_a_mask_is_judged_by_its_objects():
    image, truth = (np.tile(x, (3, 3)) for x in field()[:2])
    result, (objects, count) = gh.proofread(truth > 0, image), ndimage.label(truth)
    assert matches(ndimage.label(truth * (truth != 130))[0], result.labels(count + 9))[0] == count
    for doubt in result.doubts():
        if doubt.kind != "add":
            whole = np.isin(objects, objects[*doubt.points.T])
            assert (doubt.kind, len(doubt.points)) == ("split", whole.sum())


def test_a_background_other_than_0_is_pointed_out():
    image, truth, _ = field()
    assert "background" in gh.proofread(truth + 1, image).notes[0]
    assert gh.proofread(np.isin(truth, [10, 50, 90]) + 2 * (truth == 60), image).notes == ()
    assert gh.proofread(1 + np.indices(truth.shape)[1] // 40, image).notes == ()


def test_a_whole_region_under_a_new_number_is_listed_as_renumbered():
    image, truth, _ = field()
    result = gh.proofread(truth, image)
    result.edits.paint(truth == 60, 7)
    assert [x.tolist() for x in result.changes().values()][:3] == [["renumbered"], [60], [7]]


def test_labels_may_be_lazy_boolean_or_whole_floats():
    image, _, flawed = field()
    for labels in (da.from_array(flawed, 50), flawed > 0, flawed.astype(np.float16)):
        assert_array_equal(gh.proofread(labels, image).labels(), labels)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[1, -1]], "whole numbers"),
        ([[1, 0.5]], "whole numbers"),
        ([[1, np.nan]], "whole numbers"),
        ([[1, 2**31]], "Number them from 1"),
        ("labels.tif", "read_map"),
        ([[1, 2, 3]], "shape"),
    ],
)
def test_what_is_not_labels_of_the_image_is_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        gh.proofread(labels, np.ones((1, 2)))


def series(axes="TYX"):
    image, _, flawed = field()
    labels, image = (np.stack([x] * 3, axes.index("T")) for x in (flawed, image))
    return labels, gh.proofread(labels, image, axes=axes)


@pytest.mark.parametrize("axes", ["TYX", "YXT"])
@pytest.mark.parametrize("seed", range(3))
def test_an_edit_of_labels_that_repeat_over_time_keeps_to_its_frame(axes, seed, tmp_path):
    (labels, result), rng, time = series(axes), np.random.default_rng(seed), axes.index("T")
    assert_array_equal(result.labels(), labels)
    edits = [
        lambda a, b: result.edits.prune(a),
        lambda a, b: result.edits.split(a),
        lambda a, b: result.edits.merge(a, b),
        lambda a, b: result.edits.merge_up(a),
        lambda a, b: result.edits.must_link([a, b]),
        lambda a, b: result.edits.cannot_link(a, b),
        lambda a, b: result.edits.paint([a, b], int(rng.choice(labels[labels > 0]))),
        lambda a, b: result.edits.detach([a, b]),
    ]
    for edit in edits * 3:
        before, at = result.labels(), rng.integers(3)
        points = np.argwhere(before)
        with suppress(ValueError):
            edit(*rng.choice(points[points[:, time] == at], 2))
        assert_array_equal(*(np.delete(x, at, time) for x in (result.labels(), before)))
    assert len(result.edits) > len(edits)
    result.save(tmp_path / "a.gomoryhu")
    loaded = gh.load(tmp_path / "a.gomoryhu")
    assert_array_equal(loaded.labels(), result.labels())
    frames = np.moveaxis(loaded.labels(), time, 0)
    rows = sorted((x, t) for t, frame in enumerate(frames) for x in np.unique(frame[frame > 0]))
    table = loaded.measure()
    assert list(zip(table["label"], table["centroid_t"], strict=True)) == rows
    assert loaded.region_count() == len(rows)
    while loaded.edits.undo():
        pass
    assert_array_equal(loaded.labels(), labels)


def test_a_label_that_repeats_over_time_names_no_single_region():
    _, result = series()
    with pytest.raises(ValueError, match="Label 20 is at 3 time points"):
        result.edits.prune(20)
    with pytest.raises(ValueError, match="different time points"):
        result.edits.merge((0, 20, 44), (1, 20, 44))
    result.edits.prune(result.edits.split((1, 20, 44)))
    changes = {name: x.tolist() for name, x in result.changes().items() if name != "pixels"}
    assert changes == {"change": ["deleted"], "frame": [1], "before": [20], "after": [0]}


def test_a_track_is_painted_into_a_frame_that_lacks_it():
    labels, result = series()
    result.edits.prune((1, 20, 44))
    result.edits.paint(labels == 20, 20)
    assert_array_equal(result.labels(), labels)
    result.edits.prune((1, 20, 44))
    assert (result.labels() == 20).any(axis=(1, 2)).tolist() == [True, False, True]


def test_filters_classes_and_doubts_tell_the_frames_apart(tmp_path):
    labels, result = series()
    result.edits.paint(np.argwhere(labels[:1] == 20)[5:], 0)
    result.filter(minimum={"pixels": 6})
    assert (result.labels() == 20).any(axis=(1, 2)).tolist() == [False, True, True]
    result.edits.assign("mitotic", (2, 20, 44))
    gh.export(result, tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    named = [x["geometry"]["plane"]["t"] for x in features if "classification" in x["properties"]]
    assert named == [2]
    result.edits.assign("other", (1, 20, 44))
    result.edits.assign_all(result.suggestions())
    assert "" not in result.measure()["class"]
    for doubt in islice(result.doubts(), 9):
        before = result.labels()
        assert np.isin(doubt.labels, before).all()
        doubt.accept()
        assert np.unique(np.nonzero(result.labels() != before)[0]) == doubt.points[0, 0]
