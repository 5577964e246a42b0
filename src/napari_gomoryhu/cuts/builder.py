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
    """Part all terminals of a network: first those of a coarser one, then their guests."""
    network, place = condense(network, threshold)
    host = choose_hosts(network)
    if host is None:
        forest = _finish(network, threshold)
    else:
        stays = host == np.arange(network.count)
        star = (np.cumsum(stays, dtype=np.int32) - 1).take(host)
        coarse = build_forest(network.merged(star, np.count_nonzero(stays)), threshold)
        node = coarse.node.take(star)
        # Hosts that share a node have been found inseparable already.
        hosts = np.flatnonzero(stays & network.terminal).astype(np.int32)
        same, first = (
            np.arange(network.count, dtype=np.int32),
            np.empty(coarse.node_count, np.int32),
        )
        first[node.take(hosts)] = hosts
        same[hosts] = first.take(node.take(hosts))
        pieces, step = split(network, coarse._replace(node=node), same)
        forest = _finish(pieces, threshold, step)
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


def _finish(network: Network, threshold: float, *earlier: Split) -> Forest:
    """Cut and split in rounds until every piece is down to one terminal."""
    splits = list(earlier)
    while network.count or not splits:
        network, place = condense(network, threshold)
        network, step = split(network, *cut_round(network, threshold))
        splits.append(step._replace(place=step.place.take(place)))
    return rejoin(splits)
