"""How a frame is divided into tiles."""

import math
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks

from ....arrays import Ints
from ....scan import Frame

_PIXELS, _BLOCK_PIXELS, _HALOS_ACROSS = 2**22, 2**25, 8
_LARGEST = 2**26
_MOST_KEPT_CHUNKS, _THINNEST_KEPT_CHUNK = 64, 32


@dataclass(frozen=True)
class TileGrid:
    """The edges of the tiles along each axis, from 0 to its length."""

    edges: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, frame: Frame, side: int | None, halo: tuple[int, ...]) -> "TileGrid":
        """Use tiles of `side`, or a small frame's few chunks, or else the most efficient tiles."""
        if not isinstance(side, int | np.integer | None):
            raise ValueError(f"A tile is given by one whole number, its side, not by {side!r}.")
        if side is not None and (side < 1 or np.minimum(frame.shape, side).prod() > _LARGEST):
            raise ValueError(f"A tile must have from 1 to {_LARGEST:,} pixels, not side {side}.")
        chunks = getattr(frame.pixels, "chunks", ())[:-1]
        if side is not None:
            return cls(_edges(normalize_chunks(side, frame.shape)))
        if _are_good_tiles(chunks):
            return cls(_edges(chunks))
        even = _edges(normalize_chunks(_even_sides(frame, np.array(halo)), frame.shape))
        return cls(tuple(map(_clear_of, even, _edges(chunks), halo)) if chunks else even)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(edges[-1] for edges in self.edges)

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(len(edges) - 1 for edges in self.edges)

    def window(self, index: tuple[int, ...]) -> tuple[slice, ...]:
        return tuple(slice(e[i], e[i + 1]) for e, i in zip(self.edges, index, strict=True))

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return np.ndindex(self.counts)


def lazy_window(frame: Frame, window: tuple[slice, ...]) -> Frame:
    """Cut out a window that can be sent to a worker without the rest of the frame."""

    def cut(values: Any) -> Any:
        part = values[window]
        if not isinstance(part, da.Array):
            return part
        graph = part.__dask_optimize__(part.dask, part.__dask_keys__())
        return da.Array(graph, part.name, part.chunks, meta=part)

    maps = {name: cut(values) for name, values in frame.maps.items()}
    return replace(
        frame, pixels=cut(frame.pixels), maps=maps, origin=tuple(s.start for s in window)
    )


def _edges(chunks: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(np.unique(np.cumsum((0, *sizes))).tolist()) for sizes in chunks)


def _clear_of(edges: tuple[int, ...], borders: tuple[int, ...], halo: int) -> tuple[int, ...]:
    """Move each inner edge a little, if that keeps the halos on both its sides within one chunk.

    Otherwise tiles of 2 x 2 chunks would each decompress 4 x 4 of them, and not 3 x 3.
    """
    moved = list(edges)
    for place, edge in enumerate(edges[1:-1], 1):
        after = bisect(borders, edge)
        low, high = borders[after - 1] + halo, borders[after] - halo
        if low <= high and halo * _HALOS_ACROSS <= edges[1]:
            moved[place] = min(max(edge, low), high)
    return tuple(moved)


def _are_good_tiles(chunks: tuple[tuple[int, ...], ...]) -> bool:
    return (
        bool(chunks)
        and math.prod(map(len, chunks)) <= _MOST_KEPT_CHUNKS
        and math.prod(map(sum, chunks)) <= _PIXELS
        and all(len(sizes) == 1 or max(sizes) >= _THINNEST_KEPT_CHUNK for sizes in chunks)
    )


def _even_sides(frame: Frame, halo: Ints) -> tuple[int, ...]:
    """Divide the longest side, in physical length, until a tile is small enough.

    Halos are filtered again by each tile, so wide ones keep tiles larger, as far as memory allows.
    """
    counts = np.ones(len(frame.shape), int)
    while np.prod(sides := -(-np.array(frame.shape) // counts)) > _PIXELS:
        axis = np.argmax(np.where(sides > 1, sides * frame.step, 0))
        fits = np.prod(sides + halo * np.minimum(counts - 1, 2)) <= _BLOCK_PIXELS
        if fits and frame.shape[axis] / (counts[axis] + 1) < _HALOS_ACROSS * halo[axis]:
            break
        counts[axis] += 1
    return tuple(sides.tolist())
