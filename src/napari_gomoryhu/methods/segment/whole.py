"""Solve a frame in one piece, in memory."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...arrays import Box, widened
from ...cuts.gomory_hu.builder import build_tree
from ...filters.fill import FILL_REACH
from ...hierarchy.lookup import relabel
from ...hierarchy.region_tree import Nodes
from ...limits import fits_in_memory
from ...progress import Progress
from ...scan import Frame, Scan
from ...segmentation import Partitions
from ..frames import require_room
from .priors import CapacityFunction
from .recipe import Recipe
from .stages import arrange, gather_vertices, join_vertices, pixel_graph

BYTES_PER_PIXEL = 100
_BYTES_PER_KEPT_PIXEL = 12


def fits_whole(scan: Scan, slicewise: bool) -> bool:
    """Tell whether there is room to solve one frame whole, and to keep the nodes of the others."""
    _, frame = next(scan.frames(slicewise))
    own, others = math.prod(frame.shape), math.prod(scan.shape) - math.prod(frame.shape)
    return fits_in_memory(own * BYTES_PER_PIXEL + others * _BYTES_PER_KEPT_PIXEL)


def solve_whole(
    fit: Callable[[Frame], Recipe],
    capacity: CapacityFunction | None,
    frame: Frame,
    progress: Progress,
) -> Partitions:
    progress("Estimating settings", 0.0)
    require_room(frame, BYTES_PER_PIXEL)
    recipe = fit(frame)
    box = _occupied(frame, recipe.halo)
    # Filters run far quicker along memory, and NIfTI volumes come in the opposite order.
    block = frame.block(box, np.ascontiguousarray)
    progress("Finding edges", 0.1)
    fields = pixel_graph(recipe, block, capacity)
    join_vertices(recipe, block, fields)
    progress("Condensing the graph", 0.4)
    vertices = gather_vertices(recipe, block, fields)
    del fields

    progress("Building the cut tree", 0.6)
    table, borders = vertices.table, vertices.borders
    threshold = recipe.threshold
    tree = build_tree(len(table.size), borders.ends, borders.capacity, threshold)
    if len(table.size) > tree.node_count:
        table = table.merged(tree.node, tree.node_count)
        borders = borders.merged(tree.node, tree.node_count)
        relabel(vertices.vertex, np.append(tree.node, -1), out=vertices.vertex)

    progress("Ordering the cuts", 0.9)
    node = vertices.vertex
    if block.shape != frame.shape:
        node, table = np.full(frame.shape, -1, np.int32), table.moved(block.origin)
        node[box] = vertices.vertex
    return arrange(recipe, Nodes(table, borders, tree.arcs, tree.flows, block.step), node)


def _occupied(frame: Frame, halo: Sequence[int]) -> Box:
    """Return the box around the mask, with the halo that keeps the fields within it the same."""
    if "mask" not in frame.maps:
        return ()
    mask, box = frame.maps["mask"], []
    for axis in range(mask.ndim):
        used = mask.any(axis=tuple(np.delete(np.arange(mask.ndim), axis)))
        box.append(slice(int(used.argmax()), len(used) - int(used[::-1].argmax())))
    return widened(box, [reach + 1 + FILL_REACH for reach in halo], frame.shape)
