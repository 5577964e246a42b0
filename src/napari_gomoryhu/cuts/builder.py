"""Build exact Gomory-Hu cut trees. `docs/algorithm.md` explains why each step is exact."""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..graphs.forest import components, first_members
from .condensation import choose_hosts, condense
from .network import Forest, Network
from .pieces import Split, rejoin, split
from .rounds import cut_round
from .tree import CutTree
from .validation import read_graph

_FEW_ARCS = 1000


def cut_tree(graph: Any, threshold: float = np.inf) -> CutTree:
    """Build the Gomory-Hu tree of a graph.

    Parameters
    ----------
    graph
        A symmetric matrix of capacities, usually sparse. Its diagonal is ignored.
    threshold
        Vertices with at least this much flow between them share one node. All lighter cuts stay
        exact, and the tree is far quicker to build: Wu and Leahy's partially equivalent tree.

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
    return as_tree(build_forest(network, float(threshold)), threshold)


def build_forest(network: Network, threshold: float) -> Forest:
    """Part all terminals of a network, starting from the cuts of a much smaller one."""
    network, place = condense(network, threshold)
    if (host := choose_hosts(network)) is not None:
        start = _cuts_between_hosts(network, host, threshold)
    elif len(network.ends) > _FEW_ARCS and (median := np.median(network.capacity)) < threshold:
        # Light cuts come cheaply, as half the arcs condense. Left for later, the specks and
        # regions behind them would force every window nearby to grow.
        start = build_forest(network, float(median)), np.arange(network.count, dtype=np.int32)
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


def _cuts_between_hosts(network: Network, host: Ints, threshold: float) -> tuple[Forest, Ints]:
    """Solve the coarse network of hosts. Also returns the vertex that each one is merged into."""
    same = np.arange(network.count, dtype=np.int32)
    stays = host == same
    star = (np.cumsum(stays, dtype=np.int32) - 1).take(host)
    coarse = build_forest(network.merged(star, int(stays.sum())), threshold)
    node = coarse.node.take(star)
    # Hosts that share a node have been found inseparable already.
    hosts = np.flatnonzero(stays & network.terminal).astype(np.int32)
    chosen = np.empty(coarse.node_count, np.int32)
    chosen[node.take(hosts)] = hosts
    same[hosts] = chosen.take(node.take(hosts))
    return coarse._replace(node=node), same


def _finish(pieces: Network, first: Split, threshold: float) -> Forest:
    """Cut and split in rounds until every piece is down to one terminal."""
    splits = [first]
    while pieces.count:
        pieces, place = condense(pieces, threshold)
        pieces, step = split(pieces, *cut_round(pieces, threshold))
        splits.append(step._replace(place=step.place.take(place)))
    return rejoin(splits)
