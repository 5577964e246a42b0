"""Read the arrays of a saved result, checking every index: compiled kernels trust them."""

import math
from typing import Any

import numpy as np

from ...arrays import Array, Bools, Ints
from ...cuts.gomory_hu.tree import CutTree
from ...editing.serialization import has_form
from ...graphs.union_find import components
from ...hierarchy.partitions import Hierarchy
from ...hierarchy.table import RegionTable
from ...measurement.label import runs_of
from .archive import Archive


def read_leaves(archive: Archive, max_k: int) -> Ints:
    leaf_of_node = _indices(archive, "leaf_of_node", (-1,), max_k)
    require(leaf_of_node[-1] == 0, "leaf_of_node")
    return leaf_of_node


def read_hierarchy(archive: Archive, default_k: int) -> Hierarchy:
    parent = _indices(archive, "hierarchy/parent", (-1,), np.iinfo(np.int32).max)
    lower = np.all(parent[1:] < np.arange(1, len(parent)))
    require(parent[0] == 0 and lower and default_k < len(parent), "hierarchy/parent")
    flow, height = (_reals(archive, f"hierarchy/{n}", parent.shape) for n in ("flow", "height"))
    rising = height[0] >= 0 and np.all(height[1:] >= height[:-1]) and np.isfinite(height[-1])
    require(rising, "hierarchy/height")
    return Hierarchy(parent, flow, height, default_k)


def read_table(archive: Archive, rows: int, shape: tuple[int, ...]) -> RegionTable:
    size = _shaped(archive, "table/size", (rows,), "iu").astype(np.int64)
    require(np.all((size >= 0) & (size <= math.prod(shape))), "table/size")
    position = _reals(archive, "table/position", (rows, len(shape)))
    intensity, features = (
        _reals(archive, f"table/{name}", (rows, -1)) for name in ("intensity", "features")
    )
    low, high = (
        _indices(archive, f"table/{name}", position.shape, np.iinfo(np.int32).max)
        for name in ("low", "high")
    )
    require(np.all(((low < high) & (high <= shape))[1:][size[1:] > 0]), "table/high")
    return RegionTable(size, position, intensity, features, low, high)


def read_tree(archive: Archive, node: Any, nodes: int) -> CutTree:
    arcs = _indices(archive, "tree/arcs", (max(nodes - 1, 0), 2), nodes - 1)
    require(components(len(arcs) + 1, arcs)[1] == 1, "tree/arcs")
    flows = _reals(archive, "tree/flows", (len(arcs),))
    require(np.all(flows >= 0) and np.all(flows[1:] >= flows[:-1]), "tree/flows")
    return CutTree(node, arcs, flows, float(_reals(archive, "tree/threshold", ())))


def read_nuclear(archive: Archive, nodes: int) -> Bools:
    return _shaped(archive, "nuclear", (nodes + 1,), "b")


def read_numbers(archive: Archive, max_k: int) -> Ints:
    numbers = _indices(archive, "numbers", (max_k + 1,), np.iinfo(np.int32).max)
    require(numbers[0] == 0 and numbers[1:].all(), "numbers")
    return numbers


def check_nodes(nodes: int, chunk: Ints) -> None:
    require(chunk.min(initial=0) >= -1 and chunk.max(initial=-1) < nodes, "node")


def check_sizes(table: RegionTable, node: Ints, leaf_of_node: Ints) -> None:
    """Each leaf must have as many pixels in the image of nodes as its row of the table says."""
    nodes, ends = runs_of(node)
    sizes = np.bincount(leaf_of_node[nodes], np.diff(ends, prepend=0), len(table.size))
    require(np.array_equal(sizes[1:], table.size[1:]), "table/size")


def _shaped(archive: Archive, name: str, shape: tuple[int, ...], kinds: str) -> Array:
    values = archive.read(name)
    require(has_form(values, kinds, shape), name)
    return values


def _reals(archive: Archive, name: str, shape: tuple[int, ...]) -> Array:
    return _shaped(archive, name, shape, "fiu").astype(np.float64)


def _indices(archive: Archive, name: str, shape: tuple[int, ...], top: int) -> Ints:
    values = _shaped(archive, name, shape, "iu")
    require(np.all((values >= 0) & (values <= top)), name)
    return values.astype(np.int32)


def require(sound: object, name: str) -> None:
    if not sound:
        raise ValueError(f"{name} does not agree with the rest")
