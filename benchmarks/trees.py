"""Exact cut trees beside igraph's, and the paper's segmentation beside Felzenszwalb's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import igraph
import numpy as np
import skimage
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph

import napari_gomoryhu as gh

from . import inputs
from .harness import Row, race, seconds


def rows(data: Path | None) -> Iterator[Row]:
    rng = np.random.default_rng(7)
    pixels = gh.capacity_graph(inputs.photograph(), "paper")
    graphs = {
        "Condensed photograph, threshold 0.1": (_condensed(pixels, 0.1), 0.1),
        "64x64 grid, uniform capacities": (_grid((64, 64), rng), np.inf),
        "16x16x16 grid, uniform capacities": (_grid((16, 16, 16), rng), np.inf),
        "10 nearest neighbours of points in blobs": (_neighbours(2000, rng), np.inf),
        "Random graph of mean degree 8": (_random(4000, rng), np.inf),
    }
    for name, (graph, threshold) in graphs.items():
        upper = sparse.triu(graph, 1).tocoo()
        peer = igraph.Graph(graph.shape[0], np.transpose(upper.coords).tolist())
        yield race(
            f"{name}, {graph.shape[0]:,} vertices",
            partial(gh.cut_tree, graph, threshold),
            "igraph",
            partial(peer.gomory_hu_tree, upper.data.tolist()),
        )
    yield Row("Complete tree of a raw 512x512 photograph", seconds(lambda: gh.cut_tree(pixels)))
    yield Row("512x512 grid, uniform", seconds(partial(gh.cut_tree, _grid((512, 512), rng))))
    yield Row("4x25,000 strip, uniform", seconds(partial(gh.cut_tree, _grid((4, 25000), rng))))
    complete = _reweighted(sparse.csr_array(np.ones((1000, 1000))), rng)
    yield Row("Complete graph, 1,000 vertices", seconds(partial(gh.cut_tree, complete)))
    for side in (512, 2048):
        image = inputs.photograph(side)
        yield race(
            f"`paper`, image to labels, {side}x{side}",
            lambda image=image: gh.segment(image, "paper").labels(),
            "Felzenszwalb",
            partial(skimage.segmentation.felzenszwalb, image, scale=100),
        )


def _condensed(graph: sparse.csr_array, threshold: float) -> sparse.csr_array:
    """Do for the peer what a careful user would: contract arcs that reach the threshold."""
    while graph.max() >= threshold:
        _, group = connected_components(graph >= threshold)
        merge = sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
        upper = sparse.triu(merge.T @ graph @ merge, 1)
        graph = (upper + upper.T).tocsr()
    return graph


def _reweighted(pattern: sparse.sparray, rng: np.random.Generator) -> sparse.csr_array:
    upper = sparse.triu(pattern, 1).tocsr()
    upper.data = rng.uniform(0.1, 1, upper.nnz)
    return upper + upper.T


def _grid(shape: tuple[int, ...], rng: np.random.Generator) -> sparse.csr_array:
    return _reweighted(gh.capacity_graph(np.zeros(shape), "paper"), rng)


def _random(count: int, rng: np.random.Generator) -> sparse.csr_array:
    return _reweighted(sparse.random_array((count, count), density=8 / count, rng=rng), rng)


def _neighbours(count: int, rng: np.random.Generator) -> sparse.csr_array:
    points = rng.normal(size=(count, 2)) + rng.uniform(0, 12, (8, 2))[rng.integers(8, size=count)]
    graph = sparse.csr_array(kneighbors_graph(points, 10, mode="distance"))
    graph.data = np.exp(-np.square(graph.data / graph.data.mean()))
    return graph + graph.T
