"""The graph that the builder works on, and the partial trees that it finds there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...graphs.arcs import sum_parallel
from ...runtime.kernels import kernel

INCONSISTENT = "The cut tree's arcs do not form a tree. This is a fault in napari-gomoryhu."

# Sums that are equal on paper, such as 0.7 + 0.1 and 0.8, differ by less than this share.
_ROUNDING = 2.0**-40


def least_reaching(flow: float) -> float:
    """Return the least sum that counts as reaching a flow, so that decimals act as integers do."""
    return float(flow) * (1 - _ROUNDING)


def working_bytes(vertices: int, arcs: int) -> int:
    """Estimate the peak memory that building a cut tree takes."""
    return 360 * vertices + 180 * arcs


class Forest(NamedTuple):
    """A finished or unfinished cut tree for each component: every arc is a minimum cut.

    `node` gives each vertex's node, and `arcs`, of shape `(m, 2)`, join nodes.
    """

    node: Ints
    node_count: int
    arcs: Ints
    flows: Floats


class Degrees(NamedTuple):
    """For each vertex: the sum and the least of its capacities, and its heaviest neighbour or -1.

    A vertex is `dominated` if one arc carries at least half of its degree. Moving it to that
    neighbour's side never makes a cut dearer (Padberg and Rinaldi, 1990).
    """

    total: Floats
    lightest: Floats
    heaviest: Ints
    dominated: Bools


class Adjacency(NamedTuple):
    """The arcs of vertex `v` are those in `start[v]:start[v + 1]`."""

    start: Ints
    neighbour: Ints
    capacity: Floats


@dataclass(frozen=True)
class Network:
    """A simple graph with positive capacities.

    A *terminal* is a vertex that is still to be parted from the others. Any other vertex is a
    *placeholder*: it stands for the far side of a cut that has been made.
    """

    ends: Ints
    capacity: Floats
    terminal: Bools

    @classmethod
    def of(cls, pairs: Ints, capacities: Floats, terminal: Bools) -> "Network":
        """Add up parallel arcs, and drop loops and arcs with a negative end."""
        ends, sums = sum_parallel(len(terminal), pairs, capacities.reshape(-1, 1))
        return cls(ends, sums.reshape(-1), terminal)

    @property
    def count(self) -> int:
        return len(self.terminal)

    @cached_property
    def degrees(self) -> Degrees:
        degree, peak = np.zeros((2, self.count))
        lightest, heaviest = np.full(self.count, np.inf), np.full(self.count, -1, np.int32)
        _weigh_vertices(self.ends, self.capacity, degree, lightest, peak, heaviest)
        return Degrees(degree, lightest, heaviest, (2 * peak >= degree) & (heaviest >= 0))

    @cached_property
    def adjacency(self) -> Adjacency:
        start = np.zeros(self.count + 1, np.int64)
        np.cumsum(np.bincount(self.ends.ravel(), minlength=self.count), out=start[1:])
        rows = Adjacency(start, np.empty(self.ends.size, np.int32), np.empty(self.ends.size))
        _fill_rows(self.ends, self.capacity, start.copy(), rows)
        return rows

    def merged(self, group: Ints, count: int) -> "Network":
        """Contract each group into one vertex, which is a terminal if any member is."""
        terminal = np.zeros(count, bool)
        terminal[group[self.terminal]] = True
        return Network.of(group.take(self.ends), self.capacity, terminal)


@kernel
def _weigh_vertices(
    ends: Ints, capacity: Floats, degree: Floats, lightest: Floats, peak: Floats, heaviest: Ints
) -> None:
    for arc in range(len(ends)):
        for end in range(2):
            vertex = ends[arc, end]
            degree[vertex] += capacity[arc]
            lightest[vertex] = min(lightest[vertex], capacity[arc])
            if capacity[arc] > peak[vertex]:
                peak[vertex], heaviest[vertex] = capacity[arc], ends[arc, 1 - end]


@kernel
def _fill_rows(ends: Ints, capacity: Floats, free: Ints, rows: Adjacency) -> None:
    for arc in range(len(ends)):
        for end in range(2):
            at = free[ends[arc, end]]
            rows.neighbour[at], rows.capacity[at] = ends[arc, 1 - end], capacity[arc]
            free[ends[arc, end]] = at + 1
