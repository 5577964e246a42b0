"""The work on one tile."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....arrays import Box, Ints, widened
from ....cuts.gomory_hu.network import Network
from ....cuts.gomory_hu.tile_trees import Fragment, Settled, settle
from ....filters.fill import FILL_REACH
from ....graphs.rag import Borders
from ....hierarchy.table import RegionTable
from ....scan import Frame
from ..priors import CapacityFunction
from ..recipe import Cropping, Fields, Recipe
from ..stages import gather_vertices, join_vertices, pixel_graph
from .runs import encode

# Beyond the preset's halo: the next tile's first pixel, its neighbour, and that one's prior.
_MARGIN = 3
NAME_BITS = 32
"""A vertex is named by its tile's number, above this many bits of its number in the tile."""


@dataclass(frozen=True)
class SolvedTile:
    """A tile's vertices and what is known of their tree. Coordinates are those of the frame."""

    first_pixel: Ints
    table: RegionTable
    borders: Borders
    settled: Settled


def halo_of(recipe: Recipe) -> tuple[int, ...]:
    """Return how far beyond a tile to read, so that its fields are those of the whole frame."""
    return tuple(halo + _MARGIN + FILL_REACH for halo in recipe.halo)


def solve_tile(
    recipe: Recipe,
    block: Frame,
    capacity: CapacityFunction | None,
    window: Sequence[slice],
    shape: Sequence[int],
    number: int,
) -> tuple[Ints, SolvedTile, Fragment]:
    """Solve `window` of a frame of `shape`, from a `block` that holds it and its halo.

    Returns the runs of the tile's vertices, what is settled, and what is not.
    """
    kept: Box = ()
    if isinstance(recipe, Cropping):
        kept = widened(
            _within(block, window), np.add(recipe.late_halo, _MARGIN).tolist(), block.shape
        )
    fields, block = pixel_graph(recipe, block, capacity, kept), block.block(kept)
    join_vertices(recipe, block, fields)
    own = _within(block, window)
    tile, entries = block.block(own), _entries(fields, own)
    fields = _with_next_pixels(fields, own)  # frees the wider capacities
    vertices = gather_vertices(recipe, tile, fields)
    del fields

    count, corner = len(vertices.table.size), np.array(tile.origin)[:, None]
    ports, port_vertex = [], []
    for axis, (length, entry) in enumerate(zip(tile.shape, entries, strict=True)):
        exits = np.array(
            np.nonzero(vertices.vertex[(*(slice(None),) * axis, slice(length, None))] >= 0)
        )
        exits[axis] = length
        pixels = np.concatenate([entry, exits], axis=1)
        ports.append(np.ravel_multi_index(pixels + corner, shape) * len(shape) + axis)
        port_vertex.append(vertices.vertex[tuple(pixels)])

    network = Network(vertices.borders.ends, vertices.borders.capacity.copy(), np.ones(count, bool))
    names = (number << NAME_BITS) + np.arange(count, dtype=np.int64)
    whole = Fragment(network, names, np.concatenate(ports), np.concatenate(port_vertex))
    fragment, settled = settle(whole, recipe.threshold)

    runs = encode(vertices.vertex[tuple(map(slice, tile.shape))])
    first_pixel = _first_pixels(runs, count, tile, shape)
    solved = SolvedTile(first_pixel, vertices.table.moved(tile.origin), vertices.borders, settled)
    return runs, solved, fragment


def _within(block: Frame, window: Sequence[slice]) -> Box:
    """Restate a window of the frame in a block's own coordinates."""
    return tuple(
        slice(s.start - at, s.stop - at) for s, at in zip(window, block.origin, strict=True)
    )


def _first_pixels(runs: Ints, count: int, tile: Frame, shape: Sequence[int]) -> Ints:
    """Return where in the frame each vertex begins. One with no pixel in the tile comes last."""
    (starts, vertex), first = runs, np.full(count + 1, np.iinfo(np.int64).max)
    np.minimum.at(first, vertex, starts.astype(np.int64))
    present = np.flatnonzero(first[:-1] < starts[-1])
    pixels = np.unravel_index(first[present], tile.shape) + np.array(tile.origin)[:, None]
    first[present] = np.ravel_multi_index(pixels, shape)
    return first[:-1]


def _entries(fields: Fields, own: tuple[slice, ...]) -> list[Ints]:
    """Return, for each axis, the coordinates in the tile that an arc from before it reaches."""
    before = [
        (*own[:axis], slice(max(span.start - 1, 0), span.start), *own[axis + 1 :])
        for axis, span in enumerate(own)
    ]
    return [
        np.array(np.nonzero(face[at])) for face, at in zip(fields.capacities, before, strict=True)
    ]


def _with_next_pixels(fields: Fields, own: tuple[slice, ...]) -> Fields:
    """Crop to the tile, the arcs that leave it by its far sides, and the pixels that they reach."""
    wider = tuple(slice(span.start, span.stop + 1) for span in own)
    capacities, inside = fields.capacities[:, *wider].copy(), fields.inside[wider].copy()
    overhanging = [a for a, span in enumerate(own) if inside.shape[a] > span.stop - span.start]
    for axis in overhanging:
        np.moveaxis(capacities, axis + 1, 0)[-1] = 0
    for axis in overhanging:
        np.moveaxis(inside, axis, 0)[-1] = np.moveaxis(capacities[axis], axis, 0)[-2] > 0
    relief, features = (None if x is None else x[wider] for x in (fields.relief, fields.features))
    return Fields(capacities, inside, relief, features, moments=fields.moments)
