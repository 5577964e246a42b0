"""Share out the cytoplasm among the nuclei, along minimum cuts."""

import numpy as np

from .....arrays import Bools, Floats, Ints
from .....cuts.gomory_hu.builder import build_forest
from .....cuts.gomory_hu.network import Network
from .....graphs.rag import Borders
from .....graphs.union_find import components, first_members
from .....hierarchy.ordering import side_peaks
from .....hierarchy.partitions import BACKGROUND, Ranking, nest
from .....hierarchy.region_tree import Nodes, comparable, spanning_forest
from ..extents import Extents

# Nuclei up to this height get a cell, so that raising K adds the next likeliest ones. What has no
# nucleus comes after them.
_LAST_NUCLEUS = 1.5
# On average, the faces along a border add up to this many times its true length or area.
_STAIRS = {2: 4 / np.pi, 3: 1.5}


def rank_cells(
    nodes: Nodes, nuclei: Ranking, vacant: Bools | None, extents: Extents, min_size: int
) -> Ranking:
    """Give each nucleus a cell, which appears no earlier than the nucleus does in `nuclei`.

    Each nucleus is contracted to one vertex. The cut tree between just those vertices holds the
    minimum cut of every two nuclei, and each of its nodes is a cell.
    Where there are walls, the `vacant` nodes belong to no nucleus.
    """
    hierarchy, leaf = nest(nuclei, nodes.table.size)
    seed = hierarchy.lookup(int(np.count_nonzero(hierarchy.height[1:] < _LAST_NUCLEUS)))[leaf[:-1]]
    ends, sums = nodes.borders.ends, nodes.borders.sums
    within = (seed[ends[:, 0]] == seed[ends[:, 1]]) & (seed[ends[:, 0]] > 0)
    vertex, count = components(nodes.count, ends[within])
    birth = np.full(count, np.inf)  # the height at which a vertex becomes a nucleus
    birth[vertex[seed > 0]] = hierarchy.height[seed[seed > 0]]

    allowed = slice(None) if vacant is None else vacant[ends[:, 0]] == vacant[ends[:, 1]]
    borders = Borders(ends[allowed], sums[allowed]).merged(vertex, count)
    table = nodes.table.merged(vertex, count)
    capacities = comparable(borders.capacity)
    cell = build_forest(Network.of(borders.ends, capacities, np.isfinite(birth)), np.inf).node

    # Redrawn between neighbours, so that cells are connected at every level.
    inner = cell[borders.ends[:, 0]] == cell[borders.ends[:, 1]]
    chosen = spanning_forest(count, borders.ends, np.lexsort((-capacities, ~inner)))
    arcs = borders.ends[chosen]
    between = _between(borders.merged(cell, count), cell[arcs], count)
    flows, heights = np.where(inner[chosen], np.inf, between.capacity), _heights(arcs, birth)
    if vacant is None:
        touching = np.isfinite(birth[arcs]).all(axis=1)
        doubt = _lobe_doubt(between, cell, table.size, np.isfinite(birth), extents)
        heights = comparable(heights * np.where(touching, np.maximum(doubt, 1), 1))

    clump, clumps = components(count, arcs)
    first_birth, sizes = np.full(clumps, np.inf), np.bincount(clump, table.size, clumps)
    np.minimum.at(first_birth, clump, birth)
    leftover = np.where(sizes < min_size, np.inf, _LAST_NUCLEUS + min_size / sizes)
    ties = np.c_[first_members(clump, clumps), np.full(clumps, BACKGROUND)]
    member = np.r_[first_members(vertex, count), BACKGROUND]
    whole = ends[spanning_forest(nodes.count, ends, np.flatnonzero(within))]
    never = np.full(len(whole), np.inf)
    return Ranking(
        np.r_[member[ties], member[arcs], whole],
        np.r_[np.zeros(clumps), comparable(flows), never],
        np.r_[np.minimum(first_birth, leftover), heights, never],
        cutoff=1.0,
    )


def _heights(arcs: Ints, birth: Floats) -> Floats:
    """Join along the arcs in turn. Each is cut from the height at which both sides have nuclei."""
    return -side_peaks(arcs, -birth).min(axis=1)


def _lobe_doubt(
    borders: Borders, cell: Ints, sizes: Ints, nuclear: Bools, extents: Extents
) -> Floats:
    """Return how much the cytoplasm speaks for two nuclei that touch being lobes in one cell.

    The border between packed cells is about half as long as they are wide, and that between the
    halves of one cell 1.4 times. The less cytoplasm a frame's cells have, the more often their
    nuclei touch by chance, and the less that counts.
    """
    whole = np.bincount(cell, sizes)
    shares = 1 - sizes[nuclear] / whole[cell[nuclear]]
    cytoplasm = np.median(shares) if len(shares) else 0.0
    length = extents.width(borders.area / _STAIRS[len(extents.step)])
    return 2 * cytoplasm * length / extents.diameter(whole[borders.ends].min(axis=1))


def _between(borders: Borders, pairs: Ints, count: int) -> Borders:
    """Return the border of each pair of regions. That of a region with itself means nothing."""
    keys = borders.ends.astype(np.int64) @ [count, 1]
    found = keys.searchsorted(np.sort(pairs, axis=1).astype(np.int64) @ [count, 1])
    return Borders(pairs, np.r_[borders.sums, np.zeros((1, 3))][found])
