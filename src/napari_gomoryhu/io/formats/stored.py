"""An array as a file holds it, and what the readers and writers of all formats share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...arrays import Array
from ...limits import available_memory
from ..paths import UnclearFileError, reading

Opener: TypeAlias = Callable[[Path, int], Any]

UNNAMED = "?"
_SLAB_BYTES = 2**27


@dataclass(frozen=True)
class Stored:
    """An array in its file's own axis order.

    Attributes
    ----------
    axes
        For each axis a letter of T, C, Z, Y, X, or `UNNAMED`.
    steps
        The step along each axis that has one, by letter. Time is in seconds.
    palette
        The colour of each pixel value, if the values are only indices.
    """

    pixels: Any
    axes: str
    steps: Mapping[str, float] = field(default_factory=dict)
    unit: str | None = None
    source: Mapping[str, Any] = field(default_factory=dict)
    series_count: int = 1
    palette: Array | None = None


def require_series(series: int, count: int) -> None:
    if not 0 <= series < count:
        raise UnclearFileError(f"There is no series {series}: they run from 0 to {count - 1}.")


def stays_on_disk(size: int, lazy: bool | None) -> bool:
    """Decide on reading lazily: by default, if `size` bytes would leave no room to work."""
    return size > available_memory() / 4 if lazy is None else lazy


def arranged(values: Any, axes: str, wanted: str) -> Any:
    """View an array with its axes in another order, adding and dropping those of length 1."""
    kept = [axis for axis in axes if axis in wanted]
    values = values[tuple(slice(None) if axis in wanted else 0 for axis in axes)]
    values = values.transpose([kept.index(axis) for axis in wanted if axis in kept])
    return values[tuple(slice(None) if axis in kept else None for axis in wanted)]


def lazily(
    opener: Opener, path: Path, series: int, like: Any, whole: Sequence[int], chunks: Any = "auto"
) -> Any:
    """Put a Dask array over `opener(path, series)`, by default in chunks of several `whole`.

    It has the shape and dtype of `like`, and opens nothing until it is read. It goes by the full
    path, so a worker in another folder finds it, and names that path in any error.
    """
    import dask.array as da

    array = _OnDisk(opener, path.resolve(), series, like)
    chunks = da.core.normalize_chunks(
        chunks, array.shape, limit=2**25, dtype=array.dtype, previous_chunks=tuple(whole)
    )
    return da.from_array(array, chunks, meta=np.empty((0,) * array.ndim, array.dtype))


def slab_starts(values: Any) -> range:
    """Step along the first axis by whole chunks, or by less if memory is short."""
    row = values.dtype.itemsize * math.prod(values.shape[1:])
    chunk = values.chunksize[0] if hasattr(values, "chunksize") else len(values)
    room = max(_SLAB_BYTES, available_memory() // 8) if row * chunk > _SLAB_BYTES else _SLAB_BYTES
    return range(0, len(values), max(1, min(chunk, room // max(row, 1))))


class _OnDisk:
    """An array that is pickled by its path, so that each worker opens the file for itself."""

    def __init__(self, opener: Opener, path: Path, series: int, like: Any) -> None:
        self.key = (opener, path, series, path.stat().st_mtime_ns)
        self.shape, self.ndim = like.shape, like.ndim
        self.dtype = like.dtype.newbyteorder("=")

    def __dask_tokenize__(self) -> str:
        return repr(self.key[1:])

    def __getitem__(self, window: Any) -> Array:
        with reading(self.key[1], "an image"):
            return np.array(_opened(*self.key)[window], self.dtype)


@lru_cache(maxsize=4)
def _opened(opener: Opener, path: Path, series: int, version: int) -> Any:
    return opener(path, series)
