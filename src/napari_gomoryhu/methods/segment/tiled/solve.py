"""Solve each tile, join neighbours level by level, then order all cuts at once."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.local import get_sync
from dask.tokenize import tokenize

from ....arrays import Array, widened
from ....cuts.gomory_hu.tile_trees import Fragment, Settled, join
from ....progress import Progress
from ....scan import Frame
from ....segmentation import Partitions
from ..priors import CapacityFunction, own_capacities
from ..recipe import Recipe
from ..stages import arrange
from .gather import Tally, gather
from .layout import TileGrid, lazy_window
from .store import StoredTile, TileStore
from .tile import halo_of, solve_tile
from .workers import Levels, Workers

_FAN_IN = {2: 4, 3: 2}
_PROBES = 7


class _Block(NamedTuple):
    """All that travels between workers: a block's share of the tree."""

    fragment: Fragment
    joins: list[Settled]


def solve_in_tiles(
    fit: Callable[[Frame], Recipe],
    capacity: CapacityFunction | None,
    side: int | None,
    work_dir: str | Path | None,
    workers: Workers,
    frame: Frame,
    progress: Progress,
) -> Partitions:
    """Return what solving the frame whole would, with a lazy image of nodes."""
    progress("Estimating settings", 0.0)
    tally = Tally()
    recipe = fit(frame)
    layout, store = TileGrid.of(frame, side, halo_of(recipe)), TileStore(work_dir)
    persisted = workers.hold(frame.pixels, *frame.maps.values())
    if workers.remote and not persisted:
        workers.require_same(_probe(frame))
    tiles = _tiles(recipe, frame, capacity, layout, store, persisted)

    def report(done: float, tile: StoredTile | None) -> None:
        if tile:
            tally.add(tile, len(tiles))
        progress("Solving tiles", 0.05 + 0.75 * done)

    joining = partial(_join, store, recipe.threshold)
    whole: _Block = workers.compute(tiles, joining, _levels(layout), report)
    if len(whole.fragment.ports):
        raise RuntimeError("Neighbouring tiles disagree. Did the image change while it was read?")

    progress("Ordering the cuts", 0.85)
    tally.require_room(len(tiles))
    return arrange(
        recipe, *gather(store, layout, tally.keys, whole.joins, recipe.threshold, frame.step)
    )


def _tiles(
    recipe: Recipe,
    frame: Frame,
    capacity: CapacityFunction | None,
    layout: TileGrid,
    store: TileStore,
    persisted: bool,
) -> list[Any]:
    """Return a job for each tile.

    Each tile reads its own pixels, so none travel, unless they are `persisted` on the cluster.
    """
    jobs, fingerprint = [], _fingerprint(recipe)
    for number, index in enumerate(layout):
        window = layout.window(index)
        block = lazy_window(frame, widened(window, halo_of(recipe), frame.shape))
        job = partial(_tile, recipe, fingerprint, capacity, window, frame.shape, number, store)
        # Dask computes the arrays in a task's arguments, but not those bound to its function.
        jobs.append(dask.delayed(job, pure=False)(block) if persisted else partial(job, block))
    return jobs


def _levels(layout: TileGrid) -> Levels:
    """Group neighbours, and then neighbouring groups, until one covers the frame."""
    levels: list[list[list[int]]] = []
    indices = list(layout)
    while len(indices) > 1 or not levels:
        groups: dict[tuple[int, ...], list[int]] = {}
        for place, index in enumerate(indices):
            groups.setdefault(tuple(at // _FAN_IN[len(index)] for at in index), []).append(place)
        indices = list(groups)
        levels.append(list(groups.values()))
    return levels


def _tile(
    recipe: Recipe,
    fingerprint: str,
    capacity: CapacityFunction | None,
    window: tuple[slice, ...],
    shape: tuple[int, ...],
    number: int,
    store: TileStore,
    lazy: Frame,
) -> StoredTile:
    """Solve a tile unless it is stored. Its key covers its pixels, so no stale one is ever used."""
    block = lazy.block(read=_read)
    # A function is known by its values: its name stays the same when its code is edited.
    own = capacity and own_capacities(capacity, block)
    key = tokenize(fingerprint, block, own, window, shape, number)
    if key not in store:
        store.put(key, *solve_tile(recipe, block, capacity, window, shape, number))
    return StoredTile(number, key, store.table_bytes(key))


def _read(values: Any) -> Array:
    """Read in C order, since Dask's hash sees an array's bytes but not its strides."""
    return np.asarray(dask.compute(values, scheduler=get_sync)[0], order="C")


def _probe(frame: Frame) -> Callable[[], Array]:
    """Return a call that reads a few pixels along the diagonal, with their maps."""
    corners = np.linspace(0, np.subtract(frame.shape, 1), _PROBES).astype(int).tolist()
    windows = [lazy_window(frame, tuple(slice(at, at + 8) for at in c)) for c in corners]
    arrays = [values for w in windows for values in (w.pixels, *w.maps.values())]
    return lambda: np.concatenate([_read(values).ravel() for values in arrays], dtype=float)


def _fingerprint(recipe: Recipe) -> str:
    """Describe a recipe alike in every process. Pickled settings hold a set, whose order varies."""
    return tokenize(version("napari-gomoryhu"), vars(recipe) | {"settings": dict(recipe.settings)})


def _join(store: TileStore, threshold: float, *parts: StoredTile | _Block) -> _Block:
    blocks = [p if isinstance(p, _Block) else _Block(store.fragment(p.key), []) for p in parts]
    fragment, settled = join([block.fragment for block in blocks], threshold)
    return _Block(fragment, [settled, *(part for block in blocks for part in block.joins)])
