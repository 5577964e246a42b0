"""The one door to PyMaxflow.

PyMaxflow hangs on NaN, accepts negative capacities and ends the process when an allocation
fails, so callers pass validated capacities and large problems are sized here first.
"""

from collections.abc import Sequence
from itertools import pairwise

import maxflow
import numpy as np

from ..arrays import Bools, Floats, Ints
from ..limits import require_memory

_BYTES_PER_VERTEX, _BYTES_PER_ARC = 48, 64
# Capacities within this many octaves of each other can share a stage.
_OCTAVES = 7


def sink_side(
    tails: Ints, heads: Ints, capacities: Floats, pull: Floats, heavy_first: bool = False
) -> Bools:
    """Solve one minimum cut with the Boykov-Kolmogorov algorithm.

    Parameters
    ----------
    tails, heads, capacities
        The arcs. Capacities are finite and not negative.
    pull
        For each vertex, the capacity that ties it to the sink if positive, or to the source if
        negative. Finite.
    heavy_first
        Add the arcs in stages if they differ widely, and let the flow settle after each. Where it
        must go far, light arcs would otherwise throttle path after path.

    Returns
    -------
    The sink's side. Among equal cuts it is the smallest.
    """
    count = len(pull)
    if count == 0:
        return np.zeros(0, bool)
    require_memory(count * _BYTES_PER_VERTEX + len(tails) * _BYTES_PER_ARC, "This minimum cut")
    graph = maxflow.GraphFloat(count, len(tails))
    vertices = graph.add_nodes(count)
    graph.add_grid_tedges(vertices, np.maximum(-pull, 0), np.maximum(pull, 0))
    for arcs in _stages(capacities) if heavy_first else [slice(None)]:
        if len(weights := capacities[arcs]):
            graph.add_edges(tails[arcs], heads[arcs], weights, weights)
        graph.maxflow()
    return graph.get_grid_segments(vertices)


def _stages(capacities: Floats) -> Sequence[Ints | slice]:
    """Group the arcs, heaviest first, so that none joins a crowd of far lighter ones."""
    sample = np.sort(capacities[:: 1 + len(capacities) // 256])
    octiles = sample[len(sample) // 16 :: 1 + len(sample) // 8]
    ceilings = _OCTAVES * np.unique(np.frexp(octiles)[1] // _OCTAVES + 1)[::-1]
    ceilings = ceilings[ceilings + _OCTAVES < np.frexp(capacities.max(initial=0))[1]]
    if not len(ceilings):
        return [slice(None)]
    bounds = pairwise([np.inf, *np.ldexp(1.0, ceilings), 0])
    return [np.flatnonzero((low <= capacities) & (capacities < high)) for high, low in bounds]
