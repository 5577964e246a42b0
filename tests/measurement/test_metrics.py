import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance
from skimage import metrics

from napari_gomoryhu import compare
from napari_gomoryhu.measurement.metrics import SCORES

PERFECT = dict(zip(SCORES, [1, 1, 0, 1, 0, 0, 1], strict=True))


@st.composite
def pairs(draw):
    """A truth, and labels that agree with it in part."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    truth = rng.integers(0, draw(st.integers(2, 6)), (6, 7))
    truth[0, :3] = 0, 1, 1
    wrong = rng.random(truth.shape) < draw(st.floats(0, 1))
    return np.where(wrong, rng.integers(0, 8, truth.shape), truth), truth


def iou(first, second):
    return np.sum(first & second) / np.sum(first | second)


@given(pairs())
def test_rand_and_information_agree_with_scikit_image(pair):
    labels, truth = pair
    scores = compare(labels, truth)
    rand_error = metrics.adapted_rand_error(truth, labels)[0]
    assert scores["adapted_rand_error"] == pytest.approx(rand_error)
    information = metrics.variation_of_information(truth, labels).sum()
    assert scores["variation_of_information"] == pytest.approx(information, abs=1e-12)


@given(pairs())
def test_covering_and_f1_agree_with_their_definitions(pair):
    labels, truth = (x + 1 for x in pair)
    true, found = np.unique(truth), np.unique(labels)
    table = np.array([[iou(truth == t, labels == f) for f in found] for t in true])
    scores = compare(labels, truth)
    sizes = [np.mean(truth == t) for t in true]
    assert scores["covering"] == pytest.approx(table.max(axis=1) @ sizes)
    assert scores["object_f1"] == pytest.approx(2 * np.sum(table > 0.5) / sum(table.shape))


def test_binary_scores_agree_with_scipy():
    rng = np.random.default_rng(0)
    truth = rng.random(500) < 0.3
    labels = truth ^ (rng.random(500) < 0.2)
    scores = compare(labels, truth)
    assert scores["jaccard"] == pytest.approx(1 - distance.jaccard(labels, truth))
    assert scores["dice"] == pytest.approx(1 - distance.dice(labels, truth))
    assert scores["mse"] == pytest.approx(np.mean((1.0 * labels - truth) ** 2))
    assert compare(np.where(labels, 1, 2), truth) == scores


@given(pairs())
def test_numbering_and_type_do_not_matter(pair):
    labels, truth = pair
    names = np.array([0, 2**40, -5, 7, 3, 1, 99, 2])
    assert compare(names[labels], names[truth].astype(float)) == compare(labels, truth)
    assert compare(names[truth], truth) == pytest.approx(PERFECT)


def test_a_missed_and_a_false_object():
    truth = [0, 0, 0, 0, 0, 0, 1, 1, 1, 2]
    scores = compare([0, 0, 0, 0, 0, 9, 4, 4, 0, 0], truth)
    assert scores["jaccard"] == pytest.approx(1 / 3)
    assert scores["object_f1"] == 0.5
    assert scores["mse"] == 0.3


def test_finding_nothing_scores_nothing():
    scores = compare([0, 0, 0, 0], [0, 1, 1, 1])
    assert scores["dice"] == scores["object_f1"] == 0


def test_only_the_mask_is_scored():
    assert compare([1, 1, 2, 2], [3, 3, 3, 4], mask=[1, 1, 0, 1]) == PERFECT


def test_very_many_labels():
    truth = np.arange(200_000) // 2 + 1
    assert compare(truth[::-1], truth) == PERFECT


@pytest.mark.parametrize(
    ("labels", "truth", "mask", "message"),
    [
        ([1, 2], [1, 2, 3], None, "truth has shape"),
        ([1, 2], [1, 2], [1], "mask has shape"),
        ([0.5, 2], [1, 2], None, "whole numbers"),
        ([1, 2], [1, np.nan], None, "whole numbers"),
        ([1, 2], [0, 0], None, "nothing to find"),
        ([1, 2], [1, 2], [0, 0], "nothing to find"),
        ([], [], None, "nothing to find"),
    ],
)
def test_bad_input(labels, truth, mask, message):
    with pytest.raises(ValueError, match=message):
        compare(labels, truth, mask=mask)
