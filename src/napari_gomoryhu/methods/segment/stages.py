"""The stages between a frame and its hierarchy, shared by whole images and by tiles."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Box, Ints
from ...cuts.gomory_hu.tree import CutTree
from ...filters.fill import keeping_strays
from ...graphs import grid
from ...graphs.rag import Borders
from ...graphs.ripples import drain_ripples
from ...hierarchy.ordering import without_fragments
from ...hierarchy.partitions import Ranking, nest
from ...hierarchy.region_tree import Nodes
from ...hierarchy.table import RegionTable
from ...limits import FEWER_VERTICES, require_memory
from ...runtime.threads import together
from ...scan import Frame
from ...segmentation import Partitions
from .priors import CapacityFunction, apply_priors, own_capacities
from .recipe import Cropping, Fields, Recipe

# For the tree and its ranking. A vertex has more borders in 3D.
_BYTES_PER_VERTEX_AND_AXIS = 380
_NOTHING = "No object was found. Check the object size, and any mask or probability map."


@dataclass(frozen=True)
class Vertices:
    """A frame or tile with its pixels gathered into the vertices of a region graph."""

    vertex: Ints
    table: RegionTable
    borders: Borders


def pixel_graph(
    recipe: Recipe, block: Frame, capacity: CapacityFunction | None = None, window: Box = ()
) -> Fields:
    """Return the preset's fields with the user's own knowledge applied, as a sealed grid graph.

    A `Cropping` recipe may be asked for just a `window` of the block.
    """
    block = keeping_strays(block)
    if window and isinstance(recipe, Cropping):
        fields, block = recipe.fields(block, window), block.block(window)
    else:
        fields = recipe.fields(block)
    if capacity is not None:
        fields = replace(fields, capacities=own_capacities(capacity, block))
    if "vertices" in block.maps:
        fields = replace(fields, inside=block.inside() & (block.maps["vertices"] != 0))
    apply_priors(fields, block, recipe.settings.prior_weight)
    grid.seal(fields.capacities, fields.inside, block.step)
    return fields


def join_vertices(recipe: Recipe, block: Frame, fields: Fields) -> None:
    """Make the arcs inside each vertex infinite: the user's regions, or else the basins."""
    if "vertices" in block.maps:
        grid.join_regions(fields.capacities, block.maps["vertices"])
    elif recipe.settings.vertices == "basins" and fields.relief is not None:
        with grid.parted(fields.capacities, fields.zone):
            pits = grid.join_basins(fields.capacities, fields.relief)
            if steps := fields.ripple_steps:
                pits &= fields.inside if fields.rippled is None else fields.inside & fields.rippled
                drain_ripples(fields.capacities, fields.relief, pits, steps)


def gather_vertices(recipe: Recipe, block: Frame, fields: Fields) -> Vertices:
    """Condense the joined pixel graph, and measure its vertices and their borders.

    The fields may reach beyond the block's far sides, to the first pixels of the next tiles.
    """
    threshold = recipe.threshold
    vertex, count = grid.condense(fields.capacities, fields.inside, threshold)
    needed = _BYTES_PER_VERTEX_AND_AXIS * count * len(block.shape)
    require_memory(needed, f"A graph of {count:,} vertices", FEWER_VERTICES)
    own = tuple(map(slice, block.shape))
    features = None if fields.features is None else fields.features[own]
    origin = block.origin if fields.moments else None
    measure = partial(RegionTable.of, vertex[own], count, block.pixels, features, origin)
    touch = partial(Borders.of, vertex, count, fields.capacities, block.step, fields.relief)
    table, borders = together([measure, touch], vertex.size)
    return Vertices(vertex, table, borders)


def arrange(recipe: Recipe, nodes: Nodes, node: Any) -> Partitions:
    """Order the tree's arcs into a hierarchy, over the image `node` of each pixel's node."""
    settings, sizes = recipe.settings, nodes.table.size
    if settings.order == "salience" and nodes.count:
        ranking = recipe.rank(nodes)
    else:
        ranking = Ranking(nodes.arcs, nodes.flows, nodes.flows, np.inf)
        ranking = without_fragments(ranking, sizes, settings.min_size or 0)
    if settings.height is not None:
        ranking = replace(ranking, cutoff=settings.height)
    hierarchy, leaf = nest(ranking, sizes)
    if settings.k is not None:
        hierarchy = replace(hierarchy, default_k=min(settings.k, hierarchy.max_k))
    table = nodes.table.merged(leaf, hierarchy.max_k + 1)
    tree = CutTree(node, nodes.arcs, nodes.flows, recipe.threshold)
    nuclear = None if ranking.nuclear is None else np.append(ranking.nuclear, False)
    notes = recipe.notes or (() if hierarchy.default_k else (_NOTHING,))
    return Partitions(settings, node, leaf, hierarchy, table, tree, notes, nuclear)
