from itertools import pairwise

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


def test_labels_may_be_lazy_boolean_or_whole_floats():
    image, _, flawed = field()
    for labels in (da.from_array(flawed, 50), flawed > 0, flawed.astype(np.float32)):
        assert_array_equal(gh.proofread(labels, image).labels(), labels)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[1, -1]], "whole numbers"),
        ([[1, 0.5]], "whole numbers"),
        ([[1, np.nan]], "whole numbers"),
        ([[1, 2**31]], "whole numbers"),
        ([[1, 2, 3]], "shape"),
    ],
)
def test_what_is_not_labels_of_the_image_is_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        gh.proofread(labels, np.ones((1, 2)))


@pytest.mark.parametrize("axes", ["TYX", "YXT"])
def test_numbers_that_repeat_over_time_are_edited_apart(axes):
    image, _, flawed = field()
    time = axes.index("T")
    result = gh.proofread(np.stack([flawed] * 3, time), np.stack([image] * 3, time), axes=axes)
    assert "t x 1,000" in result.notes[0]
    result.edits.prune(1020)
    for at, frame in enumerate(np.moveaxis(result.labels(), time, 0)):
        kept = (flawed > 0) & ((flawed != 20) | (at != 1))
        assert_array_equal(frame, kept * (flawed + 1000 * at))
    with pytest.raises(ValueError, match="too high"):
        gh.proofread(np.full((3, 3, 3), 10**8), np.ones((3, 3, 3)), axes=axes)
