"""Build exact Gomory-Hu cut trees. `docs/algorithm.md` explains why each step is exact."""

from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...graphs.union_find import components, first_members
from .condensation import coarsen, condense
from .contraction import Contraction, rejoin, split
from .network import INCONSISTENT, Forest, Network, least_reaching
from .rounds import cut_round
from .tree import CutTree
from .validation import read_graph

# With more arcs than this, the cuts lighter than this quantile of the capacities come first.
_FEW_ARCS, _LIGHT_SHARE = 1000, 0.7
_MEDIAN_EVERY = 3


def cut_tree(graph: Any, threshold: float = np.inf) -> CutTree:
    """Build the Gomory-Hu tree of a graph.

    Parameters
    ----------
    graph : array or sparse array
        A symmetric matrix of capacities, usually sparse. Its diagonal is ignored.
    threshold : float, optional
        Vertices with at least this much flow between them share one node. All lighter cuts stay
        exact, and the tree is far quicker to build: Wu and Leahy's partially equivalent tree.

    Returns
    -------
    CutTree
        A minimum cut for every pair of vertices.

    References
    ----------
    R. E. Gomory and T. C. Hu, "Multi-terminal network flows", SIAM J. Appl. Math. 9, 1961.

    Examples
    --------
    >>> tree = cut_tree([[0, 5, 1], [5, 0, 1], [1, 1, 0]])
    >>> tree.flows.tolist(), tree.partition(k=2).tolist()
    ([2.0, 6.0], [0, 0, 1])
    """
    if not threshold > 0:
        raise ValueError(f"The threshold must be above 0, not {threshold}.")
    return build_tree(*read_graph(graph), threshold)


def build_tree(count: int, ends: Ints, capacities: Floats, threshold: float) -> CutTree:
    """Like `cut_tree`, for a list of arcs whose capacities are known to be finite and positive."""
    pairs, weights = np.ascontiguousarray(ends, np.int32), np.ascontiguousarray(capacities, float)
    network = Network.of(pairs, weights, np.ones(count, bool))
    return as_tree(build_forest(network, least_reaching(threshold)), threshold)


def build_forest(network: Network, threshold: float) -> Forest:
    """Part all terminals of a network, starting from the cuts of a much smaller one."""
    network, place = condense(network, threshold)
    if (coarse := coarsen(network)) is not None:
        start = _cuts_between_hosts(*coarse, threshold)
    elif (light := _light_capacity(network)) < threshold:
        # Light cuts come cheaply, as the heavier arcs condense. Left for later, the specks and
        # regions behind them would each take a round.
        start = build_forest(network, light), np.arange(network.count, dtype=np.int32)
    else:
        start = cut_round(network, threshold)
    forest = _finish(*split(network, *start), threshold)
    return forest._replace(node=forest.node.take(place))


def as_tree(forest: Forest, threshold: float) -> CutTree:
    """Number the nodes by first vertex, join the components, and sort the arcs by flow."""
    number = np.empty(forest.node_count, np.int32)
    number[first_members(forest.node, forest.node_count).argsort()] = np.arange(forest.node_count)
    order = forest.flows.argsort()
    arcs, flows = number.take(forest.arcs.take(order, axis=0)), forest.flows.take(order)
    if len(arcs) < forest.node_count - 1:
        roots = first_members(*components(forest.node_count, arcs))[1:]
        arcs = np.concatenate([np.stack([0 * roots, roots], axis=1), arcs])
        flows = np.concatenate([np.zeros(len(roots)), flows])
    return CutTree(number.take(forest.node), arcs, flows, float(threshold))


def _cuts_between_hosts(
    coarse: Network, place: Ints, hosts: Ints, threshold: float
) -> tuple[Forest, Ints]:
    """Solve a coarsened network. Also returns the vertex that each fine one is merged into."""
    forest, same = build_forest(coarse, threshold), np.arange(len(place), dtype=np.int32)
    # Hosts that share a node have been found inseparable already.
    hosts, node = hosts[coarse.terminal], forest.node[coarse.terminal]
    chosen = np.empty(forest.node_count, np.int32)
    chosen[node] = hosts
    same[hosts] = chosen.take(node)
    return forest._replace(node=forest.node.take(place)), same


def _light_capacity(network: Network) -> float:
    if len(network.ends) <= _FEW_ARCS:
        return np.inf
    return float(np.quantile(network.capacity, _LIGHT_SHARE))


def _finish(pieces: Network, first: Contraction, threshold: float) -> Forest:
    """Cut and split in rounds until every piece is down to one terminal."""
    splits = [first]
    while pieces.count:
        pieces, place = condense(pieces, threshold)
        # Where degrees fall steadily along a chain, the highest root would only peel off its end.
        forest, same = cut_round(pieces, threshold, median=len(splits) % _MEDIAN_EVERY == 0)
        terminals = np.count_nonzero(pieces.terminal)
        pieces, step = split(pieces, forest, same)
        if not len(forest.arcs) and np.count_nonzero(pieces.terminal) == terminals:
            raise RuntimeError(INCONSISTENT)  # or else the same round would repeat for ever
        splits.append(step._replace(place=step.place.take(place)))
    return rejoin(splits)
