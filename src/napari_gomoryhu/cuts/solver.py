"""The one door to PyMaxflow, whose Boykov-Kolmogorov algorithm solves every flow.

PyMaxflow hangs on NaN, accepts negative capacities and ends the process when an allocation
fails, so callers pass validated capacities and large problems are sized here first.

What we call the sink is PyMaxflow's source, and the reverse in `sink_side`: it reports the
smallest side for its sink only.
"""

from math import inf, ulp

import maxflow
import numpy as np

from ..arrays import Bools, Floats, Ints, stable_order
from ..limits import require_memory

_BYTES_PER_VERTEX, _BYTES_PER_ARC = 48, 64
# More than a voxel's 26 neighbours, so that only regions with long borders are shared out.
_MOST_ARCS = 32
# A prime, so that the negligible sinks of `Drainage` do not line up in a few columns of an image.
_STAKE_SPACING = 997
# Adding this to both of a vertex's terminal arcs rounds away what is left on them.
_FLUSH = 2.0**1020


def sink_side(tails: Ints, heads: Ints, capacities: Floats, pull: Floats) -> Bools:
    """Solve one minimum cut.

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
    if not len(pull):
        return np.zeros(0, bool)
    graph, vertices = _graph(len(pull), tails, heads, capacities), np.arange(len(pull))
    graph.add_grid_tedges(vertices, np.maximum(-pull, 0), np.maximum(pull, 0))
    graph.maxflow()
    return graph.get_grid_segments(vertices)


class Drainage:
    """Flows from one source after another into a growing set of sinks.

    The residual graph and the search trees are kept (Kohli and Torr, 2005), so a flow costs only
    as much as the neighbourhood that it passes through.
    """

    def __init__(self, count: int, ends: Ints, capacities: Floats, sinks: Ints) -> None:
        count, ends, capacities = _without_hubs(count, ends, capacities)
        self._graph = graph = _graph(count, ends[:, 0], ends[:, 1], capacities)
        graph.add_grid_tedges(sinks, inf, 0)
        # Negligible sinks keep the search trees small. One tree over all that lies beyond the real
        # sinks would be regrown whenever its stem is cut.
        graph.add_grid_tedges(np.arange(0, count, _STAKE_SPACING), ulp(0), 0)
        graph.maxflow()

    def drains(self, source: int, amount: float) -> bool:
        """Send up to `amount` from a vertex. If all of it arrives, that vertex becomes a sink."""
        graph = self._graph
        graph.add_tedge(source, 0.0, amount)
        graph.mark_node(source)
        graph.maxflow(True)
        if graph.get_segment(source):
            return False
        graph.add_tedge(source, inf, 0.0)
        graph.mark_node(source)
        return True

    def with_source(self, vertices: Ints) -> Bools:
        """Tell which vertices lie on the smallest side of the cut that stopped the last source."""
        return self._graph.get_grid_segments(vertices)

    def withdraw(self, source: int, amount: float, arrived: float) -> None:
        """Make a source that was stopped an ordinary vertex again, with a claim to what it sent."""
        # `amount - arrived` may have lost all of `arrived` to rounding, so that is set afresh.
        for capacities in (amount - arrived, 0.0), (_FLUSH, _FLUSH), (arrived, 0.0):
            self._graph.add_tedge(source, *capacities)
        self._graph.mark_node(source)

    def add_sink(self, vertex: int) -> None:
        self._graph.add_tedge(vertex, inf, 0.0)
        self._graph.mark_node(vertex)


def _graph(count: int, tails: Ints, heads: Ints, capacities: Floats) -> maxflow.GraphFloat:
    require_memory(count * _BYTES_PER_VERTEX + len(tails) * _BYTES_PER_ARC, "This minimum cut")
    graph = maxflow.GraphFloat(count, len(tails))
    graph.add_nodes(count)
    if len(tails):
        graph.add_edges(tails, heads, capacities, capacities)
    return graph


def _without_hubs(count: int, ends: Ints, capacities: Floats) -> tuple[int, Ints, Floats]:
    """Share out each hub's arcs among new vertices, which infinite arcs tie to it.

    The solver reads all arcs of a vertex whenever a path passes by, which is quadratic at a hub.
    """
    while (is_hub := np.bincount(ends.ravel(), minlength=count) > 2 * _MOST_ARCS).any():
        flat = ends.flatten()
        slots = np.flatnonzero(is_hub.take(flat))
        slots = slots.take(stable_order(flat.take(slots)))
        hub = flat.take(slots)
        opens = np.diff(hub, prepend=-1) > 0
        opens[::_MOST_ARCS] = True
        flat[slots] = count - 1 + np.cumsum(opens)
        ties = np.stack([hub[opens], flat[slots[opens]]], axis=1)
        count, ends = count + len(ties), np.concatenate([flat.reshape(-1, 2), ties])
        capacities = np.concatenate([capacities, np.full(len(ties), inf)])
    return count, ends, capacities
