"""Tools for deciding in which order the arcs of a tree are cut."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats, Ints
from ..graphs.union_find import find_ends
from ..runtime.kernels import kernel
from .partitions import Ranking


def side_sums(arcs: Ints, values: Array) -> Floats:
    """Join nodes along the arcs in turn, and total `values` on both sides of each.

    `values` has one row for each node, or is a vector. The result has shape `(arcs, 2, ...)`.
    """
    return _sides(arcs, values, peak=False)


def side_peaks(arcs: Ints, values: Floats) -> Floats:
    """Like `side_sums`, with the greatest value on either side."""
    return _sides(arcs, values, peak=True)


def without_fragments(ranking: Ranking, sizes: Ints, min_size: int) -> Ranking:
    """Never cut an arc that would leave a side smaller than `min_size`.

    Going up from the finest partition, a fragment stays with the first region it joins. So every
    leaf is large enough, unless it is all that there is.
    """
    order = np.argsort(ranking.heights, kind="stable")[::-1]
    small = side_sums(ranking.arcs[order], np.r_[sizes, np.inf]).min(axis=1) < min_size
    heights = ranking.heights.astype(float)
    heights[order[small]] = np.inf
    return replace(ranking, heights=heights)


def _sides(arcs: Ints, values: Array, peak: bool) -> Floats:
    totals = np.array(values, np.float64, order="C")
    totals = totals[:, None] if totals.ndim == 1 else totals
    sides = np.empty((len(arcs), 2, totals.shape[1]))
    pairs = np.ascontiguousarray(arcs.reshape(-1, 2) % max(len(totals), 1), np.int32)
    _accumulate(pairs, peak, np.arange(len(totals), dtype=np.int32), totals, sides)
    return sides.reshape(len(arcs), 2, *values.shape[1:])


@kernel
def _accumulate(arcs: Ints, peak: bool, root: Ints, totals: Floats, sides: Floats) -> None:
    for index in range(len(arcs)):
        first, second = find_ends(root, arcs, index)
        root[max(first, second)] = min(first, second)
        for column in range(totals.shape[1]):
            one, other = totals[first, column], totals[second, column]
            sides[index, 0, column], sides[index, 1, column] = one, other
            totals[min(first, second), column] = max(one, other) if peak else one + other
