"""Clustering of feature tables, beside scikit-learn's clusterers on the same scaled columns."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import cluster, datasets, metrics, preprocessing

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Floats, Ints

from .harness import Row, race

TABLES = {
    "blobs": partial(datasets.make_blobs, 1000, centers=[[0, 0], [5, 0], [0, 5]], random_state=9),
    "moons": partial(datasets.make_moons, 1000, noise=0.1, random_state=9),
    "rings": partial(datasets.make_circles, 1000, noise=0.07, factor=0.5, random_state=9),
    "iris": partial(datasets.load_iris, return_X_y=True),
    "wine": partial(datasets.load_wine, return_X_y=True),
    "breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "digits": partial(datasets.load_digits, return_X_y=True),
}
PEERS = {
    "k-means": partial(cluster.KMeans, n_init=10, random_state=0),
    "Ward": cluster.AgglomerativeClustering,
    "spectral": partial(cluster.SpectralClustering, affinity="nearest_neighbors", random_state=0),
}


def rows(data: Path | None) -> Iterator[Row]:
    ours, theirs = [], []
    for name, load in TABLES.items():
        points, truth = load()
        k = len(set(truth))
        ours.append(metrics.adjusted_rand_score(truth, gh.cluster(points, k).labels()))
        theirs.append([metrics.adjusted_rand_score(truth, _peer(p, points, k)) for p in PEERS])
        yield _beside_best(f"Adjusted Rand index at the true K, {name}", ours[-1], theirs[-1])
    yield _beside_best("The mean of these", np.mean(ours), np.mean(theirs, axis=0))

    for count in (1_000, 3_000, 30_000):
        points, _ = datasets.make_blobs(count, 4, centers=8, random_state=0)
        yield race(
            f"All nested clusters of {count:,} rows by 4 columns",
            partial(gh.cluster, points),
            "scikit-learn HDBSCAN",
            partial(cluster.HDBSCAN(15, copy=True).fit, points),
        )


def _peer(name: str, points: Floats, k: int) -> Ints:
    with warnings.catch_warnings(action="ignore"):  # of graphs that are not connected
        return PEERS[name](k).fit_predict(preprocessing.scale(points))


def _beside_best(what: str, ours: float, theirs: Floats) -> Row:
    return Row(what, ours, "", list(PEERS)[np.argmax(theirs)], max(theirs))
