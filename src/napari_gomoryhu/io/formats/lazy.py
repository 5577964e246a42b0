"""Dask arrays over files. None is held open between reads, since that locks it on Windows."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...arrays import Array
from ..paths import UnclearFileError, reading

Opener: TypeAlias = Callable[[Path, int], Any]
"""Takes a path and a series, and returns what can be sliced. That must hold no open file."""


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


class Remapped:
    """Stands for a memory map, which it makes anew for each window."""

    def __init__(self, like: np.memmap) -> None:
        order = "F" if np.isfortran(like) else "C"
        self._map: Any = partial(
            np.memmap, like.filename, like.dtype, "r", like.offset, like.shape, order
        )

    def __getitem__(self, window: Any) -> Array:
        return self._map()[window]


class _OnDisk:
    """An array that is pickled by its path, so that each worker opens the file for itself."""

    def __init__(self, opener: Opener, path: Path, series: int, like: Any) -> None:
        self._opener, self._path, self._series = opener, path, series
        self._version = path.stat().st_mtime_ns
        self.shape, self.ndim = like.shape, like.ndim
        self.dtype = like.dtype.newbyteorder("=")

    def __dask_tokenize__(self) -> str:
        return repr((self._path, self._series, self._version))

    def __getitem__(self, window: Any) -> Array:
        path = self._path
        with reading(path, "an image"):
            # A folder's time says nothing of its pixels: any hidden file in it changes that.
            if path.is_file() and path.stat().st_mtime_ns != self._version:
                raise UnclearFileError("It has changed since it was opened. Open it again.")
            array = _parsed(self._opener, path, self._series, self._version)
            return np.array(array[window], self.dtype)


@lru_cache(maxsize=4)
def _parsed(opener: Opener, path: Path, series: int, version: int) -> Any:
    return opener(path, series)
