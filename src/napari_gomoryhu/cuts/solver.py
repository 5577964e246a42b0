"""The one door to PyMaxflow.

PyMaxflow hangs on NaN, accepts negative capacities and ends the process when an allocation
fails, so callers pass validated capacities and large problems are sized here first.
"""

import maxflow
import numpy as np

from ..arrays import Bools, Floats, Ints
from ..limits import require_memory

_BYTES_PER_VERTEX, _BYTES_PER_ARC = 48, 64


def sink_side(tails: Ints, heads: Ints, capacities: Floats, pull: Floats) -> Bools:
    """Solve one minimum cut with the Boykov-Kolmogorov algorithm.

    Parameters
    ----------
    tails, heads, capacities
        The arcs. Capacities are finite and not negative.
    pull
        For each vertex, the capacity that ties it to the sink if positive, or to the source if
        negative. Finite.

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
    if len(tails):
        graph.add_edges(tails, heads, capacities, capacities)
    graph.add_grid_tedges(vertices, np.maximum(-pull, 0), np.maximum(pull, 0))
    graph.maxflow()
    return graph.get_grid_segments(vertices)
