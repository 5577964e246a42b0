"""The step that is not tiled: all tiles' vertices come together, in the calling process."""

from typing import Any

import numpy as np

from ....arrays import Ints
from ....cuts.gomory_hu.builder import as_tree
from ....cuts.gomory_hu.tile_trees import Settled, assemble
from ....cuts.gomory_hu.tree import CutTree
from ....graphs.rag import Borders
from ....hierarchy.region_tree import Nodes
from ....hierarchy.table import RegionTable
from ....limits import FEWER_VERTICES, available_memory, require_memory
from .layout import TileGrid
from .store import StoredTile, TileStore
from .tile import NAME_BITS

# Gathering and ordering peak at up to this many times the size of the tiles' tables.
_COPIES = 4


class Tally:
    """Counts finished tiles, to stop a run as soon as those alone would be too much to order."""

    def __init__(self) -> None:
        self._room = available_memory()  # before workers take memory that they will give back
        self._tiles: dict[int, StoredTile] = {}
        self._bytes = 0

    @property
    def keys(self) -> list[str]:
        return [self._tiles[number].key for number in range(len(self._tiles))]

    def add(self, tile: StoredTile, total: int) -> None:
        """Note one of `total` tiles."""
        self._tiles[tile.number] = tile
        self._bytes += _COPIES * tile.table_bytes
        if self._bytes > self._room:
            self.require_room(total)

    def require_room(self, total: int) -> None:
        """Refuse to order `total` tiles like those so far, unless that fits."""
        require_memory(
            self._bytes * total / len(self._tiles),
            f"Ordering the cuts, to judge by {len(self._tiles):,} of {total:,} tiles,",
            FEWER_VERTICES,
        )


def gather(
    store: TileStore,
    layout: TileGrid,
    keys: list[str],
    joins: list[Settled],
    threshold: float,
    step: tuple[float, ...],
) -> tuple[Nodes, Any]:
    """Return the frame's nodes, and the lazy image of each pixel's node."""
    tree, nodes = _tree(store, keys, joins, threshold)
    count = int(tree.node.max(initial=-1)) + 1
    tables = RegionTable.concatenate([store.table(key) for key in keys])
    table = tables.merged(np.concatenate(nodes), count)
    del tables
    borders = _borders(store, keys, nodes, count)
    return Nodes(table, borders, tree.arcs, tree.flows, step), store.node_image(layout, keys, nodes)


def _tree(
    store: TileStore, keys: list[str], joins: list[Settled], threshold: float
) -> tuple[CutTree, list[Ints]]:
    """Put the whole tree together. Also returns the node of each vertex of each tile."""
    first_pixels = [store.read(key, "first_pixel")[0] for key in keys]
    starts = np.cumsum([0, *map(len, first_pixels)])
    # Vertices are numbered by first pixel, as they are in a whole frame.
    order = np.concatenate(first_pixels).argsort(kind="stable")
    number = np.empty(len(order), np.int32)
    number[order] = np.arange(len(order))

    def renamed(names: Ints) -> Ints:
        flip = names >> 63  # all ones for a placeholder, whose name is its root's, inverted
        root = names ^ flip
        vertex = starts.take(root >> NAME_BITS) + (root & (1 << NAME_BITS) - 1)
        return (number.take(vertex) ^ flip).astype(np.int32)

    parts = [
        Settled(renamed(part.same), renamed(part.arcs), part.flows)
        for parts in (map(store.settled, keys), joins)
        for part in parts
    ]
    tree = as_tree(assemble(len(order), parts), threshold)
    return tree, np.split(tree.node.take(number), starts[1:-1])


def _borders(store: TileStore, keys: list[str], nodes: list[Ints], count: int) -> Borders:
    parts = [store.borders(key) for key in keys]
    parts = [Borders(node.take(p.ends), p.sums) for p, node in zip(parts, nodes, strict=True)]
    whole = Borders.concatenate(parts)
    del parts
    return whole.merged(np.arange(count, dtype=np.int32), count)
