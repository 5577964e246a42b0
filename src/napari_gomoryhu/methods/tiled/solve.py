"""The task graph: solve each tile, join neighbours level by level, then order all cuts at once."""

import math
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from dask.tokenize import tokenize

from ...arrays import Array, Ints
from ...cuts.builder import as_tree
from ...cuts.fragments import Fragment, Settled, assemble, join
from ...cuts.tree import CutTree
from ...graphs.borders import Borders
from ...progress import Progress
from ...regions.nodes import Nodes
from ...regions.table import RegionTable
from ...scan import Frame
from ...segmentation import Partitions
from ...settings.segment import Settings
from ..recipe import Recipe, fit_recipe
from ..stages import CapacityFunction, arrange, own_capacities, require_room_for_vertices
from .layout import Layout, lazy_window
from .store import TileStore
from .tile import NAME_BITS, solve_tile, with_halo
from .workers import Workers

_FAN_IN = {2: 4, 3: 2}
_PROBES = 7
_SURELY_SEVERAL_TILES = 2**25


class _Block(NamedTuple):
    """All that travels between workers: where a block's tiles are, and its share of the tree."""

    keys: dict[int, str]
    fragment: Fragment
    joins: list[Settled]


def solve_in_tiles(
    settings: Settings,
    capacity: CapacityFunction | None,
    side: int | None,
    work_dir: str | Path | None,
    workers: Workers,
    frame: Frame,
    progress: Progress,
) -> Partitions:
    """Return what solving the frame whole would, with a lazy image of nodes."""
    progress("Estimating settings", 0.0)
    if math.prod(frame.shape) > _SURELY_SEVERAL_TILES:
        workers.start(_load)
    recipe = fit_recipe(frame, settings)
    layout, store = Layout.of(frame, side, recipe.halo), TileStore(work_dir)
    persisted = workers.hold(frame.pixels, *frame.maps.values())
    if not persisted:
        workers.require_same(_probe(frame))
    tasks = _plan(recipe, frame, capacity, layout, store, persisted)
    whole: _Block = workers.compute(
        tasks, lambda done: progress("Solving tiles", 0.05 + 0.8 * done)
    )
    if len(whole.fragment.ports):
        raise RuntimeError("Neighbouring tiles disagree. Did the image change while it was read?")

    progress("Ordering the cuts", 0.85)
    keys = [whole.keys[number] for number in range(len(whole.keys))]
    tree, nodes = _gather(store, keys, whole.joins, recipe.settings)
    count = int(tree.node.max(initial=-1)) + 1
    tables = RegionTable.concatenate([store.table(key) for key in keys])
    table = tables.merged(np.concatenate(nodes), count)
    del tables
    borders = _borders(store, keys, nodes, count)
    image = store.node_image(layout, keys, nodes)
    return arrange(recipe, Nodes(table, borders, tree.arcs, tree.flows, frame.step), image)


def _load() -> None:
    """Do nothing: a worker imports this module to find the function."""


def _plan(
    recipe: Recipe,
    frame: Frame,
    capacity: CapacityFunction | None,
    layout: Layout,
    store: TileStore,
    persisted: bool,
) -> list[Delayed]:
    """List the tasks, the last of which covers the frame.

    Each tile reads its own pixels, so none travel, unless they are `persisted` on the cluster.
    """
    level = {}
    for number, index in enumerate(layout):
        window = layout.window(index)
        block = lazy_window(frame, with_halo(window, recipe, frame.shape))
        job = partial(_tile, recipe, capacity, window, frame.shape, number, store)
        # Dask computes the arrays in a task's arguments, but not those bound to its function.
        job, arguments = (job, [block]) if persisted else (partial(job, block), [])
        level[index] = dask.delayed(job, pure=False)(*arguments)
    tasks, fan_in = list(level.values()), _FAN_IN[len(frame.shape)]
    while len(level) > 1:
        groups: dict[tuple[int, ...], list[Delayed]] = {}
        for index, task in level.items():
            groups.setdefault(tuple(at // fan_in for at in index), []).append(task)
        threshold = recipe.settings.value("threshold")
        level = {at: dask.delayed(_join, pure=False)(threshold, *g) for at, g in groups.items()}
        tasks += level.values()
    return tasks


def _tile(
    recipe: Recipe,
    capacity: CapacityFunction | None,
    window: tuple[slice, ...],
    shape: tuple[int, ...],
    number: int,
    store: TileStore,
    lazy: Frame,
) -> _Block:
    """Solve a tile unless it is stored. Its key covers its pixels, so no stale one is ever used."""
    block = lazy.block(read=_read)
    # A function is known by its values: its name stays the same when its code is edited.
    own = capacity and own_capacities(capacity, block)
    key = tokenize(_fingerprint(recipe), block, own, window, shape, number)
    if key not in store:
        store.put(key, *solve_tile(recipe, block, capacity, window, shape, number))
    return _Block({number: key}, store.fragment(key), [])


def _read(values: Any) -> Array:
    """Read in C order, since Dask's hash sees an array's bytes but not its strides."""
    return np.asarray(dask.compute(values, scheduler="sync")[0], order="C")


def _probe(frame: Frame) -> Callable[[], Array]:
    """Return a call that reads a few pixels along the diagonal, with their maps."""
    corners = np.linspace(0, np.subtract(frame.shape, 1), _PROBES).astype(int).tolist()
    windows = [lazy_window(frame, tuple(slice(at, at + 8) for at in c)) for c in corners]
    arrays = [values for w in windows for values in (w.pixels, *w.maps.values())]
    return lambda: np.concatenate([_read(values).ravel() for values in arrays], dtype=float)


def _fingerprint(recipe: Recipe) -> tuple[str, dict[str, Any]]:
    """Describe a recipe alike in every process. Pickled settings hold a set, whose order varies."""
    return version("napari-gomoryhu"), vars(recipe) | {"settings": dict(recipe.settings)}


def _join(threshold: float, *blocks: _Block) -> _Block:
    fragment, settled = join([block.fragment for block in blocks], threshold)
    keys = {number: key for block in blocks for number, key in block.keys.items()}
    return _Block(keys, fragment, [settled, *(part for block in blocks for part in block.joins)])


def _gather(
    store: TileStore, keys: list[str], joins: list[Settled], settings: Settings
) -> tuple[CutTree, list[Ints]]:
    """Put the whole tree together. Also returns the node of each vertex of each tile."""
    first_pixels = [store.read(key, "first_pixel")[0] for key in keys]
    starts = np.cumsum([0, *map(len, first_pixels)])
    require_room_for_vertices(int(starts[-1]))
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
    tree = as_tree(assemble(len(order), parts), settings.value("threshold"))
    return tree, np.split(tree.node.take(number), starts[1:-1])


def _borders(store: TileStore, keys: list[str], nodes: list[Ints], count: int) -> Borders:
    parts = [store.borders(key) for key in keys]
    parts = [Borders(node.take(p.ends), p.sums) for p, node in zip(parts, nodes, strict=True)]
    whole = Borders.concatenate(parts)
    del parts
    return whole.merged(np.arange(count, dtype=np.int32), count)
