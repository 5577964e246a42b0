import numpy as np
import pytest
from flawed_labels import MISSED, field, matches
from hierarchies import build

import napari_gomoryhu as gh
from napari_gomoryhu.review.clicks import likeliest_split


@pytest.mark.parametrize(("depth", "sign", "blank"), [(0, 1, 0), (0, -1, 1), (21, -1, 0)])
def test_a_click_adds_the_object_under_it(depth, sign, blank):
    image, truth, flawed = field(depth)
    result = gh.proofread(flawed * (not blank), sign * image.astype(float))
    point = (depth // 2,) * bool(depth) + (MISSED[0] + 3, MISSED[1] - 2)
    label = result.add(point)
    assert matches(truth == 90, result.labels() == label) == (1, 1)
    with pytest.raises(ValueError, match=f"Region {label} is there"):
        result.add(point)
    before = result.labels()
    result.edits.prune(label)
    result.add(point)
    assert np.array_equal(result.labels(), before)


def test_a_click_brings_back_one_of_several_regions_that_were_deleted_together():
    image, truth, _ = field()
    result = gh.proofread(truth, image)
    result.edits.prune(50, 60, 70)
    assert result.add((60, 60)) == 60
    assert np.array_equal(result.labels(), truth * ~np.isin(truth, [50, 70]))


@pytest.mark.parametrize("label", [10, 70])
def test_a_click_splits_off_the_separate_piece_under_it(label):
    image, truth, _ = field()
    result = gh.proofread(np.where(np.isin(truth, [10, 70, 120]), 10, truth), image)
    piece = np.argwhere(truth == label)
    assert np.array_equal(likeliest_split(result.leaves, piece[9].tolist()), piece)


def test_both_sides_of_a_new_cut_keep_their_class_and_hold_at_every_k():
    image, truth, _ = field()
    half = (truth == 60) & (np.indices(truth.shape)[1] > 60)
    for name in None, "mitotic":
        result = gh.proofread(truth, image)
        if name:
            result.edits.assign(name, 60)
        result.edits.detach(half)
        assert np.array_equal(result.class_map() > 0, (truth == 60) * bool(name))
        for k in range(result.k):
            assert matches(1 * (truth == 60) + half, result.labels(k))[0] == 2


def test_a_click_on_nothing_adds_nothing():
    image, _, flawed = field()
    for pixels in (image, 0 * image):
        with pytest.raises(ValueError, match="No object"):
            gh.proofread(flawed, pixels).add((40, 120))


def test_a_click_splits_a_single_leaf_at_its_neck():
    image, truth, flawed = field()
    leaf = np.searchsorted(np.unique(flawed), flawed)
    result = build(leaf, [0] * (leaf.max() + 1), image)
    result.edits.detach(likeliest_split(result.leaves, (20, 44)))
    assert matches(truth * np.isin(truth, [20, 130]), result.labels())[0] == 2


def test_a_drag_between_two_nuclei_parts_them_where_the_tree_would_not():
    image, _, flawed = field()
    leaf = np.searchsorted(np.unique(flawed), flawed)
    leaf[(flawed == 20) & (np.indices(leaf.shape)[1] > 57)] = leaf.max() + 1
    result = build(leaf, [0] * leaf.max() + [2], image, k=leaf.max() - 1)
    result.edits.cannot_link((20, 44), (20, 60))
    parted = result.labels()[20]
    assert len({*parted[36:50]}) == len({*parted[55:68]}) == 1
    assert parted[44] != parted[60]
    assert result.edits.done == ["cannot-link"]
    result.edits.undo()
    assert (result.labels()[20, 36:68] == 2).all()
    result.edits.redo()
    assert (result.labels()[20] == parted).all()


def test_parting_a_small_profile_leaves_its_neighbour_whole():
    """The first cut between the clicks would take half of the neighbour along."""
    leaf = np.repeat([[1] * 22 + [2] * 14 + [3] * 6], 6, axis=0)
    walls = np.isin(np.indices(leaf.shape)[1], (35, 36))
    image = np.pad(np.where(walls, 60.0, 200), 1)
    image = np.pad(image, 6, constant_values=200)
    fine, coarse = leaf + (leaf > 1), 1 + 2 * (leaf > 1)
    for leaves, parents in ((fine, [0, 0, 1, 1, 3]), (coarse, [0, 0, 1, 1])):
        result = build(np.pad(leaves, 7, constant_values=2), parents, image, k=2)
        assert likeliest_split(result.leaves, (10, 46))[:, 1].min() > 7 + 34
        result.edits.cannot_link((10, 46), (10, 24))
        labels = result.labels()[7:-7, 7:-7]
        assert np.all(labels[:, :35] == 1)
        assert np.all(labels[:, 37:] > 2)
