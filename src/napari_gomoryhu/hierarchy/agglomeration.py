"""Order cuts by merging regions in rounds, and describing the larger regions anew in each.

A cut tree of tiny regions knows only the contrast of their borders. Colour and texture become
measurable once regions have grown. The rounds use a maximum spanning tree of the borders: a new
cut tree in each round would score no better.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..graphs.rag import Borders
from ..graphs.union_find import components, first_members
from ..runtime.kernels import kernel
from .ordering import side_sums
from .partitions import Ranking
from .region_tree import Nodes, comparable, heaviest_first, parting_arcs, spanning_forest
from .table import RegionTable

Capacities: TypeAlias = Callable[[RegionTable, Borders], Floats]
"""Gives each border a positive capacity. A border holds the sums of those that it is made of."""

Heights: TypeAlias = Callable[[Floats, Floats], Floats]
"""Weighs the capacities of borders by the sizes, shape `(2, borders)`, of the regions they part."""

# The share of its cuts that a round may undo, with few regions and with more than `_MANY`.
_SHARES, _MANY = (0.3, 0.65), 128
# No two nested cuts share a height, so that a height can name every level.
_JUST_BELOW = 1 - 2.0**-20


def agglomerate(
    nodes: Nodes,
    capacities: Capacities,
    heights: Heights,
    *,
    grain: int,
    min_size: int,
    borders: Borders | None = None,
) -> Ranking:
    """Nest connected regions. The default partition makes the cuts below height 1.

    A cut's flow is the greatest that the cut tree has between two neighbours across it.

    Parameters
    ----------
    grain
        Nodes are first gathered, along the heaviest arcs of their cut tree, into regions of at
        least this many pixels, or `min_size` if that is less.
    min_size
        No cut leaves a smaller region.
    borders
        The nodes' borders with other sums, for `capacities` to see in place of their own.
    """
    arcs = nodes.adjacent_tree()[0] if grain else nodes.arcs[:0]
    arcs = arcs[_has_small_side(arcs, nodes.table.size, min(grain, min_size))]
    merges = [(arcs, np.full(len(arcs), np.inf))]
    group, count = components(nodes.count, arcs)
    table, borders = (
        nodes.table.merged(group, count),
        (borders or nodes.borders).merged(group, count),
    )
    member, ceiling = first_members(group, count), np.full(count, np.inf)

    while len(borders.ends):
        weights = capacities(table, borders)
        tree = spanning_forest(count, borders.ends, heaviest_first(weights))
        arcs, sizes = borders.ends.take(tree, axis=0), table.size
        height = comparable(heights(weights.take(tree), sizes.take(arcs.T).astype(float)))
        arcs, height = _least_salient(arcs, height, sizes, min_size)
        group, count = components(count, arcs)
        _cap_heights(arcs, height, ceiling)
        merges.append((member[arcs], height))
        member, ceiling = member[first_members(group, count)], _least(ceiling, group, count)
        table, borders = table.merged(group, count), borders.merged(group, count)

    arcs, height = (np.concatenate(column)[::-1] for column in zip(*merges, strict=True))
    flows = np.zeros(len(arcs))
    np.maximum.at(flows, parting_arcs(nodes.count, arcs, nodes.borders.ends), nodes.border_flows())
    return Ranking(arcs, flows, height, 1.0)


def _least_salient(arcs: Ints, height: Floats, size: Ints, min_size: int) -> tuple[Ints, Floats]:
    """Choose a round's merges. Returns their arcs, smaller region first, and their heights."""
    first, second = size.take(arcs.T)
    arcs = np.where((first > second)[:, None], arcs[:, ::-1], arcs)
    if len(fragments := np.flatnonzero(np.minimum(first, second) < min_size)):
        order = fragments[np.argsort(-height[fragments], kind="stable")]
        taken = _has_small_side(arcs[order], size, min_size)
        height[:] = np.inf
    else:
        share = _SHARES[len(arcs) > _MANY]
        order = np.argsort(-height, kind="stable")[: int(np.ceil(len(arcs) * share))]
        taken = np.zeros(len(order), bool)
        _take_once(arcs[order], size, size.copy(), taken)
    return arcs.take(order[taken], axis=0), height[order[taken]]


def _has_small_side(arcs: Ints, size: Ints, min_size: int) -> Bools:
    """Join regions along the arcs in turn, and mark the arcs that find one side too small."""
    return np.minimum(*side_sums(arcs, size).T) < min_size


def _least(values: Floats, group: Ints, count: int) -> Floats:
    least = np.full(count, np.inf)
    np.minimum.at(least, group, values)
    return least


@kernel
def _take_once(arcs: Ints, size: Ints, room: Ints, taken: Bools) -> None:
    """Let each region join at most one larger region in a round, so that it cannot bridge two.

    A region that has already taken in its own size joins none: its description is out of date.
    """
    for index in range(len(arcs)):
        guest, host = arcs[index, 0], arcs[index, 1]
        if room[guest] > 0:
            taken[index], room[guest] = True, 0
            room[host] -= size[guest]


@kernel
def _cap_heights(arcs: Ints, height: Floats, ceiling: Floats) -> None:
    """Lower each merge below those within its regions, which cannot be split before they exist."""
    for index in range(len(arcs)):
        guest, host = arcs[index, 0], arcs[index, 1]
        height[index] = min(height[index], _JUST_BELOW * min(ceiling[guest], ceiling[host]))
        ceiling[guest] = ceiling[host] = height[index]
