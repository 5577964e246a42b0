"""The nodes of a cut tree, seen as regions of the image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, stable_order
from ..cuts.gomory_hu.builder import build_tree
from ..cuts.gomory_hu.network import INCONSISTENT
from ..graphs.rag import Borders
from ..graphs.union_find import united
from ..runtime.kernels import kernel
from .table import RegionTable


@dataclass(frozen=True)
class Nodes:
    """All that a preset has when it orders the cuts. Nodes are numbered by their first pixel.

    Attributes
    ----------
    arcs, flows
        The cut tree, lightest arc first. Where cuts tie it is one of several, so an order that
        must not depend on the tiling starts from `adjacent_tree`.
    step
        Voxel size in units of the finest axis.
    """

    table: RegionTable
    borders: Borders
    arcs: Ints
    flows: Floats
    step: tuple[float, ...]

    @property
    def count(self) -> int:
        return len(self.table.size)

    @cached_property
    def _lightest_arcs(self) -> Ints:
        """For each border, the lightest arc on the tree's path between its two nodes."""
        return parting_arcs(self.count, self.arcs, self.borders.ends)

    def border_flows(self) -> Floats:
        """Return the maximum flow between the two nodes of each border."""
        return comparable(self.flows).take(self._lightest_arcs)

    def adjacent_tree(self) -> tuple[Ints, Floats]:
        """Redraw the cut tree with arcs between neighbours. Returns arcs and flows, heaviest first.

        Each arc carries the maximum flow between its ends. Removing those below any flow leaves
        the connected parts of the cut tree's clusters at that flow, and removing any others leaves
        connected regions too. Where flows tie, a node joins the neighbour it is most tied to.
        """
        ends, flows, lightest = self.borders.ends, comparable(self.flows), self._lightest_arcs
        order = heaviest_first(self.borders.capacity)
        order = order.take(stable_order(-flows.searchsorted(flows).take(lightest.take(order))))
        order = spanning_forest(self.count, ends, order)
        return ends.take(order, axis=0), flows.take(lightest.take(order))

    @classmethod
    def solve(
        cls, table: RegionTable, borders: Borders, capacities: Floats, step: tuple[float, ...]
    ) -> "Nodes":
        """Build the complete cut tree of regions whose borders have new, positive capacities."""
        tree = build_tree(len(table.size), borders.ends, capacities, np.inf)
        borders = Borders(borders.ends, np.c_[capacities, borders.sums[:, 1:]])
        return cls(table, borders, tree.arcs, tree.flows, step)


def parting_arcs(count: int, arcs: Ints, pairs: Ints) -> Ints:
    """For each pair of nodes of a forest, return the index of the first arc on the path between."""
    above, link = np.arange(count, dtype=np.int32), np.full(count, -1, np.int32)
    _link_by_size(np.ascontiguousarray(arcs, np.int32), np.ones(count, np.int32), above, link)
    first = np.empty(len(pairs), np.int32)
    if not _first_links(pairs, above, link, first):
        raise RuntimeError(INCONSISTENT)
    return first


def heaviest_first(weights: Floats) -> Ints:
    """Order positive weights to six digits, by their leading bits, and keep the order of ties."""
    return stable_order(-(comparable(weights).view(np.int64) >> 32))


def spanning_forest(count: int, ends: Ints, order: Ints) -> Ints:
    """Try the arcs in `order`, and return those that close no cycle (Kruskal's algorithm).

    With the sort, this is 5 times as fast as SciPy's `minimum_spanning_tree`.
    """
    _, joined = united(count, ends.take(order, axis=0))
    return order[joined]


def comparable(values: Floats) -> Floats:
    """Round to ten digits, so that sums which differ only by their order are equal."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2.0**34), exponent - 34)


@kernel
def _link_by_size(arcs: Ints, size: Ints, above: Ints, link: Ints) -> None:
    """Unite along the arcs, last first, hanging the smaller set on the larger."""
    for index in range(len(arcs) - 1, -1, -1):
        small, large = arcs[index, 0], arcs[index, 1]
        while above[small] != small:
            small = above[small]
        while above[large] != large:
            large = above[large]
        if size[small] > size[large]:
            small, large = large, small
        above[small], link[small] = large, index
        size[large] += size[small]


@kernel
def _first_links(pairs: Ints, above: Ints, link: Ints, found: Ints) -> bool:
    """Climb from both ends, always by the later link, until they meet. Tells if they all do."""
    for index in range(len(pairs)):
        first, second = pairs[index, 0], pairs[index, 1]
        while first != second:
            if link[first] < link[second]:
                first, second = second, first
            if link[first] < 0:
                return False
            found[index], first = link[first], above[first]
    return True
