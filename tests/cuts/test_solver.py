from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from cut_oracles import random_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from napari_gomoryhu.cuts import solver


@pytest.mark.parametrize("weights", ["uniform", "sixty decades"])
@given(seed=st.integers(0, 2**32))
def test_each_flow_in_a_kept_graph_finds_the_cut_that_enumeration_finds(weights, seed):
    rng = np.random.default_rng(seed)
    half = sparse.triu(random_graph(rng, 7, 16, weights), 1).tocoo()
    ends, exact = np.c_[half.row, half.col], np.array([*map(Fraction, half.data)])
    sides = np.array(list(product([False, True], repeat=7)))
    weight = np.array([exact[side[half.row] != side[half.col]].sum() for side in sides])
    drainage, sinks, too_much = solver.Drainage(7, ends, half.data, np.array([0])), [0], 1e40
    for source in rng.integers(1, 7, 10).tolist():
        if source in sinks:
            continue
        assert not drainage.drains(source, too_much)
        side = drainage.with_source(np.arange(7))
        found = float(exact[side[half.row] != side[half.col]].sum())
        least = weight[sides[:, source] & ~sides[:, sinks].any(axis=1)].min()
        assert side[source]
        assert found == pytest.approx(float(least), rel=1e-12, abs=0)
        drainage.withdraw(source, too_much, found)
        if rng.random() < 0.3:
            drainage.add_sink(source)
            sinks.append(source)
