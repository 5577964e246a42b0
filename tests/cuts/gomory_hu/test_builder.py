import igraph
import numpy as np
import pytest
from cut_oracles import (
    WEIGHTS,
    assert_arcs_are_cuts,
    assert_is_cut_tree,
    grid_graph,
    random_graph,
    symmetric,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import napari_gomoryhu as gh
from napari_gomoryhu.cuts import solver
from napari_gomoryhu.cuts.gomory_hu import builder, condensation, rounds

seeds = st.integers(0, 2**32)


@pytest.fixture(autouse=True, scope="module")
def _every_step_even_on_tiny_graphs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "_FEW_ARCS", 30)
        patch.setattr(condensation, "_TOO_FEW_TO_COARSEN", 0)
        patch.setattr(condensation, "_WORTHWHILE_NUMBER", 0)
        patch.setattr(condensation, "_ONE_LEVEL", 0.7)
        patch.setattr(solver, "_MOST_ARCS", 3)
        patch.setattr(solver, "_STAKE_SPACING", 7)
        yield


def threshold_for(matrix, factor):
    return factor * np.median(matrix.data) if matrix.nnz else np.inf


@pytest.mark.parametrize("weights", WEIGHTS)
@given(seeds, st.integers(1, 24), st.integers(0, 70), st.sampled_from([np.inf, 3.1, 1.0]))
def test_random_graphs_match_exact_arithmetic(weights, seed, count, arcs, factor):
    matrix = random_graph(np.random.default_rng(seed), count, arcs, weights)
    assert_is_cut_tree(gh.cut_tree(matrix, threshold_for(matrix, factor)), matrix)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("shape", [(7, 9), (4, 4, 4), (2, 30)])
@pytest.mark.parametrize("factor", [np.inf, 3.1])
def test_grids_match_exact_arithmetic(weights, shape, factor):
    matrix = grid_graph(np.random.default_rng(1), shape, weights)
    assert_is_cut_tree(gh.cut_tree(matrix, threshold_for(matrix, factor)), matrix)


@pytest.mark.parametrize("weights", ["equal", "small integers", "uniform", "three decades"])
@pytest.mark.parametrize("shape", [(26, 26), (3, 230), None])
def test_larger_graphs_match_igraph(weights, shape):
    rng = np.random.default_rng(2)
    matrix = grid_graph(rng, shape, weights) if shape else random_graph(rng, 600, 1800, weights)
    half = sparse.triu(matrix, 1).tocoo()
    peer = igraph.Graph(matrix.shape[0], np.c_[half.row, half.col].tolist())
    tree = gh.cut_tree(matrix)
    expected = np.sort(peer.gomory_hu_tree(half.data.tolist()).es["flow"])
    np.testing.assert_allclose(tree.flows, expected, rtol=1e-9)
    assert_arcs_are_cuts(tree, matrix)


def test_cuts_put_off_to_later_rounds_give_the_same_tree(monkeypatch):
    matrix = grid_graph(np.random.default_rng(3), (4, 400), "uniform")
    expected = gh.cut_tree(matrix)
    monkeypatch.setattr(rounds, "_COVERINGS", 0)
    tree = gh.cut_tree(matrix)
    np.testing.assert_allclose(tree.flows, expected.flows, rtol=1e-12)
    np.testing.assert_array_equal(tree.partition(flow=1.5), expected.partition(flow=1.5))


def test_complete_graph_on_four_vertices_gives_a_star():
    tree = gh.cut_tree(np.ones((4, 4)))
    assert tree.flows.tolist() == [3, 3, 3]
    assert np.bincount(tree.arcs.ravel()).max() == 3


@pytest.fixture
def round_sizes(monkeypatch):
    sizes = []

    def counted(network, *rest, **named):
        sizes.append(network.count)
        return rounds.cut_round(network, *rest, **named)

    monkeypatch.setattr(builder, "_FEW_ARCS", np.inf)
    monkeypatch.setattr(builder, "cut_round", counted)
    return sizes


@pytest.mark.parametrize("power", [1, 8])
def test_in_a_dense_graph_one_round_cuts_around_each_vertex(round_sizes, power):
    weights = np.random.default_rng(4).uniform(0.1, 1, (120, 120)) ** power
    matrix = np.triu(weights, 1) + np.triu(weights, 1).T
    np.testing.assert_allclose(gh.cut_tree(matrix).flows, np.sort(matrix.sum(axis=0))[:-1])
    assert len(round_sizes) == 1


def test_a_chain_of_ever_lighter_beads_is_halved_and_not_peeled(round_sizes):
    beads = 256
    bead = np.arange(4 * beads) // 4
    within = (bead[:, None] == bead) * (2 - bead / beads)
    between = (bead[:, None] + 1 == bead) * (1 + bead / beads) / 100
    tree = gh.cut_tree(within + between + between.T)
    np.testing.assert_allclose(tree.flows[: beads - 1], 0.16 * (1 + np.arange(1, beads) / beads))
    assert sum(round_sizes) < 40 * len(bead)


def test_a_long_cycle_has_flow_two_everywhere():
    ring = np.arange(20_000)
    tree = gh.cut_tree(symmetric(len(ring), ring, np.roll(ring, 1), np.ones(len(ring))))
    assert set(tree.flows) == {2}


@pytest.mark.parametrize("scale", [1e-305, 1e290])
def test_extreme_units_only_scale_the_flows(scale):
    matrix = grid_graph(np.random.default_rng(5), (6, 6), "uniform")
    np.testing.assert_allclose(gh.cut_tree(matrix * scale).flows, gh.cut_tree(matrix).flows * scale)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([[0, -1], [-1, 0]], "not negative"),
        ([[0, np.nan], [np.nan, 0]], "finite"),
        ([[0, np.inf], [np.inf, 0]], "finite"),
        ([[0, 1e308], [1e308, 0]], "Scale them down"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[0, 0], [1e-50, 0]], "symmetric"),
        ([[0, 1j], [1j, 0]], "real"),
        (np.ones((2, 3)), "square"),
        (np.ones((0, 0)), "square"),
        (np.ones(4), "square"),
        (sparse.coo_array((2**30, 2**30)), "limit"),
    ],
)
def test_bad_graphs_are_refused(graph, message):
    with pytest.raises(ValueError, match=message):
        gh.cut_tree(graph)


@pytest.mark.parametrize("threshold", [0, -1, np.nan])
def test_bad_thresholds_are_refused(threshold):
    with pytest.raises(ValueError, match="threshold"):
        gh.cut_tree(np.ones((2, 2)), threshold)


def test_the_graph_is_not_changed():
    matrix = sparse.csr_array(([1.0, 2.0, 0.0, 3.0], [1, 1, 0, 0], [0, 3, 4]), shape=(2, 2))
    assert gh.cut_tree(matrix).flows.tolist() == [3]
    assert matrix.data.tolist() == [1, 2, 0, 3]
