"""A cut tree around given labels: their merges above the line, and their splits below it."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..filters.gaussian import smooth
from ..filters.morphology import depth
from ..graphs import grid
from ..graphs.rag import Borders
from ..graphs.union_find import components, first_members
from ..hierarchy.ordering import side_sums, without_fragments
from ..hierarchy.partitions import BACKGROUND, Hierarchy, Ranking, nest
from ..hierarchy.region_tree import Nodes, spanning_forest
from ..hierarchy.table import RegionTable
from .appearance import Appearance, outlines

# A pixel that is darker than its region by this share conducts e times less.
_DARKER = 0.3
# No cut through pixels leaves fewer than this, nor less than this share of a typical region.
_FEWEST, _SPECK = 6, 0.02


@dataclass(frozen=True)
class LabelTree:
    """The hierarchy whose default partition is the given labels. See `Partitions` for the rest."""

    node: Ints
    nodes: Nodes
    hierarchy: Hierarchy
    leaf_of_node: Ints


def label_tree(labels: Ints, appearance: Appearance) -> LabelTree:
    """Cut labels, which are small whole numbers, into basins, and order the cuts between these."""
    inside, step = labels != 0, appearance.step
    conductance, relief = _fields(labels, appearance)
    capacities = grid.on_faces(np.minimum, conductance)
    grid.seal(capacities, inside, step)
    ties = capacities * (grid.on_faces(np.not_equal, labels) == 0)
    grid.join_basins(ties, relief)
    node, count = grid.condense(ties, inside, np.inf)
    del ties

    borders = Borders.of(node, count, capacities, step)
    table = RegionTable.of(node, count, conductance[..., None])
    nodes = Nodes.solve(table, borders, borders.capacity, step)
    label = np.zeros(count + 1, np.int32)
    label[node] = labels
    min_size = max(_FEWEST, int(_SPECK * appearance.size))
    return LabelTree(node, nodes, *nest(_ranking(nodes, label[:-1], min_size), table.size))


def _fields(labels: Ints, appearance: Appearance) -> tuple[Floats, Floats]:
    """Return how well each pixel conducts, and the relief whose basins are the vertices."""
    signal = appearance.signal
    if appearance.packed:
        relief = -signal
    else:
        sizes = np.maximum(np.bincount(labels.ravel()), 1)
        level = np.maximum(np.bincount(labels.ravel(), signal.ravel()) / sizes, 0.1)
        signal = signal / level.astype(np.float32)[labels]
        radius = appearance.diameter / 2
        deep = depth((labels != 0) & ~outlines(labels), 2 * radius, appearance.step)
        relief = -signal - smooth(deep, 1.0, appearance.step) / np.float32(radius)
    return np.exp((np.clip(signal, -2, 1) - 1) / np.float32(_DARKER)), relief


def _ranking(nodes: Nodes, label: Ints, min_size: int) -> Ranking:
    """Put the cuts between labels below height 1 and those within labels above it."""
    ends = label[nodes.borders.ends]
    within = ends[:, 0] == ends[:, 1]
    inner, inner_flows = _forest(nodes, within)
    apart = _scattered_parts(inner, label)
    outer, outer_flows = _forest(nodes, ~within, label)
    arcs = np.concatenate([inner, apart, outer])
    flows = np.r_[inner_flows, np.zeros(len(apart)), outer_flows]

    sides = side_sums(arcs, np.c_[nodes.table.size, nodes.table.intensity])
    size, conductance = sides[np.arange(len(arcs)), sides[..., 0].argmin(axis=1)].T
    section = (size * np.prod(nodes.step)) ** (1 - 1 / len(nodes.step))
    neck = flows / (section * conductance / size)
    # Parts that do not touch can always be parted, however small: they may be a mask's objects.
    splits = Ranking(inner, inner_flows, 1 + neck[: len(inner)], 1.0)
    splits = without_fragments(splits, nodes.table.size, min_size)

    clump, clumps = components(nodes.count, arcs)
    roots = np.c_[first_members(clump, clumps), np.full(clumps, BACKGROUND)]
    merges = neck[len(inner) + len(apart) :].clip(max=1e6)
    return Ranking(
        np.concatenate([roots, arcs]),
        np.r_[np.zeros(clumps), flows],
        np.r_[np.zeros(clumps), splits.heights, np.ones(len(apart)), merges / (1 + merges)],
        cutoff=1.0,
    )


def _forest(nodes: Nodes, chosen: Bools, label: Ints | None = None) -> tuple[Ints, Floats]:
    """Span the nodes, or else their labels, with the chosen borders of greatest flow."""
    borders = Borders(nodes.borders.ends[chosen], nodes.borders.sums[chosen])
    arcs, flows = replace(nodes, borders=borders).adjacent_tree()
    if label is None:
        return arcs, flows
    kept = spanning_forest(int(label.max(initial=0)) + 1, label[arcs], np.arange(len(arcs)))
    return arcs[kept], flows[kept]


def _scattered_parts(arcs: Ints, label: Ints) -> Ints:
    """Return arcs that tie together the parts of each label that do not touch."""
    first = first_members(*components(len(label), arcs))
    first = first[np.argsort(label[first], kind="stable")]
    pairs = np.c_[first[:-1], first[1:]]
    return pairs[label[pairs[:, 0]] == label[pairs[:, 1]]]
