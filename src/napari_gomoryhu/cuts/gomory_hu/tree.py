"""The cut tree and the questions it answers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from ...arrays import Bools, Floats, Ints
from ...graphs.union_find import components
from .network import Forest, Network, least_reaching
from .tree_paths import side_weights
from .validation import read_graph


class Cut(NamedTuple):
    """A minimum cut: its weight and, for each vertex, whether it lies on the side of `s`.

    If `side` is `None`, both ends lie in one condensed node, and the flow is *at least* `value`.
    """

    value: float
    side: Bools | None


@dataclass(frozen=True)
class CutTree:
    """A Gomory-Hu tree: removing an arc leaves the two sides of a minimum cut between its ends.

    Attributes
    ----------
    node
        The tree node of each vertex. Vertices with a flow of at least `threshold` between them
        share one. For an image it has the image's shape, with -1 at pixels that are left out.
    arcs, flows
        Shapes `(nodes - 1, 2)` and `(nodes - 1,)`, lightest first. Arcs of zero flow join
        separate components.
    """

    node: Ints
    arcs: Ints
    flows: Floats
    threshold: float

    @property
    def node_count(self) -> int:
        return len(self.arcs) + 1

    def __repr__(self) -> str:
        return f"CutTree({self.node.size} vertices, {self.node_count} nodes, {self.threshold=})"

    def min_cut(self, s: int | tuple[int, ...], t: int | tuple[int, ...]) -> Cut:
        """Return the minimum cut between two vertices: the lightest arc on the path between."""
        source, sink = self._node_of(s), self._node_of(t)
        if np.array_equal(s, t):
            raise ValueError("A cut needs two different vertices.")
        if source == sink:
            return Cut(self.threshold, None)
        arc = self.lightest_arc(source, sink)
        piece, _ = components(self.node_count, np.delete(self.arcs, arc, axis=0))
        return Cut(float(self.flows[arc]), np.append(piece == piece[source], False)[self.node])

    def lightest_arc(self, source: int, sink: int) -> int:
        """Return the index of the lightest arc on the path between two different nodes."""
        links = scipy.sparse.coo_array(
            (np.ones(len(self.arcs)), self.arcs.T), (self.node_count,) * 2
        )
        _, above = scipy.sparse.csgraph.breadth_first_order(links, source, directed=False)
        on_path = np.zeros(self.node_count, bool)
        while sink >= 0:
            on_path[sink], sink = True, above[sink]
        return int(on_path[self.arcs].all(axis=1).argmax())

    def partition(self, k: int | None = None, *, flow: float | None = None) -> Ints:
        """Return the part, from 0, of each vertex once the lightest arcs are removed.

        Give either `k`, the number of parts, or `flow`, to remove all arcs lighter than that. Of
        all partitions into as many parts, this one has the least maximum flow between two parts
        (Wu and Leahy, 1993).
        """
        if flow is not None and k is None:
            if not flow <= self.threshold:
                raise ValueError(f"This tree knows only flows up to {self.threshold}, not {flow}.")
            k = 1 + int(np.searchsorted(self.flows, least_reaching(flow)))
        elif k is None or flow is not None:
            raise ValueError("Give either k or flow.")
        if not 1 <= k <= self.node_count:
            raise ValueError(f"k must be from 1 to {self.node_count}, not {k}.")
        part, _ = components(self.node_count, self.arcs[k - 1 :])
        return np.append(part, np.int32(-1))[self.node]

    def verify(self, graph: Any) -> bool:
        """Check, in near-linear time, that the side of every arc weighs the arc's flow.

        That proves each flow an upper bound with a real cut behind it. Proving that no lighter
        cut exists would take a maximum flow for each arc.

        Parameters
        ----------
        graph : array or sparse array
            The symmetric matrix of capacities that the tree was built from.

        Returns
        -------
        bool
            `True`. A tree that fails raises a `ValueError`, which names the first fault.
        """
        count, ends, capacities = read_graph(graph)
        node, nodes = np.asarray(self.node, np.int32).ravel(), self.node_count
        if count != len(node) or (node[ends] < 0).any():
            raise ValueError("The graph has other vertices than the tree.")
        held = np.unique(node[node >= 0])
        if not (np.array_equal(held, np.arange(nodes)) and np.isin(self.arcs, held).all()):
            raise ValueError(f"The tree's {nodes} nodes do not each hold a vertex.")
        if components(nodes, self.arcs)[1] != 1:
            raise ValueError("The arcs do not form a tree.")
        arcs = np.ascontiguousarray(self.arcs, np.int32)
        network = Network(node[ends], capacities, np.ones(nodes, bool))
        weights = side_weights(network, Forest(held, nodes, arcs, self.flows))
        for arc in np.flatnonzero(~np.isclose(weights, self.flows, rtol=1e-9, atol=0)):
            raise ValueError(
                f"Arc {arc} has a flow of {self.flows[arc]}, but its side weighs {weights[arc]}."
            )
        return True

    def _node_of(self, vertex: int | tuple[int, ...]) -> int:
        index = np.atleast_1d(vertex)
        if len(index) != self.node.ndim or np.any(index < 0) or np.any(index >= self.node.shape):
            raise ValueError(f"Vertex {vertex} is outside shape {self.node.shape}.")
        node = int(self.node[tuple(index)])
        if node < 0:
            raise ValueError(f"Vertex {vertex} is not part of the graph: it is background.")
        return node
