"""Finished tiles on disk, and the image of nodes that is read from them."""

import math
import shutil
import tempfile
import weakref
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from ....arrays import Array, Ints
from ....cuts.gomory_hu.network import Network
from ....cuts.gomory_hu.tile_trees import Fragment, Settled
from ....graphs.rag import Borders
from ....hierarchy.table import RegionTable
from .layout import TileGrid
from .runs import decode
from .tile import SolvedTile

_CHUNKS = {2: (1024, 1024), 3: (32, 256, 256)}
# A rough allowance for a tile's runs and tables, which really grow with its vertices.
_BYTES_PER_PIXEL = 1


def require_disk(shape: Sequence[int], work_dir: str | Path | None) -> None:
    """Refuse an image whose tiles cannot fit in the work folder, beside those of an earlier run."""
    folder = Path(work_dir or tempfile.gettempdir()).resolve()
    kept = sum(path.stat().st_size for path in folder.glob("*/*.np[yz]")) if work_dir else 0
    needed = math.prod(shape) * _BYTES_PER_PIXEL - kept
    free = shutil.disk_usage(next(filter(Path.exists, (folder, *folder.parents)))).free
    if needed > free:
        raise OSError(
            f"The tiles of an image of shape {tuple(shape)} need about {needed / 1e9:,.1f} GB in "
            f"{folder}, but {free / 1e9:,.1f} GB is free. Crop the image, or choose a larger disk: "
            "by work_dir, by the command's output, or by TMPDIR in napari."
        )


class StoredTile(NamedTuple):
    """What a worker reports of a tile that it has stored."""

    number: int
    key: str
    table_bytes: int


class TileStore:
    """A folder with one subfolder of arrays per tile, which appears whole or not at all.

    A temporary store is removed with the last result that uses it. Copies sent to other
    processes do not own it.
    """

    def __init__(self, folder: str | Path | None) -> None:
        self.folder = Path(folder or tempfile.mkdtemp(prefix="gomoryhu-tiles-")).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        if folder is None:
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def __contains__(self, key: str) -> bool:
        return (self.folder / key).is_dir()

    def put(self, key: str, runs: Ints, solved: SolvedTile, fragment: Fragment) -> None:
        network = fragment.network
        arrays: dict[str, Any] = {
            **vars(solved.table),
            **vars(solved.borders),
            **solved.settled._asdict(),
            "first_pixel": solved.first_pixel,
            "open_ends": network.ends,
            "open_capacity": network.capacity,
            "names": fragment.names,
            "ports": fragment.ports,
            "port_vertex": fragment.port_vertex,
        }
        with tempfile.TemporaryDirectory(dir=self.folder, prefix="partial-") as scratch:
            draft = Path(scratch, key)
            draft.mkdir()
            np.save(draft / "runs.npy", runs)
            np.savez(draft / "tables.npz", **arrays)
            if key not in self:  # a worker that was given up for dead may have finished it
                draft.rename(self.folder / key)

    def read(self, key: str, *names: str) -> list[Array]:
        if key not in self:
            raise FileNotFoundError(
                f"A finished tile is missing from {self.folder}. On a cluster, set work_dir to a "
                "folder that this machine and all workers share."
            )
        with np.load(self.folder / key / "tables.npz") as arrays:
            return [arrays[name] for name in names]

    def table_bytes(self, key: str) -> int:
        return (self.folder / key / "tables.npz").stat().st_size

    def table(self, key: str) -> RegionTable:
        return RegionTable(*self.read(key, *(field.name for field in fields(RegionTable))))

    def borders(self, key: str) -> Borders:
        return Borders(*self.read(key, "ends", "sums"))

    def settled(self, key: str) -> Settled:
        return Settled(*self.read(key, *Settled._fields))

    def fragment(self, key: str) -> Fragment:
        ends, capacity, names, *ports = self.read(
            key, "open_ends", "open_capacity", "names", "ports", "port_vertex"
        )
        return Fragment(Network(ends, capacity, names >= 0), names, *ports)

    def node_image(self, layout: TileGrid, keys: list[str], nodes: list[Ints]) -> da.Array:
        """Return each pixel's node, given the node of each vertex of each tile."""
        lookups = Path(tempfile.mkdtemp(dir=self.folder, prefix="nodes-"))
        for key, node in zip(keys, nodes, strict=True):
            np.save(lookups / key, np.append(node, np.int32(-1)))
        image = _NodeImage(self, layout, np.reshape(keys, layout.counts), lookups)
        meta = np.empty((0,) * image.ndim, np.int32)
        return da.from_array(image, _CHUNKS[image.ndim], name=False, fancy=False, meta=meta)


class _NodeImage:
    """Reads only the pixels that are asked for, so a view or a strided overview is cheap."""

    dtype = np.dtype(np.int32)

    def __init__(self, store: TileStore, layout: TileGrid, keys: Array, lookups: Path) -> None:
        self._store, self._layout, self._keys, self._lookups = store, layout, keys, lookups
        self.shape, self.ndim = layout.shape, len(layout.shape)

    def __getitem__(self, index: tuple[slice | int, ...]) -> Ints:
        spans = [slice(at, at + 1) if not isinstance(at, slice) else at for at in index]
        wanted = [range(n)[span] for n, span in zip(self.shape, spans, strict=True)]
        rising = [positions[:: np.sign(positions.step)] for positions in wanted]
        out = np.empty([len(positions) for positions in wanted], np.int32)
        for parts in product(*map(_shares, rising, self._layout.edges)):
            tile, source, target = zip(*parts, strict=True)
            key, shape = self._keys[tile], [s.stop - s.start for s in self._layout.window(tile)]
            runs = np.load(self._store.folder / key / "runs.npy", mmap_mode="r")
            out[target] = decode(runs, shape, source, np.load(self._lookups / f"{key}.npy"))
        out = np.flip(out, tuple(axis for axis, along in enumerate(wanted) if along.step < 0))
        return out[tuple(slice(None) if isinstance(at, slice) else 0 for at in index)]


def _shares(wanted: range, edges: tuple[int, ...]) -> Iterator[tuple[int, range, slice]]:
    """Divide ascending positions by tile: its number, their places in it, and in the output."""
    for number in range(bisect(edges, wanted.start) - 1, bisect_left(edges, wanted.stop)):
        target = slice(*(bisect_left(wanted, edge) for edge in edges[number : number + 2]))
        if own := wanted[target]:
            yield (
                number,
                range(own.start - edges[number], own.stop - edges[number], own.step),
                target,
            )
