import numpy as np
from numpy.testing import assert_allclose

from napari_gomoryhu.review.odds import Model


def test_a_model_adds_the_leaf_of_each_tree_to_its_regression():
    model = Model(
        1.0,
        {"size": 2.0, "level": -1.0},
        features=[[0, 1], [1, 1]],
        thresholds=[[0.5, 0.5], [0.2, 0.8]],
        leaves=[[0, 10, 20, 30], [0, 100, 200, 300]],
    )
    evidence = {"level": np.array([[0, 0.4, 0.6, 1]]), "size": np.array([[0, 1, 0, 1.0]])}
    assert_allclose(model.log_odds(evidence), [[1, 2.6 + 110, 0.4 + 120, 2 + 330]])
