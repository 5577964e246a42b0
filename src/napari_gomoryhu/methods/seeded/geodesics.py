"""Shortest paths from seeds, over arcs whose lengths change with every stroke."""

import numpy as np
from scipy import sparse

from ...arrays import Bools, Floats, Ints
from ...runtime.kernels import kernel


class Paths:
    """The arcs at each of `count` vertices, listed once for many searches."""

    def __init__(self, count: int, ends: Ints, lengths: Floats) -> None:
        both_ways = np.r_[ends[:, ::-1], ends].T
        self._arcs = sparse.csr_array((np.tile(np.float32(lengths), 2), both_ways), (count, count))

    def distances(self, sources: Ints, traits: Floats, closed: Bools, limit: float) -> Floats:
        """Return each vertex's distance from the nearest source, up to `limit`.

        A step costs its arc's length, plus the greatest change among the `traits`, which have a row
        for each vertex. No path enters what is `closed`. SciPy's `dijkstra` takes 5 times as long.
        """
        arcs, sources = self._arcs, np.unique(sources)
        distance = np.where(closed, np.float32(0), np.float32(limit))
        heap, place = np.empty(len(closed), np.int32), np.full(len(closed), -1, np.int32)
        distance[sources], heap[: len(sources)], place[sources] = 0, sources, range(len(sources))
        _search(arcs.indptr, arcs.indices, arcs.data, traits, distance, heap, place, len(sources))
        return np.where(closed, np.float32(limit), distance)


@kernel
def _search(
    start: Ints,
    heads: Ints,
    lengths: Floats,
    traits: Floats,
    distance: Floats,
    heap: Ints,
    place: Ints,
    size: int,
) -> None:
    """Run Dijkstra's algorithm on a binary `heap` of vertices, each of which knows its `place`."""
    while size:
        tail, size = heap[0], size - 1
        last, at = heap[size], 0
        while 2 * at + 1 < size:
            child = 2 * at + 1
            child += distance[heap[child + 1]] < distance[heap[child]]
            if distance[last] <= distance[heap[child]]:
                break
            heap[at], place[heap[child]], at = heap[child], at, child
        heap[at], place[last] = last, at
        for arc in range(start[tail], start[tail + 1]):
            head, change = heads[arc], np.float32(0)
            reached = distance[tail] + lengths[arc]
            if reached >= distance[head]:
                continue
            for column in range(traits.shape[1]):
                change = max(change, abs(traits[tail, column] - traits[head, column]))
            if reached + change < distance[head]:
                distance[head], at = reached + change, place[head]
                if at < 0:
                    at, size = size, size + 1
                while at and distance[heap[(at - 1) // 2]] > distance[head]:
                    parent = (at - 1) // 2
                    heap[at], place[heap[parent]], at = heap[parent], at, parent
                heap[at], place[head] = head, at
