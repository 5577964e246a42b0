"""Read the sides of a round's cuts from the solver, and nest them into an unfinished tree."""

from collections.abc import Callable

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...runtime.kernels import kernel
from .network import Forest, Network

_UNSEEN, _OUTSIDE, _INSIDE = 0, 1, 2
_SOURCE_IS_INSIDE = np.ones(1, bool)
# A question to the solver costs as much as this many more vertices in it.
_SPARE = 16


class Sides:
    """An unfinished tree that starts with a node for each piece, where that piece's root stays.

    Attributes
    ----------
    node
        The node of each vertex. Those below the number of pieces hold the roots.
    covered
        How many vertices have been looked at so far, beyond each source's own surroundings.
    """

    def __init__(self, network: Network, piece: Ints, pieces: int) -> None:
        self.node, self.covered = piece.copy(), 0
        self._network, self.pieces = network, pieces
        self._listed = np.empty(network.count, np.int32)
        self._state = np.full(network.count, _UNSEEN, np.uint8)
        # For each new node: the source that it was cut off for, and the node above it.
        self._anchor, self._parent = np.empty((2, pieces + network.count), np.int32)
        self._flows: list[float] = []

    def part(self, source: int, with_source: Callable[[Ints], Bools], threshold: float) -> float:
        """Return the weight of a source's side, and give it a node if that is below `threshold`.

        Asking about all vertices would be quadratic, so a list grows until it encloses the side.
        """
        start, neighbour, capacity = self._network.adjacency
        listed, state = self._listed, self._state
        listed[0], known = source, 1
        count = around_source = _widen(start, neighbour, listed, state, known, _SOURCE_IS_INSIDE)
        while count > known:
            known, answers = count, with_source(listed[known:count])
            count = _widen(start, neighbour, listed, state, known, answers)
        listed = listed[:count]
        weight = _weigh(start, neighbour, capacity, listed, state)
        if weight < threshold:
            new = self.pieces + len(self._flows)
            _enclose(listed, state, self.pieces, new, self.node, self._anchor, self._parent)
            self._flows.append(weight)
        state.put(listed, _UNSEEN)
        self.covered += count - around_source
        return weight

    def forest(self, singles: Ints, flows: Floats) -> Forest:
        """Finish with the cuts around single vertices, which lie in no other side."""
        first, found = self.pieces, len(self._flows)
        parents = np.concatenate([self._parent[first : first + found], self.node.take(singles)])
        nodes = np.arange(first, first + len(parents), dtype=np.int32)
        self.node[singles] = nodes[found:]
        arcs = np.stack([nodes, parents], axis=1)
        return Forest(self.node, first + len(nodes), arcs, np.concatenate([self._flows, flows]))


@kernel
def _widen(
    start: Ints, neighbour: Ints, listed: Ints, state: Ints, known: int, answers: Bools
) -> int:
    """Note the answers for the last listed vertices, and list the neighbours of those inside.

    More follow on a guess, breadth first, so that a long side takes few questions. Returns the
    length of the list.
    """
    count, index = known, known - len(answers)
    while index < known or index < count < 2 * known + _SPARE:
        vertex = listed[index]
        if index < known and answers[index - known]:
            state[vertex] = _INSIDE
        arcs = start[vertex + 1] - start[vertex]
        if state[vertex] == _INSIDE or (index >= known and arcs < known + _SPARE):
            for other in neighbour[start[vertex] : start[vertex + 1]]:
                if state[other] == _UNSEEN:
                    state[other], listed[count] = _OUTSIDE, other
                    count += 1
        index += 1
    return count


@kernel
def _weigh(start: Ints, neighbour: Ints, capacity: Floats, listed: Ints, state: Ints) -> float:
    weight = 0.0
    for vertex in listed:
        if state[vertex] == _INSIDE:
            for arc in range(start[vertex], start[vertex + 1]):
                if state[neighbour[arc]] != _INSIDE:
                    weight += capacity[arc]
    return weight


@kernel
def _enclose(
    listed: Ints, state: Ints, pieces: int, new: int, node: Ints, anchor: Ints, parent: Ints
) -> None:
    """Move a side from the root's node to a new one. Each subtree there goes with its anchor."""
    anchor[new], parent[new] = listed[0], node[listed[0]]
    for vertex in listed:
        if state[vertex] == _INSIDE:
            old = node[vertex]
            if old < pieces:
                node[vertex] = new
            elif anchor[old] == vertex and parent[old] < pieces:
                parent[old] = new
