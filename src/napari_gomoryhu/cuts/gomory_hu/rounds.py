"""One round of cuts: in every piece of a network, each terminal against the piece's root.

A terminal whose flow to the root is at least a source's degree is an *ally* of the root: some
minimum cut keeps the two together, so flow that reaches an ally has arrived. Sources come in
falling order of degree, so the allies only ever grow, and most flows end within a few steps.
"""

from bisect import bisect_left
from collections import defaultdict
from operator import neg

import numpy as np

from ...arrays import Floats, Ints, stable_order
from ...graphs.union_find import components
from ...runtime.kernels import kernel
from ..solver import Drainage
from .network import Forest, Network
from .sides import Sides

# Sides may nest, so a round ends once the search for them has covered the network so many times.
_COVERINGS = 8
# A degree and the flow that fills it are summed differently, and may differ in these bits.
_LAST_BITS = 0x3F
# Those bits could hide that an arc below this share of the degree was not filled.
_SLIGHT_ARC = 2.0**-12


def cut_round(network: Network, threshold: float, median: bool = False) -> tuple[Forest, Ints]:
    """Find many minimum cuts, in all the connected pieces of a network.

    Returns them as an unfinished forest, and for each vertex the one that it is merged into
    because the flow between them reaches `threshold`. The root of a piece is its terminal of
    highest degree, or else of `median` degree.
    """
    piece, pieces = components(network.count, network.ends)
    degree = network.degrees.total
    root, sources = _roots(network, piece, pieces, median)
    arrives, stranded = _two_steps(network, root[root >= 0])
    unproven = ((arrives < threshold) & (stranded > 0)).take(sources)
    drained, sources = sources[~unproven], sources[unproven]

    busy = np.zeros(pieces, bool)
    busy[piece.take(sources)] = True
    needed = np.flatnonzero(busy.take(piece).take(network.ends[:, 0]))
    rest = Network(
        network.ends.take(needed, axis=0), network.capacity.take(needed), network.terminal
    )
    sides = Sides(rest, piece, pieces)
    if len(sources):
        sources, levels, amounts = _queue(network, sources, piece, threshold)
        drainage = Drainage(rest.count, rest.ends, rest.capacity, root[busy])
        solved = _cut_in_turn(drainage, sides, sources, levels, amounts, threshold)
        drained = np.concatenate([drained[sides.node.take(drained) < pieces], solved])

    merged, singles = (drained[(degree.take(drained) >= threshold) == way] for way in (True, False))
    same = np.arange(network.count, dtype=np.int32)
    same[merged] = root.take(piece.take(merged))
    return sides.forest(singles, degree.take(singles)), same


def _roots(network: Network, piece: Ints, pieces: int, median: bool) -> tuple[Ints, Ints]:
    """Return each piece's root or -1, and the other terminals whose degree is no higher."""
    terminals = np.flatnonzero(network.terminal)
    owner, degree = piece.take(terminals), network.degrees.total.take(terminals)
    if median:
        counts = np.bincount(owner, minlength=pieces)
        middle = np.cumsum(counts) - (counts + 1) // 2
        chosen = degree.take(np.lexsort((degree, owner)).take(middle, mode="clip"))
    else:
        chosen = np.zeros(pieces)
        np.maximum.at(chosen, owner, degree)
    root, limit = np.full(pieces, -1, np.int32), chosen.take(owner)
    fitting = np.flatnonzero(degree == limit)
    root[owner.take(fitting)] = terminals.take(fitting)
    return root, terminals[(degree <= limit) & (terminals != root.take(owner))]


def _queue(
    network: Network, sources: Ints, piece: Ints, threshold: float
) -> tuple[Ints, Floats, Floats]:
    """Sort sources by piece and falling degree. Also returns their levels and amounts to send.

    Ties are scattered: in raster order, a plateau would be cut one thin slice at a time.
    """
    sources = sources.take(stable_order(sources * 40503 & 0xFFFF))
    rounded_down = (network.degrees.total.take(sources).view(np.int64) & ~_LAST_BITS).view(float)
    order = (-rounded_down).argsort(kind="stable")
    order = order.take(stable_order(piece.take(sources.take(order))))
    sources, levels = sources.take(order), np.minimum(rounded_down.take(order), threshold)
    # A source with a slight arc is offered more than it can send, so that its side is read.
    slight = network.degrees.lightest.take(sources) < _SLIGHT_ARC * levels
    return sources, levels, np.where(slight & (levels < threshold), 2 * levels, levels)


def _two_steps(network: Network, roots: Ints) -> tuple[Floats, Floats]:
    """Return how much of each vertex's degree reaches its root within two arcs, and how much not.

    Such paths share no arc, so their capacities add up (Padberg and Rinaldi, 1990). In the small
    pieces of an image that settles most sources, at a fraction of the cost of calling the solver.
    """
    is_root, one_step, arrives, stranded = np.zeros((4, network.count))
    is_root[roots] = np.inf
    _step(network.ends, network.capacity, is_root, one_step, stranded)
    stranded.fill(0)
    _step(network.ends, network.capacity, is_root + one_step, arrives, stranded)
    return arrives, stranded


@kernel
def _step(ends: Ints, capacity: Floats, onward: Floats, arrives: Floats, stranded: Floats) -> None:
    for arc in range(len(ends)):
        for end in range(2):
            passed = min(capacity[arc], onward[ends[arc, 1 - end]])
            arrives[ends[arc, end]] += passed
            stranded[ends[arc, end]] += capacity[arc] - passed


def _cut_in_turn(
    drainage: Drainage,
    sides: Sides,
    sources: Ints,
    levels: Floats,
    amounts: Floats,
    threshold: float,
) -> Ints:
    """Cut off each source that lies in no earlier side. Returns those whose amount drained."""
    stop = np.cumsum(np.bincount(sides.node.take(sources)))
    node, level, amount, drained = sides.node.data, levels.data, amounts.tolist(), []
    allies_from: defaultdict[int, list[int]] = defaultdict(list)
    for turn, source in enumerate(sources.tolist()):
        if turn in allies_from:
            for ally in allies_from.pop(turn):
                drainage.add_sink(ally)
        if (piece := node[source]) >= sides.pieces:
            continue
        if drainage.drains(source, amount[turn]):
            drained.append(source)
        elif (flow := sides.part(source, drainage.with_source, threshold)) >= threshold:
            # The solver fell short by rounding alone.
            drainage.add_sink(source)
            drained.append(source)
        elif sides.covered > _COVERINGS * len(node):
            break
        else:
            drainage.withdraw(source, amount[turn], flow)
            allies_from[bisect_left(level, -flow, turn + 1, stop[piece], key=neg)].append(source)
    return np.array(drained, np.int64)
