"""Split a network along an unfinished cut tree, as Gomory and Hu do after each cut."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, kernel
from .network import Forest, Network


class Split(NamedTuple):
    """Where the vertices of a network, and the two ends of each tree arc, went.

    A number below the pieces' vertex count is one of their vertices; the `finished` numbers
    after those are nodes that need no more work.
    """

    place: Ints
    arcs: Ints
    flows: Floats
    finished: int


class Rooting(NamedTuple):
    """For each node, its arc towards the root or -1, and its turn, which precedes its parent's."""

    arc: Ints
    turn: Ints


def root_forest(forest: Forest, pinned: Bools) -> Rooting:
    """Peel leaves, other than `pinned` nodes, for as long as there are any."""
    count = forest.node_count
    rooting = Rooting(np.zeros(count, np.int32), np.full(count, count, np.int32))
    _peel(forest.arcs, pinned, np.zeros(count, np.int32), *rooting)
    rooting.arc[rooting.turn == count] = -1
    return rooting


def split(network: Network, forest: Forest, same: Ints) -> tuple[Network, Split]:
    """Make a piece of each node that still holds several terminals.

    A piece has the node's own vertices and, for each tree arc at the node, a placeholder for all
    that lies beyond. Vertex `v` is merged into `same[v]`, which lies in the same node.
    """
    count = network.count
    owner = np.concatenate([forest.node, forest.arcs.ravel()])
    stays = np.ones(len(owner), bool)
    stays[:count] = same == np.arange(count)
    terminals = forest.node[network.terminal & stays[:count]]
    unfinished = np.bincount(terminals, minlength=forest.node_count) > 1
    live = unfinished.take(owner)
    stays &= live
    place = np.cumsum(stays, dtype=np.int32) - 1
    terminal = np.zeros(np.count_nonzero(stays), bool)
    terminal[place[:count][network.terminal & stays[:count]]] = True
    place[:count] = place.take(same)
    place[~live] = -1

    if len(terminal):
        pieces = Network.of(*_reroute(network, forest, place), terminal)
    else:
        pieces = Network(network.ends[:0], network.capacity[:0], terminal)
    done = np.cumsum(~unfinished, dtype=np.int32) + (pieces.count - 1)
    place = np.where(live, place, done.take(owner))
    finished = forest.node_count - np.count_nonzero(unfinished)
    return pieces, Split(place[:count], place[count:].reshape(-1, 2), forest.flows, int(finished))


def rejoin(splits: list[Split]) -> Forest:
    """Trace a series of splits, the last of which left no piece, back to the first network."""
    node, count, arcs = np.empty(0, np.int32), 0, []
    for step in reversed(splits):
        known = np.concatenate([node, np.arange(count, count + step.finished, dtype=np.int32)])
        node, count = known.take(step.place), count + step.finished
        arcs.append(known.take(step.arcs))
    flows = np.concatenate([step.flows for step in reversed(splits)])
    return Forest(node, count, np.concatenate(arcs), flows)


def _reroute(network: Network, forest: Forest, place: Ints) -> tuple[Ints, Floats]:
    """List the arcs of the pieces: each arc of the network leaves a copy along its tree path.

    In every piece but the path's highest, the copy ends at the placeholder for the way up. Those
    are added up as they come, so memory stays linear however long the paths are.
    """
    count, arc_count = network.count, len(network.ends)
    arc, turn = root_forest(forest, np.zeros(forest.node_count, bool))
    ends = np.append(forest.arcs.ravel(), np.full(2, -1, np.int32))
    own_end = 2 * arc + (ends.take(2 * arc) != np.arange(forest.node_count))
    parent, from_above = ends.take(own_end ^ 1), count + (own_end ^ 1)

    pairs = np.empty((arc_count + len(place), 2), np.int32)
    capacities = np.concatenate([network.capacity, np.zeros(len(place))])
    upward = capacities[arc_count:]
    _walk(
        network.ends, network.capacity, forest.node, parent, turn, from_above, place, pairs, upward
    )
    way_up = place.take(count + own_end, mode="clip")
    pairs[arc_count:, 0] = np.where(upward > 0, place, -1)
    pairs[arc_count:, 1] = way_up.take(np.concatenate([forest.node, forest.arcs.ravel()]))
    return pairs, capacities


@kernel
def _walk(
    ends: Ints,
    capacity: Floats,
    node: Ints,
    parent: Ints,
    turn: Ints,
    from_above: Ints,
    place: Ints,
    pairs: Ints,
    upward: Floats,
) -> None:
    for arc in range(len(ends)):
        one, other = ends[arc, 0], ends[arc, 1]
        low, high = node[one], node[other]
        while low != high:
            if turn[low] > turn[high]:
                low, high, one, other = high, low, other, one
            upward[one] += capacity[arc]
            one, low = from_above[low], parent[low]
        pairs[arc, 0], pairs[arc, 1] = place[one], place[other]


@kernel
def _peel(arcs: Ints, pinned: Bools, valence: Ints, last_arc: Ints, turn: Ints) -> None:
    """Keep the XOR of each node's remaining arcs: at a leaf, that is its one arc."""
    for arc in range(len(arcs)):
        for end in range(2):
            valence[arcs[arc, end]] += 1
            last_arc[arcs[arc, end]] ^= arc
    peeled = 0
    for first in range(len(valence)):
        leaf = first
        while valence[leaf] == 1 and not pinned[leaf]:
            arc = last_arc[leaf]
            valence[leaf], turn[leaf] = 0, peeled
            peeled += 1
            leaf = arcs[arc, 0] + arcs[arc, 1] - leaf
            valence[leaf] -= 1
            last_arc[leaf] ^= arc
