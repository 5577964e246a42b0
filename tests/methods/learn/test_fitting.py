import numpy as np
import pytest
from learning import f1, ring_model, rings
from scipy import sparse

import napari_gomoryhu as gh
from napari_gomoryhu.methods.learn.examples import cut_examples
from napari_gomoryhu.methods.learn.fitting import Trial, f1_score, fit_order, prior_order
from napari_gomoryhu.methods.learn.order import Clumps, Order
from napari_gomoryhu.methods.learn.patches import Patches
from napari_gomoryhu.methods.learn.targets import target_maps


def example_of(image, labels, known=None):
    (example,) = cut_examples(gh.Scan.of(image), labels, known, False, 1.0, "it")
    return example


def trial_of(image, truth):
    example = example_of(image, truth)
    return Trial.of(example, ring_model().view, ring_model().weights, example.known)


def test_the_score_is_the_f1_of_the_default_partition():
    image, truth = rings(2)
    truth[np.isin(truth, [1, 2])] = 0
    truth[:2, :2] = 99
    expected = f1(gh.segment(image, model=ring_model()).labels(), truth)
    assert expected < 1
    assert f1_score([trial_of(image, truth)], ring_model().order, 200)[0] == pytest.approx(expected)


def test_slivers_at_the_edge_of_a_box_are_not_scored():
    image, truth = rings(2)
    truth[:, 88:] = 0
    truth[:2, :2], truth[:2, 98:] = 98, 99
    example = example_of(image, truth, np.indices(truth.shape)[1] < 100)
    trial = Trial.of(example, ring_model().view, ring_model().weights, example.known)
    assert f1_score([trial], ring_model().order, 200)[1] == len(example.sizes) - 1


@pytest.mark.parametrize("flow", [0.008, 0.2])
@pytest.mark.parametrize("apart", [True, False])
def test_the_fitted_level_parts_two_lobes_only_if_the_examples_do(flow, apart):
    lobes, totals = np.array([[100, 0.15, 1]]), np.array([[200, 0.3, 2]])
    clumps = Clumps(np.array([[0, 1]]), np.array([flow]), lobes, np.zeros(2, int), totals, 1.0, 2)
    sizes, objects = np.array([100, 100]), np.array([100, 100] if apart else [200])
    shared = sparse.coo_array((sizes, ([0, 1], [1, 1 + apart])))
    order = fit_order(
        [Trial(clumps, shared, sizes, sizes, objects, objects > 0, objects < 0)] * 20, Order(), 100
    )
    assert (clumps.rank(order, 0).heights[-1] < 1) == apart


def test_a_large_lobe_is_twice_a_typical_object():
    rods = np.zeros((40, 110), int)
    rods[4:15, 5:105], rods[24:35, 5:105] = 1, 2
    across = sum((depth / 5.5) ** 4 for depth in 5.5 - abs(np.arange(-5, 6)))
    order = prior_order([example_of(rods, rods)], 5.5)
    assert order.large_lobe == pytest.approx(2 * 100 * across / 5.5**2, rel=0.1)


@pytest.mark.parametrize("height", [20, 60])
def test_a_neck_is_judged_beside_the_waist_of_a_typical_object(height):
    columns = np.zeros((height, 20, 110), int)
    columns[:, 4:15, 5:45], columns[:, 4:15, 55:95] = 1, 2
    across = sum((depth / 5.5) ** 4 for depth in 5.5 - abs(np.arange(-5, 6)))
    order = prior_order([example_of(columns, columns)], 5.5)
    assert order.neck == pytest.approx(height * across / 5.5**2 / 6)


def test_empty_fields_are_taught_though_no_box_shows_one():
    patches = Patches([example_of(*rings(0))], ring_model().view, np.random.default_rng(0))
    last = [[values[-1] for values in patches.batch()] for _ in range(20)]
    empty = [(x, weights) for x, targets, weights in last if not targets.any()]
    assert 3 <= len(empty) <= 15
    assert all(x.std() > 0 and weights[0].all() for x, weights in empty)


def test_the_edge_of_a_box_is_not_taught_as_an_outline():
    rows, columns = np.indices((40, 40))
    disc = (np.hypot(rows - 20, columns - 20) < 10).astype(int)
    whole = target_maps(example_of(disc, disc), 9.5)
    *cut, _, sure = target_maps(example_of(disc, disc, columns < 24), 9.5)
    assert sure[0, disc[:, :24] > 0].mean() > 0.5
    for ours, expected in zip(cut, whole, strict=False):
        np.testing.assert_allclose(ours * sure, expected[..., :24] * sure, atol=0.01)
